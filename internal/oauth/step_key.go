package oauth

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
)

var keyHeaderName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(x(-[a-z]+)*-(key|token)|[a-z]+(-[a-z]+)+-key)\b`)
})

// lacksOAuth reports whether the walk has found no sign of OAuth.
func (w *walk) lacksOAuth() bool {
	return w.resource == nil && len(w.servers) == 0 && len(w.demand.Pointers) == 0 && w.has("prm-not-found", "prm-requires-auth", "prm-not-json")
}

// judgeStaticKey tells a server that wants a fixed key from one whose OAuth is incomplete. sent are the user's
// headers, and a is the answer to a request with all of them.
func (w *walk) judgeStaticKey(sent http.Header, a *Answer) {
	if !w.lacksOAuth() || !a.Refused() || w.has("token-expired", "token-not-yet-valid", "authorization-header-malformed", "insufficient-scope") {
		return
	}
	said := a.words() + " " + a.Header.Get("WWW-Authenticate")
	wanted := keyHeaderName().FindString(said)
	given := slices.DeleteFunc(slices.Sorted(maps.Keys(sent)), func(name string) bool { return !redact.IsSecretName(name) })
	wantsKey := wanted != "" || aboutAPIKey.in(said)
	var f finding.Finding
	switch {
	case !w.demand.Bearer && strings.HasPrefix(strings.ToLower(a.Header.Get("WWW-Authenticate")), "basic") && sent.Get("Authorization") == "":
		f = NewFinding("api-key-needed", a.Entries, "It answered %s with the challenge %s, and publishes no OAuth metadata.", a.statusLine(), Quote(a.Header.Get("WWW-Authenticate")))
		f.Title = "The server, or a proxy in front of it, wants a name and a password (HTTP Basic)."
		f.Fix, wanted = "Send them in the Authorization header, with the scheme Basic. If clients are to sign in with OAuth, exempt the MCP and /.well-known/ paths.", "Authorization"
	case wanted != "" && sent.Get(wanted) == "", wantsKey && len(given) == 0:
		f = NewFinding("api-key-needed", a.Entries, "%s\nIt publishes no OAuth metadata, so a client that tries to sign in fails.", a.Reason())
		if wanted != "" {
			f.Fix = "Send the key in the header " + wanted + ". Each client needs that header in its own config."
		}
	case len(given) == 0:
		w.noteOnMissingMetadata("If the server has no OAuth and takes a fixed key or token, send that as a header.")
		return
	case w.has("authorization-header-dropped"):
		w.dropDiscovery()
		return
	case w.has("token-audience-mismatch", "token-audience-unexpected") || a.Status == http.StatusForbidden && !wantsKey && !aboutAuthorization().MatchString(said):
		return
	default:
		f = NewFinding("api-key-refused", a.Entries, "The request had %s. %s", strings.Join(given, " and "), a.Reason())
		wanted = cmp.Or(wanted, given[0])
	}
	f.Remedy = finding.Remedy{Choice: finding.ChooseHeader, Value: wanted}
	w.dropDiscovery()
	w.remove("token-refused", "authorization-header-dropped", "token-audience-mismatch")
	w.findings = append(w.findings, &f)
}

// dropDiscovery removes the findings that hold only for a server that is meant to have OAuth.
func (w *walk) dropDiscovery() {
	w.remove("wrong-status", "challenge-missing", "prm-not-found", "prm-requires-auth", "prm-not-json", "bad-token-wrong-status", "bad-token-no-challenge")
}

func (w *walk) noteOnMissingMetadata(note string) {
	for _, f := range w.findings {
		if f.Group == StepResource {
			f.Notes = append(f.Notes, note)
		}
	}
}
