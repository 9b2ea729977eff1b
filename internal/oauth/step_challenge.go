package oauth

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// judgeRequest judges the answer to a request without a token. It reports whether there is a server
// to go on with.
func (w *walk) judgeRequest(a *Answer) bool {
	w.refusal, w.demand = a, ReadDemand(a.Header)
	if a.Status != 0 {
		w.details[StepRequest] = a.statusLine()
	}
	wrong := func(format string, args ...any) *finding.Finding {
		f := w.add("wrong-status", a.Entries, format, args...)
		f.Expected, f.Found = "401 Unauthorized", a.statusLine()
		return f
	}
	switch {
	case a.unknown:
		w.add("not-recorded", nil, "The recording has no MCP request without a token.")
	case a.OK():
		w.add("auth-not-required", a.Entries, "").Notes = []string{"No tool was called. A server may still ask for a token there."}
	case a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden && w.demand.InsufficientScope():
		w.add("auth-required", a.Entries, "")
	case a.failed(transport.TLS):
		w.tls(StepRequest, a)
		return false
	case a.Status/100 == 3 && w.isOwnPath(a.Header.Get("Location")):
		f := wrong("The server answers %s, to %s. That turns the POST into a GET, and loses the message.", a.statusLine(), a.Header.Get("Location"))
		f.Fix = "Connect to that URL, or have the server redirect with 307 or 308."
	case a.Status/100 == 3:
		wrong("The server answers %s, to %s. An MCP client cannot fill in a login page.", a.statusLine(), a.Header.Get("Location"))
	case a.Err != nil && a.Err.Landed != "" && !w.isOwnPath(a.Err.Landed):
		wrong("The server redirects to %s, which answers %s. An MCP client cannot fill in a login page.", a.Err.Landed, a.statusLine())
	case a.Status == http.StatusForbidden:
		wrong("%s\nClients do not start a sign-in after a 403.", a.Reason())
	case a.Status/100 == 2 && a.isPage():
		wrong("The server answers %s with an HTML page: a login page, an error page, or a web site that is not the MCP endpoint.", a.statusLine())
	case a.failed(transport.Unauthorized):
		wrong("%s", a.Err.Message)
	case a.Status != 0 && (w.demand.Bearer || a.Status != http.StatusNotFound && aboutAuthorization().Match(a.Body)):
		wrong("%s", a.Reason())
	default:
		f := w.add("unreachable", a.Entries, "%s", a.Reason())
		if a.Err != nil {
			f.Detail, f.Fix = a.Err.Message, cmp.Or(a.Err.Fix, f.Fix)
		}
		return false
	}
	return true
}

// isOwnPath tells a redirect to another scheme, host or spelling of the endpoint from one to a login page.
func (w *walk) isOwnPath(location string) bool {
	to, err := w.endpoint.Parse(location)
	return err == nil && location != "" && to.RawQuery == w.endpoint.RawQuery && strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(w.endpoint.Path, "/")
}

func (w *walk) judgeChallenge() {
	a, mark := w.refusal, len(w.findings)
	line := strings.Join(a.Header.Values("WWW-Authenticate"), ", ")
	example := fmt.Sprintf("Bearer resource_metadata=%q", resourceURLs(w.endpoint)[0])
	w.details[StepChallenge] = Quote(line)
	switch renamed := renamedHeader(a.Header); {
	case line == "" && renamed != "":
		w.demand = readDemand(a.Header.Values(renamed))
		w.hidingFault = w.add("challenge-renamed", a.Entries, "The challenge arrives as %s.", strings.ToLower(renamed))
		w.hidingFault.Expected, w.hidingFault.Found = "www-authenticate", strings.ToLower(renamed)
		if strings.HasPrefix(w.hidingFault.Found, "x-amzn-remapped") {
			w.hidingFault.Notes = []string{"Amazon API Gateway's REST APIs and Lambda function URLs remap this header. " +
				"Set it in a gateway response for UNAUTHORIZED, or restore it in CloudFront."}
		}
	case line == "" && a.Status != http.StatusUnauthorized:
		return
	case line == "":
		w.add("challenge-missing", a.Entries, "HTTP requires this header on every 401. Clients fall back to the well-known URLs.").Expected = example
	case w.demand.Malformed != nil:
		w.hidingFault = w.add("challenge-malformed", a.Entries, "The header has a syntax error %v.", w.demand.Malformed)
		w.hidingFault.Found = Quote(line)
	case !w.demand.Bearer:
		f := w.add("challenge-missing", a.Entries, "The server asks for another scheme, so it may not use OAuth at all.")
		f.Title, f.Expected, f.Found = "The refusal has no Bearer challenge.", example, Quote(line)
	}

	for _, pointer := range w.demand.Pointers {
		absolute := pointer
		if webURL(pointer) == nil {
			absolute = ""
			if u, err := w.endpoint.Parse(pointer); err == nil && pointer != "" && webURL(u.String()) != nil {
				absolute = u.String()
			}
			if w.hidingFault == nil {
				w.hidingFault = w.add("challenge-malformed", a.Entries, "resource_metadata must be an absolute http or https URL.")
				w.hidingFault.Title = "The challenge's pointer to the metadata is not an absolute URL."
				w.hidingFault.Expected, w.hidingFault.Found = cmp.Or(absolute, resourceURLs(w.endpoint)[0]), Quote(pointer)
			}
		}
		if absolute != "" {
			w.pointers = append(w.pointers, absolute)
		}
	}
	if w.hidingFault != nil {
		w.hiddenPointers, w.pointers = w.pointers, nil
	}
	if len(w.pointers) > 1 {
		w.duplicate = w.add("challenge-duplicate-pointer", a.Entries, "resource_metadata has these values:")
	}
	ok := w.passIfClean(mark, "challenge-ok", a.Entries)
	if len(w.demand.Scopes) == 0 {
		ok.Notes = append(ok.Notes, "The challenge names no scope, so clients ask for all of scopes_supported.")
	}
	if slices.Contains(w.demand.Scopes, "offline_access") {
		ok.Notes = append(ok.Notes, "The challenge should not name offline_access, which is not a scope of the resource.")
	}
}

func renamedHeader(header http.Header) string {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if lower := strings.ToLower(name); lower != "www-authenticate" && strings.Contains(lower, "www-authenticate") {
			return name
		}
	}
	return ""
}
