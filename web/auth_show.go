package web

import (
	"net/http"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

func (v *visit) showAuth() error {
	d, err := v.conn.Diagnosis(v.ctx)
	p, a := v.page("Authorization", "/auth"), views.Auth{Diagnosis: d, Why: "no MCP request in this recording was refused"}
	if err != nil {
		a.Why = err.Error()
	}
	if d == nil {
		return v.show(views.AuthPage(p, a))
	}
	var markdown strings.Builder
	if err := d.Report.Write(&markdown, finding.Markdown, finding.Options{}); err != nil {
		return err
	}
	if a.Markdown = markdown.String(); v.conn.Source != transcript.Live {
		return v.show(views.AuthPage(p, a))
	}
	if a.Grant, err = v.conn.Grant(); err != nil && p.Problem == "" {
		if p.Problem = "The stored token cannot be read."; p.Allows(connect.SeeMachine) {
			p.Problem += " " + err.Error()
		}
	}
	choices := v.conn.Choices()
	a.Form, a.KeptSecret, a.KeptKey = choiceValues(choices), choices.ClientSecret != "", choices.PrivateKey != ""
	if typed := v.draft().Values; typed.Has("client_id") {
		a.Form = typed
	}
	a.RedirectURI, a.Overruled = v.redirectURI(choices), p.Connection.Profile.Target.Header.Get("Authorization") != ""
	if refusal := v.conn.Refusal(); refusal != nil && a.Grant != nil {
		if demand := oauth.ReadDemand(refusal.Header); demand.InsufficientScope() {
			a.Missing = demand.Scopes
		}
	}
	return v.show(views.AuthPage(p, a))
}

// origin returns the console's URL as the sender of a request knows it.
func (s *server) origin(r *http.Request) string {
	if s.public != nil {
		return s.public.String()
	}
	return "http://" + r.Host
}

func (v *visit) redirectURI(choices signin.Choices) string {
	if uri, err := choices.RedirectURI(v.origin(v.r)); err == nil {
		return uri.String()
	}
	return v.origin(v.r) + signin.CallbackPath
}

func (v *visit) diagnose() error {
	var registerAt, notice string
	if v.field("register") != "" {
		registerAt = v.redirectURI(v.conn.Choices())
	}
	d, err := v.conn.Diagnose(v.ctx, registerAt)
	if registerAt != "" && err == nil {
		return v.redirect(v.in("/auth") + "#step-" + oauth.StepRegistration)
	}
	if d != nil && d.Before != nil && len(d.Changes()) == 0 {
		notice = "Nothing has changed since the run before."
	}
	return v.report(v.in("/auth"), err, notice)
}

func (v *visit) refreshToken() error {
	return v.afterAuth(v.in("/auth"), v.conn.RenewToken(v.ctx), "The token is new.")
}

func (v *visit) forgetToken() error {
	outcome, err := v.conn.ForgetToken(v.ctx)
	return v.afterAuth(v.in("/auth"), err, "The token is forgotten. "+outcome)
}

// breakDemo moves the tour's connection to the demo with another broken link, or with none.
func (v *visit) breakDemo() error {
	p := v.conn.Status().Profile
	if !strings.HasPrefix(p.Demo, workspace.OAuthDemo) {
		return errNoPage
	}
	if p.Demo = workspace.OAuthDemo; v.field("repair") == "" {
		p.Demo += ":" + v.field("break")
	}
	err := v.conn.Reconnect(p)
	v.conn.Settle(v.ctx, connectPatience)
	return v.report(v.in("/auth"), err, "")
}
