package conformance

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

const (
	codeSessionHidden = "cors-session-hidden"
	codePreflight     = "cors-preflight"

	allowOrigin = "Access-Control-Allow-Origin"
	// pageOrigin is where a web page usually runs while it is being written.
	pageOrigin = "http://localhost:3000"
)

func corsRules() []Rule {
	return []Rule{{
		Code: clients.CodeCORSOff, Level: finding.Pass, ClientOnly: true, Over: overAnyHTTP, Page: "basic/transports",
		Broken: "The server sends no CORS headers, so a web page on another origin cannot use it.",
		Fix:    "If one should, allow its origin, and expose Mcp-Session-Id.",
	}, {
		Code: codeSessionHidden, Level: finding.Warn, ClientOnly: true, Over: overStreamable, Before: revision.V20260728, Page: "basic/transports#session-management",
		Broken: "CORS is on, but a web page cannot read Mcp-Session-Id.", Fix: "Add Mcp-Session-Id to Access-Control-Expose-Headers.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent != nil && x.sent.Method == transcript.MethodInitialize && x.header.Get(transcript.SessionHeader) != "" {
				judgeExposure(s, x.header)
			}
		},
	}, {
		Code: codePreflight, Level: finding.Warn, ClientOnly: true, Over: overStreamable, Page: "basic/transports",
		Broken: "CORS is on, but the preflight does not allow MCP's requests.",
		Fix:    "Answer OPTIONS with 204, before any check of a token or a session, and list MCP's headers in Access-Control-Allow-Headers.",
	}}
}

// listsHeader reports whether a CORS header lists a name, or all names.
func listsHeader(header transcript.Header, field, name string) bool {
	return slices.ContainsFunc(header, func(f transcript.Field) bool {
		values := []string{f.Value}
		return strings.EqualFold(f.Name, field) && (httpguts.HeaderValuesContainsToken(values, name) || httpguts.HeaderValuesContainsToken(values, "*"))
	})
}

func judgeExposure(s *ruleState, header transcript.Header) {
	if header.Get(allowOrigin) != "" && !listsHeader(header, "Access-Control-Expose-Headers", transcript.SessionHeader) {
		s.fault("Access-Control-Expose-Headers does not list it, so the page's next request has no session.")
	}
}

// probeCORS sends what a web page would. It returns why a page may or may not get through, or "".
func (r *run) probeCORS() (doubt string) {
	if r.info.Transport == transcript.SSE {
		return "CORS was not tried over HTTP+SSE."
	}
	needed := []string{"content-type"}
	if r.info.Revision.VersionHeader {
		needed = append(needed, "mcp-protocol-version")
	}
	if r.client.Info().SessionID != "" {
		needed = append(needed, "mcp-session-id")
	}
	ctx, cancel := r.probeContext()
	defer cancel()
	preflight := r.raw(ctx, transport.RawRequest{Method: http.MethodOptions, HeadOnly: true, Header: http.Header{"Origin": {pageOrigin},
		"Access-Control-Request-Method": {http.MethodPost}, "Access-Control-Request-Headers": {strings.Join(needed, ",")},
		// A preflight has no credentials and no session.
		"Authorization": {""}, transcript.SessionHeader: {""}, transcript.VersionHeader: {""}}})
	request := r.fromOrigin(pageOrigin)
	sent := r.raw(ctx, request)
	if r.refusalIsByChance(request, sent) {
		return doubtCORS
	}
	s := r.newState(clients.CodeCORSOff, slices.Concat(preflight.Entries, sent.Entries))
	s.method = transcript.MethodInitialize
	defer r.collect(s)
	allowed := func(a answer) bool {
		return a.Header.Get(allowOrigin) == "*" || a.Header.Get(allowOrigin) == pageOrigin
	}
	knowsCORS := func(a answer) bool {
		return a.Header.Get(allowOrigin)+a.Header.Get("Access-Control-Allow-Methods") != "" || httpguts.HeaderValuesContainsToken(a.Header.Values("Vary"), "Origin")
	}
	switch {
	case preflight.Status == 0 || sent.Status == 0:
		return "The server did not answer a request with an Origin."
	case allowed(sent):
		judgePreflight(s, preflight, allowed(preflight), needed)
		if r.client.Info().SessionID != "" && s.setRule(ruleOf(codeSessionHidden)) {
			judgeExposure(s, transport.Fields(sent.Header))
		}
	case knowsCORS(preflight) || knowsCORS(sent) || sent.Status == http.StatusForbidden:
		return "The server does not allow the origin " + pageOrigin + ". It may allow others."
	default:
		s.fault("A request with Origin: %s got no %s.", pageOrigin, allowOrigin)
	}
	return ""
}

func judgePreflight(s *ruleState, a answer, allowed bool, needed []string) {
	s.rule = ruleOf(codePreflight)
	missing := slices.DeleteFunc(needed, func(name string) bool {
		return listsHeader(transport.Fields(a.Header), "Access-Control-Allow-Headers", name)
	})
	switch {
	case a.Status/100 != 2:
		s.fault("OPTIONS got HTTP %d; expected 204.", a.Status)
	case !allowed:
		s.fault("The answer to OPTIONS has no %s for %s.", allowOrigin, pageOrigin)
	case len(missing) > 0:
		s.fault("Access-Control-Allow-Headers does not list %s.", strings.Join(missing, ", "))
	}
}
