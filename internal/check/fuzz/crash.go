package fuzz

import (
	"slices"
	"sort"

	"mcpscope/internal/schema/sample"
)

// lateCrash returns the symptom of a process that ended after its reply to a trial.
func (t *toolRun) lateCrash(trial int, r reply) symptom {
	t.restarts++
	s := crashOf(t.trials[trial].Case, r)
	s.late, s.entries = true, t.trials[trial].entries
	return s
}

// investigateCrash finds the call that ended the process, which need not be the last that it got. It returns the
// trial to send next: those after the cause are sent again, since a process that was ending has judged them.
func (t *toolRun) investigateCrash(s symptom) (next int) {
	history := t.history
	last := history[len(history)-1]
	defer func() { t.history = nil }()
	if t.countIfKnown(t.trials[last].Case, s) && (len(history) == 1 || !t.hasLateCrash()) {
		t.blame(last)
		return last + 1
	}
	t.say("looking for the call that ended the process")
	b := &bug{symptom: s, Case: t.trials[last].Case}
	cause, again, found := t.locate(history)
	switch {
	case (t.halt != "" || t.ended != nil) && len(cause) != 1:
		// The search did not come to its end, so its latest guess says nothing.
	case found:
		last = cause[len(cause)-1]
		b.symptom, b.Case, b.repetition = again, t.trials[last].Case, repeated
		b.before = t.casesOf(cause[:len(cause)-1])
		t.history = cause
		if t.countIfKnown(b.Case, b.symptom) {
			t.blame(last)
			return last + 1
		}
		if len(b.before) == 0 {
			t.shrinkBug(b, func(c sample.Case) (symptom, bool) { return t.crashes([]sample.Case{c}, b.late) })
		}
	default:
		b.repetition = notRepeated
	}
	t.blame(last)
	t.keep(b, last)
	t.server.reset()
	return last + 1
}

func (t *toolRun) hasLateCrash() bool {
	return slices.ContainsFunc(t.bugs, func(b *bug) bool { return b.late })
}

// blame notes that a trial has ended the process.
func (t *toolRun) blame(trial int) {
	t.trials[trial].ending = failed
	t.avoid = append(t.avoid, avoided{edge: t.trials[trial].Case})
}

func (t *toolRun) casesOf(trials []int) (cases []sample.Case) {
	for _, i := range trials {
		cases = append(cases, t.trials[i].Case)
	}
	return cases
}

// locate returns few of the trials in a history that end a new process. It reports false if not even all of them do.
func (t *toolRun) locate(history []int) (cause []int, s symptom, found bool) {
	ends := func(trials []int) bool {
		t.server.reset()
		again, crashed := t.crashes(t.casesOf(trials), true)
		if crashed {
			cause, s, found = trials, again, true
		}
		return crashed
	}
	if ends(history[len(history)-1:]) || len(history) == 1 || !ends(history) {
		return cause, s, found
	}
	end := 1 + sort.Search(len(history)-1, func(i int) bool { return ends(history[:i+1]) })
	if end == 1 || ends(history[end-1:end]) {
		return cause, s, found
	}
	// It takes several calls. Often the first of them sets something up, and those in between do not matter.
	start := sort.Search(end-2, func(i int) bool { return !ends(history[i+1 : end]) })
	if end-start > 2 {
		ends([]int{history[start], history[end-1]})
	}
	return cause, s, found
}

// crashes sends cases, and reports whether the process ends. With wait, it may do so after the last reply.
func (t *toolRun) crashes(cases []sample.Case, wait bool) (symptom, bool) {
	var v verdict
	for _, c := range cases {
		v = t.repeat(c)
		if s, crashed := v.find(CodeCrash); crashed || v.ending == notSent {
			return s, crashed
		}
	}
	if !wait {
		return symptom{}, false
	}
	r, exited := t.server.awaitExit(t.ctx, t.ExitWait)
	if !exited {
		return symptom{}, false
	}
	t.restarts++
	s := crashOf(cases[len(cases)-1], r)
	s.late, s.entries = true, v.entries
	return s, true
}
