package mcp

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

type EventKind string

const (
	Notified    EventKind = "notification" // Message is a notification, or a response that nobody awaited
	Asked       EventKind = "request"      // Message is the server's request, and Text says how it was answered
	Declined    EventKind = "declined"     // like Asked, but there was no answer to give
	Stderr      EventKind = "stderr"       // Text is a line
	Warned      EventKind = "warning"      // Finding is a fault that did not end the connection
	ListChanged EventKind = "list-changed" // List is out of date
	Reopened    EventKind = "reopened"     // the session is a new one, so all lists are out of date
	TaskChanged EventKind = "task"         // Task is the new state
	Lost        EventKind = "lost"         // Err ended the connection
	Noted       EventKind = "note"         // Text is a remark of our own, such as why a request waits
)

// Event is something that happened outside a result.
type Event struct {
	Kind    EventKind
	At      time.Time
	Message *jsonrpc.Message
	Text    string
	Entry   string // with Stderr, the id of the entry that holds the line
	Finding finding.Finding
	List    Kind
	Task    transcript.Task
	Err     *transport.Error

	line *logLine // set in a brief event
}

type logLine struct{ level, source, text string }

// briefBytes is the size up to which a message is kept whole for its line.
const briefBytes = 4 << 10

// brief returns the event in little memory of its own. Of a large message it has only the method, and
// the start of its Line. The transcript has the rest.
func (e Event) brief() Event {
	e.Text = limit.Text(e.Text, briefBytes)
	if len(e.Message.Raw) <= briefBytes {
		// The message may be a part of a large batch.
		e.Message = cmp.Or(jsonrpc.First(bytes.Clone(e.Message.Raw)), &jsonrpc.Message{Method: e.Message.Method})
		return e
	}
	level, source, text := e.LineStart(briefBytes)
	e.line = &logLine{limit.Text(level, briefBytes), limit.Text(source, briefBytes), limit.Text(text, briefBytes)}
	e.Message = &jsonrpc.Message{Method: limit.Text(e.Message.Method, briefBytes)}
	return e
}

type Progress struct {
	Done, Total float64 // Total is 0 if unknown
	Message     string
}

// Progress returns the event as progress, if it is.
func (e Event) Progress() (Progress, bool) {
	if e.Kind != Notified || e.Message.Method != "notifications/progress" {
		return Progress{}, false
	}
	p := Progress{Message: textStart(e.Message.Params.Get("message"), briefBytes)}
	p.Done, _ = e.Message.Params.Get("progress").Float()
	p.Total, _ = e.Message.Params.Get("total").Float()
	return p, true
}

// String returns the progress as "3 of 10: message".
func (p Progress) String() string {
	text := strconv.FormatFloat(p.Done, 'f', -1, 64)
	if p.Total > 0 {
		text += " of " + strconv.FormatFloat(p.Total, 'f', -1, 64)
	}
	if p.Message != "" {
		text += ": " + p.Message
	}
	return text
}

// Levels returns the log levels, least severe first.
func Levels() []string {
	return []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
}

// Line returns the event as a line of a log: its level if it has one, where it comes from, and its text.
func (e Event) Line() (level, source, text string) { return e.LineStart(math.MaxInt32) }

// LineStart is Line with about n bytes at most of each value in a message. It does not copy the rest.
func (e Event) LineStart(n int) (level, source, text string) {
	if e.line != nil {
		return e.line.level, e.line.source, e.line.text
	}
	switch e.Kind {
	case Stderr:
		return "", "stderr", e.Text
	case Asked, Declined:
		return "", e.Message.Method, e.Text
	case Warned:
		return "warning", "mcpscope", e.Finding.Title + " " + e.Finding.Detail
	case ListChanged:
		return "", "mcpscope", "The list of " + e.List.Noun + " has changed."
	case Noted:
		return "", "mcpscope", e.Text
	case Reopened:
		return "", "mcpscope", "A new session was opened."
	case TaskChanged:
		return "", "task " + e.Task.ID, e.Task.String()
	case Lost:
		return "error", "mcpscope", e.Err.Error()
	}
	if p, ok := e.Progress(); ok {
		return "", "progress", p.String()
	}
	switch m := e.Message; m.Method {
	case "":
		return "warning", "reply to id " + jsonStart(m.ID, n), jsonStart(m.Raw, n)
	case "notifications/message":
		return textStart(m.Params.Get("level"), n), cmp.Or(textStart(m.Params.Get("logger"), n), "log"), textOrJSON(m.Params.Get("data"), n)
	}
	return "", e.Message.Method, jsonStart(e.Message.Params, n)
}

