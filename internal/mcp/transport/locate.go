package transport

import (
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
	base := strings.TrimSuffix(typed.Path, "/")
	var tried []string
	for _, p := range []string{base + "/mcp", "/mcp", base + "/", base, base + "/sse", "/sse", "/"} {
		if p == "" || p == typed.Path || p == "/" && typed.Path == "" || slices.Contains(tried, p) {
			continue
		}
		tried = append(tried, p)
		candidate := *typed
		candidate.Path, candidate.RawPath = p, ""
		request := post
		if path.Base(p) == "sse" {
			request = RawRequest{Method: http.MethodGet, HeadOnly: true}
		}
		reply, err := e.rawHTTP(ctx, candidate.String(), nil, request, false)
		if err == nil && (reply.Reply != nil || reply.Status == http.StatusUnauthorized ||
			strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream")) {
			failure.suggest(candidate.String())
			return
		}
	}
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
