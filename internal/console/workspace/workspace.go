package workspace

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/demos"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/saved"
	"mcpscope/internal/console/testfiles"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// Workspace is what one browser has open. It is safe for concurrent use.
type Workspace struct {
	Owner     string
	Feed      feed.Feed
	Drafts    Drafts
	Confirmed Confirmed
	History   *history.History
	Replay    *runs.Replay
	Saved     *saved.Library
	TestFiles testfiles.Library
	Apps      apps.Runs

	manager  *Manager
	closed   atomic.Bool
	numbered atomic.Int64 // the latest Status.Number
	demos    demos.Host
	typed    typedValues
	tests    job.Slot[runs.CheckStatus]
	checks   job.Slot[runs.CheckStatus]
	walks    job.Slot[runs.CheckStatus]
	fuzzing  job.Slot[runs.CheckStatus]
	loads    job.Slot[runs.LoadStatus]
	choosing sync.Mutex // one choice of a connection for a saved call at a time

	mu           sync.Mutex
	active, seen time.Time
	connections  []*Connection // oldest first, ended ones too
}

func newWorkspace(m *Manager, owner string) *Workspace {
	w := &Workspace{manager: m, Owner: owner}
	scope := store.Scope{Owner: owner, Taps: w.Policy().Allows(connect.SeeTaps), HideProcesses: !w.Policy().Allows(connect.RunCommands)}
	w.History = history.New(m.store, scope, &w.Feed, m.Log)
	w.Replay = runs.NewReplay(w.History, w.Feed.Notifier(feed.Calls))
	savedOwner := owner
	if w.Policy().Allows(connect.ShareSavedCalls) {
		savedOwner = ""
	}
	w.Saved = saved.NewLibrary(m.store, savedOwner, w.History, w.startSaved, w.Feed.Notifier(feed.Calls))
	w.Saved.Transcripts = transcripts{w}
	w.TestFiles = testfiles.Library{Store: m.store, Owner: savedOwner, Editing: &m.editingTests}
	return w
}

// Policy returns what this browser may do.
func (w *Workspace) Policy() connect.Policy { return w.manager.policy(w.Owner) }

func (w *Workspace) limits() limit.Limits { return w.manager.Settings().Limits }

// Watch is feed.Feed.Watch, with the taps that this browser may see. The workspace is not idle meanwhile.
func (w *Workspace) Watch(ctx context.Context, since uint64, send func(feed.Topics) error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer w.touch()
	w.Feed.Watch(ctx, since, w.History.WatchTaps(ctx), send)
}

func (w *Workspace) touch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active = time.Now()
}

func (w *Workspace) idleFor(d time.Duration) bool {
	calling := slices.ContainsFunc(w.Connections(), func(c *Connection) bool { return c.Calls.Running() })
	running := w.Replay.Job().Running() || w.checks.Latest().Running() || w.walks.Latest().Running() ||
		w.tests.Latest().Running() || w.loads.Latest().Running() || w.fuzzing.Latest().Running()
	if calling || running || w.Feed.Watched() {
		w.touch()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.active) > d
}

var errClosed = errors.New("the console is stopping")

func (w *Workspace) close(reason string) {
	w.closed.Store(true)
	w.manager.SignIns.Drop(w.Owner)
	w.Apps.Remove(func(*apps.Run) bool { return true })
	w.Replay.Job().Stop()
	w.Saved.Job().Stop()
	w.checks.Latest().Stop() // its connection may have failed, and left memory since
	w.walks.Latest().Stop()
	w.tests.Latest().Stop()
	w.fuzzing.Latest().Stop()
	w.loads.Latest().Stop()
	var closing sync.WaitGroup
	for _, c := range w.Connections() {
		closing.Go(func() { c.end(reason) })
	}
	closing.Wait()
	w.Saved.Close()
	w.demos.Close()
}

// Connections returns the connections that are in memory, oldest first. Some may have ended.
func (w *Workspace) Connections() []*Connection {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.connections)
}

// Connection returns one of this browser's connections. One that is no longer in memory comes back
// from the store, ended. The error is history.ErrNotFound for anyone else's.
func (w *Workspace) Connection(ctx context.Context, id string) (*Connection, error) {
	for _, c := range w.Connections() {
		if c.ID == id {
			return c, nil
		}
	}
	record, err := w.History.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	c := newConnection(w, record)
	if record.Source != transcript.Live {
		return c, nil
	}
	c.status.Profile, err = connect.DecodeProfile(record.Spec)
	if err != nil {
		return nil, err
	}
	c.restore(ctx)
	return w.keep(c), nil
}

// Connect starts a connection. It returns at once: see Connection.Wait.
func (w *Workspace) Connect(p connect.Profile) (*Connection, error) {
	c := newConnection(w, w.describe(transcript.NewID(), p))
	if err := c.Reconnect(p); err != nil {
		return nil, err
	}
	return c, nil
}

// Add returns a new connection that has not been started.
func (w *Workspace) Add(p connect.Profile) *Connection {
	c := w.keep(newConnection(w, w.describe(transcript.NewID(), p)))
	c.update(func(s *Status) { s.Profile, s.Ended = p, s.Started })
	return c
}

// maxEnded is how many ended connections keep their logs, results and typed secrets in memory.
const maxEnded = 16

// keep adds a connection, or returns the one that has its id.
func (w *Workspace) keep(c *Connection) *Connection {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.keepLocked(c)
}

func (w *Workspace) keepLocked(c *Connection) *Connection {
	if i := w.indexOf(c.ID); i >= 0 {
		return w.connections[i]
	}
	ended := 0
	for i, other := range slices.Backward(w.connections) {
		// One that has failed stays until its process is gone, so that close waits for that.
		if !other.isClosed() {
			continue
		}
		ended++
		if ended >= maxEnded {
			w.connections = slices.Delete(w.connections, i, i+1)
		}
	}
	w.connections = append(w.connections, c)
	return c
}

func (w *Workspace) indexOf(id string) int {
	return slices.IndexFunc(w.connections, func(c *Connection) bool { return c.ID == id })
}

var (
	errForgotten   = errors.New("this connection has been deleted")
	errReconnected = errors.New("this connection has been opened again meanwhile: reload the page")
)

// admit runs start, which makes c alive, if there is room for one more. It keeps c in the same step, so
// that the next admit counts it and close ends it.
func (w *Workspace) admit(c *Connection, start func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed.Load() {
		return errClosed
	}
	if c.forgotten.Load() {
		return errForgotten
	}
	// c may have left memory while a request held it, and have been read from the store again.
	kept := w.indexOf(c.ID)
	if kept >= 0 && w.connections[kept] != c && !w.connections[kept].isClosed() {
		return errReconnected
	}
	alive, most := 0, w.limits().Connections
	for _, other := range w.connections {
		if other.Status().State.Alive() {
			alive++
		}
	}
	if alive >= most {
		return &limit.Error{What: "disconnect one first: this browser would have more connections", Limit: strconv.Itoa(most), Setting: "connections"}
	}
	start()
	if kept >= 0 {
		w.connections[kept] = c
	}
	w.keepLocked(c)
	return nil
}
