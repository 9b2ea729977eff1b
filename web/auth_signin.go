package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/views"
)

// finishPath is where the browser that began a sign-in ends it, with its cookie.
const finishPath = "/oauth/finish"

func (v *visit) signIn() error {
	choices, err := v.readChoices()
	if err != nil {
		return v.report(v.in("/auth"), err, "")
	}
	return v.continueSignIn(v.conn.BeginSignIn(v.ctx, choices, v.origin(v.r), ""))
}

// stepUp signs in with the last choices. From a refused call it leads back to that call, which is not sent again.
func (v *visit) stepUp() error {
	return v.continueSignIn(v.conn.BeginSignIn(v.ctx, v.conn.Choices(), v.origin(v.r), v.field("call")))
}

func (v *visit) continueSignIn(s *workspace.SignIn, err error) error {
	switch {
	case err == nil && s.URL != "":
		return v.redirect(v.in("/auth/leave", "draft", v.ws.KeepDraft(workspace.Draft{Destination: s.URL})))
	case err == nil && s.Call != "":
		return v.afterAuth(v.in("/calls/"+url.PathEscape(s.Call)), nil, "You are signed in with more scopes. Send the call again when you like.")
	}
	return v.afterAuth(v.in("/auth"), err, "You are signed in.")
}

// afterAuth is report, but leaves a fault to the diagnosis, which shows it in its place in the chain.
func (v *visit) afterAuth(link string, err error, notice string) error {
	if _, isFault := errors.AsType[*oauth.Fault](err); isFault {
		return v.redirect(link)
	}
	return v.report(link, err, notice)
}

func (v *visit) leaveForSignIn() error {
	address := v.draft().Destination
	if !oauth.IsSafe(address) {
		return v.redirect(v.in("/auth"))
	}
	v.w.Header().Set("Refresh", "0; url="+address)
	return v.show(views.AuthLeave(address))
}

// takeCallback needs no session, since the callback may come under another host name than the cookie's.
func (s *server) takeCallback(w http.ResponseWriter, r *http.Request) {
	origin, ticket, err := s.Manager.Callback(r.URL.Query())
	if err != nil {
		render(w, r, http.StatusBadRequest, views.AuthRefused(err.Error()))
		return
	}
	http.Redirect(w, r, views.WithQuery(origin+finishPath, "ticket", ticket), http.StatusSeeOther)
}

func (v *visit) finishSignIn() error {
	s, err := v.ws.FinishSignIn(v.ctx, v.query("ticket"))
	if s == nil {
		return v.render(http.StatusBadRequest, views.AuthRefused(err.Error()))
	}
	v.conn = s.Connection
	return v.continueSignIn(s, err)
}

// serveClientDocument needs no session: an authorization server fetches it.
func (s *server) serveClientDocument(w http.ResponseWriter, r *http.Request) {
	origin := s.origin(r)
	document := oauth.NewClientMetadata(origin + signin.CallbackPath)
	document.ID = origin + connect.ClientDocumentPath
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document)
}
