package apps

import (
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Status is a run at one moment.
type Status struct {
	State    State
	Reason   string // why it was stopped, if the user did not do that
	Name     string // that the app gave itself, with its version
	Mode     Mode
	Modes    []Mode // to which it can be switched
	Height   int    // that the app last reported, or -1
	Findings []finding.Finding
	// MoreFindings counts those that were past the bound.
	MoreFindings int

	Size        int      // of the HTML
	Stored      bool     // the HTML is from the transcript
	ReadEntries []string // in which it was read
	Policy      app.Policy
	Granted     []app.Permission
	Withheld    []app.Permission

	AsksAlways bool     // read-only tools wait for the user too
	Allowed    []string // the tools that the user has allowed for this app
	Approvals  []Approval

	Console      []Line
	ConsoleTotal int
	Chat         []ForModel // the newest messages that it would send to the chat
	ChatTotal    int
	ModelContext *ForModel // nil until the app sets it
}

// Line is a line of the app's console output, or a log message to its host.
type Line struct {
	At                  time.Time
	Level, Source, Text string
}

// ForModel is something that a host would give its model.
type ForModel struct {
	At     time.Time
	Entry  string
	Params rawjson.Value
}

// The bounds on what a run keeps for its page. The transcript has every message.
const (
	maxLines      = 300
	maxLineLength = 2000
	maxChat       = 10
	maxFindings   = 40
)

func (r *Run) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.Findings, s.Console, s.Chat = finding.FailuresFirst(s.Findings), slices.Clone(s.Console), slices.Clone(s.Chat)
	// This one is found last, and is the cause of the errors before it.
	if i := slices.IndexFunc(s.Findings, func(f finding.Finding) bool { return f.Code == conformance.AppOtherHost }); i > 0 {
		s.Findings = slices.Concat(s.Findings[i:i+1], s.Findings[:i], s.Findings[i+1:])
	}
	s.Modes, s.Allowed = r.usableModes(), r.opts.Trust.Allowed()
	for _, q := range r.requests {
		if q.approval != nil {
			s.Approvals = append(s.Approvals, *q.approval)
		}
	}
	return s
}

func (r *Run) log(level, source, text string) {
	s := &r.status
	// The text is masked before it is cut, since half a secret would not be recognised.
	text = limit.Text(r.opts.Recorder.Secrets.Text(limit.Text(text, 8*maxLineLength)), maxLineLength)
	s.Console, s.ConsoleTotal = keepNewest(s.Console, Line{time.Now(), limit.Text(level, 20), limit.Text(source, 80), text}, maxLines), s.ConsoleTotal+1
}

func keepNewest[T any](all []T, newest T, most int) []T {
	return append(slices.Delete(all, 0, max(0, len(all)+1-most)), newest)
}

// note shows findings on the page, each fault once. entry is their evidence.
func (r *Run) note(entry string, findings ...finding.Finding) {
	for _, f := range findings {
		switch {
		case r.knows(f):
		case len(r.status.Findings) >= maxFindings:
			r.status.MoreFindings++
		default:
			if len(f.Entries) == 0 {
				f.Entries = []string{entry}
			}
			r.status.Findings = append(r.status.Findings, f.Masked(r.opts.Recorder.Secrets.Text))
		}
	}
}

func (r *Run) knows(f finding.Finding) bool {
	return slices.ContainsFunc(r.status.Findings, func(old finding.Finding) bool { return old.Key() == f.Key() })
}

// first returns the first finding with a code that is on the page.
func (r *Run) first(code string) (finding.Finding, bool) {
	if i := slices.IndexFunc(r.status.Findings, func(f finding.Finding) bool { return f.Code == code }); i >= 0 {
		return r.status.Findings[i], true
	}
	return finding.Finding{}, false
}

// withdraw takes findings that no longer hold from the page. Their entries keep them.
func (r *Run) withdraw(codes ...string) {
	r.status.Findings = slices.DeleteFunc(r.status.Findings, func(f finding.Finding) bool { return slices.Contains(codes, f.Code) })
}
