// Package transcript records what crossed the wire. An Entry is one exchange; a Recorder makes
// entries, masks their secrets and hands them to a Sink.
//
// It also holds the one answer to each of these questions, for live, tapped and imported traffic:
//
//	Is this exchange MCP?                   Entry.IsMCP
//	Which request does this reply answer?   Matcher as messages pass, and Pair for recorded entries
//	Which requests make up one call?        Calls
//	How did the call end?                   Entry.Outcome, which a Recorder or a Review decides by Ending.Outcome
package transcript

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/sse"
)

// Source says where an entry comes from.
type Source string

const (
	Live   Source = "live"
	Tap    Source = "tap"
	Import Source = "import"
	App    Source = "app" // between an MCP App and the console, which is its host
)

// Transport names a way to reach a server, as the command line and JSON output spell it.
type Transport string

// The transports. Requests outside MCP, such as OAuth's, count as HTTP.
const (
	HTTP  Transport = "http"
	SSE   Transport = "sse"
	Stdio Transport = "stdio"
	// PostMessage does not reach a server: it is between an MCP App and its host.
	PostMessage Transport = "postmessage"
)

// IsHTTP reports whether an exchange has HTTP's method, status and headers around its messages.
func (t Transport) IsHTTP() bool { return t != Stdio && t != PostMessage }

// Name returns the transport as the specification calls it.
func (t Transport) Name() string {
	switch t {
	case HTTP:
		return "Streamable HTTP"
	case SSE:
		return "HTTP+SSE"
	case PostMessage:
		return "postMessage"
	}
	return string(t)
}

// Purpose labels an exchange that is not ordinary MCP traffic.
type Purpose string

const (
	Probe Purpose = "probe" // finds out what the server speaks; a refusal is an answer, not a failure
	OAuth Purpose = "oauth" // discovery, registration and tokens; its bodies are masked too
	Check Purpose = "check" // a conformance probe
	Raw   Purpose = "raw"   // bytes that the user typed
	Gap   Purpose = "gap"   // marks traffic that could not be recorded; Failure says why
)

// Entry is one exchange: an HTTP request with its response, or on stdio a message with its reply.
// The JSON form is the transcript's export format; bodies are left to the exporter.
type Entry struct {
	ID         string    `json:"id"` // from NewID
	Source     Source    `json:"source"`
	Owner      string    `json:"-"`          // a browser session's id; "" for a tap
	Connection string    `json:"connection"` // the connection, tap run or imported file
	Call       string    `json:"call,omitempty"`
	Transport  Transport `json:"transport"`
	Revision   string    `json:"revision,omitempty"` // "" until it is known
	Purpose    Purpose   `json:"purpose,omitempty"`
	// Ordinary marks an exchange of a check that any client would make too, so that it is judged like theirs.
	Ordinary bool `json:"-"`
	// Amends marks a Put that only adds to an entry which has ended. It must not bring back one that was deleted.
	Amends bool `json:"-"`
	// FromServer marks a stdio exchange that the server began: Request is the server's line. See also AppRecorder.
	FromServer bool      `json:"fromServer,omitempty"`
	Started    time.Time `json:"started"`

	Method  string  `json:"method,omitempty"` // of the JSON-RPC request; see Summarize
	Name    string  `json:"name,omitempty"`   // the tool, prompt or URI that it names
	Outcome Outcome `json:"outcome"`
	// ReplyAt is set if another entry holds what ended the request: a shared or resumed stream, or a task's last poll.
	ReplyAt *Place `json:"replyAt,omitempty"`

	Request  Request   `json:"request"`
	Response *Response `json:"response,omitempty"` // nil while, or if, none came
	// Events are the blocks of an SSE response, which then has no Body. On stdio they are the
	// notifications that arrived while the request was waiting.
	Events []Event `json:"-"`
	// LongStream stands in for Events in an export, if they are too many to hold in memory. See AllEvents.
	LongStream iter.Seq[Event] `json:"-"`
	// TrimmedEvents is how many of the oldest events were removed to keep the store within its size.
	TrimmedEvents int `json:"trimmedEvents,omitempty"`

	// Stderr is what the server's process wrote there from this request until the client's next one.
	Stderr []StderrLine `json:"stderr,omitempty"`

	Timings  Timings           `json:"timings"`
	Failure  *Failure          `json:"failure,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"`
	// Extra is a JSON object with what an imported file said beyond the fields above, with the Process, and with an ExitInfo.
	Extra rawjson.Value `json:"extra,omitempty"`
}

// Place is where a message is in a transcript.
type Place struct {
	Entry string `json:"entry"`
	Event int    `json:"event"` // counted from 0, with those that were trimmed
}

// Request is what was sent. On stdio, URL is the command line and Body the line without its end.
type Request struct {
	Method string `json:"method,omitempty"` // HTTP's
	URL    string `json:"url"`
	Proto  string `json:"proto,omitempty"`
	Header Header `json:"header,omitempty"`
	Body   []byte `json:"-"`
}

