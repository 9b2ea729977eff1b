package fuzz

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema/sample"
	"mcpscope/internal/transcript"
)

// A tool gets no more cases past these, since each costs a time-out or a new process.
const (
	maxBugs     = 10
	maxTimeouts = 15
	maxRestarts = 150
	// maxLostAtFirst is for a tool that has not yet answered any valid call.
	maxLostAtFirst = 4
	// maxAttempts is for a call that does not reach the server.
	maxAttempts = 3
	// slowRandomRuns takes the place of RandomRuns for a tool with which those would take minutes.
	slowRandomRuns = 10
)

// trial is a case that has been drawn, and how it ended.
type trial struct {
	sample.Case
	ending  ending
	entries []string
}

// avoided is an edge that has failed. Random cases leave its value out, since it would hide other failures.
type avoided struct {
	edge   sample.Case
	orMore bool
}

// toolRun fuzzes one tool.
type toolRun struct {
	*run
	tool      mcp.Item
	generator *sample.Generator
	progress  Progress

	trials  []trial
	history []int // the trials that the present process has had, and that it has not been seen to survive
	avoid   []avoided
	bugs    []*bug
	// tolerated holds the first warning of each code that the client had about a call.
	tolerated []finding.Finding
	refusal   verdict // the first of a valid case
	waitsAt   string  // the pointer to an argument whose wait has reached the time-out
	edgesLeft bool
	quickest  time.Duration // of the calls that succeeded

	timeouts, restarts, lostAtFirst, undelivered int
	answered, declined                           bool
	halt                                         string // why it got no more cases
	endedLate                                    bool   // the run was still going when its last case had been sent
}

func (r *run) fuzz(tool mcp.Item, progress Progress) []finding.Finding {
	switch {
	case !tool.Hints().ReadOnly && !r.confirmed:
		return []finding.Finding{newFinding(CodeUnconfirmed, tool.Key, "")}
	case !r.mayCall():
		return []finding.Finding{newFinding(CodeNotRun, tool.Key, "")}
	case tool.Rejected != "":
		return []finding.Finding{newFinding(CodeNoArguments, tool.Key, "It cannot be called over HTTP: "+tool.Rejected+".")}
	}
	t := &toolRun{run: r, tool: tool, progress: progress}
	t.say("reading its schema")
	var err error
	t.generator, err = sample.New(r.ctx, tool.Raw.Get("inputSchema"), tool.Hints().ReadOnly, r.conn.Options().Limits)
	switch {
	case !r.mayCall():
		return []finding.Finding{newFinding(CodeNotRun, tool.Key, "")}
	case err != nil:
		return []finding.Finding{newFinding(CodeNoArguments, tool.Key, "No valid arguments can be made: "+err.Error()+".")}
	}
	// What an earlier tool has left behind must not change this one's results.
	r.server.reset()
	t.sendAll()
	t.shrinkAccepted()
	return t.findings()
}

func (t *toolRun) say(doing string) {
	t.progress.Doing = doing
	t.Progress(t.progress)
}

// cases returns the edges, and then random cases.
func (t *toolRun) cases() iter.Seq[sample.Case] {
	return func(yield func(sample.Case) bool) {
		seen := map[string]bool{}
		// take reports whether the sequence ended before the tool had most cases.
		take := func(cases iter.Seq[sample.Case], most int, skip func(sample.Case) bool) (ended, stopped bool) {
			skipped := 0
			for c := range cases {
				if len(t.trials) >= most || skipped > MaxEdges {
					return false, false
				}
				if seen[c.Value.Digest()] || t.waitsAt != "" && t.asksToWait(c) || skip(c) {
					skipped++
					continue
				}
				seen[c.Value.Digest()], skipped = true, 0
				if !yield(c) {
					return false, true
				}
			}
			return true, false
		}
		most := cmp.Or(t.Runs, MaxEdges)
		ended, stopped := take(t.generator.Edges(t.generator.Plain()), most, t.repeatsTimeout)
		// If the plain arguments do not work, their edges have shown little. Others that do work are a better base.
		base := slices.IndexFunc(t.trials, func(tr trial) bool { return tr.Valid() && tr.ending == accepted })
		if ended && base > 0 {
			ended, stopped = take(t.generator.Edges(t.trials[base].Case), most, t.repeatsFailure)
		}
		t.edgesLeft = !ended && !stopped
		if !stopped {
			random := RandomRuns
			if t.isSlow() {
				random = slowRandomRuns
			}
			take(t.generator.Random(t.Seed, t.tool.Key), cmp.Or(t.Runs, len(t.trials)+random), t.repeatsFailure)
		}
	}
}

// isSlow reports whether even the quickest success took a tenth of the time for a call, and the number of cases is ours to choose.
func (t *toolRun) isSlow() bool { return t.Runs == 0 && t.quickest > t.HangAfter/10 }

func (t *toolRun) repeatsFailure(c sample.Case) bool {
	return slices.ContainsFunc(t.avoid, func(a avoided) bool { return c.Repeats(a.edge, a.orMore) })
}

func (t *toolRun) repeatsTimeout(c sample.Case) bool {
	return slices.ContainsFunc(t.avoid, func(a avoided) bool { return a.orMore && c.Repeats(a.edge, true) })
}

