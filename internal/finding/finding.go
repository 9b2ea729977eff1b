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

	// Excerpt is a server's own text that shows the fault, such as lines of its stderr.
	Excerpt string `json:"excerpt,omitempty"`
	Remedy  Remedy `json:"remedy,omitzero"`

	// File and Line say where in a test file the test or its failed expectation stands.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Test is a whole test file that shows the fault again.
	Test string `json:"test,omitempty"`
	// Seconds is how long a test took.
	Seconds float64 `json:"seconds,omitempty"`

	// Breaks lists the clients that refuse what the finding is about.
	Breaks []Break `json:"breaks,omitempty"`
	// ClientOnly marks a finding that only some clients mind. It fails a run only for a client that was named.
	ClientOnly bool `json:"clientOnly,omitempty"`
	// Case tells apart the forms of a fault that clients treat differently. It is not kept: it only decides Breaks.
	Case string `json:"-"`
	// InvalidResult says that the fault makes the outcome of its call "invalid result".
	InvalidResult bool `json:"-"`

	// SDK names the library that causes a fault, if that is known. The server's own code does not.
	SDK string `json:"sdk,omitempty"`

	// Accepted says why a warning or failure does not count: ByIgnore or ByBaseline.
	Accepted string `json:"accepted,omitempty"`
}

// Faulty reports whether f is a warning or a failure, accepted or not.
func (f Finding) Faulty() bool { return f.Status == Warn || f.Status == Fail }

// Notable reports whether f is a fault, or a note: it passes, and yet breaks a client.
func (f Finding) Notable() bool { return f.Faulty() || len(f.Breaks) > 0 }

// Key is the same for two findings about one fault.
type Key struct{ Code, Subject, Pointer string }

// Key returns what tells f's fault from others, in one run and between runs.
func (f Finding) Key() Key { return Key{f.Code, f.Subject, f.Pointer} }
