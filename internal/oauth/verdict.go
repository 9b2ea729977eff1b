package oauth

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/revision"
)

// Verdict says how far one kind of client gets. It is a note, and changes no status.
type Verdict struct {
	Clients string         // "2025-06-18", or "In a browser"
	Status  finding.Status // Pass, Fail, or Skip if that is not known
	Reason  string
}

// sentences words the verdicts, with one sentence for the clients that have the same verdict.
func sentences(verdicts []Verdict) []string {
	var notes []string
	for rest := slices.Clone(verdicts); len(rest) > 0; {
		v := rest[0]
		var kinds []string
		rest = slices.DeleteFunc(rest, func(other Verdict) bool {
			alike := other.Status == v.Status && other.Reason == v.Reason
			if alike {
				kinds = append(kinds, other.Clients)
			}
			return alike
		})
		who := "Clients of " + strings.Replace(strings.Join(kinds, ", "), ", "+inBrowser, " and those in a browser", 1)
		if v.Clients == inBrowser {
			who = "Clients in a browser"
		}
		outcome := map[finding.Status]string{finding.Pass: " get through.", finding.Fail: " are stopped.", finding.Skip: " may be stopped."}[v.Status]
		notes = append(notes, strings.TrimSpace(who+outcome+" "+v.Reason))
	}
	return notes
}

const inBrowser = "In a browser"

// stopped returns the revisions whose clients a finding stops.
func (w *walk) stopped(f *finding.Finding) []string {
	all := []string{revision.V20250326, revision.V20250618, revision.V20251125, revision.V20260728}
	switch {
	case f.Status != finding.Fail && (f.Code == "challenge-missing" || f == w.hidingFault):
		return all[1:2]
	case f.Status != finding.Fail:
		return nil
	case f.Group == StepRequest || f.Group == StepToken || f.Group == StepRegistration:
		return all
	case f.Code == "pkce-not-advertised":
		return all[2:]
	}
	return all[1:]
}

// verdicts adds to each finding which clients it stops, and returns a verdict for each kind of client.
func (w *walk) verdicts(cors *browserView) []Verdict {
	verdicts := []Verdict{w.oldest(), w.withoutFallbacks(), {revision.V20251125, finding.Pass, ""}, {revision.V20260728, finding.Pass, ""}}
	if w.has("not-recorded", "token-not-recorded") {
		for i := range verdicts {
			verdicts[i].Status, verdicts[i].Reason = finding.Skip, "The recording does not show the whole chain."
		}
	}
	for _, f := range slices.Backward(w.findings) {
		stopped := w.stopped(f)
		if len(stopped) > 0 {
			f.Notes = append(f.Notes, "Stops clients of "+strings.Join(stopped, ", ")+".")
		}
		for i, v := range verdicts {
			if slices.Contains(stopped, v.Clients) {
				verdicts[i].Status, verdicts[i].Reason = finding.Fail, f.Title
			}
		}
	}
	browser := verdicts[len(verdicts)-1]
	browser.Clients = inBrowser
	if browser.Status == finding.Pass {
		browser.Status, browser.Reason = cors.verdict(w)
	}
	return append(verdicts, browser)
}

// oldest judges for 2025-03-26, which knows no protected-resource metadata.
func (w *walk) oldest() Verdict {
	v := Verdict{Clients: revision.V20250326, Status: finding.Skip}
	if w.has("unreachable", "tls") {
		return v
	}
	origin, _ := split(w.endpoint)
	switch a := w.source.get(origin + serverSuffix)(); {
	case isServerMetadata(a):
		v.Status = finding.Pass
		if s := readServer(a); !IsSafe(s.Authorization) || !IsSafe(s.Token) {
			v.Status, v.Reason = finding.Fail, "The metadata at the server's origin lacks a usable endpoint."
		}
	case a.Status == 0:
		v.Reason = "It is not known whether " + a.URL + " exists."
	case len(w.servers) == 0:
		v.Reason = "They find no metadata at the server's origin, and try /authorize, /token and /register there."
	case w.servers[0].Authorization == origin+"/authorize" && w.servers[0].Token == origin+"/token":
		v.Status, v.Reason = finding.Pass, "The default endpoints are the right ones."
	default:
		v.Status, v.Reason = finding.Fail, "They look for "+serverSuffix+" at the server's own origin, and then try /authorize and /token there."
	}
	return v
}

