package apps

import (
	"slices"
	"time"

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

	// NoStorage says that the browser gives the app's frame none, so that it has one in memory.
	NoStorage bool
	// NotOpen says that a request of the app's was refused, because the connection is not open.
	NotOpen bool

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
	// maxAlike is for the findings with one code and one status, so that many warnings cannot hide a failure.
	maxAlike = 10
)

func (r *Run) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.Findings, s.Console, s.Chat = slices.Clone(s.Findings), slices.Clone(s.Console), slices.Clone(s.Chat)
	slices.SortStableFunc(s.Findings, func(a, b finding.Finding) int { return r.rank(a) - r.rank(b) })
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
