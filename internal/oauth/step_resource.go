package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// findResource looks for the protected-resource metadata as a client would, and then wherever else
// it may be.
func (w *walk) findResource() {
	known := resourceURLs(w.endpoint)
	w.prefetch(slices.Concat(w.pointers, w.hiddenPointers, known)...)
	if len(w.pointers) > 0 {
		w.followPointers(known)
		return
	}
	hit, misses := w.search(known, (*Answer).isDocument)
	w.resource, w.wellKnown = hit, hit != nil
	if hit != nil {
		if w.hidingFault != nil {
			w.hidingFault.Status = finding.Warn
			w.hidingFault.Notes = append(w.hidingFault.Notes, "Clients get past this, since the metadata is also at "+hit.URL+".")
		}
		if a := first(misses, (*Answer).isNotDocument); a != nil {
			f := w.add("prm-not-json", a.Entries, "%s → %s\nA client that tries the next URL finds the document at %s.", a.URL, a.outcome(), hit.URL)
			f.Status = finding.Warn
		}
		return
	}
	// The server chose where its hidden pointer leads, so it is no second fault that the document is only there.
	w.resource, _ = w.search(w.hiddenPointers, (*Answer).isDocument)
	if w.resource != nil {
		return
	}
	w.resource = w.guess(resourceGuesses(w.endpoint), isResourceMetadata)
	f := w.missingResource(misses, "prm-not-found")
	if w.hidingFault != nil && (f == nil || len(w.hiddenPointers) == 0) {
		w.hidingFault.Status = finding.Warn
	}
	if f != nil && w.resource != nil {
		f.Title = "The protected-resource metadata exists, but not where clients look."
		f.Expected, f.Found, f.Entries = known[0], w.resource.URL, append(f.Entries, w.resource.Entries...)
		f.Fix = fmt.Sprintf("It is at %s. Serve it at %s, or name its URL in the challenge as resource_metadata.", w.resource.URL, known[0])
	} else if f != nil && f.Code == "prm-not-found" {
		f.Fix = fmt.Sprintf(`Serve {"resource": %q, "authorization_servers": ["ISSUER"]} at %s.`, Canonical(w.endpoint.String()), known[0])
	}
}

func isResourceMetadata(a *Answer) bool {
	return a.OK() && (a.JSON().Get("resource").Exists() || a.JSON().Get("authorization_servers").Exists())
}

func (w *walk) followPointers(known []string) {
	hit, misses := w.search(w.pointers, (*Answer).isDocument)
	w.resource, w.wellKnown = hit, hit != nil && slices.Contains(known, hit.URL)
	if w.duplicate != nil && w.diagnosing {
		_, all := w.search(w.pointers, func(*Answer) bool { return false })
		text, _ := listing(all)
		w.duplicate.Detail += text
		if hit != nil {
			w.duplicate.Fix = "Keep only " + hit.URL + ". A proxy or a second middleware often adds the second one."
		}
	}
	if hit != nil {
		return
	}
	w.resource = w.guess(except(w.pointers, slices.Concat(known, resourceGuesses(w.endpoint))...), isResourceMetadata)
	f := w.missingResource(misses, "prm-pointer-dead")
	if f == nil {
		return
	}
	w.proxyNote(f, w.pointers[0])
	if w.resource != nil {
		f.Expected, f.Found, f.Entries = w.resource.URL, w.pointers[0], append(f.Entries, w.resource.Entries...)
		f.Detail += "\nThe document is at " + w.resource.URL + "."
		f.Fix = "Set resource_metadata to " + w.resource.URL + ", which works."
		if named := webURL(w.resource.JSON().Get("resource").Text()); named == nil || len(differingParts(w.endpoint, named)) > 0 {
			f.Fix = fmt.Sprintf("That document describes another URL, so both must change. Set resource to %s, serve the document at %s, and name that in resource_metadata.",
				Canonical(w.endpoint.String()), known[0])
		}
	}
}

// missingResource says why the places that a client tries gave no document. It returns nil if that is not known.
func (w *walk) missingResource(misses []*Answer, code string) *finding.Finding {
	if w.reportInconclusive(StepResource, misses) {
		return nil
	}
	switch {
	case first(misses, (*Answer).isNotDocument) != nil:
		code = "prm-not-json"
	case first(misses, (*Answer).Refused) != nil:
		code = "prm-requires-auth"
	}
	text, entries := listing(misses)
	return w.add(code, entries, "Clients ask for:%s", text)
}

