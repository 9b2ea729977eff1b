package load

import (
	"maps"
	"math"
	"sync"
	"time"

	"mcpscope/internal/transcript"
)

// lateAfter is how long after it was due a call counts as late. A timer alone can be a millisecond behind.
const lateAfter = 10 * time.Millisecond

// tally counts the calls of a run. It is safe for concurrent use.
type tally struct {
	start time.Time

	mu              sync.Mutex
	open, mostOpen  int
	ok, interrupted int
	errors          map[transcript.Outcome]int
	latencies       latencies
	timeline        timeline
	lastEnd         time.Time
	delays          delays
}

// delays says how far a run with a rate fell behind.
type delays struct {
	late, heldBack, notSent int // heldBack counts the late calls that waited for another to end
	longest                 time.Duration
}

func newTally(start time.Time, rate float64) *tally {
	return &tally{timeline: timelineFor(rate), start: start, lastEnd: start, errors: map[transcript.Outcome]int{}, latencies: latencies{digits: 3}}
}

func (t *tally) begin(call turn) {
	delay := time.Since(call.due)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open++
	t.mostOpen, t.delays.longest = max(t.mostOpen, t.open), max(t.delays.longest, delay)
	if delay > lateAfter {
		t.delays.late++
		if call.heldBack {
			t.delays.heldBack++
		}
	}
}

// ending is how and when a call ended.
type ending struct {
	outcome     transcript.Outcome
	at          time.Time
	interrupted bool // by the user
}

func (t *tally) end(call turn, e ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open--
	if e.at.After(t.lastEnd) {
		t.lastEnd = e.at
	}
	part, c := t.timeline.at(call.due.Sub(t.start)), failed
	switch {
	case e.outcome == transcript.OK:
		t.ok, part.ok, c = t.ok+1, part.ok+1, succeeded
	case e.interrupted:
		t.interrupted++
	default:
		part.errors++
	}
	if e.outcome != transcript.OK {
		t.errors[e.outcome]++
	}
	if e.interrupted || e.outcome == transcript.NoReply {
		c = givenUp
	}
	t.latencies.add(c, e.at.Sub(call.due), 1)
	part.add(c, e.at.Sub(call.due), 1)
}

// unsentSteps bounds the work for a run that is millions of calls behind.
const unsentSteps = 10_000

// addUnsent counts each call that was not sent with the time that it had waited.
func (t *tally) addUnsent(u unsent, p Plan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.delays.notSent = u.count
	step := u.count/unsentSteps + 1
	for i := 0; i < u.count; i += step {
		due, calls := p.due(u.first+i), min(step, u.count-i)
		waited := u.until.Sub(t.start) - due
		t.delays.longest = max(t.delays.longest, waited)
		t.latencies.add(givenUp, waited, calls)
		t.timeline.at(due).add(givenUp, waited, calls)
	}
}

// figures returns those of the calls that have ended, for a run that has lasted until a time.
func (t *tally) figures(until time.Time) Figures {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := Figures{Requests: t.ok, OK: t.ok, Errors: maps.Clone(t.errors), Interrupted: t.interrupted, Concurrency: t.mostOpen,
		Late: t.delays.late, NotSent: t.delays.notSent, Latency: t.latencies.summary(),
		Histogram: []Bar{}, Samples: []Sample{}}
	for _, n := range t.errors {
		f.Requests += n
	}
	t.timeline.fit(f.Requests)
	f.Timeline = t.timeline.summary()
	if f.Requests > 0 {
		f.Histogram = t.latencies.bars()
	}
	seconds := until.Sub(t.start).Seconds()
	if seconds > 0 {
		f.Seconds, f.Throughput = math.Round(seconds*1e6)/1e6, math.Round(float64(f.Requests)/seconds*1e3)/1e3
	}
	return f
}

// openCalls returns how many calls have begun and not ended.
func (t *tally) openCalls() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open
}
