package finding

import (
	"slices"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Stage is a step of a client's work with a server.
type Stage string

// The stages, in the order in which a client passes them.
const (
	Start     Stage = "start"
	Authorize Stage = "authorize"
	Connect   Stage = "connect"
	List      Stage = "list"
	Call      Stage = "call"
)

var stages = []Stage{Start, Authorize, Connect, List, Call}

// Before reports whether a client reaches s earlier than other.
func (s Stage) Before(other Stage) bool {
	return slices.Index(stages, s) < slices.Index(stages, other)
}

// MarshalJSON writes null for no stage.
func (s Stage) MarshalJSON() ([]byte, error) {
	return rawjson.Optional(string(s)).MarshalJSON()
}

// Break says that a client refuses something, and how that is known.
type Break struct {
	Client string `json:"client"`
	Stage  Stage  `json:"stage"`
	Basis  string `json:"basis"`  // measured, source, documented or reported
	Source string `json:"source"` // a URL, or the package that was measured
	// Lost is the tool or the feature that the client goes on without. It is empty if the client stops.
	Lost string `json:"lost,omitempty"`
}

// Worse reports whether b stops its client earlier than other does, or where other does not.
func (b Break) Worse(other Break) bool {
	if (b.Lost == "") != (other.Lost == "") {
		return b.Lost == ""
	}
	return b.Stage.Before(other.Stage)
}

// BreakFor returns how a finding breaks a client, if it does.
func (f Finding) BreakFor(client string) (Break, bool) {
	i := slices.IndexFunc(f.Breaks, func(b Break) bool { return b.Client == client })
	if i < 0 {
		return Break{}, false
	}
	return f.Breaks[i], true
}

// AddBreaks takes in those of the same fault at another place. Each client keeps its worst.
func (f *Finding) AddBreaks(more []Break) {
	for _, b := range more {
		i := slices.IndexFunc(f.Breaks, func(old Break) bool { return old.Client == b.Client })
		if i < 0 {
			f.Breaks = append(slices.Clip(f.Breaks), b)
		} else if b.Worse(f.Breaks[i]) {
			f.Breaks = slices.Clone(f.Breaks)
			f.Breaks[i] = b
		}
	}
}

// The values of Verdict.Verdict.
const (
	Works    = "works"
	Degraded = "degraded"
	Fails    = "fails"
	Unknown  = "unknown"
)

// Verdict says how one client gets on with a server.
type Verdict struct {
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	Verdict  string   `json:"verdict"`
	Stage    Stage    `json:"stage"`    // where it stops, or first loses something
	Findings []string `json:"findings"` // the codes of those that break it, the worst first

	Lost   []string `json:"lost,omitempty"`   // see Break
	Reason string   `json:"reason,omitempty"` // of the worst finding, or why the verdict is unknown
	Fix    string   `json:"fix,omitempty"`
	// OutOfReach says that the server is not offered to the client at all, as a stdio server is not to a web page.
	OutOfReach bool `json:"outOfReach,omitempty"`
	// Untried says that the verdict is unknown only because the server was not tried in this client's way.
	Untried bool `json:"-"`
}

// MarshalJSON writes findings as an array even when there are none.
func (v Verdict) MarshalJSON() ([]byte, error) {
	type fields Verdict
	if v.Findings == nil {
		v.Findings = []string{}
	}
	return rawjson.Marshal(fields(v))
}

// Broken reports whether the client fails, or loses something.
func (v Verdict) Broken() bool { return v.Verdict == Fails || v.Verdict == Degraded }

// Label returns the verdict with its stage: "fails at list".
func (v Verdict) Label() string {
	if v.Verdict == Fails {
		return "fails at " + string(v.Stage)
	}
	return v.Verdict
}

// leftOut reports whether some clients are required, but not this one, to which the server is not offered.
func (v Verdict) leftOut(required []string) bool {
	return v.OutOfReach && len(required) > 0 && !slices.Contains(required, v.Name)
}

// markedLabel is Label, with a mark if the client is left out.
func (v Verdict) markedLabel(required []string) string {
	if v.leftOut(required) {
		return v.Label() + " (not counted)"
	}
	return v.Label()
}

// lostNamed is how many lost things a sentence names.
const lostNamed = 5

// Why returns what is lost and the reason, as sentences, or "".
func (v Verdict) Why() string {
	if v.Verdict != Degraded {
		return v.Reason
	}
	lost := strings.Join(v.Lost[:min(len(v.Lost), lostNamed)], ", ")
	if more := len(v.Lost) - lostNamed; more > 0 {
		lost += " and " + plural(more, "other")
	}
	if len(v.Findings) > 1 {
		return "It loses " + lost + ". One of the causes: " + v.Reason
	}
	return "It loses " + lost + ". " + v.Reason
}

// SameAs returns the name of the first client that has the reason and the fix of the one at an index, if that is another.
func SameAs(verdicts []Verdict, i int) string {
	for _, earlier := range verdicts[:i] {
		if earlier.Reason != "" && earlier.Why() == verdicts[i].Why() && earlier.Fix == verdicts[i].Fix {
			return earlier.Name
		}
	}
	return ""
}

// ClientGroup is the clients that have one verdict for one reason.
type ClientGroup struct {
	Verdict
	Names []string
}

// ClientGroups sums up a diagnosis's verdicts. A group has no reason if the root cause is that.
func (r *Report) ClientGroups() (groups []ClientGroup) {
	cause := r.Cause()
	for _, v := range r.Clients {
		if cause != nil && (slices.Contains(v.Findings, cause.Code) || strings.HasSuffix(v.Reason, cause.Title)) {
			v.Reason, v.Fix = "", ""
		}
		i := slices.IndexFunc(groups, func(g ClientGroup) bool { return g.Label() == v.Label() && g.Why() == v.Why() })
		if i < 0 {
			i, groups = len(groups), append(groups, ClientGroup{Verdict: v})
		}
		groups[i].Names = append(groups[i].Names, v.Name)
	}
	return groups
}
