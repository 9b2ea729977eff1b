package fuzz

import (
	"slices"

	"mcpscope/internal/schema/sample"
)

// The bounds of shrinking one failure.
const (
	shrinkCalls    = 400
	shrinkRestarts = 25
	shrinkTimeouts = 6
)

// shrink returns the smallest case for which fails is true. It reports false if a bound ended the search.
func (t *toolRun) shrink(c sample.Case, fails func(sample.Case) bool) (smallest sample.Case, complete bool) {
	calls, restarts, timeouts := t.calls, t.restarts, t.timeouts
	tried := map[string]bool{c.Value.Digest(): true}
	for shrunk := true; shrunk; {
		shrunk = false
		for smaller := range t.generator.Smaller(c) {
			digest := smaller.Value.Digest()
			if tried[digest] || t.asksToWait(smaller) && !t.asksToWait(c) {
				continue
			}
			if t.calls-calls >= shrinkCalls || t.restarts-restarts >= shrinkRestarts || t.timeouts-timeouts >= shrinkTimeouts || t.halt != "" || !t.mayCall() {
				return c, false
			}
			tried[digest] = true
			t.progress.Doing = "shrinking a failure"
			if fails(smaller) {
				c, shrunk = smaller, true
				break
			}
		}
	}
	return c, t.halt == "" && t.ended == nil && t.generator.CanShrink()
}

// shrinkBug keeps the symptom the same, so that one bug does not turn into another.
func (t *toolRun) shrinkBug(b *bug, send func(sample.Case) (symptom, bool)) {
	b.Case, b.smallest = t.shrink(b.Case, func(c sample.Case) bool {
		s, found := send(c)
		found = found && s.same(b.symptom)
		if found {
			b.symptom = s
		}
		return found
	})
}

// maxAccepted is how many of the invalid arguments that were accepted a finding shows.
const maxAccepted = 8

// acceptedFaults returns the first accepted trial for each rule in each place. A format need not be checked.
func (t *toolRun) acceptedFaults() (trials []*trial) {
	for i := range t.trials {
		tr := &t.trials[i]
		if tr.ending != accepted || tr.Valid() || tr.Fault.Warning {
			continue
		}
		if !slices.ContainsFunc(trials, func(other *trial) bool { return sameFault(other.Case, tr.Case) }) {
			trials = append(trials, tr)
		}
	}
	return trials
}

func sameFault(a, b sample.Case) bool {
	// A forbidden property has its own name in the pointer.
	return !a.Valid() && !b.Valid() && a.Fault.Rule == b.Fault.Rule && (a.Fault.Rule == "additionalProperties" ||
		anyIndex().ReplaceAllString(a.Fault.Pointer, "/*") == anyIndex().ReplaceAllString(b.Fault.Pointer, "/*"))
}

func (t *toolRun) shrinkAccepted() {
	// The cases have all been sent, whatever ends the shrinking.
	halt, ended := t.halt, t.ended
	defer func() { t.halt, t.endedLate = halt, ended == nil }()
	trials := t.acceptedFaults()
	for _, tr := range trials[:min(len(trials), maxAccepted)] {
		original := tr.Case
		tr.Case, _ = t.shrink(original, func(c sample.Case) bool {
			if !sameFault(c, original) {
				return false
			}
			v := t.repeat(c)
			if v.ending == accepted {
				tr.entries = v.entries
			}
			return v.ending == accepted
		})
	}
}
