package web

import (
	"errors"
	"net/http"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/console/demos"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

func (r *request) diagnosis() (*auth.Diagnosis, error) {
	if r.conn.Source == transcript.Live {
		// The requests of a recheck update the page, so an update must not start one.
		if r.req.Header.Get("X-Live-Update") == "" {
			r.conn.Auth.Recheck(r.ctx)
		}
		return r.conn.Auth.Diagnosis(r.ctx)
	}
	report, err := r.conn.Traffic.Diagnose(r.ctx)
	if report == nil {
		return nil, err
	}
	return &auth.Diagnosis{Diagnosis: &oauth.Diagnosis{Report: report}}, nil
}

func (r *request) showAuth() error {
	d, err := r.diagnosis()
	p, a := r.page("Authorization", "/auth"), views.Auth{Diagnosis: d, Why: "no MCP request in this recording was refused"}
	if err != nil {
		a.Why = err.Error()
	}
	if d == nil {
		return r.show(views.AuthPage(p, a))
	}
	var markdown strings.Builder
	if err := d.Report.Write(&markdown, finding.Markdown, finding.Options{}); err != nil {
		return err
	}
	a.Markdown = markdown.String()
	if r.conn.Source != transcript.Live {
		return r.show(views.AuthPage(p, a))
	}
	a.Grant, err = r.conn.Auth.Grant()
	if err != nil && p.Problem == "" {
		p.Problem = "The stored token cannot be read."
		if p.Allows(connect.SeeMachine) {
			p.Problem += " " + err.Error()
		}
	}
	choices := r.conn.Auth.Choices()
	a.Form, a.KeptSecret, a.KeptKey = choiceValues(choices), choices.ClientSecret != "", choices.PrivateKey != ""
	if typed := r.draft().Values; typed.Has("client_id") {
		a.Form = typed
	}
	a.RedirectURI, a.OwnHeader = r.redirectURI(choices), p.Connection.Profile.Target.Header.Get("Authorization") != ""
	if a.Grant != nil {
		a.Missing = auth.MissingScopes(r.conn.Auth.Refusal())
	}
	return r.show(views.AuthPage(p, a))
}

// origin returns the console's URL as the sender of a request knows it.
func (s *server) origin(r *http.Request) string {
	if s.public != nil {
		return s.public.String()
	}
	return "http://" + r.Host
}

func (r *request) redirectURI(choices signin.Choices) string {
	if uri, err := choices.RedirectURI(r.origin(r.req)); err == nil {
		return uri.String()
	}
	return r.origin(r.req) + signin.CallbackPath
}

func (r *request) diagnose() error {
	var registerAt, notice string
	if r.field("register") != "" {
		registerAt = r.redirectURI(r.conn.Auth.Choices())
	}
	d, err := r.conn.Auth.Diagnose(r.ctx, registerAt)
	if registerAt != "" && err == nil {
		return r.redirect(r.in("/auth") + "#step-" + oauth.StepRegistration)
	}
	if d != nil && d.Before != nil && len(d.Changes()) == 0 {
		notice = "Nothing has changed since the run before."
	}
	return r.report(r.in("/auth"), err, notice)
}

func (r *request) refreshToken() error {
	return r.afterAuth(r.in("/auth"), r.conn.Auth.Renew(r.ctx), "The token is new.")
}

func (r *request) askToForgetToken() error {
	grant, err := r.conn.Auth.Grant()
	if grant == nil && err == nil {
		return r.report(r.in("/auth"), errors.New("this browser has no token for this server"), "")
	}
	form := views.Confirmation{Action: r.in("/auth/forget"), Back: r.in("/auth")}
	return r.show(views.ForgetTokenPage(r.page("Forget the token", "/auth"), grant, form))
}

func (r *request) forgetToken() error {
	outcome, err := r.conn.Auth.Forget(r.ctx)
	return r.afterAuth(r.in("/auth"), err, "The token is forgotten. "+outcome)
}

// breakDemo moves the tour's connection to the demo with another broken link, or with none.
func (r *request) breakDemo() error {
	p := r.conn.Status().Profile
	if _, ok := demos.Fault(p.Demo); !ok {
		return errNoPage
	}
	p.Demo = demos.OAuth
	if r.field("repair") == "" {
		p.Demo = demos.Broken(r.field("break"))
	}
	err := r.conn.Reconnect(p)
	r.conn.Wait(r.ctx, handshakeWait)
	return r.report(r.in("/auth"), err, "")
}
