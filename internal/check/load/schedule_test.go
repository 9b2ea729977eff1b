package load

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// simulate runs a plan in a bubble's time. answer returns when a call that arrives at a time since the start ends, and how.
func simulate(ctx context.Context, p Plan, answer func(index int, arrived time.Duration) (time.Duration, transcript.Outcome)) (*run, Figures) {
	r := &run{Options: Options{Plan: p}, tally: newTally(time.Now(), p.Rate)}
	notSent := schedule{Plan: p, start: r.tally.start, call: func(t turn) {
		r.tally.begin(t)
		arrived := time.Since(r.tally.start)
		ends, outcome := answer(t.index, arrived)
		if !transport.Sleep(ctx, ends-arrived) {
			outcome = transcript.Cancelled
		}
		r.tally.end(t, ending{outcome: outcome, at: time.Now(), interrupted: outcome == transcript.Cancelled})
	}}.run(ctx)
	r.tally.addUnsent(notSent, p)
	return r, r.figures(time.Now())
}

// stalling answers after 10 to 50 ms, but not between two times.
func stalling(from, until time.Duration) func(int, time.Duration) (time.Duration, transcript.Outcome) {
	return func(index int, arrived time.Duration) (time.Duration, transcript.Outcome) {
		ends := arrived + time.Duration(10+index%5*10)*time.Millisecond
		if from <= ends && ends < until {
			ends = until
		}
		return ends, transcript.OK
	}
}

func wantNear(t *testing.T, name string, got, want Millis) {
	t.Helper()
	if math.Abs(float64(got/want)-1) > 0.05 {
		t.Errorf("%s is %s, want %s within 5%%", name, got, want)
	}
}

func TestPercentilesWithKnownDelaysAndOneStallAreTheTrueOnes(t *testing.T) {
	for name, concurrency := range map[string]int{"open loop": MaxConcurrency, "calls held back": 8} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const calls = 1000
				server, truth := stalling(4*time.Second, 6*time.Second), make([]time.Duration, calls)
				r, f := simulate(t.Context(), Plan{Rate: 100, Duration: 10 * time.Second, Concurrency: concurrency, Connections: 1},
					func(index int, arrived time.Duration) (time.Duration, transcript.Outcome) {
						ends, outcome := server(index, arrived)
						truth[index] = ends - time.Duration(index)*10*time.Millisecond
						return ends, outcome
					})
				slices.Sort(truth)
				wantNear(t, "p50", f.Latency.P50, millis(truth[499]))
				wantNear(t, "p90", f.Latency.P90, millis(truth[899]))
				wantNear(t, "p99", f.Latency.P99, millis(truth[989]))
				wantNear(t, "max", f.Latency.Max, millis(truth[999]))
				if f.Requests != calls || f.Latency.P90 < 1000 {
					t.Errorf("%d calls with a p90 of %s: a fifth of them were due in the stall", f.Requests, f.Latency.P90)
				}
				verdict := r.judgeRate(f)[0]
				if heldBack := concurrency == 8; verdict.Faulty() != heldBack || heldBack && !strings.Contains(verdict.Detail, "the concurrency is 8") {
					t.Errorf("the verdict on the rate is %+v", verdict)
				}
			})
		})
	}
}

func TestAStallAtTheEndCountsForTheCallsThatItKeptFromBeingSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, f := simulate(t.Context(), Plan{Rate: 10, Duration: 10 * time.Second, Concurrency: 1, Connections: 1}, stalling(8*time.Second, 30*time.Second))
		if f.Requests != 81 || f.NotSent != 19 || !r.judgeRate(f)[0].Faulty() {
			t.Errorf("%d calls, and %d not sent", f.Requests, f.NotSent)
		}
		wantNear(t, "p90", f.Latency.P90, 21_000)
	})
}

func TestOpenCallsCountAtAStopWithTheTimeThatTheyHadWaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 5005*time.Millisecond)
		defer stop()
		_, f := simulate(ctx, Plan{Rate: 100, Duration: time.Hour, Concurrency: MaxConcurrency, Connections: 1}, stalling(4*time.Second, time.Hour))
		if f.Requests != 501 || f.Interrupted < 100 || f.Errors[transcript.Cancelled] != f.Interrupted || f.Failed() != 0 || f.NotSent != 0 {
			t.Errorf("got %s, with %d interrupted", f.Outcomes(), f.Interrupted)
		}
		wantNear(t, "p99", f.Latency.P99, 975)
	})
}

func TestFailuresNeverLowerAPercentile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, f := simulate(t.Context(), Plan{Requests: 1000, Concurrency: 10, Connections: 1}, func(index int, arrived time.Duration) (time.Duration, transcript.Outcome) {
			switch {
			case index < 5:
				return arrived + time.Minute, transcript.NoReply
			case index < 100:
				return arrived + 200*time.Millisecond, transcript.OK
			}
			return arrived + time.Millisecond, transcript.HTTPError
		})
		wantNear(t, "p50 beside quick errors", f.Latency.P50, 200)
		wantNear(t, "p99 with time-outs", f.Latency.P99, 60_000)
	})
}

func TestARunByDurationWaitsForItsOpenCallsAndKeepsItsPlotsSmall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, f := simulate(t.Context(), Plan{Duration: 10 * time.Minute, Concurrency: 2, Connections: 1}, func(_ int, arrived time.Duration) (time.Duration, transcript.Outcome) {
			return arrived + 7*time.Second, transcript.OK
		})
		inTimeline, inHistogram := 0, 0
		for _, part := range f.Timeline.Intervals {
			inTimeline += part.OK
		}
		for _, bar := range f.Histogram {
			inHistogram += bar.OK
		}
		if f.OK != 172 || f.Seconds != 602 || f.Concurrency != 2 || inTimeline != f.OK || inHistogram != f.OK || len(f.Timeline.Intervals) > maxIntervals {
			t.Errorf("%d calls in %g s; %d in %d intervals, and %d in the histogram", f.OK, f.Seconds, inTimeline, len(f.Timeline.Intervals), inHistogram)
		}
	})
}

func TestAPercentileIsThatOfTheNearestRankAbove(t *testing.T) {
	l := latencies{digits: 3}
	l.add(succeeded, time.Millisecond, 158)
	l.add(succeeded, time.Second, 2)
	if got := l.summary(); got.P99 != 1000 || got.P90 != 1 {
		t.Errorf("%+v", got)
	}
}

func TestASteadyRateFillsEachIntervalAlike(t *testing.T) {
	for _, rate := range []float64{10, 60, 333} {
		synctest.Test(t, func(t *testing.T) {
			_, f := simulate(t.Context(), Plan{Rate: rate, Duration: 4 * time.Second, Concurrency: 10, Connections: 1},
				func(_ int, arrived time.Duration) (time.Duration, transcript.Outcome) {
					return arrived + time.Millisecond, transcript.OK
				})
			whole := f.Timeline.Intervals[:len(f.Timeline.Intervals)-1]
			if slices.ContainsFunc(whole, func(part Interval) bool { return part.OK != whole[0].OK }) {
				t.Errorf("at %g a second: %+v", rate, whole)
			}
		})
	}
}
