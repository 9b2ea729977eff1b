package runs

import (
	"context"
	"errors"
	"net/url"
	"time"

	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
)

// Results keeps reports across a restart, as history.History does.
type Results interface {
	PutResult(kind, subject, connection string, value any)
	Result(ctx context.Context, kind, subject string, value any) bool
}

// The kinds of result.
const (
	checkResult  = "check"
	doctorResult = "doctor"
	replayResult = "replay"
)

// storedRun is a check or a replay that has ended.
type storedRun struct {
	Started   time.Time       `json:"started"`
	Took      time.Duration   `json:"tookNs"`
	Report    *finding.Report `json:"report,omitempty"`
	FoldAfter int             `json:"foldAfter,omitempty"` // which a report's JSON lacks

	Without []string   `json:"without,omitempty"`
	Form    url.Values `json:"form,omitempty"`

	Against string   `json:"against,omitempty"`
	Label   string   `json:"label,omitempty"`
	Ignore  []string `json:"ignore,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// endedNow returns a job that is about to end with a report, which may be nil.
func endedNow[S any](j *job.Job[S], report *finding.Report) storedRun {
	_, status := j.Read()
	run := storedRun{Started: status.Started, Took: time.Since(status.Started), Report: report}
	if report != nil {
		run.FoldAfter = report.FoldAfter
	}
	return run
}

func readRun(ctx context.Context, results Results, kind, connection string) (run storedRun, ok bool) {
	if !results.Result(ctx, kind, connection, &run) {
		return storedRun{}, false
	}
	if run.Report != nil {
		run.Report.FoldAfter, run.Report.CauseFirst = run.FoldAfter, kind == doctorResult
	}
	return run, true
}

func (r storedRun) check() CheckStatus {
	return CheckStatus{Status: job.Status{Started: r.Started, Took: r.Took}, Without: r.Without, Form: r.Form, Report: r.Report}
}

func (r storedRun) replay(of string) ReplayStatus {
	s := ReplayStatus{Status: job.Status{Started: r.Started, Took: r.Took}, Report: r.Report,
		ReplayRequest: ReplayRequest{Of: of, Against: r.Against, Label: r.Label, Ignore: r.Ignore}}
	if r.Error != "" {
		s.Err = errors.New(r.Error)
	}
	return s
}
