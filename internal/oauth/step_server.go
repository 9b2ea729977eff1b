package oauth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

// Server is an authorization server, as its metadata describes it.
type Server struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorizationEndpoint,omitempty"`
	Token         string   `json:"tokenEndpoint"`
	Registration  string   `json:"registrationEndpoint,omitempty"`
	Revocation    string   `json:"revocationEndpoint,omitempty"`
	Scopes        []string `json:"scopes,omitempty"`
	Grants        []string `json:"grants,omitempty"`
	AuthMethods   []string `json:"authMethods,omitempty"`
	Documents     bool     `json:"clientDocuments,omitempty"` // it takes client metadata documents
	PromisesIss   bool     `json:"promisesIss,omitempty"`
	OpenID        bool     `json:"openid,omitempty"`

	answer *Answer
}

func readServer(a *Answer) *Server {
	get := a.JSON().Get
	return &Server{answer: a, Issuer: get("issuer").Text(),
		Authorization: get("authorization_endpoint").Text(), Token: get("token_endpoint").Text(),
		Registration: get("registration_endpoint").Text(), Revocation: get("revocation_endpoint").Text(),
		Scopes: get("scopes_supported").Texts(), Grants: get("grant_types_supported").Texts(),
		AuthMethods: get("token_endpoint_auth_methods_supported").Texts(),
		Documents:   get("client_id_metadata_document_supported").IsTrue(),
		PromisesIss: get("authorization_response_iss_parameter_supported").IsTrue(),
		OpenID:      get("id_token_signing_alg_values_supported").Exists()}
}

func isServerMetadata(a *Answer) bool {
	document := a.JSON()
	return a.OK() && (document.Get("issuer").Exists() || document.Get("token_endpoint").Exists() || document.Get("authorization_endpoint").Exists())
}

// checkServer finds and judges one listed authorization server. It returns nil if there is no metadata.
func (w *walk) checkServer(issuer string) *Server {
	mark := len(w.findings)
	defer func() {
		for _, f := range w.findings[mark:] {
			Advise(f, issuer)
			if len(w.issuers) > 1 {
				f.Subject = issuer
			}
		}
	}()
	if !IsSafe(issuer) {
		w.unsafe(w.resource, "The entry in authorization_servers", issuer)
		if !w.diagnosing {
			return nil
		}
	}
	a := w.findServer(issuer)
	if a == nil {
		return nil
	}
	s := readServer(a)
	w.judgeIssuer(a, issuer, s.Issuer)
	w.judgeServer(mark, s)
	return s
}

// checkOrigin looks for the authorization server where 2025-03-26 has it: at the server's own origin.
func (w *walk) checkOrigin() *Server {
	origin, _ := split(w.endpoint)
	a := w.source.get(origin + serverSuffix)()
	if !isServerMetadata(a) {
		return nil
	}
	s, mark := readServer(a), len(w.findings)
	if !strings.HasPrefix(s.Issuer+"/", origin+"/") {
		w.judgeIssuer(a, origin, s.Issuer)
	}
	w.judgeServer(mark, s)
	return s
}

func (w *walk) findServer(issuer string) *Answer {
	known := serverURLs(webURL(issuer))
	hit, misses := w.search(known, isServerMetadata)
	notDocument := first(misses, (*Answer).isNotDocument) != nil
	text, entries := listing(misses)
	if hit != nil {
		if notDocument {
			w.add("as-metadata-not-json", entries, "A client that tries the next URL finds the document at %s. First it asks for:%s", hit.URL, text).Status = finding.Warn
		}
		return hit
	}
	hit = w.guess(serverGuesses(webURL(issuer)), isServerMetadata)
	switch {
	case w.reportInconclusive(StepServer, misses):
	case hit != nil:
		f := w.add("as-metadata-misplaced", append(entries, hit.Entries...), "It is at %s, but clients ask for:%s", hit.URL, text)
		f.Expected, f.Found, f.Fix = known[0], hit.URL, "Serve it at "+known[0]+"."
		if own := hit.JSON().Get("issuer").Text(); webURL(own) != nil && slices.Contains(serverURLs(webURL(own)), hit.URL) {
			f.Fix = fmt.Sprintf("List %s, the issuer that the document names, in authorization_servers. Or serve a document for %s at %s.", Quote(own), issuer, known[0])
		}
	case first(misses, func(a *Answer) bool { return a.Status == 0 || !a.isOutage() }) == nil:
		w.add("as-down", entries, "Clients ask for:%s", text)
	case notDocument:
		w.add("as-metadata-not-json", entries, "Clients ask for:%s", text)
	default:
		w.proxyNote(w.add("as-metadata-not-found", entries, "Clients ask for:%s", text), issuer)
	}
	return hit
}

func (w *walk) judgeIssuer(a *Answer, listed, own string) {
	code := "as-issuer-mismatch"
	switch {
	case own == listed:
		return
	case strings.TrimRight(own, "/") == strings.TrimRight(listed, "/"):
		code = "as-issuer-trailing-slash"
	case strings.Contains(own, "{") && strings.Contains(own, "}"):
		code = "as-issuer-template"
	}
	f := w.add(code, a.Entries, "The server is listed as %s, and the issuer in %s is %s. Clients compare the two character by character.",
		listed, a.URL, cmp.Or(Quote(own), "missing"))
	f.Expected, f.Found = listed, Quote(own)
	w.proxyNote(f, own)
}

