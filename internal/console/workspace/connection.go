package workspace

import (
	"context"
	"sync"
	"sync/atomic"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/icon"
	"mcpscope/internal/console/lists"
	"mcpscope/internal/console/question"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// State is where a connection is in its life.
type State string

const (
	Connecting State = "connecting"
	Open       State = "open"
	Failed     State = "failed" // it could not be made, or was lost
	Ended      State = "ended"
)

// Alive reports whether a connection in this state has a process or a session.
func (s State) Alive() bool { return s == Connecting || s == Open }

// Connection is one server as one browser sees it. Its id and its exported parts stay across reconnects.
type Connection struct {
	ID        string
	Source    transcript.Source // a tap or an imported file has a transcript only
	Log       eventlog.Log
	Calls     *calls.List
	Questions *question.Queue
	Auth      *auth.State
	Check     *runs.Check
	Doctor    *runs.Check
	Tests     *runs.Check
	Fuzz      *runs.Check
	Load      *runs.Load
	Traffic   traffic.Reader
	Loop      *Loop

	ws       *Workspace
	changing sync.Mutex // one connect or disconnect at a time
	// saving keeps an older record from being stored after a newer one, or after Forget.
	saving    sync.Mutex
	forgotten atomic.Bool
	number    int
	runsSaved atomic.Bool // its process is started again for each run of saved calls
	trusted   trustedApps

	mu      sync.Mutex
	status  Status
	attempt attempt // the latest; zero before the first
}

func newConnection(w *Workspace, record store.Connection) *Connection {
	c := &Connection{ID: record.ID, Source: record.Source, ws: w,
		Calls:   calls.NewList(w.Feed.Notifier(feed.Calls)),
		Check:   runs.NewCheck(record.ID, w.History, &w.checks, w.Feed.Notifier(feed.Calls)),
		Doctor:  runs.NewDoctor(record.ID, w.History, &w.walks, w.Feed.Notifier(feed.Calls)),
		Tests:   runs.NewTests(record.ID, w.History, &w.tests, w.Feed.Notifier(feed.Calls)),
		Fuzz:    runs.NewFuzz(record.ID, w.History, &w.fuzzing, w.Feed.Notifier(feed.Calls)),
		Load:    runs.NewLoad(record.ID, w.History, &w.loads, w.Feed.Notifier(feed.Calls)),
		Traffic: w.History.Traffic(record.ID),
		status:  Status{Connection: record, File: history.FileOf(record), State: Ended, Lists: lists.New(context.Background(), nil, nil)},
	}
	if record.Source == transcript.Live {
		c.number = int(w.numbered.Add(1))
	}
	c.Questions = question.NewQueue(w.Feed.Notifier(feed.Calls|feed.Connections), c.Calls.Pause)
	c.Loop = &Loop{c: c}
	c.Auth = auth.NewState(authServer{c})
	c.Auth.Store = c.storeDiagnosis
	return c
}

// Status is a connection at one moment.
type Status struct {
	store.Connection
	File       *history.File // nil unless it was imported
	State      State
	Err        error  // with Failed
	Failure    error  // with Ended, if it had failed before it left memory
	Number     int    // counts this browser's connections, in the order in which they came into memory
	RunsSaved  bool   // it was made for running saved calls
	Reason     string // with Ended, if the user did not end it
	Profile    connect.Profile
	Restricted bool // see connect.Policy.Restricts
	Questions  int
	Doing      string // with Connecting, what its diagnosis is busy with, if anything

	// These are of the latest attempt to connect, and stay after its end.
	Client *mcp.Client // nil until a handshake has succeeded; closed unless Open
	Lists  *lists.Set
	Icons  *icon.Cache
}

func (c *Connection) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.status
	s.Number, s.RunsSaved = c.number, c.runsSaved.Load()
	s.Restricted, s.Questions = c.ws.Policy().Restricts(s.Profile), len(c.Questions.Open())
	return s
}

// Reached returns the profile with the transport that was found, for a program that does not detect it.
func (s Status) Reached() connect.Profile {
	p := s.Profile
	if s.Transport == transcript.SSE {
		p.Target.Transport = target.SSE
	}
	return p
}

// update changes the status, and stores its record.
func (c *Connection) update(change func(*Status)) {
	c.mu.Lock()
	change(&c.status)
	c.status.Spec = c.status.Profile.Encode()
	c.mu.Unlock()
	c.save()
}

// save stores the record as it is now.
func (c *Connection) save() {
	c.saving.Lock()
	defer c.saving.Unlock()
	if !c.forgotten.Load() {
		c.ws.History.PutConnection(c.Status().Connection)
	}
}

// forget ends the connection for good. When it returns, its record is not stored again.
func (c *Connection) forget() {
	c.saving.Lock()
	c.forgotten.Store(true)
	c.saving.Unlock()
	c.Disconnect()
}

// current returns the latest attempt's connection, or nil before the first.
func (c *Connection) current() *connect.Connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attempt.conn
}

// isClosed reports whether nothing is left of the latest attempt, and nothing will make another. That comes a
// little after a failure.
func (c *Connection) isClosed() bool {
	if loop := c.Loop.Status(); loop.IsWatching || loop.AwaitsComeback || loop.Latest.Running {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.attempt.done:
		return true
	default:
		return c.attempt.done == nil
	}
}

type authServer struct{ *Connection }

func (c authServer) Prepare() (*connect.Connection, error) { return c.prepareAgain() }

func (c authServer) Current() (*connect.Connection, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attempt.conn, c.status.State == Open
}

func (c authServer) TokenChanged() { c.Status().Lists.RetryUnauthorized() }

// SignedIn reconnects, since a session that began without the token may be another user's, and its
// lists may have been refused. It keeps a session that has a call running, or that only gained scopes.
func (c authServer) SignedIn(ctx context.Context, stepUp bool) error {
	s := c.Status()
	if s.State.Alive() && (stepUp || c.Calls.Running()) {
		return nil
	}
	err := c.Reconnect(s.Profile)
	c.Wait(ctx, oauth.DefaultTimeout)
	return err
}
