//go:build e2e

package console_test

import (
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
)

func TestSortingAndTicksSurviveUpdatesAndFilters(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	b.Follow(".offer", "Try the demo server")
	c := b.Connection()
	callTool := func(form string) { postFromPage(b, c+"/tools/call", form) }
	callTool(`name=echo&arguments={"message":"apple ` + strings.Repeat("x", 30000) + `"}`)
	callTool(`name=echo&arguments={"message":"pear"}`)
	callTool(`name=polish_lens&arguments={"seconds":0.2}`)
	callTool(`name=echo&anyway=true`)
	b.Open("/transcript")

	const first = ".lines-table tbody tr:first-child"
	b.Follow("#sort-size", "Size")
	b.See(first, "echo", "KiB")
	b.Until(`document.getElementById("compare").disabled`)
	drive.Eval[bool](b, `(document.querySelector("`+first+` input").focus(), true)`)
	b.Keys(" ")
	b.See("#tick-count", "1 ticked")
	callTool(`name=echo&arguments={"message":"plum ` + strings.Repeat("x", 60000) + `"}`)
	b.Until(`document.querySelector(".lines-table tbody tr:nth-child(2) input").checked && document.activeElement.checked`)

	b.Fill("[name=q]", "pear")
	b.See("#tick-count", "1 ticked, 1 not on this page")
	b.See("[aria-sort=descending]", "Size")
	b.Click(first+" input", "")
	b.See("#tick-count", "2 ticked")
	b.Follow("#sort-time", "Time")
	b.See("#tick-count", "2 ticked, 1 not on this page")
	b.Follow("#compare", "Compare")
	b.See("main", "apple", "pear")

	b.Open("/transcript?sort=time")
	b.See("#tick-count", "Tick two calls")
	b.Click(first+" input", "")
	b.Look("transcript-sorted")
	b.Follow("#report", "Report")
	b.See("main", "polish_lens")
	if b.Has("main", "apple") {
		t.Error("the report has a call that was not ticked")
	}
	b.Open("/transcript")
	b.Follow(".switch a", "By tool")
	callTool(`name=weather_report`)
	b.See(".summary-table", "polish_lens", "weather_report")
	b.Look("transcript-by-tool")
}
