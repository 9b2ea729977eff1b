package workspace

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// Workspace is what one browser has open. It is safe for concurrent use.
type Workspace struct {
	*Manager
	Owner string

	mu          sync.Mutex
	active      time.Time
	closed      bool
	connections []*Connection // oldest first, ended ones too
	drafts      []Draft
	demos       map[string]*demoServer
	feed        feed
	replay      replayState
	saved       savedState
}

func newWorkspace(m *Manager, owner string) *Workspace {
	return &Workspace{Manager: m, Owner: owner, demos: map[string]*demoServer{}}
}

// Policy returns what this browser may do.
func (w *Workspace) Policy() connect.Policy { return w.PolicyOf(w.Owner) }

// PolicyOf returns what a browser may do.
func (m *Manager) PolicyOf(owner string) connect.Policy {
	return connect.ForBrowser(m.Settings(), owner, m.Log)
}

// Scope returns what this browser may see in the store.
func (w *Workspace) Scope() store.Scope {
	return store.Scope{Owner: w.Owner, Taps: w.Policy().Allows(connect.SeeTaps)}
}

// Filter returns a filter for all that this browser may see.
func (w *Workspace) Filter() store.Filter {
	return store.Filter{Owner: w.Owner, Taps: w.Scope().Taps}
}

func (w *Workspace) touch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active = time.Now()
}

func (w *Workspace) idleFor(d time.Duration) bool {
	working := func(c *Connection) bool { return c.busy() || c.Check().Running }
	if w.feed.watched() || w.Replay().Running || slices.ContainsFunc(w.Connections(), working) {
		w.touch()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.active) > d
}

func (w *Workspace) close(why string) {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.StopReplay()
	w.StopSaved()
	var closing sync.WaitGroup
	for _, c := range w.Connections() {
		closing.Go(func() { c.end(why) })
	}
	closing.Wait()
	w.stopDemos()
}

// Connections returns the connections that are in memory, oldest first. Some may have ended.
func (w *Workspace) Connections() []*Connection {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.connections)
}

// Connection returns one of this browser's connections. One that is no longer in memory comes back
// from the store, ended. The error is store.ErrNotFound for anyone else's.
func (w *Workspace) Connection(ctx context.Context, id string) (*Connection, error) {
	for _, c := range w.Connections() {
		if c.ID == id {
			return c, nil
		}
	}
	record, err := w.Store.Connection(ctx, w.Scope(), id)
	if err != nil {
		return nil, err
	}
	c := w.newConnection(record)
	if record.Source != transcript.Live {
		return c, nil
	}
	if c.profile, err = connect.DecodeProfile(record.Spec); err != nil {
		return nil, err
	}
	return w.keep(c), nil
}

// maxEnded is how many ended connections keep their logs, results and typed secrets in memory.
const maxEnded = 16

// keep adds a connection, or returns the one that has its id.
func (w *Workspace) keep(c *Connection) *Connection {
	w.mu.Lock()
	defer w.mu.Unlock()
	ended := 0
	for i, other := range slices.Backward(w.connections) {
		if other.ID == c.ID {
			return other
		}
		if !other.Status().State.Alive() {
			if ended++; ended >= maxEnded {
				w.connections = slices.Delete(slices.Clone(w.connections), i, i+1)
			}
		}
	}
	w.connections = append(w.connections, c)
	return c
}

// Connect starts a connection. It returns at once: see Connection.Settle.
func (w *Workspace) Connect(p connect.Profile) (*Connection, error) {
	c := w.newConnection(store.Connection{ID: transcript.NewID(), Owner: w.Owner, Source: transcript.Live})
	if err := c.Reconnect(p); err != nil {
		return nil, err
	}
	return c, nil
}

// admit runs start, which brings a connection to life, if there is room for one more.
func (w *Workspace) admit(start func()) error {
	most := w.Settings().Limits.Connections
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errors.New("the console is stopping")
	}
	alive := 0
	for _, c := range w.connections {
		if c.Status().State.Alive() {
			alive++
		}
	}
	if alive >= most {
		return &limit.Error{What: "disconnect one first: this browser would have more connections", Limit: strconv.Itoa(most), Setting: "connections"}
	}
	start()
	return nil
}

// Forget ends a connection, and removes it with its transcript.
func (w *Workspace) Forget(ctx context.Context, c *Connection) error {
	c.Disconnect()
	w.mu.Lock()
	w.connections = slices.DeleteFunc(slices.Clone(w.connections), func(other *Connection) bool { return other == c })
	w.mu.Unlock()
	defer w.Changed(Connections | Transcript)
	if err := w.Store.Flush(ctx); err != nil {
		return err
	}
	return w.Store.DeleteConnection(ctx, w.Scope(), c.ID)
}

// Clear removes the entries that a filter selects, and the results that are held in memory.
func (w *Workspace) Clear(ctx context.Context, f store.Filter) (int, error) {
	for _, c := range w.Connections() {
		if f.Connection == "" || f.Connection == c.ID {
			c.forgetCalls()
		}
	}
	defer w.Changed(Transcript | Calls)
	return w.Store.Clear(ctx, f)
}

// Recent returns the records of the latest distinct targets, newest first.
func (w *Workspace) Recent(ctx context.Context, most int) ([]store.Connection, error) {
	records, err := w.Store.Connections(ctx, w.Scope(), transcript.Live, 20*most)
	seen := map[string]bool{}
	records = slices.DeleteFunc(records, func(r store.Connection) bool {
		p, _ := connect.DecodeProfile(r.Spec)
		key := p.Target.Name + "\x00" + r.Endpoint
		defer func() { seen[key] = true }()
		return seen[key] || p.Demo != ""
	})
	return records[:min(most, len(records))], err
}

// Draft carries a message, and what was typed, across a redirect. It may hold secrets, so it stays
// in memory.
type Draft struct {
	ID      string
	Notice  string
	Problem string
	Values  url.Values
	// Destination is an authorization request that the browser is about to be sent to.
	Destination string
}

const maxDrafts = 16

// KeepDraft keeps a draft for a while, and returns its id.
func (w *Workspace) KeepDraft(d Draft) string {
	d.ID = transcript.NewID()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drafts = append(slices.Clone(w.drafts[max(0, len(w.drafts)-maxDrafts+1):]), d)
	return d.ID
}

// Draft returns a draft, or the zero one if it is gone.
func (w *Workspace) Draft(id string) Draft {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.drafts, func(d Draft) bool { return d.ID == id }); i >= 0 {
		return w.drafts[i]
	}
	return Draft{}
}
