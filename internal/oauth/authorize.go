package oauth

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/gateway"
)

// TryAuthorization sends an authorization request as a browser without cookies would, and follows no redirect.
// A refusal of the client or of its redirect URI stays on the authorization server's page, where no client sees it.
func TryAuthorization(ctx context.Context, client *transport.Client, address string) *Answer {
	ctx, cancel := WithTimeout(ctx, DefaultTimeout)
	defer cancel()
	a := Send(transport.WithoutRedirects(ctx), client, http.MethodGet, address, http.Header{"Accept": {"text/html, application/json"}}, nil)
	a.URL, _, _ = strings.Cut(address, "?")
	return a
}

// markup matches what a page does not show.
var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)<script.*?</script>|<[^>]*>`) })

// errorPage returns the text of a refusal that the browser would be left with, or "".
func (a *Answer) errorPage() string {
	if a.Status/100 == 4 {
		// A login page may come with 401, and have the request's parameters in its form.
		return markup().ReplaceAllString(string(a.Body), " ")
	}
	// Some providers redirect to an error page of their own. A redirect to the client has its state.
	to, err := url.Parse(a.Header.Get("Location"))
	if err != nil || a.Status/100 != 3 || to.Query().Has("state") {
		return ""
	}
	return strings.TrimSpace(to.Query().Get("error") + " " + to.Query().Get("error_description"))
}

// RefusesRedirect reports whether the answer to TryAuthorization refuses the redirect URI.
func (a *Answer) RefusesRedirect() bool { return aboutRedirect.in(a.errorPage()) && !a.RefusesClient() }

// RefusesClient reports whether the answer to TryAuthorization says that the client is not known.
func (a *Answer) RefusesClient() bool {
	page := a.errorPage()
	return aboutUnknownClient.in(page) || strings.Contains(page, "invalid_client") && !aboutRedirect.in(page)
}

// AcceptsRequest reports whether the answer to TryAuthorization leads on to a login, a consent or the callback.
func (a *Answer) AcceptsRequest() bool {
	return (a.Status/100 == 2 || a.Status/100 == 3) && a.errorPage() == ""
}

// AuthorizationFault explains an answer to TryAuthorization. It returns nil unless a browser would surely be stopped too.
func (s *Server) AuthorizationFault(a *Answer, redirectURI string, registered bool) *Fault {
	var code string
	switch {
	case a.RefusesClient() && registered:
		code = "client-forgotten"
	case a.RefusesClient():
		code = "client-unknown"
	case a.RefusesRedirect():
		code = "redirect-uri-refused"
	case a.Status != 0 && a.isOutage() && gateway.Recognize(a.Status, a.Header.Get, a.Body).Role != gateway.BotFilter:
		code = "as-down"
	default:
		return nil
	}
	f := NewFinding(code, a.Entries, "GET %s. %s", a.URL, a.Reason())
	if a.Status/100 == 3 {
		f.Detail = "GET " + a.URL + " leads to an error page: " + Quote(a.errorPage())
	}
	if code == "redirect-uri-refused" {
		f.Detail += "\nThe redirect URI is " + redirectURI + "."
	}
	Advise(&f, s.Issuer)
	return &Fault{f}
}
