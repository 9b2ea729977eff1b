package lists

import (
	"cmp"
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

// contract returns what has been read, with the lists that it is made of. It is nil until each declared
// list has been read once.
func (s *Set) contract() (c *contract.Contract, of []*mcp.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		return nil, nil
	}
	c = contract.New(s.client.Info())
	for i, kind := range mcp.Kinds() {
		l := s.lists[kind]
		c.Lists[i], of = contract.List{Kind: kind, Err: l.err}, append(of, l.items)
		if l.items != nil {
			c.Lists[i].Items = l.items.Items
		} else if l.reading != nil {
			return nil, nil
		}
	}
	return c, of
}

// lastContract skips a connection that failed, as one does while a server restarts.
func (s *Set) lastContract() *contract.Contract {
	if s == nil {
		return nil
	}
	own, _ := s.contract()
	return cmp.Or(own, s.before)
}

// Drift is nil until the lists have been read after a reconnect. It follows later changes of the
// lists, since some servers add tools just after the handshake.
func (s *Set) Drift() *Drift {
	if s.before == nil {
		return nil
	}
	now, of := s.contract()
	drift := s.drift.Load()
	if now != nil && (drift == nil || !slices.Equal(drift.of, of)) {
		drift = &Drift{Findings: contract.Diff(s.before, now), of: of}
		s.drift.Store(drift)
	}
	return drift
}
