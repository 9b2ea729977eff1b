package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
)

// SavedRun is the latest run of a saved call. It is never changed.
type SavedRun struct {
	Connection, Call string // their ids, as far as it got
	Waiting, Running bool
	Differences      []string // the pointers at which the reply is not the saved one
	Compared         bool
	Err              error // why there is no reply
}

type savedState struct {
	mu     sync.Mutex
	runs   map[string]*SavedRun
	cancel context.CancelFunc // of "run all"
	done   chan struct{}
}

func (w *Workspace) lastRun(id string) *SavedRun {
	w.saved.mu.Lock()
	defer w.saved.mu.Unlock()
	return w.saved.runs[id]
}

func (w *Workspace) noteRun(id string, run *SavedRun) {
	w.saved.mu.Lock()
	if w.saved.runs == nil {
		w.saved.runs = map[string]*SavedRun{}
	}
	w.saved.runs[id] = run
	w.saved.mu.Unlock()
	w.Changed(Calls)
}

// connectionOf returns a connection to a profile's server, by choice one that is open. One in memory
// still has the secrets that were typed for it.
func (w *Workspace) connectionOf(p connect.Profile) *Connection {
	var c *Connection
	for _, other := range slices.Backward(w.Connections()) {
		if s := other.Status(); serverKey(s.Profile) == serverKey(p) && (c == nil || s.State.Alive() && !c.Status().State.Alive()) {
			c = other
		}
	}
	if c == nil {
		return w.Prepare(p)
	}
	return c
}

// Prepare returns a new connection that has not been started.
func (w *Workspace) Prepare(p connect.Profile) *Connection {
	c := w.newConnection(store.Connection{ID: transcript.NewID(), Owner: w.Owner, Source: transcript.Live, Label: p.Label(), Endpoint: w.Policy().Endpoint(p),
		Transport: transcript.HTTP, Started: time.Now(), Ended: time.Now()})
	if c.profile = p; len(p.Target.Command) > 0 {
		c.record.Transport = transcript.Stdio
	}
	w.keep(c).save()
	return c
}

// connectSaved returns an open connection to a saved call's server. With an error it returns the
// connection whose page explains it, or asks for a secret again, if there is one.
func (w *Workspace) connectSaved(ctx context.Context, call store.SavedCall) (*Connection, error) {
	p, err := connect.DecodeProfile(call.Spec)
	if err != nil {
		return nil, err
	}
	c := w.connectionOf(p)
	if s := c.Status(); !s.State.Alive() {
		if err := c.Reconnect(s.Profile); err != nil {
			return c, err
		}
	}
	if s := c.Settle(ctx, w.Settings().Limits.StartTimeout); s.Err != nil {
		return c, s.Err
	}
	return c, nil
}

// RunSaved starts a saved call. The connection is that of connectSaved.
func (w *Workspace) RunSaved(ctx context.Context, id string) (*Connection, *Call, error) {
	call, err := w.Store.SavedCall(ctx, w.savedOwner(), id)
	if err != nil {
		return nil, nil, err
	}
	c, k, err := w.startSaved(ctx, call)
	if err == nil {
		go w.finishSaved(call, c, k)
	}
	return c, k, err
}

func (w *Workspace) startSaved(ctx context.Context, call store.SavedCall) (c *Connection, k *Call, err error) {
	if c, err = w.connectSaved(ctx, call); err == nil {
		k, err = c.Start(ctx, mcp.Request{Method: call.Method, Params: call.Params}, nil)
	}
	run := &SavedRun{Err: err, Running: err == nil}
	if c != nil {
		run.Connection = c.ID
	}
	if k != nil {
		run.Call = k.Status().ID
	}
	w.noteRun(call.ID, run)
	return c, k, err
}

// finishSaved returns when the call has ended, which it does at the latest with its connection.
func (w *Workspace) finishSaved(call store.SavedCall, c *Connection, k *Call) {
	<-k.Done()
	s := k.Status()
	run := &SavedRun{Connection: c.ID, Call: s.ID}
	if live := mcp.EndingOf(s.Result, s.Err).JSON(); !live.Exists() {
		run.Err = s.Err
	} else if saved := rawjson.Value(call.Reply); saved.IsObject() {
		run.Compared, run.Differences = true, replay.Differences(saved, live)
	}
	w.noteRun(call.ID, run)
}

// RunAllSaved runs saved calls one after the other, and waits a moment for the end.
func (w *Workspace) RunAllSaved(ctx context.Context, servers []SavedServer) error {
	s := &w.saved
	s.mu.Lock()
	if s.cancel != nil {
		s.mu.Unlock()
		return errors.New("the saved calls are running: wait for them, or stop them")
	}
	running, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	s.cancel, s.done = cancel, done
	s.mu.Unlock()
	for _, server := range servers {
		for _, call := range server.Calls {
			w.noteRun(call.ID, &SavedRun{Waiting: true})
		}
	}
	go func() {
		defer close(done)
		defer cancel()
		for _, server := range servers {
			w.runInOrder(running, server.Calls)
		}
		s.mu.Lock()
		s.cancel = nil
		s.mu.Unlock()
		w.Changed(Calls)
	}()
	awaitEither(ctx, done, nil)
	return nil
}

func (w *Workspace) runInOrder(ctx context.Context, calls []Saved) {
	var unreachable *SavedRun
	for _, call := range calls {
		if ctx.Err() != nil || unreachable != nil {
			w.noteRun(call.ID, unreachable)
			continue
		}
		c, k, err := w.startSaved(ctx, call.SavedCall)
		if err != nil {
			unreachable = w.lastRun(call.ID)
			continue
		}
		stop := context.AfterFunc(ctx, k.Cancel)
		w.finishSaved(call.SavedCall, c, k)
		stop()
	}
}

// RunningSaved reports whether RunAllSaved is under way.
func (w *Workspace) RunningSaved() bool {
	w.saved.mu.Lock()
	defer w.saved.mu.Unlock()
	return w.saved.cancel != nil
}

// StopSaved ends RunAllSaved, and cancels the call that it is at.
func (w *Workspace) StopSaved() {
	w.saved.mu.Lock()
	cancel, done := w.saved.cancel, w.saved.done
	w.saved.mu.Unlock()
	if cancel != nil {
		cancel()
		<-done
	}
}
