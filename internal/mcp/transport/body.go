package transport

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// body is a response body that records itself. It decompresses, and keeps to the size limit. The
// transports take whole bodies and events from it, so that the transcript shares their memory.
type body struct {
	ctx      context.Context
	resp     *http.Response
	wire     io.ReadCloser
	draft    *transcript.Draft
	trace    *tracer
	metadata bool // it is held to the limit for metadata documents
	maxBytes int64
	maxDepth int

	events   *eventReader // nil before the first event
	unread   []byte       // what Read has not returned yet
	complete bool
	content  []byte
	messages []*jsonrpc.Message
	parseErr error
	err      error
}

// WithMetadataLimit holds the responses under ctx to the limit for metadata documents.
func WithMetadataLimit(ctx context.Context) context.Context {
	return context.WithValue(ctx, bodyLimitKey{}, true)
}

func newBody(ctx context.Context, resp *http.Response, draft *transcript.Draft, trace *tracer, limits limit.Limits) *body {
	b := &body{ctx: ctx, resp: resp, wire: resp.Body, draft: draft, trace: trace,
		maxBytes: limits.MessageBytes, maxDepth: limits.JSONDepth}
	if ctx.Value(bodyLimitKey{}) != nil {
		b.maxBytes, b.metadata = limits.MetadataBytes, true
	}
	return b
}

func (b *body) tooLarge() *limit.Error {
	if b.metadata {
		return &limit.Error{What: "the document is larger", Limit: limit.Bytes(b.maxBytes), Setting: "metadata_bytes"}
	}
	return limit.Message(b.maxBytes)
}

// ReadBody reads and closes the body of a response from a Client. The error is an *Error. Do not
// change the result: the transcript shares it.
func ReadBody(resp *http.Response) ([]byte, error) {
	b := bodyOf(resp)
	defer b.Close()
	b.readAll()
	return b.content, b.err
}

func bodyOf(resp *http.Response) *body { return resp.Body.(*body) }

// Decompress undoes a header's Content-Encoding, if that is gzip or deflate.
func Decompress(header http.Header, wire io.Reader) io.Reader {
	coding := strings.ToLower(strings.TrimSpace(header.Get("Content-Encoding")))
	if coding != "gzip" && coding != "x-gzip" && coding != "deflate" {
		return wire
	}
	in := bufio.NewReader(wire)
	magic, err := in.Peek(2)
	var out io.Reader
	switch {
	case err != nil:
		return in
	case magic[0] == 0x1f && magic[1] == 0x8b:
		out, err = gzip.NewReader(in)
	case coding != "deflate":
		// A proxy has decompressed it and left the header.
		return in
	case magic[0]&0x0f == 8:
		out, err = zlib.NewReader(in)
	default:
		out = flate.NewReader(in)
	}
	if err != nil {
		return failingReader{err}
	}
	return out
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

func (b *body) readAll() {
	if b.complete {
		return
	}
	b.complete = true
	var err error
	b.content, err = b.readToLimit()
	if err == nil && len(b.content) > 0 {
		b.messages, b.parseErr = jsonrpc.Parse(b.content, b.maxDepth)
	}
	b.finish(err)
}

// firstResponse returns the first JSON-RPC response in a body that has been read, or nil.
func (b *body) firstResponse() *jsonrpc.Message {
	if i := slices.IndexFunc(b.messages, (*jsonrpc.Message).IsResponse); i >= 0 {
		return b.messages[i]
	}
	return nil
}

// keptStart is how much of a body past the limit goes into the transcript.
const keptStart = 2 << 10

// readToLimit allocates once where the length is known.
func (b *body) readToLimit() ([]byte, error) {
	in, length, most := Decompress(b.resp.Header, b.wire), b.resp.ContentLength, b.maxBytes
	if length > most {
		start, _ := io.ReadAll(io.LimitReader(in, min(most, transcript.ExcerptBytes)))
		return start, b.tooLarge()
	}
	if length > 0 && b.resp.Header.Get("Content-Encoding") == "" {
		content := make([]byte, length+1) // with room to see the end
		n, err := fill(in, content)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return content[:n], err
	}
	var content limit.Buffer
	err := content.Fill(in, most)
	if content.Len() > most {
		return content.TakeStart(min(most, keptStart)), b.tooLarge()
	}
	return content.Take(), err
}

// fill is io.ReadFull, but returns io.EOF at the end of a body, so that it differs from a dropped connection.
func fill(in io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var read int
		read, err = in.Read(buf[n:])
		n += read
	}
	return n, err
}

// next returns the next event. The error is io.EOF at the stream's end, or an *Error.
func (b *body) next() (streamed, error) {
	if b.events == nil {
		b.events = newEventReader(Decompress(b.resp.Header, b.wire), b.maxBytes, b.maxDepth)
	}
	s, err := b.events.next()
	if err != nil {
		b.complete = true
		if !errors.Is(err, io.EOF) {
			b.finish(err)
			return streamed{}, b.err
		}
		b.finish(nil)
		return streamed{}, io.EOF
	}
	if b.draft.Event(s.arrived, s.Raw, s.messages) {
		b.finish(nil)
	}
	return s, nil
}

func (b *body) finish(err error) {
	end := transcript.End{Body: b.content, Messages: b.messages, Timings: b.trace.timings()}
	if err != nil {
		e := explain(b.ctx, b.resp.Request.URL, err)
		b.err = e
		// A stream that only listens normally ends by being closed.
		if e.Kind != Closed {
			end.Failure = e.Failure()
		}
	}
	b.draft.Finish(end)
}

var errStreamEnded = &Error{Kind: Dropped, Message: "The server closed the stream before it sent the reply.",
	Fix: "The server may have crashed, or a proxy closed the stream. Look at the server's log."}

func (b *body) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		switch {
		case b.complete && b.err != nil:
			return 0, b.err
		case b.complete:
			return 0, io.EOF
		case IsStream(b.resp):
			event, _ := b.next()
			b.unread = event.Raw
		default:
			b.readAll()
			b.unread = b.content
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// Close must not be called during a read: cancel the request's context to interrupt one.
func (b *body) Close() error {
	if !b.complete {
		b.finish(b.ctx.Err())
	}
	if b.events != nil {
		b.events.stop()
	}
	return b.wire.Close()
}
