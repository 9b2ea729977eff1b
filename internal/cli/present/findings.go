package present

import (
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
)

// linesPerCode is how many findings of one code are written before the rest are counted.
const linesPerCode = 5

// Findings writes the warnings and failures that it has not written since Forget.
func (s *Status) Findings(findings ...finding.Finding) { s.FindingsAbout("", findings) }

// FindingsAbout is Findings after a call. Its subject is not repeated in each line.
func (s *Status) FindingsAbout(subject string, findings []finding.Finding) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		if !f.Faulty() && f.Code != schema.CodeNotChecked {
			return true
		}
		s.everWritten.Store(f.Key(), true)
		_, repeated := s.written.LoadOrStore(f.Key(), true)
		return repeated
	})
	for _, f := range finding.Fold(findings, linesPerCode, subject) {
		label := s.style.Yellow("warning:")
		if f.Status == finding.Fail {
			label = s.style.Red("error:")
		}
		text := joinNonEmpty("\n", f.Title, f.Detail, f.Fix)
		if clients := f.BrokenClients(); clients != "" {
			text += "\nBreaks: " + clients
		}
		s.write(label + " " + strings.ReplaceAll(s.masked(text), "\n", "\n  "))
	}
}

// NewFindings is Findings without those that were written before Forget too.
func (s *Status) NewFindings(findings []finding.Finding) {
	s.Findings(slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		_, written := s.everWritten.Load(f.Key())
		return written
	})...)
}

// Forget lets Findings write the same ones again.
func (s *Status) Forget() { s.written.Clear() }

// ForgetAll lets NewFindings write the same ones again too.
func (s *Status) ForgetAll() {
	s.Forget()
	s.everWritten.Clear()
}
