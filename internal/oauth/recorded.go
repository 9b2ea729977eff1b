package oauth

import (
	"net/http"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
)

// recording is a transcript as a source. It sends nothing.
type recording struct {
	entries  []*transcript.Entry
	endpoint string
}

// DiagnoseRecorded judges the chain of the first server that refused a request, from the entries
// alone, oldest first. A step whose request is not among them is skipped. It returns nil if no MCP
// request was refused.
func DiagnoseRecorded(entries []*transcript.Entry) *finding.Report {
	i := slices.IndexFunc(entries, func(e *transcript.Entry) bool {
		return isAnsweredMCP(e) && webURL(e.Request.URL) != nil && answerIn(e).Refused()
	})
	if i < 0 {
		return nil
	}
	r := &recording{entries: entries, endpoint: entries[i].Request.URL}
	w := newWalk(r, webURL(r.endpoint), true)
	withoutToken, withToken := r.probe(""), r.probe(redact.Masked)
	stripped := r.mayLackTokens()
	if stripped && withoutToken.Status == http.StatusForbidden {
		// That is the usual answer to a token which is not enough, so it is no wrong answer to a request without one.
		withoutToken = &Answer{URL: r.endpoint, unknown: true}
	}
	w.judgeRequest(withoutToken)
	if withoutToken.unknown {
		w.refusal = answerIn(entries[i])
		w.demand = ReadDemand(w.refusal.Header)
	}
	cors := w.follow()
	for _, s := range w.servers {
		if a := r.last(http.MethodPost, s.Registration); !a.unknown && !a.OK() {
			w.remove("registration-ok")
			w.findings = append(w.findings, &s.registrationFault(a).Finding)
		}
		if a := r.last(http.MethodPost, s.Token); !a.unknown && !a.OK() {
			w.findings = append(w.findings, &s.TokenFault(a, TokenRequest{}).Finding)
		}
	}
	if !withToken.unknown {
		w.judgeToken("", Issue{}, withToken, nil)
	}
	if stripped {
		r.judgeWithoutTokens(w)
	}
	if !stripped && withToken.unknown {
		w.judgeStaticKey(sentHeader(entries[i]), w.refusal)
	}
	w.adviseFramework(w.refusal)
	report := w.conclude(r.endpoint, cors, redact.Text).Report
	if stripped && report.Overall == finding.Pass {
		report.Overall = finding.Skip
	}
	return report
}

func sentHeader(e *transcript.Entry) http.Header {
	header := http.Header{}
	for _, field := range e.Request.Header {
		header.Add(field.Name, field.Value)
	}
	header.Del("Cookie")
	header.Del("Mcp-Session-Id")
	return header
}

// mayLackTokens reports whether the entries come from a file that has no Authorization header at all. By
// default, Chrome removes it from every request that it exports.
func (r *recording) mayLackTokens() bool {
	ours, gotToken := true, false
	for _, e := range r.entries {
		if e.Source != transcript.Import || e.Request.Header.Get("Authorization") != "" {
			return false
		}
		source := transcript.Source(e.Extra.Get("origin").Get("source").Text())
		ours, gotToken = ours && (source == transcript.Live || source == transcript.Tap), gotToken || givesToken(e)
	}
	// Our own export keeps the header and masks its value, but the file may have been sanitized since.
	return !ours || gotToken
}

func givesToken(e *transcript.Entry) bool {
	a := answerIn(e)
	return e.Request.Method == http.MethodPost && a.OK() && a.JSON().Get("access_token").Exists()
}

// judgeWithoutTokens says what such a file cannot show, and what its last answer suggests.
func (r *recording) judgeWithoutTokens(w *walk) {
	var last *Answer
	issued, afterIssue := false, false
	for _, e := range r.entries {
		a := answerIn(e)
		if e.Request.URL == r.endpoint && isAnsweredMCP(e) && (a.Refused() || a.OK()) {
			last, afterIssue = a, issued
		}
		isTokenEndpoint := slices.ContainsFunc(w.servers, func(s *Server) bool { return s.Token == e.Request.URL })
		issued = issued || givesToken(e) || isTokenEndpoint && e.Request.Method == http.MethodPost && a.OK()
	}
	f := w.add("token-not-recorded", last.Entries, "Browsers leave that header out of a sanitized export. "+
		"So the file shows neither which requests had a token, nor its expiry, issuer, audience and scopes.")
	switch {
	case ReadDemand(last.Header).InsufficientScope():
		w.judgeToken("", Issue{}, last, nil)
	case last.Refused() && afterIssue:
		f.Status, f.Title = finding.Warn, "The server refused a request after a token was issued, and this file cannot show why."
		f.Notes = []string{"Either the client did not send the token, or the server does not accept it."}
	}
}

// isAnsweredMCP reports whether an entry is an MCP request over HTTP that got a response. A conformance
// probe does not count: it is meant to be refused.
func isAnsweredMCP(e *transcript.Entry) bool {
	return e.Transport != transcript.Stdio && e.Response != nil && e.Purpose != transcript.Check && e.IsMCP()
}

func answerIn(e *transcript.Entry) *Answer {
	a := &Answer{URL: e.Request.URL, Header: http.Header{}, Entries: []string{e.ID}}
	if e.Response != nil {
		a.Status, a.Body = e.Response.Status, e.Response.Body
		for _, field := range e.Response.Header {
			a.Header.Add(field.Name, field.Value)
		}
	}
	if e.Failure != nil {
		a.Err = &transport.Error{Kind: transport.Kind(e.Failure.Kind), Message: e.Failure.Message}
	}
	return a
}

// probe returns the first refusal without a token, or the last answer to a request with one.
func (r *recording) probe(authorization string) *Answer {
	found := &Answer{URL: r.endpoint, unknown: true}
	for _, e := range r.entries {
		if e.Request.URL != r.endpoint || !isAnsweredMCP(e) || (e.Request.Header.Get("Authorization") == "") != (authorization == "") {
			continue
		}
		a := answerIn(e)
		if authorization == "" && a.Refused() {
			return a
		}
		if authorization != "" && (a.Refused() || a.OK()) {
			found = a
		}
	}
	return found
}

// last returns the newest answer for a URL that says something: browsers export some responses without their bodies.
func (r *recording) last(method, address string) *Answer {
	for _, e := range slices.Backward(r.entries) {
		if e.Request.Method != method || e.Request.URL != address {
			continue
		}
		a := answerIn(e)
		bodyMissing := method == http.MethodGet && len(a.Body) == 0 && (a.OK() || a.Status == http.StatusNotModified)
		if !bodyMissing && !a.failed(transport.Cancelled) && (a.Status != 0 || a.Err != nil) {
			return a
		}
	}
	return &Answer{URL: address, unknown: true}
}

func (r *recording) get(address string) pending {
	return func() *Answer {
		a := r.last(http.MethodGet, address)
		for hops := 0; a.Status/100 == 3 && hops < maxListed; hops++ {
			next, err := webURL(address).Parse(a.Header.Get("Location"))
			if err != nil {
				break
			}
			a = r.last(http.MethodGet, next.String())
		}
		a.URL = address
		return a
	}
}

func (r *recording) fromBrowser(method, address string) pending {
	return func() *Answer {
		if method == http.MethodOptions {
			return r.last(method, address)
		}
		return &Answer{URL: address, unknown: true}
	}
}
