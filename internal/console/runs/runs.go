// Package runs runs the conformance check, the doctor and the replay as jobs of the console. Each takes over a
// prepared connection, so the user's own session stays as it is.
package runs

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/replay"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/question"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/wire/rawjson"
)

// CheckStatus is a conformance check or a walk of the doctor at one moment. It is zero if there has been none.
type CheckStatus struct {
	job.Status
	Without  []string   // the groups that it leaves out
	Form     url.Values // what a run of the fuzzer was started with
	Progress conformance.Progress
	Report   *finding.Report // nil until it has ended; never changed
}

// ErrChecking is the refusal to run two checks at once, each of which may start processes.
var ErrChecking = errors.New("a check of another connection is running: wait for it, or stop it")

// Check is the latest conformance check of one connection, or its latest walk of the doctor.
type Check struct {
	kind       string // of its stored result
	connection string
	results    Results
	slot       *job.Slot[CheckStatus]
	changed    func()
	latest     atomic.Pointer[job.Job[CheckStatus]]
}

// NewCheck returns the Check of the connection with an id. Checks that share a slot run one at a time.
func NewCheck(connection string, results Results, slot *job.Slot[CheckStatus], changed func()) *Check {
	return &Check{kind: checkResult, connection: connection, results: results, slot: slot, changed: changed}
}

// NewDoctor returns the Check for the walks of the connection with an id.
func NewDoctor(connection string, results Results, slot *job.Slot[CheckStatus], changed func()) *Check {
	return &Check{kind: doctorResult, connection: connection, results: results, slot: slot, changed: changed}
}

// Start begins a check, unless this one is running. It closes conn.
func (c *Check) Start(conn *connect.Connection, without []string) error {
	return c.start(conn, CheckStatus{Without: without}, func(ctx context.Context, progress func(conformance.Progress)) *finding.Report {
		return conformance.Check(ctx, conn, conformance.Options{Without: without, Progress: progress})
	})
}

// StartDoctor is Start for a walk.
func (c *Check) StartDoctor(conn *connect.Connection, opts doctor.Options) error {
	return c.start(conn, CheckStatus{}, func(ctx context.Context, progress func(conformance.Progress)) *finding.Report {
		opts.Progress = func(doing string) { progress(conformance.Progress{Doing: doing}) }
		return doctor.Walk(ctx, conn, opts)
	})
}

func (c *Check) start(conn *connect.Connection, chosen CheckStatus, work func(context.Context, func(conformance.Progress)) *finding.Report) error {
	started := c.slot.Start(chosen, c.changed, func(ctx context.Context, j *job.Job[CheckStatus]) {
		defer conn.Close()
		ctx, cancel := context.WithTimeout(ctx, conn.Options().Limits.RequestMaximum)
		defer cancel()
		report := work(ctx, func(p conformance.Progress) { j.Update(func(s *CheckStatus) { s.Progress = p }) })
		run := endedNow(j, report)
		run.Without, run.Form = chosen.Without, chosen.Form
		c.results.PutResult(c.kind, c.connection, c.connection, run)
		j.Update(func(s *CheckStatus) { s.Report = report })
	})
	if started != nil {
		c.latest.Store(started)
		c.changed()
		return nil
	}
	conn.Close()
	if c.Job() != c.slot.Latest() {
		return ErrChecking
	}
	return nil
}

// Job returns the latest job, to wait for or to stop. A check that is stopped reports what it has found.
func (c *Check) Job() *job.Job[CheckStatus] { return c.latest.Load() }

// Forget drops the report from memory, unless the check is running.
func (c *Check) Forget() {
	if j := c.Job(); !j.Running() {
		c.latest.CompareAndSwap(j, nil)
	}
}

// Status returns the latest check: that of this process, or else the stored one.
func (c *Check) Status(ctx context.Context) CheckStatus {
	if c.Job() == nil {
		run, _ := readRun(ctx, c.results, c.kind, c.connection)
		return run.check()
	}
	s, status := c.Job().Read()
	s.Status = status
	return s
}

