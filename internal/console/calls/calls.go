// Package calls runs the user's requests on one connection as jobs, and keeps the latest results in memory.
package calls

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"mcpscope/internal/console/job"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Finished calls stay in memory within these bounds. Older ones are read from the transcript.
const (
	maxCalls = 50
	maxBytes = 16 << 20
)

// Status is a call at one moment.
type Status struct {
	job.Status
	ID      string
	Request mcp.Request
	Typed   url.Values // what the page needs to show the form as it was; may be nil

	Progress *mcp.Progress
	Task     *transcript.Task
	Messages int // that have arrived so far

	Result mcp.Result
	Err    error
}

// Subject returns the name or URI that the call is about.
func (s Status) Subject() string { return (&jsonrpc.Message{Params: s.Request.Params}).Subject() }

func (s *Status) observe(e mcp.Event) {
	if progress, ok := e.Progress(); ok {
		s.Progress = &progress
	}
	switch e.Kind {
	case mcp.TaskChanged:
		s.Task = &e.Task
	case mcp.Notified:
		s.Messages++
	}
}

// Call is one request of the user's. It goes on when its page is closed.
type Call struct {
	*job.Job[Status]
	ID string

	shown atomic.Bool
}

// FirstShown reports true once. An app that starts with its call may do more than one that is opened again later.
func (c *Call) FirstShown() bool { return !c.shown.Swap(true) }

func (c *Call) Status() Status {
	s, status := c.Read()
	s.Status = status
	return s
}

// Sender sends a request, as mcp.Client.Do does.
type Sender func(context.Context, mcp.Request) (mcp.Result, error)

// List is the calls of one connection that are in memory.
type List struct {
	changed func()

	mu    sync.Mutex
	calls []*Call // newest first
}

func NewList(changed func()) *List { return &List{changed: changed} }

// Start begins a call, which is cancelled if ctx ends.
func (l *List) Start(ctx context.Context, send Sender, request mcp.Request, typed url.Values) *Call {
	observe := request.Observe
	request.Observe = nil // the request may be sent again from its page
	status := Status{ID: transcript.NewID(), Request: request, Typed: typed}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &Call{ID: status.ID}
	c.Job = job.Start(transcript.WithCall(ctx, c.ID), status, l.changed, func(ctx context.Context, j *job.Job[Status]) {
		request.Observe = func(e mcp.Event) {
			j.Update(func(s *Status) { s.observe(e) })
			if observe != nil {
				observe(e)
			}
		}
		result, err := send(ctx, request)
		j.Update(func(s *Status) { s.Result, s.Err, s.Task = result, err, result.Task })
	})
	l.calls = append([]*Call{c}, withinBounds(l.calls)...)
	return c
}

// Trim drops the finished calls that are past the bounds, even the newest.
func (l *List) Trim() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = withinBounds(l.calls)
}

func withinBounds(calls []*Call) (kept []*Call) {
	size := 0
	for _, c := range calls {
		s := c.Status()
		size += len(s.Result.Value) + len(s.Request.Params)
		if s.Running || len(kept) < maxCalls && size <= maxBytes {
			kept = append(kept, c)
		}
	}
	return kept
}

// All returns the calls, newest first.
func (l *List) All() []*Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}

// Get returns a call, or nil.
func (l *List) Get(id string) *Call {
	for _, c := range l.All() {
		if c.ID == id {
			return c
		}
	}
	return nil
}

// Pause pauses the job of the call with an id, if there is one.
func (l *List) Pause(id string) (resume func()) {
	c := l.Get(id)
	if c == nil {
		return func() {}
	}
	return c.Pause()
}

func (l *List) Running() bool { return slices.ContainsFunc(l.All(), (*Call).Running) }

// ForgetFinished drops the calls that have ended, and whose ids match.
func (l *List) ForgetFinished(matches func(id string) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = slices.DeleteFunc(l.calls, func(c *Call) bool { return !c.Running() && matches(c.ID) })
}
