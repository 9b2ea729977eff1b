package load

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// class is how a call ended, as far as its latency is concerned.
type class int

const (
	succeeded class = iota
	givenUp         // we ended the wait, so the true latency is longer
	failed
	classes
)

// longestLatency is the most that a histogram tells apart. The maximum is kept exactly.
const longestLatency = time.Hour

// latencies holds the latencies of any number of calls in a fixed amount of memory.
type latencies struct {
	digits  int                              // how many of each latency are kept
	byClass [classes]*hdrhistogram.Histogram // in microseconds; nil until there is such a call
	max     time.Duration
}

func (l *latencies) newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, longestLatency.Microseconds(), l.digits)
}

func (l *latencies) histogram(c class) *hdrhistogram.Histogram {
	if l.byClass[c] == nil {
		l.byClass[c] = l.newHistogram()
	}
	return l.byClass[c]
}

func (l *latencies) add(c class, latency time.Duration, count int) {
	l.max = max(l.max, latency)
	_ = l.histogram(c).RecordValues(min(max(latency, 0), longestLatency).Microseconds(), int64(count)) // the value is in range
}

func (l *latencies) merge(other *latencies) {
	l.max = max(l.max, other.max)
	for c, h := range other.byClass {
		if h != nil {
			l.histogram(class(c)).Merge(h)
		}
	}
}

// summary returns each percentile as the highest of three: that of the calls that succeeded, that with those which
// were given up, and that of all. So a time-out raises a figure, and a quick error never lowers it.
func (l *latencies) summary() Latency {
	var p50, p90, p99 time.Duration
	var sum *hdrhistogram.Histogram
	for _, h := range l.byClass {
		switch {
		case h == nil:
			continue
		case sum == nil:
			sum = h
		default:
			sum = sum.Clone()
			sum.Merge(h)
		}
		at := func(percent float64) time.Duration {
			// The library rounds the rank, and would so leave out 2 slow calls of 160.
			total := float64(sum.TotalCount())
			rank := math.Ceil(percent * total / 100)
			return min(time.Duration(sum.ValueAtPercentile(100*rank/total))*time.Microsecond, l.max)
		}
		p50, p90, p99 = max(p50, at(50)), max(p90, at(90)), max(p99, at(99))
	}
	return Latency{P50: millis(p50), P90: millis(p90), P99: millis(p99), Max: millis(l.max)}
}

// bars counts the calls between round latencies, from the quickest call to the slowest.
func (l *latencies) bars() []Bar {
	quickest := l.max
	for _, h := range l.byClass {
		if h != nil {
			quickest = min(quickest, time.Duration(h.Min())*time.Microsecond)
		}
	}
	bars := roundBars(millis(quickest), millis(l.max))
	for c, h := range l.byClass {
		if h == nil {
			continue
		}
		i := 0
		for _, counted := range h.Distribution() {
			for i < len(bars)-1 && millis(time.Duration(counted.From)*time.Microsecond) > bars[i].UpTo {
				i++
			}
			if class(c) == succeeded {
				bars[i].OK += int(counted.Count)
			} else {
				bars[i].Failed += int(counted.Count)
			}
		}
	}
	return bars
}

// maxBars is how many bars fit on a terminal beside the rest of a report.
const maxBars = 14

// roundBars returns empty bars that cover a range, with the finest round steps that need no more than maxBars.
func roundBars(least, most Millis) (bars []Bar) {
	for _, steps := range [][]float64{{10, 12, 15, 20, 25, 30, 40, 50, 60, 80}, {10, 20, 30, 50}, {10, 20, 50}, {10, 30}, {10}} {
		bars = nil
		for i := 0; len(bars) == 0 || bars[len(bars)-1].UpTo < most; i++ {
			// The first step is 10 µs.
			upTo := Millis(steps[i%len(steps)] * math.Pow10(i/len(steps)) / 1000)
			if upTo >= least {
				bars = append(bars, Bar{UpTo: upTo})
			}
		}
		if len(bars) <= maxBars {
			break
		}
	}
	return bars
}
