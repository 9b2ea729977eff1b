package present

import (
	"errors"
	"slices"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The failures of a request that was answered.
var (
	ErrToolError     = errors.New("the tool reported an error (isError)")
	ErrInvalidResult = errors.New("the result is invalid")
)

// FailureOf returns the error for a result's outcome, or nil.
func FailureOf(result mcp.Result) error {
	switch result.Outcome {
	case transcript.ToolError:
		return ErrToolError
	case transcript.InvalidResult:
		var root *finding.Finding
		if i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.InvalidResult }); i >= 0 {
			root = &result.Findings[i]
		}
		return Shown(ErrInvalidResult, root)
	}
	return nil
}

type shownError struct {
	error
	root *finding.Finding
}

func (e shownError) Unwrap() error { return e.error }

// Shown marks an error that the output so far has explained, so only JSON repeats it. root may be nil.
func Shown(err error, root *finding.Finding) error { return shownError{err, root} }

func IsShown(err error) bool {
	_, is := errors.AsType[shownError](err)
	return is
}

// Failure is what stderr holds when a command with --json fails.
type Failure struct {
	Outcome   transcript.Outcome `json:"outcome"`
	ExitCode  int                `json:"exitCode"`
	Line      int                `json:"line,omitempty"` // of a REPL's input
	Message   string             `json:"message"`
	RootCause *string            `json:"rootCause"`       // the code of the first finding, if that is known to be the cause
	Error     rawjson.Value      `json:"error,omitempty"` // of JSON-RPC
	Findings  []finding.Finding  `json:"findings"`
	Notes     []string           `json:"notes"` // all else that would have gone to stderr
}

// held is what waits to be written as text, or as part of a Failure.
type held struct {
	texts    []string
	bytes    int
	notes    []string
	findings []finding.Finding
}

// maxHeldBytes is how much is held back. Past it, all is written as text.
const maxHeldBytes = 1 << 20

// Hold keeps warnings and notes back until Release or Failure, so that a failure is all that stderr holds. On a
// terminal it does nothing, since a person is reading.
func (s *Status) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil && !s.terminal {
		s.held = &held{}
	}
}

// Release writes what was held back as text, and ends the holding.
func (s *Status) Release() {
	for _, text := range s.takeHeld().texts {
		s.writeNow(text)
	}
}

// Discard forgets what was held back, and ends the holding.
func (s *Status) Discard() { s.takeHeld() }

func (s *Status) takeHeld() held {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.held
	s.held = nil
	if all == nil {
		return held{}
	}
	return *all
}

// hold reports whether it has taken a text. A text that words findings is no note.
func (s *Status) hold(text string, isNote bool) bool {
	s.mu.Lock()
	h := s.held
	fits := h != nil && h.bytes+len(text) <= maxHeldBytes
	if fits {
		h.texts, h.bytes = append(h.texts, text), h.bytes+len(text)
	}
	if fits && isNote {
		h.notes = append(h.notes, text)
	}
	s.mu.Unlock()
	if h != nil && !fits {
		s.Release()
	}
	return fits
}

func (s *Status) holdFinding(f finding.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != nil {
		s.held.findings = append(s.held.findings, f)
	}
}

// Failure completes f from an error and from what was held back, and writes it as one line of JSON. It ends the holding.
func (s *Status) Failure(f Failure, err error) {
	h := s.takeHeld()
	f.Message, f.Findings, f.Notes = s.scrubbed(errorText(err)), append([]finding.Finding{}, h.findings...), append([]string{}, h.notes...)
	root, known := cause.Of(err)
	if shown, is := errors.AsType[shownError](err); is && shown.root != nil {
		root, known = *shown.root, true
	}
	if known {
		root = root.Masked(s.scrubbed)
		f.RootCause = &root.Code
		f.Findings = slices.Insert(slices.DeleteFunc(f.Findings, func(other finding.Finding) bool { return other.Key() == root.Key() }), 0, root)
	}
	// A larger one is in the message, cut.
	if refusal, is := errors.AsType[*jsonrpc.Error](err); is && len(refusal.Raw) <= maxHeldBytes {
		f.Error, _ = rawjson.Parse([]byte(s.scrubbed(refusal.Raw.Compact().String())), limit.Default().JSONDepth)
	}
	text, _ := rawjson.Marshal(f) // its only raw value has just been parsed
	if s.terminal {
		text = slices.Concat(slices.Collect(text.Layout())...)
		text = []byte(terminal.Safe(string(text)))
	}
	s.writeNow(string(text))
}
