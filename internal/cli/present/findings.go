package present

import (
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/terminal"
)

// linesPerCode is how many findings of one code are written before the rest are counted.
const linesPerCode = 5

// Findings writes the warnings and failures that it has not written since Forget.
func (s *Status) Findings(findings ...finding.Finding) { s.FindingsAbout("", findings) }

// FindingsAbout is Findings after a call. Its subject is not repeated in the lines about the result, but it is in
// those of the connection, which may be about a list.
func (s *Status) FindingsAbout(subject string, ofResult []finding.Finding, ofConnection ...finding.Finding) {
	aboutResult := map[finding.Key]bool{}
	for _, f := range ofResult {
		aboutResult[f.Key()] = true
	}
	var fresh []finding.Finding
	for _, f := range slices.Concat(ofConnection, ofResult) {
		if !f.Faulty() && f.Code != schema.CodeNotChecked {
			continue
		}
		s.everWritten.Store(f.Key(), true)
		if _, repeated := s.written.LoadOrStore(f.Key(), true); repeated {
			continue
		}
		s.holdFinding(f.Masked(s.scrubbed))
		if aboutResult[f.Key()] && f.Subject == subject {
			f.Subject = ""
		}
		// It is masked first, since an escaped secret might not be recognised.
		fresh = append(fresh, f.Masked(s.masked).Masked(finding.ShowLineBreaks))
	}
	for _, f := range finding.Fold(fresh, linesPerCode, "") {
		label := s.style.Yellow("warning:")
		if f.Status == finding.Fail {
			label = s.style.Red("error:")
		}
		text := joinNonEmpty("\n", f.Title, f.Detail, f.Fix)
		if clients := f.BrokenClients(); clients != "" {
			text += "\nBreaks: " + clients
		}
		for _, note := range f.Notes {
			text += "\nNote: " + note
		}
		text = label + " " + strings.ReplaceAll(terminal.Safe(text), "\n", "\n  ")
		if !s.hold(text, false) {
			s.writeNow(text)
		}
	}
}

// NewFindings is Findings without those that were written before Forget too.
func (s *Status) NewFindings(findings []finding.Finding) {
	s.Findings(slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		_, written := s.everWritten.Load(f.Key())
		return written
	})...)
}

// Restarted says that the server has lost its session, if the findings show that, and keeps Findings from blaming it
// for what follows from this. It is for a server that is expected to restart.
func (s *Status) Restarted(findings []finding.Finding) {
	const reopened = "session-reopened"
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Code == reopened }) {
		return
	}
	for _, f := range findings {
		if f.Code == reopened || f.Code == "initialized-refused" || f.Code == "get-stream-lost" {
			s.written.Store(f.Key(), true)
		}
	}
	s.Say("The server lost its session, probably by reloading, so a new one was opened.")
}

// Forget lets Findings write the same ones again.
func (s *Status) Forget() { s.written.Clear() }

// ForgetAll lets NewFindings write the same ones again too.
func (s *Status) ForgetAll() {
	s.Forget()
	s.everWritten.Clear()
}
