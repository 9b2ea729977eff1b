package load

import (
	"cmp"
	"math"
	"time"
)

const (
	firstInterval = time.Second / 128 // which doubles into whole seconds
	maxIntervals  = 100
)

// timeline holds the calls by the time at which they were due. Its intervals double in length as the run goes on,
// so its size is bounded. The zero value is empty.
type timeline struct {
	first     time.Duration // the length before any doubling; zero for firstInterval
	doublings int
	intervals []interval
}

type interval struct {
	latencies
	ok, errors int
}

func (t *timeline) length() time.Duration { return cmp.Or(t.first, firstInterval) << t.doublings }

// timelineFor returns one whose intervals each hold the same number of calls at a rate. Otherwise a steady rate would look uneven.
func timelineFor(rate float64) timeline {
	if rate == 0 {
		return timeline{}
	}
	calls := math.Ceil(rate * firstInterval.Seconds())
	return timeline{first: time.Duration(min(calls/rate, longestLatency.Seconds()) * float64(time.Second))}
}

// fit makes the intervals of a run without a rate long enough to hold a few of its calls each.
func (t *timeline) fit(calls int) {
	const fewest, callsInEach = 16, 3
	for t.first == 0 && len(t.intervals) > fewest && calls < callsInEach*len(t.intervals) {
		t.double()
	}
}

// at returns the interval that holds a time since the start.
func (t *timeline) at(offset time.Duration) *interval {
	for offset/t.length() >= maxIntervals {
		t.double()
	}
	i := int(max(offset, 0) / t.length())
	for len(t.intervals) <= i {
		t.intervals = append(t.intervals, interval{latencies: latencies{digits: 1}})
	}
	return &t.intervals[i]
}

func (t *timeline) double() {
	var joined []interval
	for i, part := range t.intervals {
		if i%2 == 0 {
			joined = append(joined, part)
			continue
		}
		last := &joined[len(joined)-1]
		last.merge(&part.latencies)
		last.ok, last.errors = last.ok+part.ok, last.errors+part.errors
	}
	t.intervals, t.doublings = joined, t.doublings+1
}

func (t *timeline) summary() Timeline {
	all := Timeline{Seconds: t.length().Seconds(), Intervals: make([]Interval, len(t.intervals))}
	for i, part := range t.intervals {
		all.Intervals[i] = Interval{OK: part.ok, Errors: part.errors, Latency: part.summary()}
	}
	return all
}
