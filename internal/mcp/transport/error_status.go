package transport

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/gateway"
	"mcpscope/internal/wire/limit"
)

func (e *Error) suggest(address string) {
	e.Suggest, e.Fix = address, "Try "+redact.URL(address)+" instead."
}

func newStatusError(kind Kind, resp *http.Response, body []byte) *Error {
	return &Error{Kind: kind, Status: resp.StatusCode, Header: resp.Header, Excerpt: transcript.Excerpt(body),
		Gateway: gateway.Recognize(resp.StatusCode, resp.Header.Get, body),
		Message: strings.TrimSpace(fmt.Sprintf("The server answered HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))}
}

func needsAuthorization(resp *http.Response, body []byte) bool {
	return transcript.RefusesCredentials(resp.StatusCode, resp.Header.Get, body)
}

func isAccessRefused(resp *http.Response) bool {
	return resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
}

// explainStatus gives the likely cause of a response that holds no JSON-RPC reply.
func explainStatus(resp *http.Response, body []byte) *Error {
	e := newStatusError(Status, resp, body)
	u := resp.Request.URL
	because := func(cause, fix string) *Error {
		if firstRequest(resp).URL != u {
			e.Landed = u.String()
			e.Message += ", after a redirect to " + redact.URL(e.Landed)
		}
		e.Message, e.Fix = e.Message+": "+cause+".", fix
		return e
	}
	switch status := resp.StatusCode; {
	case needsAuthorization(resp, body):
		return explainRefusal(resp, body)
	case status >= 300 && status < 400:
		return explainRedirect(resp)
	case slices.Contains([]gateway.Role{gateway.BotFilter, gateway.Firewall, gateway.CSRFCheck, gateway.NoRoute}, e.Gateway.Role):
		return because(cmp.Or(e.Gateway.Name, "a guard")+", in front of the MCP server, refused the request", e.Gateway.Fix)
	case u.Scheme == "http" && status == http.StatusBadRequest && bytes.Contains(bytes.ToUpper(body), []byte("HTTPS")):
		e.suggest(withScheme(u, "https"))
		return because("it speaks TLS, but the URL says http", e.Fix)
	case status == http.StatusMisdirectedRequest || status == http.StatusForbidden:
		return because("it does not accept the request's Host or Origin, which is its guard against DNS rebinding",
			fmt.Sprintf("Add %s to the server's allowed hosts, or make the proxy in front of it send the Host that it expects.", u.Host))
	case status == http.StatusNotFound:
		return because("there is no MCP endpoint at "+cmp.Or(u.EscapedPath(), "/"), "Check the path; most servers use /mcp.")
	case status == http.StatusMethodNotAllowed:
		return because("this URL does not accept "+resp.Request.Method, "Check the path; most servers use /mcp.")
	case status == http.StatusProxyAuthRequired:
		return because("the proxy wants credentials", "Put them in HTTPS_PROXY, as in http://name:password@proxy:3128.")
	case status == http.StatusRequestEntityTooLarge:
		return because("the request is larger than it, or a proxy in front of it, allows", "Raise its body limit (in nginx, client_max_body_size).")
	case status == http.StatusTooManyRequests:
		return because("it is limiting the rate of requests", "Wait, then send again.")
	case status == http.StatusBadGateway || status == http.StatusServiceUnavailable:
		return because("a proxy or gateway could not reach the MCP server behind it", "Check that the server runs, and the proxy's upstream address.")
	case status == http.StatusGatewayTimeout:
		return because("a proxy gave up waiting for the MCP server behind it", "Raise the proxy's read time-out, and turn off its buffering of streams.")
	case status >= 500:
		return because("it failed while it handled the request", "Look at the server's log.")
	case status >= 400:
		return because("it rejected the request", "")
	}
	e.Kind = Unreadable
	switch {
	case looksLikeHTML(resp, body):
		return because("an HTML page, not JSON-RPC. This is likely a web site, a catch-all route or a login page",
			"Check the path; most servers use /mcp.")
	case len(bytes.TrimSpace(body)) == 0:
		return because("an empty body; expected the JSON-RPC reply",
			"A server that replies on another stream uses the older HTTP+SSE transport: connect to that stream's URL.")
	}
	return because("a body that is not the JSON-RPC reply", "")
}

// explainBody is explainStatus for a body that did not parse.
func explainBody(resp *http.Response, body []byte, parseErr error) *Error {
	if e, ok := errors.AsType[*limit.Error](parseErr); ok {
		return LimitError(e)
	}
	e := explainStatus(resp, body)
	if e.Kind == Unreadable && e.Fix == "" && parseErr != nil {
		e.Message = fmt.Sprintf("%s (%v).", strings.TrimSuffix(e.Message, "."), parseErr)
		if bytes.Contains(body, []byte("data:")) {
			e.Fix = "It looks like an event stream: send it with Content-Type: text/event-stream."
		}
	}
	return e
}

func looksLikeHTML(resp *http.Response, body []byte) bool {
	return mediaType(resp) == "text/html" || bytes.HasPrefix(bytes.TrimSpace(body), []byte("<"))
}

func explainRefusal(resp *http.Response, body []byte) *Error {
	e := newStatusError(Unauthorized, resp, body)
	first := firstRequest(resp)
	switch {
	case !target.SameOrigin(first.URL, resp.Request.URL):
		e.Message += " after a redirect. " + leftOrigin(first.URL, resp.Request.URL)
		e.Fix, e.Landed = ForwardedFix, resp.Request.URL.String()
	case first.Header.Get("Authorization") != "":
		e.Message += ": it did not accept the credentials."
	default:
		e.Message += ": it needs authorization."
	}
	return e
}

// ForwardedFix is for a server that names a wrong URL of its own.
const ForwardedFix = "If the server is behind a proxy, suspect the forwarded headers: " +
	"it needs X-Forwarded-Proto and X-Forwarded-Host, and must trust them, to build its own URL."

func leftOrigin(from, to *url.URL) string {
	return fmt.Sprintf("The redirect led from %s to %s, another origin, so no credentials followed.", target.Origin(from), target.Origin(to))
}

func explainRedirect(resp *http.Response) *Error {
	e := newStatusError(Redirect, resp, nil)
	to, err := resp.Location()
	if err != nil {
		e.Message += ", with no usable Location."
		return e
	}
	e.Message += fmt.Sprintf(", to %s. That status turns a POST into a GET and loses the message, so it was not followed.",
		redact.URL(to.String()))
	e.Suggest = to.String()
	e.Fix = "Connect to that URL directly, or make the server redirect with 307 or 308. If it is a login page, the server should answer 401 instead."
	if !target.SameOrigin(resp.Request.URL, to) {
		e.Fix += " It is on another origin, where no credentials would follow. " + ForwardedFix
	}
	return e
}

func firstRequest(resp *http.Response) *http.Request {
	req := resp.Request
	for req.Response != nil {
		req = req.Response.Request
	}
	return req
}
