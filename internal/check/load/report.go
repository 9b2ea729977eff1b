package load

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Report is the findings of a run, which write the figures with them in every format.
type Report struct {
	*finding.Report
	Measured Figures
}

// foldAfter keeps a fault that is in every item of a result from filling the report. It leaves room for each outcome.
const foldAfter = 8

func newReport(findings *finding.Report, f Figures) *Report {
	text, _ := rawjson.Marshal(f) // no figure is NaN or infinite
	findings.Figures, findings.FoldAfter = finding.Figures{Lines: f.lines(), Chart: chart(f.Histogram), JSON: text}, foldAfter
	return &Report{findings, f}
}

// UnmarshalJSON reads the JSON format of a report.
func (r *Report) UnmarshalJSON(text []byte) error {
	var findings finding.Report
	if err := json.Unmarshal(text, &findings); err != nil {
		return err
	}
	var f Figures
	if err := json.Unmarshal(text, &f); err != nil {
		return err
	}
	*r = *newReport(&findings, f)
	return nil
}

func (f Figures) lines() []finding.Figure {
	return []finding.Figure{
		{Label: "Tool", Value: f.Tool},
		{Label: "Load", Value: f.Load()},
		{Label: "Calls", Value: fmt.Sprintf("%s in %s, %s a second", number(f.Requests), Millis(1000*f.Seconds), Rounded(f.Throughput))},
		{Label: "Outcomes", Value: f.Outcomes()},
		{Label: "Latency", Value: fmt.Sprintf("p50 %s, p90 %s, p99 %s, max %s", f.Latency.P50, f.Latency.P90, f.Latency.P99, f.Latency.Max)},
	}
}

// Load says in words how the calls were made.
func (f Figures) Load() string {
	if f.Rate > 0 {
		return fmt.Sprintf("%s a second, with at most %s at a time, on %s", Rounded(f.Rate), number(f.Concurrency), plural.Count(f.Connections, "connection"))
	}
	return fmt.Sprintf("%s at a time, on %s", number(f.Concurrency), plural.Count(f.Connections, "connection"))
}

// Outcomes returns the counts as "97 ok, 3 tool-error".
func (f Figures) Outcomes() string {
	parts := []string{number(f.OK) + " ok"}
	for _, outcome := range transcript.Outcomes() {
		if n := f.Errors[outcome]; n > 0 {
			parts = append(parts, number(n)+" "+string(outcome))
		}
	}
	if f.NotSent > 0 {
		parts = append(parts, number(f.NotSent)+" more due and not sent")
	}
	return strings.Join(parts, ", ")
}

const chartWidth = 40

// chart draws a histogram in ASCII, which every terminal and log can show.
func chart(bars []Bar) string {
	if len(bars) == 0 {
		return ""
	}
	most := 1
	for _, bar := range bars {
		most = max(most, bar.OK+bar.Failed)
	}
	// A single slow call must not vanish beside a million quick ones.
	width := func(n int) int { return (n*chartWidth + most - 1) / most }
	countWidth := max(len(number(most)), len("Calls"))
	var text strings.Builder
	fmt.Fprintf(&text, "%9s  %*s", "Up to", countWidth, "Calls")
	if slices.ContainsFunc(bars, func(bar Bar) bool { return bar.Failed > 0 }) {
		text.WriteString("  (# ok, x failed, given up or not sent)")
	}
	for _, bar := range bars {
		line := fmt.Sprintf("\n%9s  %*s  %s%s", bar.UpTo, countWidth, number(bar.OK+bar.Failed), strings.Repeat("#", width(bar.OK)), strings.Repeat("x", width(bar.Failed)))
		text.WriteString(strings.TrimRight(line, " "))
	}
	return text.String() + "\n"
}

// Label returns which call a sample is, and how long it took.
func (s Sample) Label() string {
	if s.Line > 0 {
		return fmt.Sprintf("Call %s, with the arguments on line %d, took %s", number(s.Call), s.Line, s.Latency)
	}
	return fmt.Sprintf("Call %s took %s", number(s.Call), s.Latency)
}

// excerpt returns the start of what matters most in the request and in the response, a line each.
func (s Sample) excerpt() string {
	oneLine := func(text []byte) string { return strings.Join(strings.Fields(transcript.Excerpt(text)), " ") }
	sent := "sent: " + oneLine([]byte(s.Request))
	if m := jsonrpc.First([]byte(s.Request)); m != nil && m.Method == transcript.MethodCallTool {
		sent = fmt.Sprintf("sent: id %s, arguments %s", m.ID, oneLine(m.Params.Get("arguments")))
	}
	got := oneLine([]byte(s.Response))
	if m := jsonrpc.First([]byte(s.Response)); m != nil && m.Error != nil {
		got = fmt.Sprintf("id %s, error %s", oneLine(m.ID), oneLine(m.Error.Raw))
	} else if m != nil && m.Result.IsObject() {
		got = fmt.Sprintf("id %s, result %s", oneLine(m.ID), oneLine(m.Result.With("_meta", nil)))
	}
	if s.Status > http.StatusOK {
		got = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", s.Status, got))
	}
	if got == "" {
		return sent
	}
	return sent + "\ngot:  " + got
}
