package remote

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

// answerWait is how long a server has for a harmless request, beside the time that it has been seen to need.
const answerWait = 3 * time.Second

// prober sends the requests of experiments. None of them runs a tool, and each session that one opens is ended.
type prober struct {
	cause.Attempt
	url     *url.URL
	wait    time.Duration
	limited bool // a ping has got 429
}

func newProber(a cause.Attempt, client *mcp.Client) *prober {
	p := &prober{Attempt: a, wait: answerWait}
	p.url, _ = url.Parse(a.Conn.Options().Target.URL) // the connection was prepared from it
	if client != nil {
		p.wait += (2 * client.Info().Took).Round(time.Second / 10)
	}
	return p
}

// heldToken sends the connection's token, and does nothing about a refusal.
type heldToken struct{ transport.Authorizer }

func (heldToken) Refused(context.Context, string, int, http.Header, int) bool { return false }

// optionsFor gives credentials only to the server's own origin.
func (p *prober) optionsFor(u *url.URL, extra http.Header) transport.HTTPOptions {
	own := p.Conn.Options()
	opts := transport.HTTPOptions{URL: u.String(), Client: own.HTTP, Header: http.Header{}}
	if target.SameOrigin(u, p.url) {
		maps.Copy(opts.Header, own.Target.Header)
		if own.Auth != nil {
			opts.Auth = heldToken{own.Auth}
		}
	}
	maps.Copy(opts.Header, extra)
	return opts
}

// withoutCredentials returns a URL without the parts in which users put a key.
func withoutCredentials(u *url.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}

func (p *prober) send(ctx context.Context, u *url.URL, r transport.RawRequest) answer {
	ctx, cancel := context.WithTimeout(ctx, p.wait)
	defer cancel()
	conn := transport.NewStreamable(p.optionsFor(u, nil))
	defer conn.Close()
	a := answerOfRaw(conn.Raw(ctx, r))
	if session := a.header.Get(transcript.SessionHeader); session != "" && a.status < 300 {
		_, _ = conn.Raw(ctx, transport.RawRequest{Method: http.MethodDelete, Header: http.Header{transcript.SessionHeader: {session}}})
	}
	return a
}

// handshake sends initialize with other headers.
func (p *prober) handshake(ctx context.Context, u *url.URL, header http.Header) answer {
	return p.send(ctx, u, transport.RawRequest{Header: header, Body: mcp.PlainInitialize().Raw})
}

// anyAnswer sends a request that needs no work of the MCP server, to see whether something answers at once.
func (p *prober) anyAnswer(ctx context.Context) answer {
	return p.send(transport.WithoutRedirects(ctx), p.url, transport.RawRequest{Method: http.MethodOptions, HeadOnly: true})
}

// dialSSE opens an HTTP+SSE stream, and returns why no endpoint came, or nil.
func (p *prober) dialSSE(ctx context.Context, header http.Header) error {
	ctx, cancel := context.WithTimeout(ctx, p.wait)
	defer cancel()
	conn, err := transport.DialSSE(ctx, p.optionsFor(p.url, header))
	if err == nil {
		conn.Close()
	}
	return err
}

// ping sends a harmless request in a client's session. Its TCP connection is not used afterwards, since some
// balancers choose an instance for each connection.
func (p *prober) ping(ctx context.Context, client *mcp.Client, extra http.Header) answer {
	ctx, cancel := context.WithTimeout(ctx, p.wait)
	defer cancel()
	message, header := cause.HarmlessRequest(client)
	header.Set("Connection", "close")
	maps.Copy(header, extra)
	a := answerOfRaw(client.Conn().Raw(ctx, transport.RawRequest{Header: header, Body: message.Raw}))
	p.limited = p.limited || a.status == http.StatusTooManyRequests
	return a
}
