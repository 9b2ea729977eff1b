package transcript

import (
	"slices"
	"sync"

	"mcpscope/internal/finding"
)

// The bounds on findings, for a server that repeats its faults without end.
const (
	maxEntryFindings = 50
	maxSetFindings   = 500
)

// AddFindings adds those that the entry does not have yet, with the entry as their evidence. It reports
// whether there was one.
func (e *Entry) AddFindings(findings []finding.Finding) (added bool) {
	for _, f := range findings {
		if slices.ContainsFunc(e.Findings, func(old finding.Finding) bool { return old.Key() == f.Key() }) {
			continue
		}
		if len(e.Findings) >= maxEntryFindings {
			i := replaceable(e.Findings, f)
			if i < 0 {
				continue
			}
			e.Findings = slices.Delete(slices.Clone(e.Findings), i, i+1)
		}
		f.Entries = []string{e.ID}
		e.Findings, added = append(slices.Clip(e.Findings), f), true
	}
	return added
}

// MakesInvalid reports whether the findings about a result make its outcome InvalidResult.
func MakesInvalid(findings []finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.InvalidResult })
}

// effect is what a finding does to a client. With no client, it makes a result invalid.
type effect struct {
	client string
	stage  finding.Stage
}

func effectsOf(f finding.Finding) (effects []effect) {
	for _, b := range f.Breaks {
		effects = append(effects, effect{b.Client, b.Stage})
	}
	if f.InvalidResult {
		effects = append(effects, effect{})
	}
	return effects
}

func hasEffect(f *finding.Finding, e effect) bool {
	if e == (effect{}) {
		return f.InvalidResult
	}
	return slices.ContainsFunc(f.Breaks, func(b finding.Break) bool { return b.Client == e.client && b.Stage == e.stage })
}

// replaceable returns the index of the finding that gives its place in a full list to f, or -1. A place is
// given only if f has an effect that the list lacks, and only by a finding whose effects others have too.
func replaceable(kept []finding.Finding, f finding.Finding) int {
	lacks := func(except int) func(effect) bool {
		return func(e effect) bool {
			for i := range kept {
				if i != except && hasEffect(&kept[i], e) {
					return false
				}
			}
			return true
		}
	}
	if !slices.ContainsFunc(effectsOf(f), lacks(-1)) {
		return -1
	}
	for i := range slices.Backward(kept) {
		if !slices.ContainsFunc(effectsOf(kept[i]), lacks(i)) {
			return i
		}
	}
	return -1
}

// origin says how a finding was made.
type origin struct {
	list    string // the method of the list that it is about, or ""
	warning bool   // our client reported it, and it gives way to a rule's finding with its code
}

// findingSet holds each fault once, oldest first. The zero value is ready, and it is safe for concurrent use.
type findingSet struct {
	mu       sync.Mutex
	findings []finding.Finding
	origins  map[finding.Key]origin
}

// add reports whether f is new, and was kept.
func (s *findingSet) add(f finding.Finding, from origin) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.origins[f.Key()]
	if known && (from.warning || !s.origins[f.Key()].warning) {
		if len(f.Breaks) == 0 && f.Code != StrayCode {
			return false
		}
		old := &s.findings[slices.IndexFunc(s.findings, func(old finding.Finding) bool { return old.Key() == f.Key() })]
		if old.Case == StrayBlank && f.Case != StrayBlank {
			*old, f = f, *old // a banner often begins with a blank line, which says nothing of it
		}
		old.AddBreaks(f.Breaks)
		return false
	}
	sameCode := func(old finding.Finding) bool { return old.Code == f.Code }
	if from.warning && slices.ContainsFunc(s.findings, sameCode) {
		return false
	}
	s.remove(func(old finding.Finding) bool { return sameCode(old) && s.origins[old.Key()].warning })
	if len(s.findings) >= maxSetFindings {
		i := replaceable(s.findings, f)
		if i < 0 {
			return false
		}
		delete(s.origins, s.findings[i].Key())
		s.findings = slices.Delete(s.findings, i, i+1)
	}
	if s.origins == nil {
		s.origins = map[finding.Key]origin{}
	}
	s.findings, s.origins[f.Key()] = append(s.findings, f), from
	return true
}

// forgetList removes the findings about the list that a method reads.
func (s *findingSet) forgetList(method string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(func(f finding.Finding) bool { return s.origins[f.Key()].list == method })
}

func (s *findingSet) remove(match func(finding.Finding) bool) {
	s.findings = slices.DeleteFunc(s.findings, func(f finding.Finding) bool {
		found := match(f)
		if found {
			delete(s.origins, f.Key())
		}
		return found
	})
}

func (s *findingSet) all() []finding.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.findings)
}

// MergeFindings returns the findings of several exchanges, with each fault once and within a bound.
func MergeFindings(lists ...[]finding.Finding) []finding.Finding {
	var set findingSet
	for _, findings := range lists {
		for _, f := range findings {
			set.add(f, origin{})
		}
	}
	return set.findings
}