// ReplayRequest says what to replay, and where.
type ReplayRequest struct {
	Of, Against string   // the ids of the recording and of the server's connection
	Label       string   // the server's
	Ignore      []string // JSON pointers
}

// ReplayStatus is a replay at one moment. It is zero if there has been none.
type ReplayStatus struct {
	job.Status
	ReplayRequest
	Done, Total int
	Doing       string
	Confirm     []string        // the tools that wait for a yes or no
	Report      *finding.Report // never changed
	Err         error
}

// Replay is the latest replay of one browser.
type Replay struct {
	results   Results
	slot      job.Slot[ReplayStatus]
	changed   func()
	questions *question.Queue // has one while the replay waits for Confirm
}

func NewReplay(results Results, changed func()) *Replay {
	r := &Replay{results: results, changed: changed}
	r.questions = question.NewQueue(changed, func(string) func() { return r.Job().Pause() })
	return r
}

// Start sends a recording's requests over conn, which it closes. The job pauses to ask whether to send
// the tools that are not read-only: see Confirm.
func (r *Replay) Start(request ReplayRequest, recorded *recording.Recording, conn *connect.Connection) error {
	ignored, err := replay.ParseIgnored(request.Ignore)
	if err != nil {
		conn.Close()
		return err
	}
	started := r.slot.Start(ReplayStatus{ReplayRequest: request, Doing: "The handshake"}, r.changed, func(ctx context.Context, j *job.Job[ReplayStatus]) {
		defer conn.Close()
		report, err := replay.Run(ctx, recorded, conn, replay.Options{Ignored: ignored,
			Progress: func(done, total int, label string) {
				j.Update(func(s *ReplayStatus) { s.Done, s.Total, s.Doing = done, total, label })
			},
			Confirm: func(names []string) (bool, error) {
				j.Update(func(s *ReplayStatus) { s.Confirm = names })
				return r.ask(ctx, conn.Options().Limits.QuestionTimeout)
			},
		})
		if ctx.Err() != nil {
			report, err = nil, errors.New("the replay was stopped")
		}
		run := endedNow(j, report)
		run.Against, run.Label, run.Ignore = request.Against, request.Label, request.Ignore
		if err != nil {
			run.Error = conn.Scrub(err.Error())
		}
		r.results.PutResult(replayResult, request.Of, request.Of, run)
		j.Update(func(s *ReplayStatus) { s.Report, s.Err = report, err })
	})
	if started == nil {
		conn.Close()
		return errors.New("a replay is running: wait for it, or stop it")
	}
	return nil
}

func (r *Replay) ask(ctx context.Context, timeout time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("nobody confirmed the replay in time, so nothing was sent"))
	defer cancel()
	answer, err := r.questions.Ask(ctx, mcp.Question{})
	if err != nil {
		return false, context.Cause(ctx)
	}
	return answer.IsTrue(), nil
}

// Confirm answers the question of the replay that began at a time, in nanoseconds. So a stale page cannot
// confirm another replay.
func (r *Replay) Confirm(started int64, yes bool) error {
	open := r.questions.Open()
	if len(open) == 0 || r.Status().Started.UnixNano() != started {
		return question.ErrClosed
	}
	return r.questions.Answer(open[0], rawjson.Value(strconv.FormatBool(yes)))
}

// Job returns the latest job, to wait for or to stop.
func (r *Replay) Job() *job.Job[ReplayStatus] { return r.slot.Latest() }

func (r *Replay) Status() ReplayStatus {
	s, status := r.Job().Read()
	s.Status = status
	if len(r.questions.Open()) == 0 {
		s.Confirm = nil
	}
	return s
}

// StatusOf returns the latest replay of a recording, which may be a stored one.
func (r *Replay) StatusOf(ctx context.Context, recording string) ReplayStatus {
	if s := r.Status(); s.Of == recording {
		return s
	}
	run, found := readRun(ctx, r.results, replayResult, recording)
	if !found {
		return ReplayStatus{}
	}
	return run.replay(recording)
}
