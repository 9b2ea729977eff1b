package apps

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Event is something that the page tells a run. Kind says which other fields it has.
type Event struct {
	Kind     EventKind `json:"kind"`
	Text     string    `json:"text"`
	Context  Context   `json:"context"`
	Approval string    `json:"approval"`
}

type EventKind string

// What the sandbox has seen. A Text here comes from the app.
const (
	Posted    EventKind = "posted"    // Text is the JSON of a message
	NotJSON   EventKind = "not-json"  // a message has no form in JSON; Text says why
	TooLarge  EventKind = "too-large" // a message was dropped; Text is that message without its params
	Flooded   EventKind = "flooded"   // the frame was removed, since its messages came faster than they could be passed on
	Reported  EventKind = "reported"  // Text is a JSON array from the script that watches the app
	Loading   EventKind = "loading"   // the frame was made
	Loaded    EventKind = "loaded"
	Navigated EventKind = "navigated"  // the frame was kept from going to the address in Text
	Silent    EventKind = "silent"     // the app's timers have stopped
	Awake     EventKind = "awake"      // they run again
	TookFocus EventKind = "took-focus" // it took the keyboard from a field of the console
)

// What the user has done.
const (
	ContextChanged EventKind = "context"
	ModeChosen     EventKind = "mode"     // Text is a Mode
	Answered       EventKind = "answered" // Text is a Choice for Approval
	TrustRevoked   EventKind = "revoked"
	StopAsked      EventKind = "stop"
	PageLeft       EventKind = "left"
)

// Take handles events in their order.
func (r *Run) Take(events []Event) {
	for _, e := range events {
		r.ifAlive(func() { r.take(e) })
	}
}

func (r *Run) take(e Event) {
	size := len(e.Text)
	if e.Kind == TooLarge || e.Kind == NotJSON {
		size = int(r.limits.AppMessageBytes) // that much may have been read to find out
	}
	if slices.Contains([]EventKind{Posted, NotJSON, TooLarge, Reported, Navigated}, e.Kind) && !r.spend(size) {
		return
	}
	switch e.Kind {
	case Posted:
		r.receive([]byte(e.Text))
	case NotJSON:
		r.refuseText([]byte(e.Text), "The message has no form in JSON (%.200s).", e.Text)
	case TooLarge:
		r.refuseLarge([]byte(e.Text))
	case Flooded:
		r.stopFlood(r.budget.tooMany())
	case Reported:
		r.observe(e.Text)
	case Loading:
		r.after(loadWait, r.diagnoseStart)
	case Loaded:
		r.noteLoaded()
	case Navigated:
		r.noteNavigation(e.Text)
	case Silent:
		r.noteSilence()
	case Awake:
		r.withdraw(conformance.AppUnresponsive)
	case TookFocus:
		r.noteFocusTaken()
	case ContextChanged:
		r.context = e.Context
		r.tellContext()
	case ModeChosen:
		r.chooseMode(Mode(e.Text))
	case Answered:
		r.answer(e.Approval, Choice(e.Text))
	case TrustRevoked:
		r.opts.Trust.revoke()
	case StopAsked:
		r.stop("")
	case PageLeft:
		r.end("")
	}
}

// Update is what the page must do.
type Update struct {
	Version int `json:"version"` // higher in a later one
	// Messages are for the app. The first has the number From, counted from 0.
	Messages []rawjson.Value `json:"messages"`
	From     int             `json:"from"`
	// Busy says that more will come without any event.
	Busy   bool   `json:"busy"`
	Asks   bool   `json:"asks"` // a request waits for the user
	State  State  `json:"state"`
	Mode   Mode   `json:"mode"`
	Modes  []Mode `json:"modes"`
	Height int    `json:"height"` // of the frame, when it is inline
}

// outbox holds the messages for the app until the page says that it has them.
type outbox struct {
	messages []rawjson.Value
	first    int // the number of messages[0]
	version  int
	changed  chan struct{} // closed at each change of the run, and replaced
}

func (o *outbox) signal() {
	o.version++
	close(o.changed)
	o.changed = make(chan struct{})
}

// The heights of an inline frame. One without a height would not be rendered, and so could never report another.
const (
	minHeight     = 24
	defaultHeight = 260
	maxHeight     = 900
)

// Next returns the messages after those that the page has. If there are none and the run is busy, it waits for one up to a time.
func (r *Run) Next(ctx context.Context, has int, wait time.Duration) Update {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		u, changed := r.update(has)
		if len(u.Messages) > 0 || !u.Busy {
			return u
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return u
		}
	}
}

func (r *Run) update(has int) (Update, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o, s := &r.outbox, r.status
	taken := max(0, min(has-o.first, len(o.messages)))
	o.messages, o.first = slices.Delete(o.messages, 0, taken), o.first+taken
	u := Update{Version: o.version, Messages: append([]rawjson.Value{}, o.messages...), From: o.first, State: s.State, Mode: s.Mode, Modes: r.usableModes(), Height: defaultHeight}
	if s.Height >= 0 {
		u.Height = max(minHeight, min(s.Height, maxHeight))
	}
	atServer := slices.ContainsFunc(r.requests, func(q *request) bool { return q.approval == nil })
	u.Asks = r.asks()
	u.Busy = !s.State.Ended() && (r.stopDelivery != nil || atServer || s.State == Stopping)
	return u, o.changed
}

// notify sends the app a notification.
func (r *Run) notify(method string, params rawjson.Value) {
	m := jsonrpc.NewRequest(nil, method, params)
	r.opts.Recorder.Single(m.Raw, true)
	r.post(m)
}

// post gives the page a message for the app.
func (r *Run) post(m *jsonrpc.Message) {
	r.budget.total += int64(len(m.Raw)) + entryBytes
	r.outbox.messages = append(r.outbox.messages, m.Raw)
}