// Response is what came back. Body is decompressed. On stdio only Body is set.
type Response struct {
	Status     int    `json:"status,omitempty"`
	StatusText string `json:"statusText,omitempty"`
	Proto      string `json:"proto,omitempty"`
	Address    string `json:"address,omitempty"` // the peer's IP address and port
	Header     Header `json:"header,omitempty"`
	Body       []byte `json:"-"`
}

// Event is one streamed item.
type Event struct {
	At  time.Duration // since Entry.Started
	Raw []byte        // an SSE block with its line ends, or a stdio line without
}

// Timings are the phases of an exchange, one after the other. Connect does not include TLS.
type Timings struct {
	DNS     time.Duration `json:"dnsNs,omitempty"`
	Connect time.Duration `json:"connectNs,omitempty"`
	TLS     time.Duration `json:"tlsNs,omitempty"`
	Send    time.Duration `json:"sendNs,omitempty"`
	Wait    time.Duration `json:"waitNs,omitempty"`
	Receive time.Duration `json:"receiveNs,omitempty"`
}

// Total returns the length of the exchange.
func (t Timings) Total() time.Duration {
	return t.DNS + t.Connect + t.TLS + t.Send + t.Wait + t.Receive
}

// Header is a list of fields in order, with repeats.
type Header []Field

type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Get returns the first value of a field, in any letter case.
func (h Header) Get(name string) string {
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			return f.Value
		}
	}
	return ""
}

// AllEvents iterates over LongStream if the entry has one, and else over Events. It can be used more than once.
func (e *Entry) AllEvents() iter.Seq[Event] {
	if e.LongStream != nil {
		return e.LongStream
	}
	return slices.Values(e.Events)
}

// Fields returns an event's SSE fields; for a stdio line, only Data.
func (e *Entry) Fields(event Event) sse.Event {
	if e.Transport == Stdio {
		return sse.Event{Raw: event.Raw, Data: event.Raw}
	}
	return sse.Parse(event.Raw)
}

// ResponseBytes returns the response body; for an SSE response, the stream.
func (e *Entry) ResponseBytes() []byte {
	if e.Response == nil {
		return nil
	}
	if e.Transport == Stdio || len(e.Events) == 0 {
		return e.Response.Body
	}
	var stream bytes.Buffer
	for _, event := range e.Events {
		stream.Write(event.Raw)
	}
	return stream.Bytes()
}

// Sides returns the headings for the entry's request and its response.
func (e *Entry) Sides() (request, response string) {
	switch {
	case e.Transport == PostMessage && e.FromServer:
		return "From the host", "The app's answer"
	case e.Transport == PostMessage:
		return "From the app", "The host's answer"
	case e.FromServer:
		return "From the server", "Our answer"
	}
	return "Request", "Response"
}

// Partial reports whether the file that the entry came from lacked some or all of its response's body,
// so that nothing can be concluded from the body.
func (e *Entry) Partial() bool { return e.Extra.Get("partial").IsTrue() }

// status returns HTTP's, or 0.
func (e *Entry) status() int {
	if e.Response == nil {
		return 0
	}
	return e.Response.Status
}

// Sent returns the JSON-RPC message in the request, the first of a batch, or nil.
func (e *Entry) Sent() *jsonrpc.Message { return jsonrpc.First(e.Request.Body) }

// Received iterates over the JSON-RPC messages in the events and the response body.
func (e *Entry) Received() iter.Seq[*jsonrpc.Message] {
	return func(yield func(*jsonrpc.Message) bool) {
		each := func(text []byte) bool {
			messages, _ := jsonrpc.Parse(text, 0)
			for _, m := range messages {
				if !yield(m) {
					return false
				}
			}
			return true
		}
		for _, event := range e.Events {
			if !each(e.Fields(event).Data) {
				return
			}
		}
		if e.Response != nil {
			each(e.Response.Body)
		}
	}
}

// Reply returns the response to the entry's request, or nil. Over HTTP+SSE, and after a stream was
// resumed, it is in the entry of the GET instead: see ReplyAt.
func (e *Entry) Reply() *jsonrpc.Message { return e.replyTo(e.Sent()) }

func (e *Entry) replyTo(sent *jsonrpc.Message) *jsonrpc.Message {
	if len(e.Request.Body) == 0 {
		return nil
	}
	for _, event := range e.Events {
		messages, _ := jsonrpc.Parse(e.Fields(event).Data, 0)
		for _, m := range messages {
			if Answers(m, sent) {
				return m
			}
		}
	}
	if e.Response == nil {
		return nil
	}
	messages, _ := jsonrpc.Parse(e.Response.Body, 0)
	return ReplyIn(messages, sent)
}
