// Package bugreport hands a call or some exchanges on to another person: as Markdown, as one HTML file, or as a shell
// script that sends the calls again. Each is masked, bounded in size, and says what it leaves out.
package bugreport

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// The most that a report is given: exchanges, and bytes of their messages.
const (
	MaxExchanges = 50
	MaxInput     = 64 << 20
)

// Input is what a report is about.
type Input struct {
	Sources []Source
	// LeftOut is how many more exchanges were selected than Sources has.
	LeftOut int
	// Call is set for a report on one call.
	Call *Call
	// Known are the secrets that are known apart from the entries. It may be nil.
	Known *redact.Secrets
}

// Source is the part of a selection that one connection, tap or file has.
type Source struct {
	Entries []*transcript.Entry // oldest first
	// Exchanges are those of Entries, with their handshakes and the other rounds of their calls.
	Exchanges []*transcript.Exchange
	// Profile reaches the server of a live connection. It is nil for a recording, whose entries must tell that.
	Profile *connect.Profile
	// Streams are the URLs of a recording's HTTP+SSE streams, and Dir is the folder that a process was started in, if its profile names none.
	Streams []string
	Dir     string
	// Creator is the program that wrote an imported file.
	Creator string
}

// Call is what is known of a call beyond its entries.
type Call struct {
	Label   string // its method and its subject
	Outcome transcript.Outcome
	Failure string // the error that it was answered with, or why it has no result if no entry says so
	// Findings come before those of the entries, so a root cause belongs here.
	Findings []finding.Finding
	// AppFindings are about the tool's MCP App.
	AppFindings []finding.Finding
	// Log is the newest of LogTotal lines. It takes the place of the entries' own.
	Log      []Line
	LogTotal int
}

// Line is a line of stderr or a log message.
type Line struct {
	At           time.Time
	Source, Text string
}

// Report holds masked texts only, at their full length. Each format shortens them to fit.
type Report struct {
	Title string
	// Reproduction sends the calls again.
	Reproduction Reproduction

	facts     []fact
	findings  []finding.Finding
	exchanges []exchange
	failure   string
	log       block // of a call
	leftOut   int
}

type fact struct{ name, value string }

// maxFact bounds a title or a fact.
const maxFact = 300

// masker masks the texts of one report.
type masker struct{ known *redact.Secrets }

// text drops colours first, since they can split a secret.
func (m masker) text(text string) string { return m.known.Text(terminal.StripANSI(text)) }

func (m masker) line(text string) string { return limit.Text(terminal.Line(m.text(text)), maxFact) }

// New reads the input, and does not keep it.
func New(in Input) *Report {
	m := masker{cmp.Or(in.Known, &redact.Secrets{}).Clone()}
	// A secret may have its name in one message only, so all are read before any is masked.
	for _, source := range in.Sources {
		source.teach(m.known)
	}
	r := &Report{leftOut: in.LeftOut}
	var servers []*server
	var findings [][]finding.Finding
	if in.Call != nil {
		findings = append(findings, in.Call.Findings, in.Call.AppFindings)
	}
	for _, source := range in.Sources {
		servers = append(servers, source.servers()...)
		for _, e := range source.Entries {
			r.exchanges, findings = append(r.exchanges, m.exchange(e, source.Exchanges, in.Call != nil)), append(findings, e.Findings)
		}
	}
	slices.SortStableFunc(r.exchanges, func(a, b exchange) int { return a.started.Compare(b.started) })
	notable := slices.DeleteFunc(transcript.MergeFindings(findings...), func(f finding.Finding) bool { return !f.Notable() })
	r.findings = finding.Masked(notable, m.text)
	r.facts = []fact{{"mcpscope", version()}, {"System", runtime.GOOS + "/" + runtime.GOARCH}}
	for i, s := range servers[:min(len(servers), maxServers)] {
		for _, f := range s.facts() {
			if len(servers) > 1 {
				f.name += fmt.Sprintf(" %d", i+1)
			}
			r.facts = append(r.facts, fact{f.name, m.line(f.value)})
		}
	}
	if more := len(servers) - maxServers; more > 0 {
		r.facts = append(r.facts, fact{"Other servers", fmt.Sprint(more)})
	}
	r.Title, r.Reproduction = r.title(), m.reproduce(servers)
	if call := in.Call; call != nil {
		r.Title, r.failure = m.line(call.Label)+": "+outcomeWords(call.Outcome), m.text(call.Failure)
		if n := len(call.AppFindings); n > 0 {
			r.Title += "; its app has " + count(n, "finding")
		}
		r.log = m.logBlock(call.Log, call.LogTotal-len(call.Log))
	}
	return r
}

func (s Source) teach(known *redact.Secrets) {
	for _, e := range s.Entries {
		e.TeachSecrets(known)
	}
	for _, x := range s.Exchanges {
		// In what a user has typed, a secret's name is enough.
		if typed := x.Request.Params.Get("arguments"); typed.Exists() {
			known.AddTyped(typed.String())
		}
	}
}

func version() string {
	if commit := buildinfo.Commit(); commit != "unknown" {
		return buildinfo.Version + " (" + commit + ")"
	}
	return buildinfo.Version
}

func (r *Report) title() string {
	if len(r.exchanges) == 1 {
		return r.exchanges[0].label + ": " + r.exchanges[0].verdict
	}
	problems := 0
	for _, x := range r.exchanges {
		if x.problem {
			problems++
		}
	}
	if problems == 0 {
		return count(len(r.exchanges), "exchange")
	}
	return fmt.Sprintf("%s, %d with a problem", count(len(r.exchanges), "exchange"), problems)
}

func outcomeWords(outcome transcript.Outcome) string {
	words := map[transcript.Outcome]string{"": "not sent", transcript.Pending: "still running", transcript.ToolError: "tool error (isError)",
		transcript.RPCError: "JSON-RPC error", transcript.HTTPError: "HTTP error", transcript.Stray: "not JSON-RPC"}
	return cmp.Or(words[outcome], strings.ReplaceAll(string(outcome), "-", " "))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
