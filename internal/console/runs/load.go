package runs

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/load"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/memory"
)

const loadResult = "load"

// LoadForm is a load test as the user typed it.
type LoadForm struct {
	Tool      string       `json:"tool"`
	Arguments string       `json:"arguments"` // one JSON object, JSON Lines, or ""
	Choices   load.Choices `json:"choices"`
	// ArgumentsDropped says that Arguments were not stored, since they hold a secret or are too long.
	ArgumentsDropped bool `json:"argumentsDropped,omitempty"`
}

// LoadRequest is a form that has been read.
type LoadRequest struct {
	LoadForm
	Plan load.Plan
	Sets []load.Arguments
	// Confirmed says that the user has agreed to call the tool although it is not marked read-only.
	Confirmed bool
	// MaxTime bounds the whole run, unless it is zero.
	MaxTime time.Duration
	Command string // the same run in a shell, with no secret in it
}

// LoadStatus is a load test at one moment. It is zero if there has been none.
type LoadStatus struct {
	job.Status `json:"status"`
	Form       LoadForm      `json:"form"`
	Command    string        `json:"command"`
	Progress   load.Progress `json:"-"`
	Report     *load.Report  `json:"report,omitempty"` // nil until it has ended; never changed
	// If no call was made, one of these says why.
	Cause *finding.Finding `json:"cause,omitempty"`
	Error string           `json:"error,omitempty"`
}

// ErrLoading is the refusal to run two load tests at once.
var ErrLoading = errors.New("a load test is running in this browser: wait for it, or stop it")

// Load is the latest load test of one connection.
type Load struct {
	connection string
	results    Results
	slot       *job.Slot[LoadStatus]
	changed    func()
	latest     atomic.Pointer[job.Job[LoadStatus]]
}

// NewLoad returns the Load of the connection with an id. Those that share a slot run one at a time.
func NewLoad(connection string, results Results, slot *job.Slot[LoadStatus], changed func()) *Load {
	return &Load{connection: connection, results: results, slot: slot, changed: changed}
}

// Start begins a load test. It closes conn.
func (l *Load) Start(conn *connect.Connection, request LoadRequest) error {
	first := LoadStatus{Form: request.LoadForm, Command: request.Command, Progress: load.Progress{Doing: "Connecting"}}
	started := l.slot.Start(first, l.changed, func(ctx context.Context, j *job.Job[LoadStatus]) {
		defer memory.Release()
		defer conn.Close()
		report, err := runLoad(ctx, conn, request, func(p load.Progress) { j.Update(func(s *LoadStatus) { s.Progress = p }) })
		ended, status := j.Read()
		ended.Status, ended.Report = job.Status{Started: status.Started, Took: time.Since(status.Started)}, report
		if root, found := cause.Of(err); found {
			ended.Cause = &root
		} else if err != nil && ctx.Err() != nil {
			ended.Error = "the load test was stopped before its first call"
		} else if err != nil {
			ended.Error = load.Explain(conn, err)
		}
		l.results.PutResult(loadResult, l.connection, l.connection, storable(ended, conn))
		j.Update(func(s *LoadStatus) { *s = ended })
	})
	if started == nil {
		conn.Close()
		return ErrLoading
	}
	l.latest.Store(started)
	l.changed()
	return nil
}

func runLoad(ctx context.Context, conn *connect.Connection, request LoadRequest, progress func(load.Progress)) (*load.Report, error) {
	if request.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.MaxTime)
		defer cancel()
	}
	return load.Run(ctx, conn, load.Options{Plan: request.Plan, Tool: request.Tool, Arguments: request.Sets, Progress: progress,
		Confirm: func(tool string) error {
			if request.Confirmed {
				return nil
			}
			return fmt.Errorf("no call was sent, since the server no longer marks %q as read-only: refresh the list of tools, and start again", tool)
		}})
}

// maxStoredArguments bounds what is kept of a form.
const maxStoredArguments = 256 << 10

func storable(s LoadStatus, conn *connect.Connection) LoadStatus {
	if text := s.Form.Arguments; len(text) > maxStoredArguments || conn.Options().Recorder.Secrets().HasSecret([]byte(text)) {
		s.Form.Arguments, s.Form.ArgumentsDropped = "", true
	}
	return s
}

// Job returns the latest job, to wait for or to stop. A load test that is stopped reports what it has measured.
func (l *Load) Job() *job.Job[LoadStatus] { return l.latest.Load() }

// Forget drops the report from memory, unless the load test is running.
func (l *Load) Forget() {
	if j := l.Job(); !j.Running() {
		l.latest.CompareAndSwap(j, nil)
	}
}

// Status returns the latest load test: that of this process, or else the stored one.
func (l *Load) Status(ctx context.Context) LoadStatus {
	j := l.Job()
	s, status := j.Read()
	s.Status = status
	if j == nil && !l.results.Result(ctx, loadResult, l.connection, &s) {
		return LoadStatus{}
	}
	return s
}
