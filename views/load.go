package views

import (
	"cmp"
	"slices"
	"strconv"

	"mcpscope/internal/check/load"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

// Load is the page of a connection's load test.
type Load struct {
	Cancel string // the link that declines the question, and keeps the form
	runs.LoadStatus
	Typed  runs.LoadForm // what the form shows
	Asking bool          // whether to call the tool, which is not marked read-only

	Tools    *mcp.List // nil unless the form can be used
	ToolsErr error
	Cap      connect.RunCap
	Off      error // why load tests are not allowed
}

// LoadLabel returns what the form calls a choice.
func LoadLabel(choice load.Choice) string {
	return map[load.Choice]string{load.Requests: "Calls", load.Duration: "Duration", load.Rate: "Rate", load.Concurrency: "Concurrency",
		load.Connections: "Connections", load.CallTimeout: "Time-out", load.MaxP99: "Highest p99", load.MaxErrors: "Errors allowed"}[choice]
}

// hint returns a field's default, if it has one, and its help.
func (l Load) hint(choice load.Choice) (placeholder, help string) {
	switch choice {
	case load.Requests:
		return strconv.Itoa(min(load.DefaultRequests, cmp.Or(l.Cap.Calls, load.DefaultRequests))), "How many in all."
	case load.Duration:
		return "", "Or for how long, such as 30s."
	case load.Rate:
		return "", "Calls a second, sent on time."
	case load.Concurrency:
		return strconv.Itoa(load.DefaultConcurrency), "At a time. With a rate: " + number(cmp.Or(l.Cap.Concurrency, load.MaxConcurrency)) + "."
	case load.Connections:
		return "1", "Sessions or processes."
	case load.CallTimeout:
		return "", "For one call, such as 5s."
	case load.MaxP99:
		return "", "Such as 250ms."
	}
	return "0", "A count, or such as 1%."
}

// key changes when the page is to get a new form. A live update then never wipes what is being typed.
func (l Load) key(p Page) string {
	if l.Running {
		return ""
	}
	return strconv.FormatInt(l.Started.UnixNano(), 10) + string(p.Connection.State) + pick(l.Tools == nil, "", "-listed")
}

// chosenTool is the one that was typed, or else the first that only reads.
func (l Load) chosenTool() string {
	if i := slices.IndexFunc(l.Tools.Items, func(tool mcp.Item) bool { return tool.Hints().ReadOnly }); i >= 0 {
		return cmp.Or(l.Typed.Tool, l.Tools.Items[i].Key)
	}
	return l.Typed.Tool
}

func loadHeadline(r *load.Report) string {
	f := r.Measured
	switch {
	case f.Requests == 0:
		return "No call was made"
	case f.Failed() > 0:
		return number(f.Failed()) + " of " + count(f.Requests, "call") + " failed"
	case r.Overall == finding.Fail:
		return withStatus(r.Findings, finding.Fail)[0].Title
	}
	return count(f.OK, "call") + " succeeded"
}
