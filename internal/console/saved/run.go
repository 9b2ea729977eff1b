package saved

import (
	"context"
	"errors"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/job"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
)

// Run is the latest run of a saved call. It is never changed.
type Run struct {
	Connection, Call string // their ids, as far as it got
	Waiting, Running bool
	Differences      []string // the pointers at which the reply is not the saved one
	Compared         bool
	Err              error // why there is no reply
}

func (l *Library) lastRun(id string) *Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runs[id]
}

func (l *Library) setRun(id string, run *Run) {
	l.mu.Lock()
	l.runs[id] = run
	l.mu.Unlock()
	l.changed()
}

// Run starts a saved call, and returns it with the id of its connection.
func (l *Library) Run(ctx context.Context, id string) (connection string, call *calls.Call, err error) {
	saved, err := l.store.SavedCall(ctx, l.owner, id)
	if err != nil {
		return "", nil, err
	}
	connection, call, err = l.begin(ctx, saved)
	if err == nil {
		go l.compare(saved, connection, call)
	}
	return connection, call, err
}

func (l *Library) begin(ctx context.Context, saved store.SavedCall) (connection string, call *calls.Call, err error) {
	p, err := connect.DecodeProfile(saved.Spec)
	if err == nil {
		connection, call, err = l.start(ctx, p, mcp.Request{Method: saved.Method, Params: saved.Params})
	}
	run := &Run{Connection: connection, Err: err}
	if err == nil {
		run.Call, run.Running = call.ID, true
	}
	l.setRun(saved.ID, run)
	return connection, call, err
}

// compare returns when the call has ended, which it does at the latest with its connection.
func (l *Library) compare(saved store.SavedCall, connection string, call *calls.Call) {
	<-call.Done()
	s := call.Status()
	run := &Run{Connection: connection, Call: call.ID}
	before, now := rawjson.Value(saved.Reply), mcp.EndingOf(s.Result, s.Err).JSON()
	if !now.Exists() {
		run.Err = s.Err
	} else if before.IsObject() {
		run.Compared, run.Differences = true, replay.Differences(before, now)
	}
	l.setRun(saved.ID, run)
}

// RunAll starts a job that runs the calls of the server with a key, or with "" of all servers, in order.
func (l *Library) RunAll(ctx context.Context, key string) error {
	servers, err := l.Servers(ctx, key)
	if err != nil {
		return err
	}
	started := l.slot.Start(struct{}{}, l.changed, func(ctx context.Context, _ *job.Job[struct{}]) {
		for _, server := range servers {
			for _, c := range server.Calls {
				l.setRun(c.ID, &Run{Waiting: true})
			}
		}
		for _, server := range servers {
			l.runInOrder(ctx, server.Calls)
		}
	})
	if started == nil {
		return errors.New("the saved calls are running: wait for them, or stop them")
	}
	return nil
}

// runInOrder tries a server that cannot be reached only once. Calls after a stop get no run.
func (l *Library) runInOrder(ctx context.Context, all []Call) {
	var unreachable *Run
	for _, c := range all {
		if ctx.Err() != nil || unreachable != nil {
			l.setRun(c.ID, unreachable)
			continue
		}
		connection, call, err := l.begin(ctx, c.SavedCall)
		if err != nil {
			unreachable = l.lastRun(c.ID)
			continue
		}
		release := context.AfterFunc(ctx, call.Stop)
		l.compare(c.SavedCall, connection, call)
		release()
	}
}

// Job returns the latest job of RunAll, to wait for or to stop.
func (l *Library) Job() *job.Job[struct{}] { return l.slot.Latest() }
