package fuzz

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	reconnectInterval = 200 * time.Millisecond
	abortGrace        = 200 * time.Millisecond
	maxStderrLines    = 300
	stderrLineBytes   = 1000
)

// server is the process or the session that calls go to, which is replaced after a failure.
type server struct {
	conn          *connect.Connection
	reconnectWait time.Duration
	onEvent       func(mcp.Event) // may be nil

	client *mcp.Client // nil while it is closed
	output *output     // of that client
	used   bool        // the client has had a call
	opened int
}

// output collects what one client hears outside its replies.
type output struct {
	lost chan *transport.Error

	mu     sync.Mutex
	stderr []string // since the latest call began
}

func (o *output) onEvent(e mcp.Event) {
	switch e.Kind {
	case mcp.Lost:
		select {
		case o.lost <- e.Err:
		default:
		}
	case mcp.Stderr:
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stderr = append(o.stderr[max(0, len(o.stderr)-maxStderrLines+1):], limit.Text(e.Text, stderrLineBytes))
	}
}

func (o *output) takeStderr() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := o.stderr
	o.stderr = nil
	return lines
}

func (s *server) isProcess() bool { return s.conn.Profile().Target.URL == "" }

func (s *server) newOptions() connect.ClientOptions {
	heard := &output{lost: make(chan *transport.Error, 1)}
	s.output = heard
	return connect.ClientOptions{Decline: true, Repairs: mcp.NoResending, OnEvent: func(e mcp.Event) {
		heard.onEvent(e)
		if s.onEvent != nil {
			s.onEvent(e)
		}
	}}
}

// openFirst returns the tools. Its error names the root cause, if the doctor finds one.
func (s *server) openFirst(ctx context.Context, progress func(string)) (tools *mcp.List, err error) {
	attempt := cause.Attempt{Conn: s.conn, Options: s.newOptions(), Progress: progress}
	s.client, err = doctor.Open(ctx, attempt)
	if err != nil {
		return nil, err
	}
	s.opened++
	s.client.AwaitRoots(ctx)
	tools, err = s.client.List(ctx, mcp.Tools)
	if mcp.IsMethodNotFound(err) && !s.client.Info().Offers(mcp.Tools.Capability) {
		return tools, nil
	}
	return tools, doctor.Explain(ctx, cause.Failure{Attempt: attempt, Err: err, Client: s.client,
		Request: mcp.Request{Method: mcp.Tools.Method}, Result: mcp.Result{Entries: tools.Entries}})
}

// goneError is the failure to reach the server again.
type goneError struct{ err error }

func (e *goneError) Error() string { return e.err.Error() }

// ensureOpen starts the process again, or makes a new session, if there is none. An HTTP server gets time to come back.
func (s *server) ensureOpen(ctx context.Context) error {
	if s.client != nil {
		return nil
	}
	waiting := ctx
	if !s.isProcess() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeoutCause(ctx, s.reconnectWait,
			&transport.Error{Kind: transport.Timeout, Message: "The server did not answer a new connection within " + s.reconnectWait.String() + "."})
		defer cancel()
	}
	err := s.open(waiting)
	for transport.IsAway(err) && !s.isProcess() && transport.Sleep(waiting, reconnectInterval) {
		err = s.open(waiting)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return &goneError{err}
}

// open also lists the tools, so that the time of the first call is its own.
func (s *server) open(ctx context.Context) error {
	client, err := s.conn.Open(ctx, s.newOptions())
	if err != nil {
		return err
	}
	client.AwaitRoots(ctx)
	if _, err := client.List(ctx, mcp.Tools); err != nil {
		client.Close()
		return err
	}
	s.client, s.used = client, false
	s.opened++
	return nil
}

// reset makes the next call the first of its process or session.
func (s *server) reset() {
	if s.used {
		s.close()
	}
}

func (s *server) close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// abort is close for a server that may still work on a call.
func (s *server) abort() {
	if process, ok := s.client.Conn().(*transport.Stdio); ok {
		process.Abort(abortGrace)
	}
	s.close()
}

// reply is how one call ended.
type reply struct {
	mcp.Result
	err        error
	failure    *transport.Error // err, if it is one
	stderr     []string         // of a process that has ended
	progressed bool
	declined   string // the method of a question that had no answer
}

// undelivered reports whether the call is known not to have reached a tool.
func (r reply) undelivered() bool {
	return r.failure != nil && (r.failure.Connecting() || isLost(r.failure) && r.failure.Kind != transport.Status && !r.failure.MayHaveRun())
}

// call closes the client if the server cannot be trusted with another call.
func (s *server) call(ctx context.Context, tool string, arguments rawjson.Value, timeout time.Duration) (r reply) {
	// Progress must not extend the time, or one argument could take ten minutes.
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, &transport.Error{Kind: transport.Timeout, Message: "No reply came within " + timeout.String() + "."})
	defer cancel()
	request := mcp.CallTool(tool, arguments)
	request.Timeout = 2 * timeout
	s.used = true
	s.output.takeStderr()
	r.Result, r.err = s.client.Do(ctx, request)
	r.failure, _ = errors.AsType[*transport.Error](r.err)
	r.progressed = r.Task != nil || slices.ContainsFunc(r.Extra, func(e mcp.Event) bool { _, is := e.Progress(); return is })
	if i := slices.IndexFunc(r.Extra, func(e mcp.Event) bool { return e.Kind == mcp.Declined }); i >= 0 {
		r.declined = r.Extra[i].Message.Method
	}
	switch kind := transport.KindOf(r.err); {
	case kind == transport.Exited:
		r.stderr = s.output.takeStderr()
		s.close()
	case kind == transport.Timeout || kind == transport.Cancelled || isLost(r.failure):
		s.abort()
	}
	return r
}

// isLost reports whether a failure is one of the connection or the session, and no answer to the call.
func isLost(failure *transport.Error) bool {
	if failure == nil {
		return false
	}
	lost := []transport.Kind{transport.Refused, transport.DNS, transport.TLS, transport.Unreachable, transport.Dropped, transport.SessionExpired, transport.Closed,
		transcript.NoReplyKind}
	return slices.Contains(lost, failure.Kind) || transport.IsAway(failure)
}

// awaitExit waits for a process to end after its last reply, and reports whether it did.
func (s *server) awaitExit(ctx context.Context, wait time.Duration) (r reply, exited bool) {
	if s.client == nil || !s.used || !s.isProcess() {
		return r, false
	}
	select {
	case r.failure = <-s.output.lost:
	case <-time.After(wait):
		return r, false
	case <-ctx.Done():
		return r, false
	}
	r.err, r.stderr = r.failure, s.output.takeStderr()
	s.close()
	return r, r.failure.Kind == transport.Exited
}