func (w *walk) judgeResource(mark int) {
	a := w.resource
	document := a.JSON()
	w.details[StepResource] = a.URL

	list := document.Get("authorization_servers")
	listed := list.Texts()
	if list.IsString() {
		listed = []string{list.Text()}
	}
	for _, issuer := range listed {
		if webURL(issuer) != nil && len(w.issuers) < maxListed && !slices.Contains(w.issuers, issuer) {
			w.issuers = append(w.issuers, issuer)
		}
	}
	if len(w.issuers) == 0 || !list.IsArray() {
		f := w.add("prm-no-authorization-servers", a.Entries, "authorization_servers %s.", listFault(list))
		f.Found = Quote(list.Compact().String())
		if len(w.issuers) > 0 {
			f.Expected = rawjson.Strings(w.issuers).String()
		}
	}
	w.judgeIdentity(a, document.Get("resource").Text())

	ok := w.passIfClean(mark, "prm-ok", a.Entries)
	ok.Notes = documentNotes(a)
	if slices.Contains(document.Get("scopes_supported").Texts(), "offline_access") {
		ok.Notes = append(ok.Notes, "scopes_supported should not list offline_access, which is not a scope of the resource.")
	}
}

func listFault(list rawjson.Value) string {
	switch {
	case !list.Exists():
		return "is missing"
	case !list.IsArray():
		return fmt.Sprintf("must be a list, and its type is %s", list.Kind())
	case list.Len() == 0:
		return "is empty"
	}
	return "contains no absolute http or https URL"
}

func documentNotes(a *Answer) []string {
	if kind := a.Header.Get("Content-Type"); !strings.Contains(kind, "json") {
		return []string{fmt.Sprintf("Its Content-Type is %q. Strict clients require application/json.", Quote(kind))}
	}
	return nil
}

// judgeIdentity checks that the document is about the endpoint (RFC 9728 §3.3).
func (w *walk) judgeIdentity(a *Answer, named string) {
	var f *finding.Finding
	origin, _ := split(w.endpoint)
	switch resource := webURL(named); {
	case named == "":
		f = w.add("prm-resource-mismatch", a.Entries, "resource is missing, or is not a string.")
	case resource == nil:
		f = w.add("prm-resource-mismatch", a.Entries, "resource is %s, which is not an http or https URL.", Quote(named))
	case len(differingParts(w.endpoint, resource)) == 0:
		return
	case w.differsBySlash(resource):
		f = w.add("url-slash-differs", a.Entries, "The metadata's resource is %s, and clients compare it with the URL that they were given.", Quote(named))
		f.Expected, f.Found = Quote(named), Canonical(w.endpoint.String())
		f.Fix = "Connect to " + Quote(named) + ". The server needs no change."
		f.Remedy = finding.Remedy{Choice: finding.ChooseURL, Value: redact.URL(w.withPathOf(resource))}
		return
	case isParent(resource, w.endpoint):
		fromRoot := a.URL == origin+resourceSuffix && !slices.Contains(w.pointers, a.URL)
		if fromRoot && Canonical(named) == origin {
			return
		}
		f = w.add("prm-resource-parent", a.Entries, "resource is %s. RFC 9728 requires exactly the URL that the client asked for. "+
			"Lenient clients accept this, and so does mcpscope's sign-in.", Quote(named))
	default:
		f = w.add("prm-resource-mismatch", a.Entries, "resource is %s, which differs from the endpoint in its %s.",
			Quote(named), strings.Join(differingParts(w.endpoint, resource), " and "))
		w.proxyNote(f, named)
	}
	f.Expected, f.Found = Canonical(w.endpoint.String()), Quote(named)
}

// differsBySlash reports whether a resource is the endpoint with or without a trailing slash, and is served too.
func (w *walk) differsBySlash(resource *url.URL) bool {
	if !slices.Equal(differingParts(w.endpoint, resource), []string{"path"}) || strings.TrimSuffix(resource.Path, "/") != strings.TrimSuffix(w.endpoint.Path, "/") {
		return false
	}
	return !w.diagnosing || w.source.fromBrowser(http.MethodPost, w.withPathOf(resource))().Status != http.StatusNotFound
}

// withPathOf returns the endpoint with another URL's path.
func (w *walk) withPathOf(other *url.URL) string {
	u := *w.endpoint
	u.Path, u.RawPath = other.Path, other.RawPath
	return u.String()
}
