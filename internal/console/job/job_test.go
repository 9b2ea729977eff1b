package job_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/console/job"
)

func ignore() {}

// untilStopped is work that takes a second to clean up.
func untilStopped(ctx context.Context, j *job.Job[string]) {
	<-ctx.Done()
	<-time.After(time.Second)
	j.Update(func(s *string) { *s = "stopped" })
}

// waited returns how long Wait takes on the bubble's clock.
func waited(ctx context.Context, j *job.Job[string]) time.Duration {
	began := time.Now()
	j.Wait(ctx, time.Minute)
	return time.Since(began)
}

func TestAJobReportsItsProgressAndKeepsItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes atomic.Int32
		began := time.Now()
		j := job.Start(t.Context(), "new", func() { changes.Add(1) }, func(_ context.Context, j *job.Job[string]) {
			j.Update(func(s *string) { *s = "halfway" })
			<-time.After(3 * time.Second)
			j.Update(func(s *string) { *s = "result" })
		})
		synctest.Wait()
		state, status := j.Read()
		if state != "halfway" || status != (job.Status{Started: began, Running: true}) || changes.Load() != 2 {
			t.Errorf("running: %q, %+v, %d changes", state, status, changes.Load())
		}
		<-j.Done()
		state, status = j.Read()
		if state != "result" || status != (job.Status{Started: began, Took: 3 * time.Second}) || changes.Load() != 4 {
			t.Errorf("ended: %q, %+v, %d changes", state, status, changes.Load())
		}
	})
}

func TestStopReturnsWhenTheWorkHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := job.Start(t.Context(), "", ignore, untilStopped)
		j.Stop()
		if state, status := j.Read(); state != "stopped" || status.Running {
			t.Errorf("%q, %+v", state, status)
		}
		j.Stop()
	})
}

func TestAJobEndsWithItsOwnContextAndNotWithThatOfWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, cancel := context.WithCancel(t.Context())
		j := job.Start(own, "", ignore, untilStopped)
		request, done := context.WithTimeout(t.Context(), 5*time.Second)
		defer done()
		if got := waited(request, j); got != 5*time.Second || waited(t.Context(), j) != time.Minute || !j.Running() {
			t.Errorf("waited %s; running is %t", got, j.Running())
		}
		cancel()
		if got := waited(t.Context(), j); got != time.Second || j.Running() {
			t.Errorf("after the cancellation it waited %s", got)
		}
	})
}

func TestWaitReturnsWhileTheJobWaitsForTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := job.Start(t.Context(), "", ignore, untilStopped)
		defer j.Stop()
		resumes := make(chan func(), 1)
		time.AfterFunc(time.Second, func() { resumes <- j.Pause() })
		if got := waited(t.Context(), j); got != time.Second {
			t.Errorf("until the pause it waited %s", got)
		}
		first, second := <-resumes, j.Pause()
		first()
		first()
		if got := waited(t.Context(), j); got != 0 {
			t.Errorf("with one pause left it waited %s", got)
		}
		second()
		if got := waited(t.Context(), j); got != time.Minute {
			t.Errorf("with no pause left it waited %s", got)
		}
	})
}

func TestASlotRunsOneJobAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slot job.Slot[string]
		slot.Latest().Stop()
		if slot.Latest().Running() || waited(t.Context(), slot.Latest()) != 0 {
			t.Error("an empty slot is running")
		}
		first := slot.Start("first", ignore, untilStopped)
		if slot.Start("second", ignore, untilStopped) != nil || slot.Latest() != first {
			t.Error("a second job began")
		}
		first.Stop()
		third := slot.Start("third", ignore, untilStopped)
		defer third.Stop()
		if state, _ := slot.Latest().Read(); state != "third" {
			t.Errorf("the latest is %q", state)
		}
	})
}
