package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/views"
)

// finishPath is where the browser that began a sign-in ends it, with its cookie.
const finishPath = "/oauth/finish"

func (r *request) signIn() error {
	choices, err := r.readChoices()
	if err != nil {
		return r.report(r.in("/auth"), err, "")
	}
	return r.beginSignIn(choices, "")
}

// stepUp signs in with the last choices. From a refused call it leads back to that call, which is not sent again.
func (r *request) stepUp() error {
	return r.beginSignIn(r.conn.Auth.Choices(), r.field("call"))
}

func (r *request) beginSignIn(choices signin.Choices, call string) error {
	begin := auth.Request{Choices: choices, Owner: r.ws.Owner, Origin: r.origin(r.req), Connection: r.conn.ID, Call: call}
	return r.continueSignIn(r.Manager.SignIns.Begin(r.ctx, r.conn.Auth, begin))
}

func (r *request) continueSignIn(s *auth.SignIn, err error) error {
	switch {
	case err == nil && s.URL != "":
		return r.redirect(r.in("/auth/leave", "draft", r.ws.Drafts.Add(workspace.Draft{Destination: s.URL})))
	case err == nil && s.Call != "":
		return r.afterAuth(r.in("/calls/"+url.PathEscape(s.Call)), nil, "You are signed in with more scopes. Send the call again when you like.")
	}
	return r.afterAuth(r.in("/auth"), err, "You are signed in.")
}

// afterAuth is report, but leaves a fault to the diagnosis, which shows it in its place in the chain.
func (r *request) afterAuth(link string, err error, notice string) error {
	if _, isFault := errors.AsType[*oauth.Fault](err); isFault {
		return r.redirect(link)
	}
	return r.report(link, err, notice)
}

func (r *request) leaveForSignIn() error {
	address := r.draft().Destination
	if !oauth.IsSafe(address) {
		return r.redirect(r.in("/auth"))
	}
	r.w.Header().Set("Refresh", "0; url="+address)
	return r.show(views.AuthLeave(address))
}

// takeCallback needs no session, since the callback may come under another host name than the cookie's.
func (s *server) takeCallback(w http.ResponseWriter, r *http.Request) {
	origin, ticket, err := s.Manager.SignIns.Callback(r.URL.Query())
	if err != nil {
		templ.Handler(views.AuthRefused(err.Error()), templ.WithStatus(http.StatusBadRequest)).ServeHTTP(w, r)
		return
	}
	http.Redirect(w, r, views.WithQuery(origin+finishPath, "ticket", ticket), http.StatusSeeOther)
}

func (r *request) finishSignIn() error {
	s, outcome := r.Manager.SignIns.Finish(r.ctx, r.ws.Owner, r.query("ticket"))
	if s == nil {
		return r.render(http.StatusBadRequest, views.AuthRefused(outcome.Error()))
	}
	if err := r.useConnection(s.Connection); err != nil {
		return err
	}
	return r.continueSignIn(s, outcome)
}

// serveClientDocument needs no session: an authorization server fetches it.
func (s *server) serveClientDocument(w http.ResponseWriter, r *http.Request) {
	origin := s.origin(r)
	document := oauth.NewClientMetadata(origin + signin.CallbackPath)
	document.ID = origin + connect.ClientDocumentPath
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document)
}

// choiceFields pairs the sign-in form's fields with the choices. The secrets are not among them,
// since they are never sent back to the page.
func choiceFields(c *signin.Choices) (texts map[string]*string, ticks map[string]*bool) {
	texts = map[string]*string{"client_id": &c.ClientID, "auth_method": &c.AuthMethod, "document_url": &c.DocumentURL,
		"scope": &c.Scope, "redirect": &c.Redirect, "issuer": &c.Issuer, "pointer": &c.Pointer,
		"assertion_audience": &c.Assertion.Audience, "key_id": &c.Assertion.KeyID, "thumbprint": &c.Assertion.Thumbprint,
		"authorization": &c.Authorization, "token": &c.Token, "registration": &c.Registration}
	return texts, map[string]*bool{"machine": &c.Machine, "no_resource": &c.NoResource, "assume_pkce": &c.AssumePKCE}
}

func choiceValues(c signin.Choices) url.Values {
	values := url.Values{}
	texts, ticks := choiceFields(&c)
	for name, text := range texts {
		values.Set(name, *text)
	}
	for name, on := range ticks {
		if *on {
			values.Set(name, "true")
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		for _, value := range c.Params[name] {
			lines = append(lines, name+"="+value)
		}
	}
	values.Set("params", strings.Join(lines, "\n"))
	return values
}

func (r *request) readChoices() (c signin.Choices, err error) {
	texts, ticks := choiceFields(&c)
	for name, text := range texts {
		*text = strings.TrimSpace(r.field(name))
	}
	for name, on := range ticks {
		*on = r.field(name) != ""
	}
	c.ClientSecret, c.PrivateKey = strings.TrimSpace(r.field("client_secret")), strings.TrimSpace(r.field("private_key"))
	if old := r.conn.Auth.Choices(); cmp.Or(c.ClientID, c.DocumentURL) == cmp.Or(old.ClientID, old.DocumentURL) && c.ClientSecret+c.PrivateKey == "" {
		c.ClientSecret, c.PrivateKey = old.ClientSecret, old.PrivateKey
	}
	c.Params, err = signin.ParseParams(strings.Split(r.field("params"), "\n"))
	return c, err
}
