package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// DefaultTimeout is how long a host has to answer.
const DefaultTimeout = 10 * time.Second

// source answers the requests of a walk: the network, or a recording.
type source interface {
	// get starts to fetch a document, once however often it is asked.
	get(address string) pending
	// fromBrowser starts a request as a page on another origin would make it.
	fromBrowser(method, address string) pending
}

// pending waits for an answer.
type pending func() *Answer

// live is the network as a source.
type live struct {
	ctx     context.Context
	opts    mcp.Options
	timeout time.Duration
	running sync.WaitGroup

	mu       sync.Mutex
	asked    map[string]pending
	timedOut map[string]bool // the origins that let a request time out
}

func newLive(ctx context.Context, opts mcp.Options, timeout time.Duration) *live {
	return &live{ctx: ctx, opts: opts, timeout: cmp.Or(timeout, DefaultTimeout), asked: map[string]pending{}, timedOut: map[string]bool{}}
}

// WithTimeout bounds a request outside MCP, with an error that says so.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, &transport.Error{Kind: transport.Timeout, Message: fmt.Sprintf("No answer came within %s.", timeout)})
}

func (l *live) probe(purpose transcript.Purpose, authorization string) *Answer {
	ctx, cancel := WithTimeout(l.ctx, l.timeout)
	defer cancel()
	return probe(transcript.WithFixedPurpose(ctx, purpose), l.opts, authorization)
}

var aboutAuthorization = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)authori[sz]|authentic|token|forbidden|denied|not allowed to|permission|log ?in|sign ?in|credential|api.?key`)
})

// Probe makes the handshake and asks for tools/list with this Authorization value, or with none,
// since some servers refuse only requests after the handshake. The answer is OK if both were served.
func Probe(ctx context.Context, opts mcp.Options, authorization string) *Answer {
	return probe(transcript.WithPurpose(ctx, transcript.Probe), opts, authorization)
}

func probe(ctx context.Context, opts mcp.Options, authorization string) *Answer {
	ctx, trail := transcript.WithTrail(ctx)
	target := opts.Target
	target.Header = http.Header{}
	maps.Copy(target.Header, opts.Target.Header)
	target.Header.Del("Authorization")
	if authorization != "" {
		target.Header.Set("Authorization", authorization)
	}
	client, err := mcp.Connect(ctx, mcp.Options{Target: target, Revision: opts.Revision, Limits: opts.Limits,
		Recorder: opts.HTTP.Recorder(), HTTP: opts.HTTP, NoStream: true})
	if err == nil {
		defer client.Close()
		_, err = client.Do(ctx, mcp.Request{Method: "tools/list"})
	}
	a := AnswerOf(err)
	if a == nil {
		a = &Answer{Status: http.StatusOK}
		rpcErr, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case answered && aboutAuthorization().MatchString(rpcErr.Message):
			a.Err = &transport.Error{Kind: transport.Unauthorized, Message: "The server refused in a JSON-RPC error: " + Quote(rpcErr.Message)}
		case err != nil && client == nil:
			a.Status, a.Err = 0, &transport.Error{Kind: transport.Unreadable, Message: "The handshake failed: " + Quote(err.Error()), Err: err}
		}
	}
	a.URL = target.URL
	if len(a.Entries) == 0 {
		a.Entries = trail.Last()
	}
	return a
}

func (l *live) get(address string) pending { return l.start("", http.MethodGet, address, nil, nil) }

// browserOrigin is a local origin, which servers with a list of allowed origins often include.
const browserOrigin = "http://localhost:9100"

func (l *live) fromBrowser(method, address string) pending {
	header := http.Header{"Origin": {browserOrigin}}
	var body []byte
	switch method {
	case http.MethodOptions:
		header.Set("Access-Control-Request-Method", http.MethodPost)
		header.Set("Access-Control-Request-Headers", "authorization,content-type,mcp-protocol-version")
	case http.MethodPost:
		header.Set("Content-Type", "application/json")
		header.Set("Accept", "application/json, text/event-stream")
		body = []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	}
	return l.start("browser", method, address, header, body)
}

func (l *live) start(role, method, address string, header http.Header, body []byte) pending {
	key, origin := role+method+address, ""
	if u := webURL(address); u != nil {
		origin = target.Origin(u)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait, ok := l.asked[key]; ok {
		return wait
	}
	if l.timedOut[origin] {
		return func() *Answer {
			return &Answer{URL: address, Err: &transport.Error{Kind: transport.Timeout, Message: "The request was not sent, since an earlier one to this host timed out."}}
		}
	}
	done := make(chan *Answer, 1)
	l.running.Go(func() {
		ctx, cancel := WithTimeout(l.ctx, l.timeout)
		defer cancel()
		a := Send(ctx, l.opts.HTTP, method, address, header, body)
		if a.failed(transport.Timeout) {
			l.mu.Lock()
			l.timedOut[origin] = true
			l.mu.Unlock()
		}
		done <- a
	})
	l.asked[key] = sync.OnceValue(func() *Answer { return <-done })
	return l.asked[key]
}
