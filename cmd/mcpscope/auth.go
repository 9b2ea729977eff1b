package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/system/browser"
	"mcpscope/internal/target"
)

// useStoredToken lets a run send the token from login. The user's own Authorization header wins.
func (a *app) useStoredToken(run *oneShot) {
	if run.options.HTTP == nil {
		return
	}
	account := signin.NewAccount(run.options, vault.Open(run.settings.Settings, ""))
	account.OnUse = func(g *signin.Grant) { a.status("Using the token from login, issued by %s.", g.Server.Issuer) }
	if os.Getenv("BROWSER") != "" || a.keyboard() != nil {
		account.StepUp = func(ctx context.Context, g *signin.Grant, refusal *oauth.Answer) bool {
			a.status("The server asks for more scopes: %s.", strings.Join(oauth.ReadDemand(refusal.Header).Scopes, " "))
			_, err := account.SignIn(ctx, g.Choices, signin.Terminal{Visit: a.visit(true), Refusal: refusal})
			if err != nil {
				a.notes().Error("sign-in", err)
			}
			return err == nil
		}
	}
	run.account, run.options.Auth = account, account
}

// visit returns the way to send the user to an authorization request.
func (a *app) visit(open bool) func(*signin.Attempt) {
	return func(attempt *signin.Attempt) {
		for _, f := range attempt.Passed {
			a.notes().Warn("going on, although other clients may not: %s [%s]", f.Title, f.Code)
		}
		a.status("Sign in at:\n%s", attempt.URL)
		if !open {
			return
		}
		if err := browser.Open(attempt.URL); err != nil {
			a.status("No browser could be started (%v). Open the link yourself.", err)
		}
	}
}

// argument names the run's server for another command.
func (run *oneShot) argument() string {
	return target.ShellQuote(cmp.Or(run.profile.Target.Name, run.profile.Endpoint()))
}

// explainRefusal adds the next step to a run's error, if that is a refusal. It asks the spec's URLs
// alone, as sign-in would.
func (run *oneShot) explainRefusal(err error) error {
	refusal := oauth.AnswerOf(err)
	if transport.KindOf(err) != transport.Unauthorized || run.account == nil || !refusal.Refused() {
		return err
	}
	login, diagnose := "mcpscope login "+run.argument(), "mcpscope diagnose "+run.argument()
	if run.options.Target.Header.Get("Authorization") != "" {
		return fmt.Errorf("%w\nTo learn why, pass the same credentials to: %s", err, diagnose)
	}
	var why string
	if trouble := run.account.Trouble(); trouble != nil {
		why = "\nThe stored token is of no use: " + trouble.Error()
	}
	if g, _ := run.account.Grant(); g != nil {
		if f := g.Presented().Judge(refusal)[0]; why == "" {
			why = "\n" + f.Title + " " + run.options.Recorder.Scrub(f.Detail)
		}
		return fmt.Errorf("%w%s\nSign in again: %s", err, why, login)
	}
	_, problem := oauth.Discover(run.ctx, run.options, refusal, oauth.Overrides{})
	if fault, ok := errors.AsType[*oauth.Fault](problem); ok {
		return fmt.Errorf("%w%s\n%s [%s]\nIf you have a token or a key, pass it with --bearer or -H. For the cause and its fix: %s", err, why, fault.Title, fault.Code, diagnose)
	}
	if pointers := oauth.ReadDemand(refusal.Header).Pointers; len(pointers) == 1 && oauth.IsSafe(pointers[0]) && !oauth.IsWellKnown(pointers[0], run.profile.Target.URL) {
		login += " --resource-metadata " + target.ShellQuote(run.options.Recorder.Scrub(pointers[0]))
	}
	return fmt.Errorf("%w%s\nPass a token with --bearer, or sign in: %s", err, why, login)
}
