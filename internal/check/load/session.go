package load

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
)

// session is one of a run's connections: a process, or a session with an HTTP server.
type session struct {
	index     int
	client    *mcp.Client
	transport transcript.Transport
	tool      mcp.Item
	unreached atomic.Int64 // the latest calls in a row that did not reach the server
}

// openingAtOnce bounds the processes that start at the same time.
const openingAtOnce = 8

// openAll opens the first connection, asks for the confirmation if one is needed, and then opens the others.
func (r *run) openAll(ctx context.Context) error {
	// A response can stay open for a moment after its reply, so a caller may use two.
	r.conn.KeepIdle(2 * r.Concurrency)
	for i := range r.Connections {
		r.sessions = append(r.sessions, &session{index: i})
	}
	if err := r.open(ctx, r.sessions[0]); err != nil {
		return err
	}
	if !r.sessions[0].tool.Hints().ReadOnly {
		if err := r.Confirm(r.Tool); err != nil {
			return err
		}
	}
	if r.Connections > 1 {
		r.say("Opening " + plural.Count(r.Connections, "connection"))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var openers sync.WaitGroup
	opening := make(chan struct{}, openingAtOnce)
	for _, s := range r.sessions[1:] {
		opening <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		openers.Go(func() {
			defer func() { <-opening }()
			if err := r.open(ctx, s); err != nil {
				cancel(fmt.Errorf("connection %d of %d: %w", s.index+1, r.Connections, err))
			}
		})
	}
	openers.Wait()
	return context.Cause(ctx)
}

func (r *run) open(ctx context.Context, s *session) (err error) {
	attempt := r.attempt(s)
	attempt.Options.OnEvent = func(e mcp.Event) {
		r.replies.noteEvent(s.index, e)
		if e.Kind == mcp.Lost {
			r.lose(s, e.Err, 0)
		}
		if r.OnEvent != nil {
			r.OnEvent(e)
		}
	}
	s.client, err = doctor.Open(ctx, attempt)
	if err != nil {
		return err
	}
	s.transport = s.client.Info().Transport
	s.client.AwaitRoots(ctx)
	// Each session lists the tools, since a result is checked against the outputSchema that its own session listed.
	tools, err := s.client.List(ctx, mcp.Tools)
	if err != nil {
		return doctor.Explain(ctx, cause.Failure{Attempt: r.attempt(s), Err: err, Client: s.client,
			Request: mcp.Request{Method: mcp.Tools.Method}, Result: mcp.Result{Entries: tools.Entries}})
	}
	tool, found := tools.Find(r.Tool)
	switch {
	case !found:
		return fmt.Errorf("the server lists no tool %q%s", r.Tool, cmp.Or(suggest.Hint(r.Tool, tools.Keys()), `; "mcpscope describe" shows what it has`))
	case tool.Rejected != "":
		return &mcp.RejectedError{Tool: tool.Key, Reason: tool.Rejected}
	}
	s.tool = tool
	return nil
}

// attempt says how a session is opened. Only the first reports its progress.
func (r *run) attempt(s *session) cause.Attempt {
	a := cause.Attempt{Conn: r.conn, Options: connect.ClientOptions{Repairs: mcp.NoResending, Decline: true}}
	if s.index == 0 {
		a.Progress = r.say
	}
	return a
}

// Explain returns the text of an error from Run, with no more than the user of conn may see.
func Explain(conn *connect.Connection, err error) string {
	if conn.Restricted() {
		return conn.Scrub(symptom(err))
	}
	return conn.Scrub(err.Error())
}
