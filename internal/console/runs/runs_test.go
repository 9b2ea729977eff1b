package runs_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/question"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
)

func ignore() {}

func serve(t *testing.T, handler http.Handler) connect.Profile {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect.Profile{Target: target.Target{URL: server.URL}}
}

// noResults stores nothing.
type noResults struct{}

func (noResults) PutResult(_, _, _ string, _ any) {}

func (noResults) Result(context.Context, string, string, any) bool { return false }

func isClosed(t *testing.T, conn *connect.Connection) bool {
	_, err := conn.Open(t.Context(), connect.ClientOptions{})
	return errors.Is(err, connect.ErrClosed)
}

func TestACheckKeepsItsReportAndClosesItsConnection(t *testing.T) {
	check, conn := runs.NewCheck("c", noResults{}, &job.Slot[runs.CheckStatus]{}, ignore), connecttest.To(t, serve(t, demo.Handler()))
	if err := check.Start(conn, []string{"prompts"}); err != nil {
		t.Fatal(err)
	}
	<-check.Job().Done()
	s := check.Status(t.Context())
	if s.Running || s.Report.Overall != finding.Pass || s.Progress.Done == 0 || !slices.Equal(s.Without, []string{"prompts"}) || !isClosed(t, conn) {
		t.Errorf("%+v", s)
	}
}

func TestOneCheckOfASlotRunsAtATime(t *testing.T) {
	silent := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	var slot job.Slot[runs.CheckStatus]
	first, second, refused := runs.NewCheck("c", noResults{}, &slot, ignore), runs.NewCheck("c", noResults{}, &slot, ignore), connecttest.To(t, silent)
	for range 2 {
		if err := first.Start(connecttest.To(t, silent), nil); err != nil || !first.Status(t.Context()).Running {
			t.Fatalf("the check is not running: %v", err)
		}
	}
	if err := second.Start(refused, nil); !errors.Is(err, runs.ErrChecking) || !second.Status(t.Context()).Started.IsZero() || !isClosed(t, refused) {
		t.Errorf("a second check: %v", err)
	}
	first.Job().Stop()
	if err := second.Start(connecttest.To(t, silent), nil); err != nil || !first.Status(t.Context()).Report.Stopped {
		t.Errorf("after the stop: %v, %+v", err, first.Status(t.Context()))
	}
	second.Job().Stop()
}

// askingReplay returns a replay that has paused before a tool that is not read-only.
func askingReplay(t *testing.T, questionTimeout time.Duration) (*runs.Replay, *recording.Recording) {
	memory, settings := &transcript.Memory{}, connecttest.Settings(t)
	settings.Limits.QuestionTimeout = questionTimeout
	policy := connect.ForCommandLine(settings)
	client, err := connecttest.Prepare(t, policy, serve(t, demo.Handler()), connect.Output{Sink: memory}).Open(t.Context(), connect.ClientOptions{})
	if err != nil {
		t.Fatal(err)
	}
	_, callErr := client.Do(t.Context(), mcp.CallTool("toggle_fog", nil))
	recorded, err := recording.Read(transcript.All(memory.Entries()), "")
	r := runs.NewReplay(noResults{}, ignore)
	if err := errors.Join(callErr, err, r.Start(runs.ReplayRequest{Of: "recording"}, recorded, connecttest.Prepare(t, policy, serve(t, demo.Handler()), connect.Output{}))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Job().Stop)
	r.Job().Wait(t.Context(), time.Hour)
	return r, recorded
}

func TestAReplaySendsWhatMayChangeSomethingOnlyAfterAYes(t *testing.T) {
	for yes, skipped := range map[bool]int{true: 0, false: 1} {
		r, _ := askingReplay(t, time.Hour)
		s := r.Status()
		started := s.Started.UnixNano()
		if !slices.Equal(s.Confirm, []string{"toggle_fog"}) || !errors.Is(r.Confirm(started-1, true), question.ErrClosed) {
			t.Fatalf("it does not ask, or takes the answer of a stale page: %+v", s)
		}
		if err := r.Confirm(started, yes); err != nil || !errors.Is(r.Confirm(started, yes), question.ErrClosed) {
			t.Errorf("it does not take exactly one answer: %v", err)
		}
		r.Job().Wait(t.Context(), time.Hour)
		s = r.Status()
		if s.Running || s.Of != "recording" || s.Report.Summary.Warnings != skipped {
			t.Errorf("after %t: %+v", yes, s)
		}
	}
}

func TestAReplayEndsWithoutAReportIfItIsStoppedOrNotConfirmed(t *testing.T) {
	stopped, recorded := askingReplay(t, time.Hour)
	second := connecttest.To(t, serve(t, demo.Handler()))
	if err := stopped.Start(runs.ReplayRequest{}, recorded, second); err == nil || !isClosed(t, second) {
		t.Errorf("a second replay: %v", err)
	}
	stopped.Job().Stop()
	unconfirmed, _ := askingReplay(t, time.Nanosecond)
	<-unconfirmed.Job().Done()
	for want, r := range map[string]*runs.Replay{"stopped": stopped, "nobody confirmed": unconfirmed} {
		s := r.Status()
		if s.Report != nil || s.Confirm != nil || !strings.Contains(s.Err.Error(), want) || r.Confirm(s.Started.UnixNano(), true) == nil {
			t.Errorf("%s: %+v", want, s)
		}
	}
}
