// Package cause holds what all parts of the doctor share: its steps, the kinds of root cause, and the
// failure that is to be explained.
package cause

import (
	"cmp"
	"fmt"

	"mcpscope/internal/finding"
)

// The steps, which are the groups of the doctor's findings.
const (
	Config    = "config"
	Start     = "start"
	Reach     = "reach"
	Authorize = "authorize"
	Connect   = "connect"
	List      = "list"
	Call      = "call"
)

// Steps returns the steps in order, with none taken yet.
func Steps() []finding.Step {
	return []finding.Step{
		{ID: Config, Title: "Read the config", Status: finding.Skip},
		{ID: Start, Title: "Start the process", Status: finding.Skip},
		{ID: Reach, Title: "Reach the server", Status: finding.Skip},
		{ID: Authorize, Title: "Authorize", Status: finding.Skip},
		{ID: Connect, Title: "Make the handshake", Status: finding.Skip},
		{ID: List, Title: "List what it offers", Status: finding.Skip},
		{ID: Call, Title: "Call a tool", Status: finding.Skip},
	}
}

// Kind is one kind of root cause. A finding may replace the title or the fix with a more exact one. Neither
// names a flag of ours, since the console shows them too: that is what finding.Remedy is for.
type Kind struct {
	Code string
	// Step is the earliest step that it breaks. If it shows later, it belongs to the step that failed.
	Step       string
	Title, Fix string
	Spec       string
	// Warning says that the server still works.
	Warning bool
	// StopsAll says that it is known to stop every client, wherever that runs.
	StopsAll bool
	// Vague says that it only repeats the symptom, so the plain error tells a user as much.
	Vague bool
}

// Finding returns a finding of this kind. The detail is the evidence: what was seen, and what an experiment changed.
func (k Kind) Finding(entries []string, detail string, args ...any) finding.Finding {
	f := finding.Finding{Code: k.Code, Group: k.Step, Status: finding.Fail, Title: k.Title, Fix: k.Fix,
		Spec: cmp.Or(k.Spec, Spec+"basic/transports"), Detail: fmt.Sprintf(detail, args...), Entries: entries}
	if k.Warning {
		f.Status = finding.Warn
	}
	return f
}

// Spec is the start of a link into the specification.
const Spec = "https://modelcontextprotocol.io/specification/2026-07-28/"

// NotKnown is the answer when the evidence fits no kind. Its detail says what was seen and what was tried.
var NotKnown = Kind{Code: "cause-not-known", Step: Start, Vague: true, Title: "The cause is not known.",
	Fix: "Look at the server's own log."}
