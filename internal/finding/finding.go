// Package finding holds judgements about a server, and the reports that collect them.
package finding

// Status is a finding's verdict.
type Status string

const (
	Pass Status = "pass"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Finding is one judgement. Its text may quote a server, so every format must escape it.
type Finding struct {
	Code    string   `json:"code"` // stable, in kebab case
	Status  Status   `json:"status"`
	Title   string   `json:"title"` // one plain sentence
	Detail  string   `json:"detail"`
	Fix     string   `json:"fix"`
	Spec    string   `json:"spec"`    // URL of the section that applies
	Entries []string `json:"entries"` // ids of the transcript entries that are its evidence

	Group    string   `json:"group,omitempty"`   // the step or part of the report that it belongs to
	Subject  string   `json:"subject,omitempty"` // the tool, prompt, URI or server that it is about
	Pointer  string   `json:"pointer,omitempty"` // JSON pointer to the faulty value
	Expected string   `json:"expected,omitempty"`
	Found    string   `json:"found,omitempty"`
	Notes    []string `json:"notes,omitempty"` // remarks that change no status

	// Breaks lists the clients that refuse what the finding is about.
	Breaks []Break `json:"breaks,omitempty"`
	// InvalidResult says that the fault makes the outcome of its call "invalid result".
	InvalidResult bool `json:"-"`

	// SDK names the library that causes a fault, if that is known. The server's own code does not.
	SDK string `json:"sdk,omitempty"`

	// Accepted says why a warning or failure does not count: ByIgnore or ByBaseline.
	Accepted string `json:"accepted,omitempty"`
}

// Faulty reports whether f is a warning or a failure, accepted or not.
func (f Finding) Faulty() bool { return f.Status == Warn || f.Status == Fail }

// Break says that a client refuses something, and how that is known.
type Break struct {
	Client string `json:"client"`
	Stage  Stage  `json:"stage"`
	Basis  string `json:"basis"`  // measured, source, documented or reported
	Source string `json:"source"` // a URL, or the package that was measured
}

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
