package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// Change is how a list differed when the server last said that it had changed.
type Change struct {
	At                      time.Time
	Added, Removed, Changed []string
}

// keptList is one of a server's lists. A goroutine of its own reads it, so that no page waits on a
// server that hangs, and no page view sends a request. Its fields are guarded by Connection.mu.
type keptList struct {
	list    *mcp.List
	err     error
	change  *Change
	wanted  chan struct{} // signalled to have it read
	reading chan struct{} // closed when the read that is wanted has ended; nil if none is
	since   time.Time     // when it was wanted
}

const (
	// listPatience is how long a page waits for a list before it shows that it is being read.
	listPatience = 2 * time.Second
	// refreshPause keeps a server that announces changes without end from being listed without end.
	refreshPause = 100 * time.Millisecond
)

// ErrListing is the error for a list whose first reading has not ended.
var ErrListing = errors.New("the server has not sent the list yet")

func newLists() map[mcp.Kind]*keptList {
	lists := map[mcp.Kind]*keptList{}
	for _, kind := range mcp.Kinds() {
		lists[kind] = &keptList{wanted: make(chan struct{}, 1)}
	}
	return lists
}

// want has the list read. The caller holds Connection.mu.
func (k *keptList) want() {
	if k.reading == nil {
		k.reading, k.since = make(chan struct{}), time.Now()
	}
	select {
	case k.wanted <- struct{}{}:
	default:
	}
}

// keepList reads a list whenever that is wanted, until the link ends.
func (c *Connection) keepList(l *link, kind mcp.Kind) {
	k := l.lists[kind]
	for pause := time.Duration(0); ; pause = refreshPause {
		if !received(l.ctx, time.After(pause)) || !received(l.ctx, k.wanted) {
			return
		}
		list, err := l.client.Refresh(l.ctx, kind)
		// Many servers with resources do not implement templates.
		if kind == mcp.Templates && mcp.IsMethodNotFound(err) {
			err = nil
		}
		c.mu.Lock()
		if l.ctx.Err() == nil {
			k.update(list, err)
		}
		c.mu.Unlock()
		c.ws.Changed(Lists)
	}
}

func received[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

func (k *keptList) update(list *mcp.List, err error) {
	if err == nil && k.err == nil && k.list != nil {
		change := Change{At: time.Now()}
		change.Added, change.Removed, change.Changed = mcp.Changes(k.list, list)
		// Servers often announce one change twice.
		if len(change.Added)+len(change.Removed)+len(change.Changed) > 0 {
			k.change = &change
		}
	}
	k.list, k.err = list, err
	if len(k.wanted) == 0 && k.reading != nil {
		close(k.reading)
		k.reading = nil
	}
}

// List returns a list as it was last read, after a short wait for a reading that is under way. It
// is nil if it was never read, as when the server does not declare it. With an error it holds the
// pages before the one that failed.
func (c *Connection) List(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	if c.Source != transcript.Live {
		return c.recordedList(ctx, kind)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.link
	if l == nil {
		return nil, nil
	}
	k := l.lists[kind]
	if reading := k.reading; reading != nil && time.Since(k.since) < listPatience {
		patience := time.After(listPatience - time.Since(k.since))
		c.mu.Unlock()
		select {
		case <-reading:
		case <-patience:
		case <-ctx.Done():
		case <-l.ctx.Done():
		}
		c.mu.Lock()
	}
	if k.reading != nil && (k.list == nil || k.err != nil) && c.state == Open {
		return nil, ErrListing
	}
	return k.list, k.err
}

// Refresh has lists read again, whether or not the server declares them.
func (c *Connection) Refresh(kinds ...mcp.Kind) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != Open {
		return ErrNotOpen
	}
	for _, kind := range kinds {
		c.link.lists[kind].want()
	}
	return nil
}

// Change returns how a list last changed, or nil.
func (c *Connection) Change(kind mcp.Kind) *Change {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	return c.link.lists[kind].change
}

// Costs is what the tools of a list cost a model.
type Costs struct {
	of        *mcp.List
	Total     mcp.Cost
	Costliest []int // the tools' indexes, the costliest first
}

// Costs returns those of a list of tools.
func (c *Connection) Costs(tools *mcp.List) Costs {
	c.mu.Lock()
	l := cmp.Or(c.link, &link{}) // a recording has none
	costs := l.costs
	c.mu.Unlock()
	if costs.of == tools {
		return costs
	}
	costs = Costs{of: tools}
	each := make([]mcp.Cost, len(tools.Items))
	for i, tool := range tools.Items {
		each[i] = tool.Cost()
		costs.Total, costs.Costliest = costs.Total+each[i], append(costs.Costliest, i)
	}
	slices.SortStableFunc(costs.Costliest, func(a, b int) int { return int(each[b] - each[a]) })
	c.mu.Lock()
	defer c.mu.Unlock()
	l.costs = costs
	return costs
}
