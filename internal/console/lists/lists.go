// Package lists keeps a server's tools, resources and prompts up to date. They are read in the
// background, so that no page waits for a server that hangs, and no page view sends a request.
package lists

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
)

const (
	// pageWait is how long a page waits for a list before it shows that it is being read.
	pageWait = 2 * time.Second
	// refreshPause limits how often a server that keeps announcing changes is asked.
	refreshPause = 100 * time.Millisecond
)

// ErrReading is the error for a list whose first reading has not ended.
var ErrReading = errors.New("the server has not sent the list yet")

// Client is the part of mcp.Client that reads lists.
type Client interface {
	Info() mcp.Info
	Refresh(context.Context, mcp.Kind) (*mcp.List, error)
}

// Change is how a list differed when the server last said that it had changed.
type Change struct {
	At                      time.Time
	Added, Removed, Changed []string
}

// Set is the lists of one client.
type Set struct {
	ctx     context.Context
	changed func()
	before  *contract.Contract // of the latest earlier Set that had one
	readers sync.WaitGroup
	drift   atomic.Pointer[Drift]
	costs   atomic.Pointer[Costs]
	survey  atomic.Pointer[survey]

	mu     sync.Mutex
	client Client // nil until Start
	lists  map[mcp.Kind]*list
}

// list's fields are guarded by Set.mu.
type list struct {
	items   *mcp.List
	err     error
	change  *Change
	wanted  chan struct{} // signalled to have it read
	reading chan struct{} // closed when the wanted reading has ended; nil if none is wanted
	since   time.Time     // when it was wanted

	forSession bool // the reading was wanted by RefreshForSession
}

// New returns empty lists, which are read from Start until ctx ends. previous is the Set from before a
// reconnect, or nil.
func New(ctx context.Context, changed func(), previous *Set) *Set {
	s := &Set{ctx: ctx, changed: changed, before: previous.lastContract(), lists: map[mcp.Kind]*list{}}
	for _, kind := range mcp.Kinds() {
		s.lists[kind] = &list{wanted: make(chan struct{}, 1)}
	}
	return s
}

// Start begins to read the lists that the server declares.
func (s *Set) Start(client Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client = client
	for _, kind := range mcp.Kinds() {
		if client.Info().Offers(kind.Capability) {
			s.lists[kind].want()
		}
		s.readers.Go(func() { s.read(kind) })
	}
}

// Settle returns when the readings of some lists that are under way have ended, or with ctx.
func (s *Set) Settle(ctx context.Context, kinds ...mcp.Kind) {
	for _, kind := range kinds {
		s.mu.Lock()
		reading := s.lists[kind].reading
		s.mu.Unlock()
		if reading == nil {
			continue
		}
		select {
		case <-reading:
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
	}
}

// Wait returns when reading has stopped, which it does with the context.
func (s *Set) Wait() { s.readers.Wait() }

func (l *list) want() {
	if l.reading == nil {
		l.reading, l.since = make(chan struct{}), time.Now()
	}
	select {
	case l.wanted <- struct{}{}:
	default:
	}
}

func (s *Set) read(kind mcp.Kind) {
	l := s.lists[kind]
	for receive(s.ctx, l.wanted) {
		items, err := s.client.Refresh(s.ctx, kind)
		// Many servers with resources do not implement templates.
		if kind == mcp.Templates && mcp.IsMethodNotFound(err) {
			err = nil
		}
		s.mu.Lock()
		if s.ctx.Err() == nil {
			l.update(items, err)
		}
		s.mu.Unlock()
		s.changed()
		if !receive(s.ctx, time.After(refreshPause)) {
			return
		}
	}
}

// receive reports false if ctx ends first.
func receive[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *list) update(items *mcp.List, err error) {
	if err == nil && l.err == nil && l.items != nil {
		change := Change{At: time.Now()}
		change.Added, change.Removed, change.Changed = mcp.Changes(l.items, items)
		// Servers often announce one change twice.
		if len(change.Added)+len(change.Removed)+len(change.Changed) > 0 {
			l.change = &change
		}
	}
	l.items, l.err = items, err
	if len(l.wanted) == 0 && l.reading != nil {
		close(l.reading)
		l.reading, l.forSession = nil, false
	}
}

// Get returns a list as it was last read, after a short wait for a reading that is under way. It is
// nil if it was never read, as when the server does not declare it. With an error it holds the pages
// before the one that failed.
func (s *Set) Get(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	l := s.lists[kind]
	s.mu.Lock()
	reading, left := l.reading, pageWait-time.Since(l.since)
	s.mu.Unlock()
	if reading != nil {
		select {
		case <-reading:
		case <-time.After(left):
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.reading != nil && (l.items == nil || l.err != nil) && s.ctx.Err() == nil {
		return nil, ErrReading
	}
	return l.items, l.err
}

// Refresh has lists read again, whether or not the server declares them.
func (s *Set) Refresh(kinds ...mcp.Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		s.lists[kind].want()
	}
}

// RefreshForSession has the lists that were read, read again in a new session. It does nothing if such a
// reading is under way: with a server that loses every session, each would cause the next.
func (s *Set) RefreshForSession() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lists {
		if l.forSession && l.reading != nil {
			return
		}
	}
	for _, l := range s.lists {
		l.forSession = l.items != nil && l.reading == nil
		if l.forSession {
			l.want()
		}
	}
}

// RetryUnauthorized has the lists read again that were refused for the lack of a token.
func (s *Set) RetryUnauthorized() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lists {
		if transport.KindOf(l.err) == transport.Unauthorized {
			l.want()
		}
	}
}

// Change returns how a list last changed, or nil.
func (s *Set) Change(kind mcp.Kind) *Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lists[kind].change
}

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

// Costs is what the tools of a list cost a model.
type Costs struct {
	of        *mcp.List
	Total     mcp.Cost
	Costliest []int // the tools' indexes, the costliest first
}

// Costs returns the token costs of a tool list. It remembers the last, since every page view asks.
func (s *Set) Costs(tools *mcp.List) Costs {
	if last := s.costs.Load(); last != nil && last.of == tools {
		return *last
	}
	costs, each := Costs{of: tools}, make([]mcp.Cost, len(tools.Items))
	for i, tool := range tools.Items {
		each[i] = tool.Cost()
		costs.Total, costs.Costliest = costs.Total+each[i], append(costs.Costliest, i)
	}
	slices.SortStableFunc(costs.Costliest, func(a, b int) int { return cmp.Compare(each[b], each[a]) })
	s.costs.Store(&costs)
	return costs
}
