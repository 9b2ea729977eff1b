// Package oauth follows the chain of steps from a server's 401 to its authorization server, and names
// the step that fails. Diagnose also looks where documents are often put by mistake, and writes a report.
// Discover asks only the spec's URLs, for a sign-in. Both apply the same rules.
package oauth

import (
	"cmp"
	"net/url"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
)

// walk is one pass along the chain.
type walk struct {
	source     source
	endpoint   *url.URL
	diagnosing bool // also look where documents are put by mistake, and ask in parallel
	findings   []*finding.Finding
	details    map[string]string // by step

	refusal        *Answer
	demand         Demand
	pointers       []string         // those that clients follow
	hiddenPointers []string         // pointers that clients cannot see or parse
	hidingFault    *finding.Finding // the fault that hides them
	duplicate      *finding.Finding
	resource       *Answer // the protected-resource metadata
	wellKnown      bool    // a client finds that without a pointer
	issuers        []string
	servers        []*Server
	claims         Claims // of the token that was judged
}

func newWalk(from source, endpoint *url.URL, diagnosing bool) *walk {
	return &walk{source: from, endpoint: endpoint, diagnosing: diagnosing, details: map[string]string{}}
}

func (w *walk) add(code string, entries []string, detail string, args ...any) *finding.Finding {
	f := NewFinding(code, entries, detail, args...)
	w.findings = append(w.findings, &f)
	return &f
}

// passIfClean adds a step's passing finding, unless the step has had a fault since mark.
func (w *walk) passIfClean(mark int, code string, entries []string) *finding.Finding {
	f := NewFinding(code, entries, "")
	if !slices.ContainsFunc(w.findings[mark:], func(other *finding.Finding) bool { return other.Group == f.Group }) {
		w.findings = append(w.findings, &f)
	}
	return &f
}

func (w *walk) remove(codes ...string) {
	w.findings = slices.DeleteFunc(w.findings, func(f *finding.Finding) bool { return slices.Contains(codes, f.Code) })
}

func (w *walk) has(codes ...string) bool {
	return slices.ContainsFunc(w.findings, func(f *finding.Finding) bool { return slices.Contains(codes, f.Code) })
}

// downgrade turns the failures since mark into warnings, and says why.
func (w *walk) downgrade(mark int, why string) {
	for _, f := range w.findings[mark:] {
		if f.Status == finding.Fail {
			f.Status, f.Notes = finding.Warn, append(f.Notes, why)
		}
	}
}

func (w *walk) prefetch(addresses ...string) {
	for _, address := range addresses {
		if w.diagnosing {
			w.source.get(address)
		}
	}
}

// search returns the first answer that is wanted, or nil, and the answers before it.
func (w *walk) search(addresses []string, wanted func(*Answer) bool) (hit *Answer, misses []*Answer) {
	w.prefetch(addresses...)
	for _, address := range addresses {
		a := w.source.get(address)()
		if wanted(a) {
			return a, misses
		}
		misses = append(misses, a)
	}
	return nil, misses
}

// guess is search for the places that only a diagnosis tries.
func (w *walk) guess(addresses []string, wanted func(*Answer) bool) *Answer {
	if !w.diagnosing {
		return nil
	}
	hit, _ := w.search(addresses, wanted)
	return hit
}

// reportInconclusive reports a miss that does not show whether a document exists: a TLS failure, or a
// request that is not in a recording.
func (w *walk) reportInconclusive(step string, misses []*Answer) bool {
	if a := first(misses, func(a *Answer) bool { return a.failed(transport.TLS) }); a != nil {
		w.tls(step, a)
		return true
	}
	if a := first(misses, func(a *Answer) bool { return a.unknown }); a != nil {
		w.add("not-recorded", nil, "The recording has no request for %s.", a.URL).Group = step
		return true
	}
	return false
}

func (w *walk) tls(step string, a *Answer) {
	f := w.add("tls", a.Entries, "%s: %s", a.URL, a.Err.Message)
	f.Group, f.Fix = step, cmp.Or(a.Err.Fix, f.Fix)
}

func first(answers []*Answer, is func(*Answer) bool) *Answer {
	if i := slices.IndexFunc(answers, is); i >= 0 {
		return answers[i]
	}
	return nil
}

// proxyNote explains a URL that is http, or local, although the endpoint is neither.
func (w *walk) proxyNote(f *finding.Finding, advertised string) {
	u := webURL(advertised)
	if u != nil && (u.Scheme == "http" && w.endpoint.Scheme == "https" || target.IsLoopback(u.Hostname()) && !target.IsLoopback(w.endpoint.Hostname()) || u.Hostname() == "0.0.0.0") {
		f.Notes = append(f.Notes, "The server seems to sit behind a TLS proxy, and to build URLs from its internal address. "+
			"Configure its public URL, or have the proxy send X-Forwarded-Proto and X-Forwarded-Host, and make the server trust them.")
	}
}
