package views

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

type phase struct {
	name, class string
	length      time.Duration
}

// phases returns those that took any time, in order.
func phases(t transcript.Timings) []phase {
	return slices.DeleteFunc([]phase{
		{"DNS", "setup", t.DNS}, {"Connect", "setup", t.Connect}, {"TLS", "secure", t.TLS},
		{"Send", "send", t.Send}, {"Wait", "wait", t.Wait}, {"Receive", "receive", t.Receive},
	}, func(p phase) bool { return p.length <= 0 })
}

// segment is a phase's place on a bar, in parts of the bar's width.
type segment struct {
	phase       phase
	from, width float64
}

// thinnest keeps the shortest phase visible.
const thinnest = 0.006

func segments(t transcript.Timings, from, width float64) []segment {
	var all []segment
	for _, p := range phases(t) {
		part := width * float64(p.length) / float64(t.Total())
		all = append(all, segment{p, min(from, 1-thinnest), max(part, thinnest)})
		from += part
	}
	return all
}

// longestPause is how much of a pause the waterfall draws. A person's pauses would otherwise leave
// no room for exchanges that take milliseconds.
const longestPause = 5 * time.Millisecond

// waterfall is the bars of some lines, on one axis of time.
type waterfall struct {
	bars [][]segment
	span time.Duration
}

// fromZero starts all bars together. It is for sorted lines, which may be hours apart.
func fromZero(lines []store.Line) waterfall {
	var longest time.Duration
	for _, l := range lines {
		longest = max(longest, drawn(l).Total())
	}
	return place(lines, make([]time.Duration, len(lines)), longest)
}

// inSequence places each line at its start, on an axis from which idle stretches are cut.
func inSequence(lines []store.Line) waterfall {
	order := make([]int, len(lines))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(lines[a].Started.UnixNano(), lines[b].Started.UnixNano()) })
	starts := make([]time.Duration, len(lines))
	var busyUntil time.Time
	var axis time.Duration // where busyUntil is
	for _, i := range order {
		l := lines[i]
		if busyUntil.IsZero() {
			busyUntil = l.Started
		}
		starts[i] = axis + min(l.Started.Sub(busyUntil), longestPause)
		if end := l.Started.Add(drawn(l).Total()); end.After(busyUntil) {
			busyUntil, axis = end, starts[i]+drawn(l).Total()
		}
	}
	return place(lines, starts, axis)
}

func place(lines []store.Line, starts []time.Duration, axis time.Duration) waterfall {
	w := waterfall{bars: make([][]segment, len(lines)), span: axis}
	for i, l := range lines {
		span := float64(max(axis, 1))
		w.bars[i] = segments(drawn(l), float64(starts[i])/span, float64(drawn(l).Total())/span)
	}
	return w
}

// legend returns a phase for each colour that the bars have.
func (w waterfall) legend() []phase {
	all := phases(transcript.Timings{Connect: 1, TLS: 1, Send: 1, Wait: 1, Receive: 1})
	shown := slices.Concat(w.bars...)
	return slices.DeleteFunc(all, func(p phase) bool {
		return !slices.ContainsFunc(shown, func(s segment) bool { return s.phase.class == p.class })
	})
}

// drawn leaves out the life of a stream that is only there to listen.
func drawn(l store.Line) transcript.Timings {
	t := l.Phases()
	if l.Listens() {
		t.Receive, t.Wait = 0, min(t.Wait, longestPause)
	}
	return t
}

func percent(part float64) string { return strconv.FormatFloat(100*part, 'f', 2, 64) + "%" }
