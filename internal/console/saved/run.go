package saved

import (
	"bytes"
	"context"
	"errors"
	"maps"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// Order is what a Starter is asked to start.
type Order struct {
	Profile connect.Profile // without its secrets
	Origin  string          // the id of the connection that the call was saved from, or ""
	Request mcp.Request
	earlier map[string]*Run // the runs since Run was pressed: the latest on each connection
}

// Use is for the connection that was chosen. With fresh, a server that is a process is to be started again
// first. The error is that of an earlier call, for which the connection could not be made.
func (o Order) Use(connection string) (fresh bool, err error) {
	run := o.earlier[connection]
	if run != nil && run.Call == "" {
		return false, run.err
	}
	return run == nil, nil
}

func originOf(saved store.SavedCall) string {
	for e, err := range har.NewReader(bytes.NewReader(saved.Request), limit.Limits{}).Entries() {
		if err == nil && e.Connection != "" {
			return e.Connection
		}
	}
	return ""
}

// Run is the latest run of a saved call. It is never changed.
type Run struct {
	// Connection and Call are their ids, as far as it got.
	Connection string `json:"connection,omitempty"`
	Call       string `json:"call,omitempty"`
	Waiting    bool   `json:"-"`
	Running    bool   `json:"-"`
	OldProcess bool   `json:"oldProcess,omitempty"` // see Started

	Outcome transcript.Outcome `json:"outcome,omitempty"` // of its call; "" if none was made, or an older version ran it

	Compared    bool             `json:"compared,omitempty"`
	Differences []string         `json:"differences,omitempty"` // the pointers at which the reply is not the saved one
	Failure     string           `json:"failure,omitempty"`     // why there is no reply
	Cause       *finding.Finding `json:"cause,omitempty"`       // of Failure, if it was found
	Excerpt     string           `json:"excerpt,omitempty"`     // of the server's output, which shows the Failure
	Against     string           `json:"against,omitempty"`     // the digest of what it was compared with

	err error // that Failure was made from, for the later calls on its connection
}

// HasReply reports whether there is a run, and it has ended with a reply.
func (r *Run) HasReply() bool {
	return r != nil && r.Call != "" && !r.Running && r.Failure == ""
}

// runResult is the kind of result under which a Run is stored.
const runResult = "saved-run"

const maxFailure = 2000

// fail says why the run has no reply.
func (r *Run) fail(started Started, err error) {
	safe := func(text string) string {
		if started.Scrub != nil {
			text = started.Scrub(text)
		}
		return limit.Text(text, maxFailure)
	}
	r.Failure, r.err = safe(err.Error()), err
	if e, ok := errors.AsType[*transport.Error](err); ok {
		r.Failure = safe(e.Message)
		if !started.Restricted {
			r.Excerpt = safe(e.Excerpt)
		}
	}
	if root, found := cause.Of(err); found {
		r.Cause = &root
	}
}

func (l *Library) lastRun(ctx context.Context, id string) *Run {
	l.mu.Lock()
	run := l.runs[id]
	l.mu.Unlock()
	if run != nil {
		return run
	}
	run = new(Run)
	if !l.results.Result(ctx, runResult, id, run) {
		return nil
	}
	return run
}

// setRun shows a run, and stores it if it has ended. With nil, the stored one shows again.
func (l *Library) setRun(id string, run *Run) { l.replaceRun(id, nil, run) }

// replaceRun is setRun, unless old is given and a newer run has taken its place.
func (l *Library) replaceRun(id string, old, run *Run) {
	l.storing.Lock()
	defer l.storing.Unlock()
	l.mu.Lock()
	isLatest := old == nil || l.runs[id] == old || l.runs[id] == nil && !old.Running // that one was read from the store
	if isLatest {
		l.runs[id] = run
	}
	l.mu.Unlock()
	if isLatest && run != nil && !run.Waiting && !run.Running {
		l.results.PutResult(runResult, id, run.Connection, run)
	}
	l.changed()
}

// ForgetRuns drops the runs that were made on a connection, once the store has none of its entries.
func (l *Library) ForgetRuns(connection string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.runs, func(_ string, run *Run) bool { return run != nil && run.Connection == connection })
}

// Run starts a saved call, on a fresh process if its server is one.
func (l *Library) Run(ctx context.Context, id string) (Started, error) {
	saved, err := l.store.SavedCall(ctx, l.owner, id)
	if err != nil {
		return Started{}, err
	}
	started, run, err := l.begin(ctx, saved, nil)
	if err != nil {
		return started, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	compared := make(chan struct{})
	started.Compared = compared
	if !l.closed {
		l.comparing.Go(func() {
			defer close(compared)
			l.compare(saved, started, run)
		})
	}
	return started, nil
}

// begin starts a call. It shares its process with the earlier runs on its connection: see Order.
func (l *Library) begin(ctx context.Context, saved store.SavedCall, earlier map[string]*Run) (started Started, run *Run, err error) {
	p, err := connect.DecodeProfile(saved.Spec)
	if err == nil {
		started, err = l.start(ctx, Order{p, originOf(saved), mcp.Request{Method: saved.Method, Params: saved.Params}, earlier})
	}
	previous := earlier[started.Connection]
	run = &Run{Connection: started.Connection, OldProcess: started.OldProcess || previous != nil && previous.OldProcess}
	if err == nil {
		run.Call, run.Running = started.Call.ID, true
	} else {
		run.fail(started, err)
	}
	l.setRun(saved.ID, run)
	return started, run, err
}

// compare returns when the call has ended, which it does at the latest with its connection.
func (l *Library) compare(saved store.SavedCall, started Started, running *Run) {
	<-started.Call.Done()
	s := started.Call.Status()
	run := *running
	run.Running, run.Outcome = false, s.Result.Outcome
	if now := mcp.EndingOf(s.Result, s.Err).JSON(); now.Exists() {
		l.expectationOf(context.Background(), saved).judge(&run, now)
	} else if s.Err != nil {
		run.fail(started, s.Err)
	}
	l.replaceRun(saved.ID, running, &run)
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

// runInOrder tries a connection that cannot be made only once. Calls after a stop get no run.
func (l *Library) runInOrder(ctx context.Context, all []Call) {
	earlier := map[string]*Run{}
	for _, c := range all {
		if ctx.Err() != nil {
			l.setRun(c.ID, nil)
			continue
		}
		started, run, err := l.begin(ctx, c.SavedCall, earlier)
		earlier[run.Connection] = run
		if err != nil {
			continue
		}
		release := context.AfterFunc(ctx, started.Call.Stop)
		l.compare(c.SavedCall, started, run)
		release()
	}
}

// Job returns the latest job of RunAll, to wait for or to stop.
func (l *Library) Job() *job.Job[struct{}] { return l.slot.Latest() }

// Close returns when the runs that Run began are stored. Their connections must have ended.
func (l *Library) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.comparing.Wait()
}