func (w *walk) judgeServer(mark int, s *Server) {
	a := s.answer
	w.servers = append(w.servers, s)
	w.details[StepServer] = strings.TrimSpace(w.details[StepServer] + "\n" + a.URL)
	// RFC 8414 lets a server whose grants need no browser do without an authorization endpoint.
	machineOnly := s.Authorization == "" && slices.Contains(s.Grants, "client_credentials") && !slices.Contains(s.Grants, "authorization_code")
	for _, e := range []struct {
		name, value string
		required    bool
	}{{"authorization_endpoint", s.Authorization, true}, {"token_endpoint", s.Token, true}, {"registration_endpoint", s.Registration, false}} {
		switch {
		case e.value == "" && e.required:
			f := w.add("as-endpoint-missing", a.Entries, "%s has no %s.", a.URL, e.name)
			f.Pointer, f.Fix = "/"+e.name, "Add "+e.name+" to the metadata."
			if machineOnly && s.Token != "" {
				f.Status, f.Notes = finding.Warn, []string{"The server issues tokens for client credentials only: sign in with --client-credentials."}
			}
		case e.value != "" && !IsSafe(e.value):
			w.unsafe(a, e.name, e.value).Pointer = "/" + e.name
		}
	}
	w.judgeResponseTypes(a, machineOnly)
	w.judgeOpenID(a)
	ok := w.passIfClean(mark, "as-ok", a.Entries)
	ok.Notes = documentNotes(a)
	if !s.PromisesIss {
		ok.Notes = append(ok.Notes, "It does not promise iss in its authorization responses (RFC 9207), as it should from 2026-07-28.")
	}
	if !machineOnly {
		w.judgePKCE(a, a.JSON().Get("code_challenge_methods_supported"))
		w.judgeRegistration(s)
	}
}

func (w *walk) judgeResponseTypes(a *Answer, machineOnly bool) {
	const name = "response_types_supported"
	types := a.JSON().Get(name)
	if slices.Contains(types.Texts(), "code") || machineOnly && types.Kind() == rawjson.ArrayKind {
		return
	}
	detail := "In %s, %s lacks code, the only response type that MCP clients use."
	if types.Kind() != rawjson.ArrayKind {
		detail = "%s has no array %s, which RFC 8414 requires."
	}
	f := w.add("as-response-types", a.Entries, detail+" Clients on the TypeScript SDK refuse to sign in.", a.URL, name)
	f.Pointer, f.Expected, f.Found = "/"+name, `["code"]`, Quote(types.Compact().String())
	if machineOnly {
		f.Status, f.Expected, f.Fix = finding.Warn, "[]", `Add "response_types_supported": [] to the metadata.`
		f.Title = "The authorization server's metadata lacks response_types_supported."
	}
}

// judgeOpenID checks the fields that only OpenID Connect Discovery requires.
func (w *walk) judgeOpenID(a *Answer) {
	if !strings.Contains(a.URL, openIDSuffix) {
		return
	}
	missing := slices.DeleteFunc([]string{"jwks_uri", "subject_types_supported", "id_token_signing_alg_values_supported"}, func(name string) bool {
		return a.JSON().Get(name).Exists() && !a.JSON().Get(name).IsNull()
	})
	if len(missing) > 0 {
		w.add("as-openid-incomplete", a.Entries, "%s has no %s.", a.URL, strings.Join(missing, " and no ")).Pointer = "/" + missing[0]
	}
}

func (w *walk) unsafe(in *Answer, name, address string) *finding.Finding {
	f := w.add("as-endpoint-unsafe", nil, "%s is %s. mcpscope does not open it in a browser, and sends no credentials to it.", name, Quote(address))
	if in != nil {
		f.Entries = in.Entries
	}
	if rest, plain := strings.CutPrefix(address, "http://"); plain {
		f.Expected = Quote("https://" + rest)
	}
	f.Found = Quote(address)
	w.proxyNote(f, address)
	return f
}

func (w *walk) judgePKCE(a *Answer, methods rawjson.Value) {
	w.details[StepPKCE] = cmp.Or(w.details[StepPKCE], Quote(strings.Join(methods.Texts(), ", ")))
	switch {
	case slices.Contains(methods.Texts(), "S256"):
		w.add("pkce-ok", a.Entries, "")
	case len(methods.Texts()) == 0:
		f := w.add("pkce-not-advertised", a.Entries, "%s lists no code_challenge_methods_supported.", a.URL)
		f.Expected, f.Found = `["S256"]`, Quote(methods.Compact().String())
	default:
		f := w.add("pkce-no-s256", a.Entries, "code_challenge_methods_supported lacks S256, the only method that MCP clients use.")
		f.Expected, f.Found = `["S256"]`, Quote(methods.Compact().String())
	}
}

func (w *walk) judgeRegistration(s *Server) {
	var ways []string
	if s.Documents {
		ways = append(ways, "client metadata documents")
	}
	if s.Registration != "" {
		ways = append(ways, "dynamic registration")
	}
	if len(ways) == 0 {
		w.add("registration-unavailable", s.answer.Entries, "The metadata has no registration_endpoint, and client_id_metadata_document_supported is not true.")
		return
	}
	w.details[StepRegistration] = cmp.Or(w.details[StepRegistration], "By "+strings.Join(ways, " or "))
	if f := w.add("registration-ok", s.answer.Entries, ""); s.Registration == "" {
		f.Case = DocumentsOnly
	}
}

// DocumentsOnly is the Case of registration-ok for a server that takes client metadata documents, and nothing else.
const DocumentsOnly = "documents only"
