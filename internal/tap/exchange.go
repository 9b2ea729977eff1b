package tap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/sse"
)

// headerCost is about how many bytes the header of a request or a response takes in the queue.
const headerCost = 1024

// wholeRequest is the length up to which a request is read before it is forwarded. It is then recorded whole
// even if the server answers early, and can be sent again if the server has closed an idle connection.
const wholeRequest = 16 << 10

// maxPostPaths bounds the paths that are remembered from HTTP+SSE streams.
const maxPostPaths = 4096

// exchange copies one HTTP exchange to the queue as it passes.
type exchange struct {
	*proxy
	request            *http.Request
	started, responded time.Time

	mu     sync.Mutex // the request's body is read by a goroutine of net/http
	body   limit.Buffer
	cut    bool
	begun  bool
	queued bool

	draft *transcript.Draft // belongs to the goroutine that records
}

func (p *proxy) watch(out *http.Request) *exchange {
	x := &exchange{proxy: p, request: out, started: time.Now()}
	out.Body = io.NopCloser(requestBody{out.Body, x}) // the server that it came from closes it
	if out.ContentLength < 0 || out.ContentLength > wholeRequest {
		return x
	}
	whole := make([]byte, out.ContentLength)
	_, err := io.ReadFull(out.Body, whole)
	x.begin()
	if err != nil {
		x.finish(nil, &transcript.Failure{Kind: transcript.CancelledKind, Message: "the client's request was incomplete"})
		panic(http.ErrAbortHandler)
	}
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	out.Body, _ = out.GetBody()
	if len(whole) == 0 {
		out.Body, out.GetBody = nil, nil
	}
	return x
}

type requestBody struct {
	io.Reader
	x *exchange
}

func (b requestBody) Read(buffer []byte) (int, error) {
	n, err := b.Reader.Read(buffer)
	x := b.x
	x.mu.Lock()
	if !x.begun && !x.cut {
		x.body.Add(buffer[:n])
		if x.body.Len() > x.opts.Limits.MessageBytes {
			x.body.Add(x.body.TakeStart(limit.KeptStart))
			x.cut = true
		}
	}
	x.mu.Unlock()
	if err != nil {
		x.begin()
	}
	return n, err
}

// begin starts the entry, once: when the request has been read, or else when it is answered.
func (x *exchange) begin() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.begun {
		x.begun = true
		body := x.body.Take()
		x.queued = x.queue.tryPush(headerCost+cap(body), func() { x.recordRequest(body) })
	}
}

func (x *exchange) recordRequest(body []byte) {
	r := x.request
	e := transcript.Entry{Transport: transcript.HTTP, Started: x.started,
		Request: transcript.Request{Method: r.Method, URL: r.URL.String(), Proto: r.Proto, Header: transport.Fields(r.Header), Body: body}}
	revision, sent := r.Header.Get(transcript.VersionHeader), e.Sent()
	if sent != nil {
		// Clients also send the version header for OAuth's documents, so only with a message does it mean MCP.
		revision = cmp.Or(revision, transcript.RevisionOf(sent))
		e.Revision = revision
	}
	listens := r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	switch {
	case x.postsTo[r.URL.Path], listens && revision+r.Header.Get(transcript.SessionHeader) == "":
		e.Transport = transcript.SSE
	case r.URL.Path != cmp.Or(x.URL.Path, "/") && !e.IsMCP():
		// Whatever is not MCP counts as OAuth, so that its bodies are masked.
		e.Purpose = transcript.OAuth
	case sent != nil:
		e.Purpose = transcript.PurposeOfMethod(sent.Method)
	}
	x.recorder.SetRevision(revision)
	x.draft = x.recorder.Begin(context.Background(), e)
}

func (x *exchange) timings(at time.Time) transcript.Timings {
	if x.responded.IsZero() {
		return transcript.Timings{Wait: at.Sub(x.started)}
	}
	return transcript.Timings{Wait: x.responded.Sub(x.started), Receive: at.Sub(x.responded)}
}

