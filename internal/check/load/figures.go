package load

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/transcript"
)

// Figures are what a run has measured. Requests is OK plus the sum of Errors.
type Figures struct {
	Requests   int                        `json:"requests"`
	OK         int                        `json:"ok"`
	Errors     map[transcript.Outcome]int `json:"errors"`
	Seconds    float64                    `json:"seconds"`
	Throughput float64                    `json:"throughput"` // calls a second, failed ones too
	Latency    Latency                    `json:"latency"`

	// Interrupted is how many of the cancelled calls were open when the user stopped the run.
	Interrupted int `json:"interrupted"`
	// Misdirected is how many replies did not come to their own request.
	Misdirected int `json:"misdirected"`
	// Late and NotSent count the calls of a run with a rate that began after they were due, or not at all.
	Late    int `json:"late"`
	NotSent int `json:"notSent"`

	Tool        string  `json:"tool"`
	Rate        float64 `json:"rate,omitempty"` // the one that was asked for
	Concurrency int     `json:"concurrency"`    // the most calls that were open at one time
	Connections int     `json:"connections"`

	Histogram []Bar    `json:"histogram"`
	Timeline  Timeline `json:"timeline"`
	Samples   []Sample `json:"samples"`
}

// Failed returns how many calls have failed. One that the user interrupted has not.
func (f Figures) Failed() int { return f.Requests - f.OK - f.Interrupted }

// Latency sums up how long calls took.
type Latency struct {
	P50 Millis `json:"p50"`
	P90 Millis `json:"p90"`
	P99 Millis `json:"p99"`
	Max Millis `json:"max"`
}

// Bar counts the calls that took longer than those of the bar before it. Failed includes the calls that were not sent.
type Bar struct {
	UpTo   Millis `json:"upTo"`
	OK     int    `json:"ok"`
	Failed int    `json:"failed"`
}

// Timeline is a run in intervals of one length. A call belongs to the interval in which it was due.
type Timeline struct {
	Seconds   float64    `json:"seconds"` // of one interval
	Intervals []Interval `json:"intervals"`
}

// Interval is a part of a run. Its percentiles may be up to 7% too high.
type Interval struct {
	OK      int     `json:"ok"`
	Errors  int     `json:"errors"`
	Latency Latency `json:"latency"`
}

// Millis is a time in milliseconds.
type Millis float64

func millis(d time.Duration) Millis { return Millis(d.Microseconds()) / 1000 }

// String returns the time with three digits and its unit.
func (m Millis) String() string {
	if m >= 999.5 {
		return Rounded(float64(m)/1000) + " s"
	}
	return Rounded(float64(m)) + " ms"
}

// Rounded returns a number with three digits, or with all of those before the point.
func Rounded(value float64) string {
	if value >= 100 {
		return number(int(value + 0.5))
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func number(n int) string { return humanize.Comma(int64(n)) }

// percent returns a share as "12.5%".
func percent(part, whole int) string { return Rounded(100*float64(part)/float64(max(whole, 1))) + "%" }
