package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

type ClientOptions struct {
	// Home is the URL that the user named. The address policy and the TLS settings start from it.
	Home     string
	Policy   Policy
	TLS      TLSOptions
	Limits   limit.Limits
	Recorder *transcript.Recorder
	Network  Network
	// Proxy picks a proxy for a request. If nil, HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
	Proxy func(*http.Request) (*url.URL, error)
}

// Client makes all outbound HTTP requests for one server, OAuth's too. It applies the address
// policy, and records each hop.
type Client struct {
	opts        ClientOptions
	home        *url.URL
	guard       *guard
	toHome      *http.Transport
	toOthers    *http.Transport
	direct      directPool // for load tests
	recordingTo *http.Client
}

// NewClient returns a Client. It fails if a certificate file cannot be used.
func NewClient(opts ClientOptions) (*Client, error) {
	home, err := url.Parse(opts.Home)
	if err != nil || home.Hostname() == "" {
		return nil, fmt.Errorf("%q is not a URL", redact.URL(opts.Home))
	}
	homeTLS, otherTLS, err := opts.TLS.configs()
	if err != nil {
		return nil, err
	}
	if opts.Proxy == nil {
		opts.Proxy = http.ProxyFromEnvironment
	}
	if opts.Recorder == nil {
		opts.Recorder = transcript.NewRecorder(nil, transcript.RecorderOptions{})
	}
	c := &Client{opts: opts, home: home, guard: &guard{policy: opts.Policy, network: opts.Network, home: home.Hostname()}}
	c.toHome, c.toOthers = c.newTransport(homeTLS, otherTLS), c.newTransport(otherTLS, otherTLS)
	c.direct.guard = c.guard
	c.recordingTo = &http.Client{Transport: roundTripper{c}, CheckRedirect: c.checkRedirect}
	return c, nil
}

type (
	proxyKey      struct{}
	noRedirectKey struct{}
	bodyLimitKey  struct{}
	transportKey  struct{}
	linesKey      struct{}
)

func (c *Client) newTransport(config, forProxy *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: func(req *http.Request) (*url.URL, error) {
			proxy, _ := req.Context().Value(proxyKey{}).(*url.URL)
			return proxy, nil
		},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := c.guard.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return newHeadConn(conn), nil
		},
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := c.guard.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			if ctx.Value(proxyKey{}) != nil {
				// This is an https proxy, which takes CONNECT over HTTP/1.1.
				return secure(ctx, conn, address, forProxy, "http/1.1")
			}
			return secure(ctx, conn, address, config, "h2", "http/1.1")
		},
		TLSClientConfig:        config.Clone(), // for a proxy's tunnel; net/http changes it
		ForceAttemptHTTP2:      true,
		DisableCompression:     true, // or net/http would drop Content-Encoding from what is recorded
		TLSHandshakeTimeout:    handshakeTimeout,
		IdleConnTimeout:        90 * time.Second,
		MaxIdleConnsPerHost:    8,
		MaxResponseHeaderBytes: maxHeadBytes,
	}
}

func (c *Client) Recorder() *transcript.Recorder { return c.opts.Recorder }

func (c *Client) Limits() limit.Limits { return c.opts.Limits }

// Do sends a request and follows its redirects, except one that would turn it into a GET. The
// error is an *Error. The exchange is complete in the transcript once the body is read or closed.
func (c *Client) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.recordingTo.Do(req)
	if err != nil {
		return nil, explain(req.Context(), req.URL, err)
	}
	return resp, nil
}

// Forward sends a request as it is, under the address policy. It follows no redirect, records nothing
// and leaves the response's body untouched. The error is an *Error.
func (c *Client) Forward(req *http.Request) (*http.Response, error) {
	resp, err := roundTripper{c}.send(req, nil)
	if err != nil {
		return nil, explain(req.Context(), req.URL, err)
	}
	return resp, nil
}

func addressOf(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// DialHome opens a TCP connection to the server that the user named, under the address policy. It fails with
// errors.ErrUnsupported behind a proxy, and otherwise with an *Error.
func (c *Client) DialHome(ctx context.Context) (net.Conn, error) {
	if proxy, err := c.opts.Proxy(&http.Request{URL: c.home}); proxy != nil || err != nil {
		return nil, errors.ErrUnsupported
	}
	conn, err := c.guard.dial(ctx, addressOf(c.home))
	if err != nil {
		return nil, explain(ctx, c.home, err)
	}
	return conn, nil
}

// Close drops the idle connections.
func (c *Client) Close() {
	c.toHome.CloseIdleConnections()
	c.toOthers.CloseIdleConnections()
	c.direct.keepIdle(0)
}

// WithoutRedirects makes a Client return a redirect as the response.
func WithoutRedirects(ctx context.Context) context.Context {
	return context.WithValue(ctx, noRedirectKey{}, true)
}

func (c *Client) checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	if req.Context().Value(noRedirectKey{}) != nil || req.Method != first.Method {
		return http.ErrUseLastResponse
	}
	if most := c.opts.Limits.Redirects; len(via) > most {
		return LimitError(&limit.Error{What: "there are more redirects", Limit: strconv.Itoa(most), Setting: "redirects"})
	}
	req.Close = first.Close // net/http copies only the header
	// net/http adds a Referer, and the first URL's query may be secret.
	req.Header.Del("Referer")
	elsewhere := func(hop *http.Request) bool { return !target.SameOrigin(first.URL, hop.URL) }
	if !elsewhere(req) && !slices.ContainsFunc(via, elsewhere) {
		return nil
	}
	// The body of a token request is itself a credential.
	if transcript.PurposeOf(req.Context()) == transcript.OAuth && first.ContentLength > 0 {
		return http.ErrUseLastResponse
	}
	maps.DeleteFunc(req.Header, func(name string, _ []string) bool { return !followsRedirects(name) })
	return nil
}

// followsRedirects reports whether a header may go to another origin. Any header that the user set could be a credential.
func followsRedirects(name string) bool {
	switch name {
	case "Accept", "Content-Type", "User-Agent", "Last-Event-Id", "Mcp-Protocol-Version", "Mcp-Session-Id", "Mcp-Method", "Mcp-Name":
		return true
	}
	return strings.HasPrefix(name, "Mcp-Param-")
}

func mediaType(resp *http.Response) string {
	if plain := resp.Header.Get("Content-Type"); plain == "application/json" || plain == "text/event-stream" {
		return plain
	}
	name, _, err := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if err != nil && !errors.Is(err, mime.ErrInvalidMediaParameter) {
		name, _, _ = strings.Cut(strings.ToLower(resp.Header.Get("Content-Type")), ",")
	}
	return name
}

// IsStream reports whether a response is a stream of server-sent events.
func IsStream(resp *http.Response) bool { return mediaType(resp) == "text/event-stream" }

const userAgent = "mcpscope/" + buildinfo.Version