func (x *exchange) respond(resp *http.Response) {
	x.responded = time.Now()
	if !x.queued {
		return
	}
	x.queue.push(headerCost, func() {
		x.draft.Respond(transcript.Response{Status: resp.StatusCode, Proto: resp.Proto, Header: transport.Fields(resp.Header),
			StatusText: strings.TrimSpace(strings.TrimPrefix(resp.Status, strconv.Itoa(resp.StatusCode)))}, x.timings(x.responded), transport.IsStream(resp))
	})
}

// readResponse reads a body to its end, which also forwards it.
func (x *exchange) readResponse(client context.Context, resp *http.Response, wire *teeToClient) {
	var body []byte
	var err error
	most := x.opts.Limits.MessageBytes
	switch {
	case !x.queued:
	case transport.IsStream(resp):
		err = x.readEvents(sse.NewReader(transport.Decompress(resp.Header, wire), most))
	default:
		var text limit.Buffer
		err = text.Fill(transport.Decompress(resp.Header, wire), most)
		if text.Len() > most {
			most, err = limit.KeptStart, limit.Message(most)
		}
		body = text.TakeStart(most)
	}
	_, _ = io.Copy(io.Discard, wire) // wire keeps the error

	var failure *transcript.Failure
	_, tooLarge := errors.AsType[*limit.Error](err)
	switch broken, left := !errors.Is(wire.err, io.EOF), wire.clientErr || client.Err() != nil; {
	case tooLarge:
		failure = x.oversize()
	case broken && left && x.request.Method == http.MethodGet: // that is how a client stops listening
	case broken && left:
		failure = &transcript.Failure{Kind: transcript.CancelledKind, Message: "the client closed the connection"}
	case broken:
		failure = &transcript.Failure{Kind: string(transport.Dropped), Message: "the response was incomplete: " + wire.err.Error()}
	case err != nil:
		failure = &transcript.Failure{Kind: string(transport.Unreadable), Message: "the response cannot be decompressed: " + err.Error()}
	}
	x.finish(body, failure)
}

func (x *exchange) readEvents(events *sse.Reader) error {
	for {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at := time.Now()
		x.queue.tryPush(len(event.Raw), func() { x.recordEvent(at, event) })
	}
}

func (x *exchange) recordEvent(at time.Time, event sse.Event) {
	if event.Type == "endpoint" {
		to, err := x.request.URL.Parse(string(bytes.TrimSpace(event.Data)))
		if err == nil && len(x.postsTo) < maxPostPaths {
			x.postsTo[to.Path], x.record.Transport = true, transcript.SSE
			x.save()
		}
	}
	messages := x.messages(event.Data)
	for _, m := range messages {
		m.EventType = event.Type
	}
	if x.draft.Event(at, event.Raw, messages) {
		x.draft.Finish(transcript.End{Timings: x.timings(at)})
	}
}

func (x *exchange) messages(text []byte) []*jsonrpc.Message {
	if len(text) == 0 {
		return nil
	}
	messages, _ := jsonrpc.Parse(text, x.opts.Limits.JSONDepth)
	if len(messages) > 0 && (isHandshake(x.draft.Sent()) || x.request.Method == http.MethodGet) {
		x.readHandshake(messages[0])
	}
	return messages
}

func (x *exchange) finish(body []byte, failure *transcript.Failure) {
	if !x.queued {
		return
	}
	if failure == nil && x.cut {
		failure = x.oversize()
	}
	timings := x.timings(time.Now())
	if len(body) > 0 && x.queue.tryPush(cap(body), func() {
		x.draft.Finish(transcript.End{Body: body, Messages: x.messages(body), Timings: timings, Failure: failure})
	}) {
		return
	}
	if len(body) > 0 {
		failure = gap("the response's body was not recorded: recording fell behind")
	}
	x.queue.push(0, func() { x.draft.Finish(transcript.End{Timings: timings, Failure: failure}) })
}

func isHandshake(m *jsonrpc.Message) bool { return m != nil && transcript.IsHandshake(m.Method) }
