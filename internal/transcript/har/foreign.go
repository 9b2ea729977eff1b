package har

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// completeForeign completes an entry that another program wrote.
func (r *Reader) completeForeign(e *transcript.Entry, s *entryParts) {
	e.ID, e.Source, e.Transport, e.Timings = transcript.NewID(), transcript.Import, transcript.HTTP, s.phases()
	response := e.Response
	response.Address = ipOf(s.entry.get("serverIPAddress").Text())
	e.Request.Proto, response.Proto = protocol(e.Request.Proto), protocol(response.Proto)
	bodySize, size := len(response.Body), numeric(s.content.get("size"))
	mimeType := cmp.Or(response.Header.Get("Content-Type"), s.content.get("mimeType").Text())
	stream := strings.HasPrefix(strings.ToLower(mimeType), "text/event-stream")
	if stream {
		r.readStream(e, s)
	}
	e.Failure = s.failure(response.Status)
	e.DropHarmlessAbort()
	if response.Status == 0 && bodySize == 0 && len(response.Header)+len(e.Events) == 0 {
		e.Response = nil
	}
	// Browsers do not keep the text of a stream that was still open, and Firefox cuts a body at 1 MiB.
	absent := bodySize == 0 && len(e.Events) == 0 && (size > 0 || !s.content.get("text").IsString() && (stream || response.Status == 200 && size < 0))
	if e.Response != nil && !s.responseCut && (absent || bodySize >= 1<<20-4 && size > float64(bodySize) && !s.content.get("compression").Exists()) {
		e.Extra = rawjson.Object(rawjson.M("partial", rawjson.Bool(true)))
		r.warnOfEntry("the file lacks the response's body, or a part of it")
	}
	if len(e.Request.Body) == 0 && numeric(s.request.get("bodySize")) > 0 {
		r.warnOfEntry("the file lacks the request's body")
	}
	e.Summarize()
	r.traffic.recognize(e)
}

// protocol spells a version of HTTP as Go does.
func protocol(version string) string {
	switch upper := strings.ToUpper(version); upper {
	case "H2", "HTTP/2":
		return "HTTP/2.0"
	case "H3", "HTTP/3":
		return "HTTP/3.0"
	case "HTTP/1.0", "HTTP/1.1", "HTTP/2.0":
		return upper
	}
	return version
}

func duration(ms float64) time.Duration {
	const year = 365 * 24 * 3600e3
	return time.Duration(math.Round(max(0, min(ms, year)) * 1e6))
}

func (s *entryParts) phases() transcript.Timings {
	phase := func(name string) time.Duration { return duration(numeric(s.timings.get(name))) }
	t := transcript.Timings{
		DNS: phase("dns"), Connect: phase("connect"), TLS: phase("ssl"), Send: phase("send"), Wait: phase("wait"), Receive: phase("receive"),
	}
	total := duration(numeric(s.entry.get("time")))
	// HAR counts ssl within connect, but mitmproxy and Firefox do not. The total tells which.
	if excess := t.Total() + phase("blocked") - total; t.Connect >= t.TLS && excess > t.TLS/2 {
		t.Connect -= t.TLS
	}
	if t.Total() == 0 {
		t.Wait = total
	}
	return t
}

func (s *entryParts) failure(status int) *transcript.Failure {
	message := cmp.Or(s.response.get("_error").Text(), s.response.get("_failureText").Text(), s.entry.get("_error").Text())
	if message == "" && status != 0 {
		return nil
	}
	failure := &transcript.Failure{Kind: "network", Message: cmp.Or(message, "the file records no response")}
	lower := strings.ToLower(message)
	for _, sign := range [...]struct{ word, kind string }{
		{"err_aborted", transcript.CancelledKind}, {"binding_aborted", transcript.CancelledKind}, {"client disconnected", transcript.CancelledKind},
		{"refused", "refused"}, {"connection_timed", "unreachable"}, {"timed", transcript.TimeoutKind},
		{"cert", "tls"}, {"ssl", "tls"}, {"tls", "tls"},
	} {
		if strings.Contains(lower, sign.word) {
			failure.Kind = sign.kind
			break
		}
	}
	return failure
}

// traffic gives another program's entries their transport, revision and purpose, from the entries before them.
type traffic struct {
	revisions map[string]string // by session id, or by URL where there is none
	postURLs  map[string]bool   // that HTTP+SSE streams have named
	oauth     map[string]bool   // endpoints that metadata has named
}

func newTraffic() traffic {
	return traffic{revisions: map[string]string{}, postURLs: map[string]bool{}, oauth: map[string]bool{}}
}

func (t *traffic) recognize(e *transcript.Entry) {
	if e.Method == "" && t.isOAuth(e) {
		e.Purpose = transcript.OAuth
		return
	}
	address, header := e.Request.URL, e.Request.Header
	session := cmp.Or(header.Get(transcript.SessionHeader), address)
	post := e.PostURL()
	if post != nil {
		e.Transport, e.Revision = transcript.SSE, negotiated(e)
		t.postURLs[post.String()], t.revisions[post.String()] = true, e.Revision
		return
	}
	if t.postURLs[address] || e.Method != "" && acceptedForStream(e) {
		e.Transport = transcript.SSE
	}
	e.Revision = cmp.Or(header.Get(transcript.VersionHeader), t.revisions[session])
	if e.Method == transcript.MethodInitialize {
		e.Revision = cmp.Or(negotiated(e), e.Revision)
		if e.Response != nil {
			session = cmp.Or(e.Response.Header.Get(transcript.SessionHeader), address)
		}
		t.revisions[session] = e.Revision
	}
	if e.Revision == "" && e.Method != "" && bytes.Contains(e.Request.Body, []byte("protocolVersion")) {
		e.Revision = transcript.RevisionOf(e.Sent())
	}
	e.Purpose = transcript.PurposeOfMethod(e.Method)
}

// negotiated returns the revision in an answer to initialize.
func negotiated(e *transcript.Entry) string {
	for m := range e.Received() {
		if revision := m.Result.Get("protocolVersion").Text(); revision != "" {
			return revision
		}
	}
	return ""
}

// acceptedForStream recognizes a post of HTTP+SSE whose stream the file lacks, or has later.
func acceptedForStream(e *transcript.Entry) bool {
	if e.Response == nil || e.Response.Status != 202 {
		return false
	}
	parameters := query(e.Request.URL)
	return parameters.Get("sessionId") != "" || parameters.Get("session_id") != ""
}

func (t *traffic) isOAuth(e *transcript.Entry) bool {
	if e.Request.Method == http.MethodOptions {
		return false // a browser's preflight
	}
	address, _, _ := strings.Cut(e.Request.URL, "?")
	if strings.Contains(address, "/.well-known/oauth-") || strings.Contains(address, "/.well-known/openid-configuration") {
		if e.Response != nil {
			metadata, _ := rawjson.Parse(e.Response.Body, 0)
			for key, endpoint := range metadata.Members() {
				if strings.HasSuffix(key, "_endpoint") || key == "jwks_uri" {
					t.oauth[endpoint.Text()] = true
				}
			}
		}
		return true
	}
	parameters := query(e.Request.URL)
	has := func(name string) bool { return parameters.Get(name) != "" }
	if t.oauth[address] || has("client_id") && has("response_type") || has("state") && (has("code") || has("error")) {
		return true
	}
	return slices.ContainsFunc([]string{"grant_type=", `"grant_type"`, `"redirect_uris"`}, func(sign string) bool {
		return bytes.Contains(e.Request.Body, []byte(sign))
	})
}
