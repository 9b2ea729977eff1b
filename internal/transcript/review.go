package transcript

import (
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
)

// Review judges entries that were recorded earlier, in the same way as a Recorder judges new ones. It
// takes them one at a time, in the order in which they began, and holds only what later ones need.
type Review struct {
	recorder *Recorder
	streams  []*heldStream // oldest first
	changed  []*Draft      // since the last verdicts
	// large are the latest large requests that had no reply in their own entry, and largeBytes is their size.
	large      []*Draft
	largeBytes int
}

// Verdict is what a Review has decided about an entry.
type Verdict struct {
	Entry    string
	Revision string
	Outcome  Outcome
	Failure  *Failure
	ReplyAt  *Place
	Findings []finding.Finding // all of the entry's
}

// Apply gives the entry the verdict, and reports whether that has changed it.
func (v Verdict) Apply(e *Entry) (changed bool) {
	changed = e.Revision != v.Revision || e.Outcome != v.Outcome || !samePointee(e.Failure, v.Failure) || !samePointee(e.ReplyAt, v.ReplyAt) ||
		!slices.EqualFunc(e.Findings, v.Findings, func(a, b finding.Finding) bool { return a.Key() == b.Key() })
	e.Revision, e.Outcome, e.Failure, e.ReplyAt, e.Findings = v.Revision, v.Outcome, v.Failure, v.ReplyAt, v.Findings
	return changed
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// NewReview returns the Review for one file or stored connection. Of opts it uses Inspector, Limits and Secrets.
func NewReview(opts RecorderOptions) *Review {
	r := &Review{recorder: NewRecorder(nil, opts)}
	r.recorder.changed = func(d *Draft) { r.changed = append(r.changed, d) }
	return r
}

// Add takes the next entry, and does not change it. It returns the verdicts that are known now: usually
// that on e, and also those on earlier entries, such as a request whose reply e holds. A later verdict
// on an entry replaces an earlier one.
func (r *Review) Add(e *Entry) []Verdict {
	if e.Transport == PostMessage {
		return nil // its verdict came from what the browser saw
	}
	sent, _ := jsonrpc.Parse(e.Request.Body, 0)
	d := r.recorder.newDraft(*e, nil, sent)
	d.entry.Events, d.entry.LongStream = nil, nil
	d.events = e.TrimmedEvents
	d.entry.DropHarmlessAbort()
	// These took other entries to decide, and a file need not have them.
	d.decided = e.ReplyAt != nil || e.Outcome == InvalidResult || e.Outcome == Pending
	if e.Failure != nil && e.Failure.outcome() == e.Outcome && e.Reply() != nil {
		d.decided = true // the call failed after this round
	}
	r.deliverBefore(d, sent)
	d.start(sent)
	if len(e.Request.Body) == 0 && (len(e.Events) > 0 || e.LongStream != nil) && e.IsMCP() {
		r.hold(d, e)
	} else {
		for event := range e.AllEvents() {
			r.deliver(d, event)
		}
		finishAsRecorded(d)
		r.boundWaiting(d)
	}
	return r.verdicts()
}

// largeRequest is the size from which the number of waiting requests is not bound enough.
const largeRequest = 4 << 10

// boundWaiting gives up the oldest large requests when those that wait take too much memory.
func (r *Review) boundWaiting(d *Draft) {
	if len(d.requests) == 0 || d.replied != "" || len(d.entry.Request.Body) < largeRequest {
		return
	}
	r.large, r.largeBytes = append(r.large, d), r.largeBytes+len(d.entry.Request.Body)
	for r.largeBytes > maxWaitingBytes && len(r.large) > 1 {
		r.large[0].giveUp(notRecorded)
		r.largeBytes -= len(r.large[0].entry.Request.Body)
		r.large = slices.Delete(r.large, 0, 1)
	}
}

// End returns the verdicts that had to wait for the last entry.
func (r *Review) End() []Verdict {
	for _, s := range r.streams {
		r.release(s)
	}
	r.streams = nil
	r.recorder.Close()
	return r.verdicts()
}

func (r *Review) deliver(d *Draft, event Event) {
	fields := d.entry.Fields(event)
	var messages []*jsonrpc.Message
	if len(fields.Data) > 0 {
		messages, _ = jsonrpc.Parse(fields.Data, 0)
	}
	for _, m := range messages {
		m.EventType = fields.Type
	}
	d.Event(d.entry.Started.Add(event.At), event.Raw, messages)
}

func finishAsRecorded(d *Draft) {
	e := &d.entry
	end := End{Timings: e.Timings, Failure: e.Failure}
	if e.Response != nil && len(e.Response.Body) > 0 {
		end.Body = e.Response.Body
		end.Messages, _ = jsonrpc.Parse(end.Body, 0)
	}
	d.Finish(end)
}

func (r *Review) verdicts() (verdicts []Verdict) {
	secrets, seen := r.recorder.secrets, map[*Draft]bool{}
	for _, d := range r.changed {
		e := &d.entry
		if seen[d] || !d.finished || e.Outcome == Pending {
			continue
		}
		seen[d] = true
		v := Verdict{Entry: e.ID, Revision: e.Revision, Outcome: e.Outcome, ReplyAt: e.ReplyAt, Findings: finding.Masked(e.Findings, secrets.Text)}
		if e.Failure != nil {
			v.Failure = &Failure{Kind: e.Failure.Kind, Message: secrets.Text(e.Failure.Message)}
		}
		verdicts = append(verdicts, v)
	}
	r.changed = nil
	return verdicts
}
