package transcript

import "net/http"

// The failures of a request whose exchange went well, but brought no reply.
var (
	noReply      = &Failure{Kind: NoReplyKind, Message: "No reply came."}
	streamClosed = &Failure{Kind: NoReplyKind, Message: "The server closed the stream before it sent the reply."}
	carrierEnded = &Failure{Kind: NoReplyKind, Message: "The event stream ended before the reply came."}
	notRecorded  = &Failure{Kind: NoReplyKind, Message: "The recording holds no reply to this request."}
	notAReply    = &Failure{Kind: UnreadableKind, Message: "The response is not the JSON-RPC reply to this request."}
)

// endWaiting runs when the exchange has ended. It closes the requests that no other entry can answer.
func (d *Draft) endWaiting() {
	if d.carrier {
		session := d.session
		d.later = append(d.later, func() { session.giveUpAll(carrierEnded) })
	}
	e := &d.entry
	accepted := e.Response != nil && e.Response.Status < 300
	// A stream that was cut can be resumed. Over HTTP+SSE, a failure is that of the post itself.
	mayCome := accepted && (e.Transport == SSE && d.ended == nil ||
		e.Transport == HTTP && len(e.Response.Body) == 0 && (d.ended == nil || d.ended.Kind != TimeoutKind))
	if mayCome || e.Transport == Stdio {
		return
	}
	for _, a := range d.requests {
		if !a.answered {
			a.session.open.Remove(&a.OpenRequest)
		}
	}
}

// giveUp notes why no reply is awaited any more. It changes nothing if the exchange has its own outcome.
func (d *Draft) giveUp(failure *Failure) {
	d.mu.Lock()
	defer d.unlock()
	if d.replied != "" || d.gaveUp != nil || d.entry.Transport == Stdio {
		return
	}
	for _, a := range d.requests {
		a.session.open.Remove(&a.OpenRequest)
	}
	d.gaveUp = failure
	before := d.entry.Failure
	d.settle()
	if d.entry.Failure != before {
		d.put()
	}
}

func (d *Draft) endCall(failure *Failure) {
	d.mu.Lock()
	defer d.unlock()
	// A task that was cancelled after a time-out has ended because of the time-out.
	if d.finished && (d.replied == OK || d.replied == Cancelled) {
		d.entry.Outcome, d.entry.Failure, d.decided = failure.outcome(), failure, true
		d.put()
	}
}

// settle decides the outcome, if the exchange has ended. A reply in another entry can change it later.
func (d *Draft) settle() {
	if d.finished && !d.decided {
		d.entry.Failure = d.failure()
		d.entry.Outcome = d.outcome()
	}
}

func (d *Draft) outcome() Outcome {
	if d.decided {
		return d.entry.Outcome
	}
	outcome := d.entry.outcome(d.sent, d.replied)
	if outcome == NoReply && d.entry.Failure == nil && d.entry.Transport == SSE {
		return Pending
	}
	return outcome
}

// failure returns why the entry's request has no reply, or else how its exchange failed, or nil.
func (d *Draft) failure() *Failure {
	e := &d.entry
	if d.replied != "" || !e.awaitsReply(d.sent) || e.status() >= http.StatusMultipleChoices {
		return d.ended
	}
	// An exchange that was cut, or a stream that was closed, may have been resumed before the client gave up.
	resumable := d.ended == nil && d.events > 0 || d.ended != nil && d.ended.Kind == DroppedKind
	if d.gaveUp != nil && resumable && d.gaveUp.Kind != DroppedKind && d.gaveUp != notRecorded {
		return d.gaveUp
	}
	switch {
	case d.ended != nil:
		return d.ended
	case e.Transport == SSE:
		return d.gaveUp
	case e.Partial():
		return nil
	case e.Response != nil && len(e.Response.Body) > 0:
		return notAReply
	case d.events > 0 && e.Transport != Stdio:
		return streamClosed
	}
	return noReply
}