// withoutFallbacks judges for 2025-06-18, which has only the pointer and RFC 8414.
func (w *walk) withoutFallbacks() Verdict {
	v := Verdict{Clients: revision.V20250618, Status: finding.Fail}
	switch {
	case len(w.pointers) == 0:
		v.Reason = "They need resource_metadata in the challenge."
	case len(w.servers) > 0 && strings.Contains(w.servers[0].answer.URL, openIDSuffix):
		v.Reason = "They need RFC 8414 metadata, and the authorization server has only OpenID discovery."
	case len(w.servers) > 0 && w.servers[0].Documents && w.servers[0].Registration == "":
		v.Status, v.Reason = finding.Skip, "They do not support client metadata documents, so they need a client id."
	default:
		v.Status = finding.Pass
	}
	return v
}

// browserView is the chain as a page on another origin sees it.
type browserView struct {
	preflight, refusal pending
	documents          []pending
}

// checkFromBrowser repeats with an Origin the requests whose answers did not allow every origin already.
func (w *walk) checkFromBrowser() *browserView {
	return &browserView{preflight: w.source.fromBrowser(http.MethodOptions, w.endpoint.String()), refusal: w.withOrigin(http.MethodPost, w.endpoint.String(), w.refusal)}
}

func (w *walk) withOrigin(method, address string, a *Answer) pending {
	if allowsOrigin(a) {
		return func() *Answer { return a }
	}
	return w.source.fromBrowser(method, address)
}

func allowsOrigin(a *Answer) bool { return a.Header.Get("Access-Control-Allow-Origin") != "" }

func lists(header http.Header, field, name string, wildcard bool) bool {
	values := header.Values(field)
	return httpguts.HeaderValuesContainsToken(values, name) || wildcard && httpguts.HeaderValuesContainsToken(values, "*")
}

func (b *browserView) judge(w *walk) {
	if w.resource != nil {
		b.documents = append(b.documents, w.withOrigin(http.MethodGet, w.resource.URL, w.resource))
	}
	if len(w.servers) > 0 {
		b.documents = append(b.documents, w.withOrigin(http.MethodGet, w.servers[0].answer.URL, w.servers[0].answer))
	}
	a := b.refusal()
	if a.Refused() && allowsOrigin(a) && a.Header.Get("WWW-Authenticate") != "" && !lists(a.Header, "Access-Control-Expose-Headers", "WWW-Authenticate", true) {
		f := w.add("cors-challenge-hidden", a.Entries, "The refusal has Access-Control-Allow-Origin, but its Access-Control-Expose-Headers does not list WWW-Authenticate.")
		f.Expected, f.Found = "WWW-Authenticate", Quote(a.Header.Get("Access-Control-Expose-Headers"))
		w.remove("challenge-ok")
	}
}

func (b *browserView) verdict(w *walk) (finding.Status, string) {
	preflight := b.preflight()
	switch {
	case preflight.Status == 0:
		return finding.Skip, "The answer to a CORS preflight is not known."
	case preflight.Refused():
		return finding.Fail, "The CORS preflight from " + browserOrigin + " gets " + preflight.statusLine() + ". A preflight never carries a token."
	case !preflight.OK() || !allowsOrigin(preflight):
		return finding.Fail, "The CORS preflight from " + browserOrigin + " is not allowed."
	}
	for _, name := range []string{"Authorization", "Content-Type", "MCP-Protocol-Version"} {
		// The wildcard does not cover Authorization.
		if !lists(preflight.Header, "Access-Control-Allow-Headers", name, name != "Authorization") {
			return finding.Fail, "The preflight's Access-Control-Allow-Headers does not list " + name + "."
		}
	}
	if w.has("cors-challenge-hidden") && !w.wellKnown {
		return finding.Fail, "They cannot read the challenge, and nothing else points to the metadata."
	}
	for _, wait := range append([]pending{b.refusal}, b.documents...) {
		if a := wait(); a.Status != 0 && !allowsOrigin(a) {
			return finding.Fail, "The answer from " + a.URL + " has no Access-Control-Allow-Origin."
		}
	}
	return finding.Pass, ""
}
