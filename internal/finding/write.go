package finding

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

// Format is a way to write a report.
type Format string

const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
)

// formats holds each format's file extension and media type.
var formats = map[Format]struct{ extension, mediaType string }{
	Text:     {"txt", "text/plain; charset=utf-8"},
	JSON:     {"json", "application/json"},
	Markdown: {"md", "text/markdown; charset=utf-8"},
	JUnit:    {"xml", "application/xml"},
}

// ParseFormat reads the value of --format. A file extension without its dot is accepted too.
func ParseFormat(text string) (Format, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	for format, file := range formats {
		if name == string(format) || name == file.extension {
			return format, nil
		}
	}
	return "", fmt.Errorf("%q is not a format: use text, json, markdown or junit", text)
}

// FormatOf returns the format that a file's extension names, and JSON for any other.
func FormatOf(path string) Format {
	format, _ := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	return cmp.Or(format, JSON)
}

// File returns the extension, with its dot, and the media type of a download.
func (f Format) File() (extension, mediaType string) {
	return "." + formats[f].extension, formats[f].mediaType
}

// Options adjust the formats. The zero value suits a file.
type Options struct {
	Style  terminal.Style // the colour and width of text
	FailOn FailOn         // with FailOnWarnings, JUnit counts a warning as a failure
}

// Write writes the report. In every format a server's text stays text: it cannot add markup,
// drive a terminal, or issue a command to a CI runner that reads the output.
func (r *Report) Write(to io.Writer, format Format, options Options) error {
	var text string
	var err error
	switch format {
	case Text:
		text = escapeCICommands(r.text(options.Style))
	case Markdown:
		text = escapeCICommands(r.markdown())
	case JUnit:
		text = r.junit(options.FailOn)
	case JSON:
		text, err = r.json()
	default:
		err = fmt.Errorf("%q is not a format", format)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(to, text)
	return err
}

// escapeCICommands escapes what a CI runner would execute. GitHub acts on "::" at the start of a line, after
// any white space, and on "##[" anywhere in it. Azure acts on "##vso[".
func escapeCICommands(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, "::", `\:\:`, 1)
		}
		b.WriteString(line)
	}
	return strings.NewReplacer("##[", `##\[`, "##vso[", `##vso\[`).Replace(b.String())
}

func (r *Report) json() (string, error) {
	compact, err := rawjson.Marshal(r)
	if err != nil {
		return "", err
	}
	// These occur only inside strings, where an escape leaves the value as it is.
	var b strings.Builder
	for _, c := range strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).Replace(compact.Indent().String()) {
		if c >= 0x7f && terminal.Safe(string(c)) != string(c) {
			fmt.Fprintf(&b, `\u%04x`, c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String() + "\n", nil
}

// The headings above the faults that break a client, and above the notes.
const (
	BreakingHeading = "Faults that break a client"
	NotesHeading    = "Correct, but not for every client"
)

// Label returns the finding's status as reports spell it, or "NOTE" for one that passes and yet breaks a client.
func (f Finding) Label() string {
	if f.Notable() && !f.Faulty() {
		return "NOTE"
	}
	return f.Status.label()
}

// SDKHeading stands above the warnings that the server's SDK causes.
const SDKHeading = "From the SDK, not your code"

// SDKRemark returns the sentences under SDKHeading.
func SDKRemark(sdk string) string {
	return "The server's answers are those of the " + sdk + ". A minimal server on it gets the same findings."
}

// label is a status as reports spell it.
func (s Status) label() string {
	switch s {
	case Pass, Warn, Fail:
		return strings.ToUpper(string(s))
	}
	return "SKIP"
}

func (s Summary) String() string {
	text := fmt.Sprintf("%d passed, %s, %d failed, %d skipped", s.Passed, plural(s.Warnings, "warning"), s.Failed, s.Skipped)
	if s.Accepted > 0 {
		text += fmt.Sprintf(", %d accepted", s.Accepted)
	}
	return text
}

// summary is the Summary as text, with what a reader must know to understand it.
func (r *Report) summary() string {
	if r.Stopped {
		return r.Summary.String() + " when it was stopped"
	}
	return r.Summary.String()
}

func (c Counts) String() string {
	return plural(c.Tools, "tool") + ", " + plural(c.Resources, "resource") + ", " + plural(c.Prompts, "prompt")
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// fact is a labelled value, which is left out if it is empty.
type fact struct{ label, value string }

func nonEmpty(facts ...fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.value == "" })
}

func (r *Report) facts() []fact {
	offers := ""
	if r.Counts != nil {
		offers = r.Counts.String()
	}
	facts := nonEmpty(fact{"Target", r.Target}, fact{"Revision", r.Revision}, fact{"Transport", r.Transport}, fact{"Found", offers})
	return append(facts, r.Figures.facts()...)
}

const remedyLabel = "Try"

// advice returns the clients that a finding breaks, its fix and its notes.
func (f Finding) advice() []fact {
	facts := []fact{{"Breaks", f.BrokenClients()}, {"Fix", f.Fix}, {remedyLabel, f.Remedy.Flag()}}
	for _, note := range f.Notes {
		facts = append(facts, fact{"Note", note})
	}
	return nonEmpty(append(facts, fact{"Note", f.SDKNote()})...)
}

// SDKNote returns the remark on a fault that the SDK causes, or "". A failure, and a fault that breaks a client, stays among the others,
// where no heading says so.
func (f Finding) SDKNote() string {
	if f.SDK == "" || !f.Faulty() || rank(f) == warnedBySDK {
		return ""
	}
	return SDKHeading + ". " + SDKRemark(f.SDK)
}

// place names what a finding is about.
func (f Finding) place() string {
	return cmp.Or(f.Position(), strings.TrimSpace(f.Subject+" "+f.Pointer))
}

// Position returns the place in a test file as "weather.yaml:12", or "".
func (f Finding) Position() string {
	if f.File == "" || f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func (r *Report) causeSentence() string {
	if cause := r.Cause(); cause != nil {
		return cause.Title
	}
	return r.RootCause
}