func textOrJSON(v rawjson.Value, n int) string {
	if v.IsString() {
		return textStart(v, n)
	}
	return jsonStart(v, n)
}

func textStart(v rawjson.Value, n int) string {
	text, cut := v.TextStart(n)
	if cut {
		return string(text) + "…"
	}
	return string(text)
}

func jsonStart(v rawjson.Value, n int) string {
	if len(v) > n {
		return string(limit.Start(v, n)) + "…"
	}
	return string(v)
}

// emit tells the connection's listener, and the call's if there is one.
func (c *Client) emit(e Event, during *call) {
	if e.At.IsZero() {
		e.At = time.Now()
	}
	if during != nil {
		during.observe(&e)
	}
	c.tellListeners(&e, during)
}

// warn reports a fault. The connection's listener gets each code once. A call gets all of its own.
func (c *Client) warn(f finding.Finding, during *call) {
	f.Status = finding.Warn
	c.mu.Lock()
	known := slices.ContainsFunc(c.warnings, func(old finding.Finding) bool { return old.Code == f.Code })
	if !known {
		c.warnings = append(c.warnings, f)
	}
	trail := c.handshakeTrail
	c.mu.Unlock()
	if during != nil {
		trail = during.trail
	}
	c.opts.Recorder.Warn(trail, f)
	if e := (Event{Kind: Warned, Finding: f}); !known {
		c.emit(e, during)
	} else if during != nil {
		during.observe(&e)
	}
}

func (c *Client) findingsOf(trail *transcript.Trail) []finding.Finding {
	return finding.Masked(trail.Findings(), c.opts.Recorder.Scrub)
}

func (c *Client) handler() transport.Handler {
	return transport.Handler{
		Message: c.receive,
		Stderr:  func(line, entry string) { c.emit(Event{Kind: Stderr, Text: line, Entry: entry}, nil) },
		Warning: func(f finding.Finding, tag any) {
			during, _ := tag.(*call)
			c.warn(f, during)
		},
		Lost: func(err *transport.Error) {
			c.mu.Lock()
			connected := c.connected
			c.mu.Unlock()
			if connected {
				c.emit(Event{Kind: Lost, Err: err}, nil)
			}
		},
	}
}

func (c *Client) receive(m *jsonrpc.Message, tag any) {
	during, _ := tag.(*call)
	if m.IsRequest() {
		c.serve(m, during)
		return
	}
	if m.Method == "notifications/progress" {
		// A task's progress comes after its first request has been answered.
		key := jsonrpc.Key(m.Params.Get("progressToken"))
		if owner := c.findCall(func(k *call) bool { return k.hasToken(key) }); owner != nil {
			during = owner
			owner.extend()
		}
	}
	c.emit(Event{Kind: Notified, At: m.Arrived, Message: m}, during)
	if m.Method == "notifications/cancelled" {
		c.withdraw(m.Params.Get("requestId"))
	}
	changed, isChange := strings.CutSuffix(m.Method, "/list_changed")
	if !isChange {
		return
	}
	for _, kind := range Kinds() {
		if changed == "notifications/"+kind.Capability {
			c.invalidate(kind)
			for _, guest := range c.allGuests() {
				guest.invalidate(kind)
			}
			c.emit(Event{Kind: ListChanged, List: kind}, nil)
		}
	}
}