func (t *toolRun) sendAll() {
	next, stop := iter.Pull(t.cases())
	defer stop()
	for i := 0; ; {
		if i == len(t.trials) && t.halt == "" && t.ended == nil {
			if c, more := next(); more {
				t.trials = append(t.trials, trial{Case: c})
			}
		}
		if i < len(t.trials) && t.withinBounds() && t.mayCall() {
			i = t.try(i)
			continue
		}
		r, exited := t.server.awaitExit(t.ctx, t.ExitWait)
		if !exited || len(t.history) == 0 {
			return
		}
		i = t.investigateCrash(t.lateCrash(t.history[len(t.history)-1], r))
	}
}

// try sends a trial, looks into what is new about it, and returns the trial to send next.
func (t *toolRun) try(i int) (next int) {
	t.progress.Doing = "sending cases"
	if t.server.client == nil || !t.server.used {
		t.history = nil
	}
	c := t.trials[i].Case
	v := t.call(c)
	if v.ending == notSent {
		return i
	}
	t.history = append(t.history, i)
	t.note(i, v)
	if crash, crashed := v.find(CodeCrash); crashed {
		return t.investigateCrash(crash)
	}
	fresh := slices.DeleteFunc(v.symptoms, func(s symptom) bool { return t.countIfKnown(c, s) })
	if len(fresh) == 0 {
		return i + 1
	}
	// The process is about to be replaced, which would hide that an earlier call is ending it.
	if r, exited := t.server.awaitExit(t.ctx, t.ExitWait); exited {
		return t.investigateCrash(t.lateCrash(i, r))
	}
	for _, s := range fresh {
		t.investigate(i, s)
	}
	return i + 1
}

func (t *toolRun) note(i int, v verdict) {
	tr := &t.trials[i]
	tr.ending, tr.entries = v.ending, v.entries
	lost := t.server.client == nil
	switch {
	case lost && !t.answered:
		t.lostAtFirst++
	case !lost && tr.Valid():
		t.answered = true
	}
	if tr.Valid() && t.refusal.ending == notSent && (v.ending == refused || v.ending == asked) {
		t.refusal = v
	}
	if v.ending == waited {
		_, t.waitsAt = t.generator.Wait(tr.Value)
	}
	_, hangs := v.find(CodeHang)
	_, slow := v.find(CodeSlow)
	if _, crashed := v.find(CodeCrash); v.ending == failed && !crashed {
		t.avoid = append(t.avoid, avoided{tr.Case, hangs || slow})
	}
}

// withinBounds reports whether the tool may get another case, and else notes why not.
func (t *toolRun) withinBounds() bool {
	switch {
	case t.halt != "":
	case len(t.bugs) >= maxBugs:
		t.halt = fmt.Sprintf("It has %d findings. Correct those, and run again.", len(t.bugs))
	case !t.answered && t.lostAtFirst >= maxLostAtFirst:
		t.halt = "None of its first valid calls got a reply."
	case t.timeouts >= maxTimeouts:
		t.halt = fmt.Sprintf("%d calls have reached the time-out.", t.timeouts)
	case t.restarts >= maxRestarts:
		t.halt = fmt.Sprintf("The server was lost %d times.", t.restarts)
	}
	return t.halt == ""
}

// send sends a case, after a restart if the server needs one. It reports false if the run or the tool has ended.
func (t *toolRun) send(c sample.Case) (r reply, sent bool) {
	for attempt := 1; t.halt == "" && t.mayCall(); attempt++ {
		t.Progress(t.progress)
		t.ended = t.server.ensureOpen(t.ctx)
		if t.ended != nil {
			break
		}
		t.calls++
		t.progress.Calls++
		r = t.server.call(t.ctx, t.tool.Key, c.Value, t.HangAfter)
		switch {
		case t.ctx.Err() != nil:
		case !r.undelivered():
			t.lastCall = t.tool.Key + " with " + shown(c.Value)
			return r, true
		case attempt == maxAttempts:
			t.halt = r.failure.Message + " That is no failure of the tool."
		default:
			t.undelivered++
		}
	}
	return r, false
}

// call sends a case and judges its reply. The verdict is notSent if the run or the tool has ended.
func (t *toolRun) call(c sample.Case) verdict {
	r, sent := t.send(c)
	switch {
	case !sent:
		return verdict{}
	case r.Outcome == transcript.NoReply:
		t.timeouts++
	case t.server.client == nil:
		t.restarts++
	}
	t.declined = t.declined || r.declined != ""
	for _, f := range r.Findings {
		known := slices.ContainsFunc(t.tolerated, func(old finding.Finding) bool { return old.Code == f.Code })
		if !known && r.failure == nil && isTolerated(f) {
			t.tolerated = append(t.tolerated, f)
		}
	}
	v := t.judge(c, r)
	if v.ending == accepted {
		t.quickest = min(cmp.Or(t.quickest, r.Took), r.Took)
	}
	t.halt, t.tested = v.halt, t.tested || v.ending != notSent
	return v
}

// repeat is call for a case that is sent to confirm or shrink a failure.
func (t *toolRun) repeat(c sample.Case) verdict {
	before := t.calls
	v := t.call(c)
	t.repeats += t.calls - before
	return v
}
