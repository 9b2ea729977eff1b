package fuzz

import (
	"slices"

	"mcpscope/internal/schema/sample"
)

// repetition says what came of sending a failing call again.
type repetition int

const (
	notTried repetition = iota
	repeated
	notRepeated
)

// bug is one failure, with the smallest arguments that are known to show it.
type bug struct {
	symptom
	sample.Case
	before      []sample.Case // the calls that must come first, if it does not fail alone
	differences []sample.Difference
	repetition  repetition
	smallest    bool         // shrinking came to its end
	others      map[int]bool // the other trials that failed in this way
	inPlain     bool         // the plain arguments show it
}

// explains reports whether a symptom, met with arguments that have these differences, is this bug again.
func (b *bug) explains(s symptom, differences []sample.Difference) bool {
	if !b.same(s) {
		return false
	}
	lacks := func(d sample.Difference) bool { return !slices.Contains(differences, d) }
	return b.located || b.repetition == notRepeated && b.code != CodeCrash || !slices.ContainsFunc(b.differences, lacks)
}

// countIfKnown reports whether a symptom belongs to a bug that has been found. The latest trial in the history has it.
func (t *toolRun) countIfKnown(c sample.Case, s symptom) bool {
	differences := t.generator.Differences(c.Value)
	for _, b := range t.bugs {
		// That valid arguments fail too is news.
		if b.explains(s, differences) && (b.Valid() || !c.Valid() || b.repetition != repeated) {
			b.others[t.history[len(t.history)-1]] = true
			return true
		}
	}
	return false
}

// keep adds a bug that was met in a trial, or merges it with the one that it has turned out to be.
func (t *toolRun) keep(b *bug, trial int) {
	b.differences, b.others = t.generator.Differences(b.Value), map[int]bool{}
	b.inPlain = b.Value.Equal(t.generator.Plain().Value)
	for i, old := range t.bugs {
		if !old.explains(b.symptom, b.differences) && (b.repetition != notRepeated || old.repetition != notRepeated || !old.same(b.symptom)) {
			continue
		}
		old.others[trial] = true
		if b.repetition == repeated && (old.repetition != repeated || b.Valid() && !old.Valid()) {
			b.others, t.bugs[i] = old.others, b
		}
		return
	}
	t.bugs = append(t.bugs, b)
}

// investigate sends a trial again as the first call of a new process or session, as its test will, and shrinks it.
func (t *toolRun) investigate(trial int, s symptom) {
	b := &bug{symptom: s, Case: t.trials[trial].Case}
	defer t.keep(b, trial)
	defer t.server.reset()
	t.say("sending a failed call again")
	t.server.reset()
	v := t.repeat(b.Case)
	again, found := v.find(s.code)
	switch {
	case v.ending == notSent:
	case !found:
		b.repetition = notRepeated
		if t.trials[trial].ending == failed && s.code == CodeDropped {
			t.trials[trial].ending = v.ending
		}
	case s.code == CodeSlow:
		// Its smallest arguments would only measure the machine's speed.
		b.symptom, b.repetition = again, repeated
	default:
		b.symptom, b.repetition = again, repeated
		t.shrinkBug(b, func(c sample.Case) (symptom, bool) {
			v := t.repeat(c)
			// The process may have ended because of the call before this one.
			if _, crashed := v.find(CodeCrash); crashed {
				v = t.repeat(c)
			}
			return v.find(s.code)
		})
	}
}
