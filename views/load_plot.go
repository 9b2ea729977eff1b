package views

import (
	"fmt"
	"math"
	"strconv"

	"mcpscope/internal/check/load"
)

// A plot is an SVG without a viewBox: x is a percentage and y is in pixels, so its text keeps its size at any width.
const (
	plotTop    = 8.0
	plotBottom = 138.0
)

// plot is the shapes of one chart.
type plot struct {
	id, title, summary string
	legend             []legendItem
	rows, columns      []plotMark // the marks on the y axis and on the x axis
	boxes              []plotBox
	segments           []plotLine
}

type (
	legendItem struct{ class, label string }
	plotMark   struct{ at, label, anchor string }
	plotBox    struct{ class, x, y, width, height, title string }
	plotLine   struct{ class, x1, y1, x2, y2 string }
)

func percentOf(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }

func pixels(y float64) string { return strconv.FormatFloat(y, 'f', 1, 64) }

// heightOf returns the y of a share of the plot's height.
func heightOf(share float64) float64 { return plotBottom - share*(plotBottom-plotTop) }

// roundStep returns the smallest of 1, 2, 5, 10 and so on, or of their fractions, that is at least a value above 0.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

// linearRows adds marks from 0 to at least most, and returns the highest.
func (p *plot) linearRows(most, leastStep float64, label func(float64) string) (top float64) {
	step := roundStep(max(most/4, leastStep))
	steps := max(math.Ceil(most/step), 1)
	for i := 0.0; i <= steps; i++ {
		p.rows = append(p.rows, plotMark{at: pixels(heightOf(i / steps)), label: label(i * step)})
	}
	return steps * step
}

func (p *plot) timeColumns(t load.Timeline) {
	total := t.Seconds * float64(len(t.Intervals))
	step := roundStep(total / 5)
	for i := 0.0; i*step <= total*0.96; i++ {
		p.columns = append(p.columns, plotMark{percentOf(i * step / total), load.Rounded(i*step) + " s", pick(i == 0, "start", "middle")})
	}
}

// stack adds the bars of one place, with the second on top of the first. A value above 0 always shows.
func (p *plot) stack(index, of int, ok, failed float64, title string) {
	y := plotBottom
	for i, share := range []float64{ok, failed} {
		if share > 0 {
			height := max(share*(plotBottom-plotTop), 2)
			y -= height
			p.boxes = append(p.boxes, plotBox{pick(i == 0, "ok", "failed"), percentOf((float64(index) + 0.08) / float64(of)), pixels(y),
				percentOf(0.84 / float64(of)), pixels(height), title})
		}
	}
}

func intervalName(t load.Timeline, i int) string {
	return "From " + load.Rounded(float64(i)*t.Seconds) + " s"
}

// latencyPlot has a logarithmic scale, on which a stall does not flatten all the rest.
func latencyPlot(f load.Figures) plot {
	p := plot{id: "plot-latency", title: "Latency over time", legend: []legendItem{{"p50", "p50"}, {"p99", "p99"}, {"max", "max"}},
		summary: fmt.Sprintf("Latency by the time at which calls were due. In all, p50 is %s, p99 %s and the maximum %s.", f.Latency.P50, f.Latency.P99, f.Latency.Max)}
	const floor = 0.01
	low, high := math.Inf(1), math.Log10(max(float64(f.Latency.Max), floor))
	for _, part := range f.Timeline.Intervals {
		if part.Latency.Max > 0 {
			low = min(low, math.Log10(max(float64(part.Latency.P50), floor)))
		}
	}
	low = math.Floor(min(low, high))
	high = max(math.Ceil(high), low+1)
	y := func(ms load.Millis) string {
		return pixels(heightOf((math.Log10(max(float64(ms), floor)) - low) / (high - low)))
	}
	for power := low; power <= high; power++ {
		for _, factor := range pick(high-low <= 2 && power < high, []float64{1, 3}, []float64{1}) {
			mark := load.Millis(factor * math.Pow(10, power))
			p.rows = append(p.rows, plotMark{at: y(mark), label: mark.String()})
		}
	}
	p.timeColumns(f.Timeline)
	n := float64(len(f.Timeline.Intervals))
	before := -1 // the latest interval with a call
	for i, part := range f.Timeline.Intervals {
		l := part.Latency
		if l.Max == 0 {
			continue
		}
		x := percentOf((float64(i) + 0.5) / n)
		// A segment of no length is a dot. A line does not bridge a time in which no call began.
		from, fromX := l, x
		if before == i-1 && before >= 0 {
			from, fromX = f.Timeline.Intervals[before].Latency, percentOf((float64(before)+0.5)/n)
		}
		p.segments = append(p.segments, plotLine{"max", x, y(l.Max), x, y(l.Max)},
			plotLine{"p99", fromX, y(from.P99), x, y(l.P99)}, plotLine{"p50", fromX, y(from.P50), x, y(l.P50)})
		p.boxes = append(p.boxes, plotBox{"area", percentOf(float64(i) / n), pixels(plotTop), percentOf(1 / n), pixels(plotBottom - plotTop),
			fmt.Sprintf("%s: p50 %s, p99 %s, max %s", intervalName(f.Timeline, i), l.P50, l.P99, l.Max)})
		before = i
	}
	return p
}

func callsPlot(f load.Figures) plot {
	t := f.Timeline
	p := plot{id: "plot-calls", title: "Calls and errors over time", legend: []legendItem{{"ok", "ok"}, {"failed", "failed"}},
		summary: "Calls a second by the time at which they were due. In all: " + f.Outcomes() + "."}
	most := 1
	for _, part := range t.Intervals {
		most = max(most, part.OK+part.Errors)
	}
	top := p.linearRows(float64(most)/t.Seconds, 0, func(rate float64) string { return load.Rounded(rate) + "/s" }) * t.Seconds
	p.timeColumns(t)
	for i, part := range t.Intervals {
		p.stack(i, len(t.Intervals), float64(part.OK)/top, float64(part.Errors)/top,
			fmt.Sprintf("%s: %s ok, %s failed", intervalName(t, i), number(part.OK), number(part.Errors)))
	}
	return p
}

// histogramShare returns the width of a count's bar. A single slow call must show beside a million quick ones.
func histogramShare(bars []load.Bar, n int) float64 {
	most := 1
	for _, bar := range bars {
		most = max(most, bar.OK+bar.Failed)
	}
	if n == 0 {
		return 0
	}
	return 0.99 * max(float64(n)/float64(most), 0.005)
}
