package transport

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/transcript"
)

// locateTimeout bounds the whole search.
const locateTimeout = 3 * time.Second

// Locate looks for the server near a URL at which none answered, and if it finds one, puts that URL
// in failure as the suggestion. probe is a harmless request.
func Locate(ctx context.Context, opts HTTPOptions, probe Request, failure *Error) {
	typed, err := url.Parse(opts.URL)
	if err != nil || failure.Suggest != "" {
		return
	}
	ctx, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Probe), locateTimeout)
	defer cancel()
	opts.Auth, opts.Handler = nil, Handler{}
	e := &endpoint{}
	e.init(transcript.HTTP, opts)
	defer e.Close()

	if failure.Status == 0 {
		if typed.Scheme == "http" && speaksTLS(ctx, opts.Client, typed) {
			failure.Message += " That port speaks TLS, but the URL says http."
			failure.suggest(withScheme(typed, "https"))
		}
		return
	}
	// A server that answers the probe here is at the right URL, and may well answer on any path.
	post := RawRequest{Header: probe.Header, Body: probe.Message.Raw, HeadOnly: true}
	reply, err := e.rawHTTP(ctx, opts.URL, nil, post, false)
	if err == nil && reply.Reply != nil && reply.Status == http.StatusOK {
		return
	}
	answers := func(u *url.URL) bool {
		other := e.askAt(ctx, u, post)
		return isOfMCP(other) && (!isOfMCP(reply) || other.Status != reply.Status)
	}
	if found := search(typed, answers); found != "" {
		failure.suggest(found)
	}
}

// Search returns the URL at which a server answers a harmless request, at or near opts.URL, or "". A 401 counts only with
// the challenge of MCP.
func Search(ctx context.Context, opts HTTPOptions, probe RawRequest) string {
	typed, err := url.Parse(opts.URL)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Probe), locateTimeout)
	defer cancel()
	e := &endpoint{}
	e.init(transcript.HTTP, opts)
	defer e.Close()
	probe.HeadOnly = true
	answers := func(u *url.URL) bool {
		reply := e.askAt(ctx, u, probe)
		return isOfMCP(reply) && (reply.Status != http.StatusUnauthorized || strings.Contains(reply.Header.Get("WWW-Authenticate"), "resource_metadata"))
	}
	if answers(typed) {
		return opts.URL
	}
	return search(typed, answers)
}

// search tries the paths that people mistake for each other.
func search(typed *url.URL, answers func(*url.URL) bool) string {
	base := strings.TrimSuffix(typed.Path, "/")
	parent := strings.TrimSuffix(path.Dir("/"+strings.TrimPrefix(base, "/")), "/")
	tried := []string{"", cmp.Or(typed.Path, "/")}
	for _, p := range []string{base + "/", base, base + "/mcp", parent + "/mcp", "/mcp", "/api/mcp", base + "/sse", parent + "/sse", "/sse", "/"} {
		if slices.Contains(tried, p) {
			continue
		}
		tried = append(tried, p)
		candidate := *typed
		candidate.Path, candidate.RawPath = p, ""
		if answers(&candidate) {
			return candidate.String()
		}
	}
	return ""
}

// askAt returns nil if no answer came.
func (e *endpoint) askAt(ctx context.Context, u *url.URL, post RawRequest) *RawReply {
	if path.Base(u.Path) == "sse" {
		post = RawRequest{Method: http.MethodGet, HeadOnly: true}
	}
	reply, err := e.rawHTTP(ctx, u.String(), nil, post, false)
	if err != nil {
		return nil
	}
	return reply
}

// isOfMCP reports whether an answer can be that of an MCP endpoint.
func isOfMCP(reply *RawReply) bool {
	return reply != nil && (reply.Reply != nil && reply.Reply.Version.Exists() || reply.Status == http.StatusUnauthorized ||
		strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream"))
}

// speaksTLS sends no credentials: https is another origin.
func speaksTLS(ctx context.Context, client *Client, typed *url.URL) bool {
	if typed.Port() == "" {
		return false
	}
	req, err := http.NewRequestWithContext(WithoutRedirects(ctx), http.MethodOptions, "https://"+typed.Host+"/", nil)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		failure := asError(err)
		return failure.Kind == TLS && failure.Suggest == ""
	}
	resp.Body.Close()
	return true
}
