package har

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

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
