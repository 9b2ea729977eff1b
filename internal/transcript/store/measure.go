package store

import (
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/transcript"
)

// Arrival is the size and the time of a reply that another entry holds. See transcript.Entry.ReplyAt.
type Arrival struct {
	Size  int64
	After time.Duration // since the request was sent
}

// Bytes returns the size of what the server answered, wherever that is recorded. For a message that gets no answer,
// it is the size of the message.
func (l *Line) Bytes() int64 {
	switch {
	case l.Reply.Size > 0:
		return l.Reply.Size
	case l.isOneWay():
		return l.RequestSize
	case l.Status == http.StatusAccepted && l.Transport == transcript.SSE:
		return 0 // its body, such as "Accepted", is not the reply
	}
	return l.Size
}

// isOneWay reports whether the line is a notification, a client's reply over HTTP, or stray text.
func (l *Line) isOneWay() bool {
	if !l.Transport.IsHTTP() {
		return l.Size == 0 && (l.Outcome == transcript.OK || l.Outcome == transcript.Stray || l.Method == "")
	}
	return l.Status/100 == 2 && strings.HasPrefix(l.Method, "notifications/") || l.Status == http.StatusAccepted && l.Method == ""
}

// Listens reports whether the line is a stream that stays open for whatever the server may send.
func (l *Line) Listens() bool {
	// The stream of HTTP+SSE may have begun as a probe. One of Streamable HTTP may never have had an event.
	isStream := l.Events > 0 || l.Purpose == "" && (l.Status == http.StatusOK && l.Size == 0 || l.Outcome == transcript.Pending)
	return l.HTTPMethod == http.MethodGet && isStream || l.Method == "subscriptions/listen"
}

// Phases returns the timings up to the reply, wherever that is recorded.
func (l *Line) Phases() transcript.Timings {
	t := l.Timings
	t.Wait += max(l.Reply.After-t.Total(), 0)
	return t
}

// Took returns how long the answer took. It reports false for a line that has not ended, or waits for none.
func (l *Line) Took() (time.Duration, bool) {
	if l.Outcome == transcript.Pending || l.Listens() || !l.Transport.IsHTTP() && l.isOneWay() {
		return 0, false
	}
	return l.Phases().Total(), true
}

// replyPlace returns the ReplyAt of the entry that has this layout.
func replyPlace(layout []byte) *transcript.Place {
	if layout == nil {
		return nil
	}
	var e transcript.Entry
	u := unpacker{layout: layout, skim: true}
	u.entry(&e)
	return e.ReplyAt
}

// arrivals finds replies in other entries. It reads only the marks of events, and keeps those of one run.
type arrivals struct {
	c *conn

	id      string // of the entry that was read last
	holder  Line
	seq     int64
	trimmed int
	end     int
	tail    run

	first int // the number of the first of marks
	marks []Arrival
}

// find returns the zero value if the reply has been trimmed or cleared.
func (a *arrivals) find(request *Line, at transcript.Place) Arrival {
	if at.Entry != a.id {
		a.load(at.Entry)
	}
	if a.seq == 0 || a.holder.Connection != request.Connection {
		return Arrival{}
	}
	lead := a.holder.Started.Sub(request.Started)
	if strings.HasPrefix(a.holder.Method, "tasks/") {
		return Arrival{a.holder.Size, lead + a.holder.Timings.Total()}
	}
	if at.Event < a.trimmed || at.Event >= a.end {
		return Arrival{}
	}
	if at.Event < a.first || at.Event >= a.first+len(a.marks) {
		a.loadMarks(at.Event)
	}
	if i := at.Event - a.first; i >= 0 && i < len(a.marks) {
		return Arrival{a.marks[i].Size, lead + a.marks[i].After}
	}
	return Arrival{}
}

func (a *arrivals) load(id string) {
	*a = arrivals{c: a.c, id: id}
	var u unpacker
	var eventBytes int64
	if a.c.get("SELECT seq, connection, method, trimmed_events, events, event_bytes, marks, line FROM entries WHERE id = ?", []any{id},
		&a.seq, &a.holder.Connection, &a.holder.Method, &a.trimmed, &a.end, &eventBytes, &a.tail.marks, &u.layout) {
		u.line(&a.holder)
		a.holder.Size += eventBytes
	}
}

// loadMarks reads the marks of the run that holds an event.
func (a *arrivals) loadMarks(event int) {
	inTail, _ := a.tail.measure()
	u := unpacker{layout: a.tail.marks}
	a.first, a.marks = a.end-inTail, a.marks[:0]
	if event < a.first {
		u.layout = nil
		a.c.get(`SELECT first, marks FROM parts WHERE entry = ?1 AND kind = ?2
			AND first = (SELECT max(first) FROM parts WHERE entry = ?1 AND kind = ?2 AND first <= ?3) ORDER BY id LIMIT 1`,
			[]any{a.seq, eventsPart, event}, &a.first, &u.layout)
	}
	for len(u.layout) > 0 && !u.bad {
		after := time.Duration(u.int())
		a.marks = append(a.marks, Arrival{Size: u.int(), After: after})
	}
}
