package workspace

import (
	"slices"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

// Drift is how a server's contract differs from what it was before the last reconnect.
type Drift struct {
	Findings []finding.Finding
	of       []*mcp.List
}

// contract returns what the link has read, with the lists that it is made of. It is nil until each
// declared list has been read once. The caller holds Connection.mu.
func (l *link) contract() (c *contract.Contract, lists []*mcp.List) {
	if l.client == nil {
		return nil, nil
	}
	c = contract.New(l.client.Info())
	for i, kind := range mcp.Kinds() {
		k := l.lists[kind]
		c.Lists[i], lists = contract.List{Kind: kind, Err: k.err}, append(lists, k.list)
		if k.list != nil {
			c.Lists[i].Items = k.list.Items
		} else if k.reading != nil {
			return nil, nil
		}
	}
	return c, lists
}

// lastContract looks past a link that failed, as one does while a server restarts.
func (l *link) lastContract() *contract.Contract {
	if l == nil {
		return nil
	}
	if c, _ := l.contract(); c != nil {
		return c
	}
	return l.before
}

// Drift is nil until the lists have been read after a reconnect. It follows later changes of the
// lists, since some servers add tools just after the handshake.
func (c *Connection) Drift() *Drift {
	c.mu.Lock()
	l := c.link
	if l == nil || l.before == nil {
		c.mu.Unlock()
		return nil
	}
	now, lists := l.contract()
	drift := l.drift
	c.mu.Unlock()
	if now == nil || drift != nil && slices.Equal(drift.of, lists) {
		return drift
	}
	drift = &Drift{Findings: contract.Diff(l.before, now), of: lists}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.drift = drift
	return drift
}
