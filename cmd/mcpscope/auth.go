package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/system/browser"
	"mcpscope/internal/target"
)

// attachTerminal lets an account say that it uses the token from login, and ask for more scopes.
func (a *app) attachTerminal(account *signin.Account) {
	account.OnUse = a.sayTokenIsUsed
	if a.getenv("BROWSER") != "" || a.keyboard() != nil {
		account.StepUp = func(ctx context.Context, g *signin.Grant, refusal *oauth.Answer) bool {
			a.status("The server asks for more scopes: %s.", strings.Join(oauth.ReadDemand(refusal.Header).Scopes, " "))
			_, err := account.SignIn(ctx, g.Choices, signin.Terminal{OpenURL: a.showSignInLink(true), Refusal: refusal})
			if err != nil {
				a.notes().Error("sign-in", err)
			}
			return err == nil
		}
	}
}

func (a *app) sayTokenIsUsed(g *signin.Grant) {
	a.status("Using the token from login, issued by %s.", g.Server.Issuer)
}

// showSignInLink returns a function that prints an attempt's link, and with open also starts a browser.
func (a *app) showSignInLink(open bool) func(*signin.Attempt) {
	return func(attempt *signin.Attempt) {
		a.notes().Release() // the user must see the link now
		for _, f := range slices.Concat(attempt.Passed, attempt.Warnings) {
			a.notes().Warn("continuing, although other clients may stop here: %s [%s]", f.Title, f.Code)
		}
		a.status("Sign in at:\n%s", attempt.URL)
		if !open {
			return
		}
		if err := browser.OpenWith(a.getenv("BROWSER"), attempt.URL); err != nil {
			a.status("No browser could be started (%v). Open the link yourself.", err)
		}
	}
}

// serverArgument names a server for another command.
func serverArgument(p connect.Profile) string {
	return target.ShellQuote(cmp.Or(p.Target.Name, p.Endpoint()))
}

// explainRefusal adds the next step to an authorization error. It requests only the URLs that
// the spec defines, as a sign-in would.
func explainRefusal(ctx context.Context, conn *connect.Connection, err error) error {
	refusal, account := oauth.AnswerOf(err), conn.Account()
	if transport.KindOf(err) != transport.Unauthorized || account == nil || !refusal.Refused() {
		return err
	}
	login, diagnose := "mcpscope login "+serverArgument(conn.Profile()), "mcpscope diagnose "+serverArgument(conn.Profile())
	typed := conn.Options().Target.Header.Get("Authorization") != ""
	var why string
	if lastErr := account.LastError(); lastErr != nil {
		why = "\nThe stored token cannot be used: " + lastErr.Error()
	}
	if root, named := cause.Of(err); named {
		if fault, ok := errors.AsType[*oauth.Fault](account.LastError()); ok && fault.Code == root.Code {
			why = ""
		}
		return fmt.Errorf("%w%s\n%s", err, why, afterCause(root, account, typed, login, diagnose))
	}
	if typed {
		return fmt.Errorf("%w\nTo learn why, pass the same credentials to: %s", err, diagnose)
	}
	if g, _ := account.Grant(); g != nil {
		if f := g.Presented().Judge(refusal)[0]; why == "" {
			why = "\n" + f.Title + " " + conn.Scrub(f.Detail)
		}
		return fmt.Errorf("%w%s\nSign in again: %s", err, why, login)
	}
	_, problem := oauth.Discover(ctx, conn.Options(), refusal, oauth.Overrides{})
	if fault, ok := errors.AsType[*oauth.Fault](problem); ok {
		return fmt.Errorf("%w%s\n%s [%s]\nIf you have a token or a key, pass it with --bearer or -H. For the cause and its fix: %s", err, why, fault.Title, fault.Code, diagnose)
	}
	pointers := oauth.ReadDemand(refusal.Header).Pointers
	if len(pointers) == 1 && oauth.IsSafe(pointers[0]) && !oauth.IsWellKnown(pointers[0], conn.Profile().Target.URL) {
		login += " --resource-metadata " + target.ShellQuote(conn.Scrub(pointers[0]))
	}
	return fmt.Errorf("%w%s\nPass a token with --bearer, or sign in: %s", err, why, login)
}

// afterCause returns the next step for a refusal whose root cause has been named.
func afterCause(root finding.Finding, account *signin.Account, typed bool, login, diagnose string) string {
	if typed {
		return "For the whole chain, pass the same credentials to: " + diagnose
	}
	g, _ := account.Grant()
	switch {
	case g != nil && (root.Remedy.Choice == finding.ChooseSignIn || root.Code == "token-refused"):
		return "Sign in again: " + login
	case g != nil || root.Remedy.Choice != "":
		return "For the whole chain: " + diagnose
	}
	return "If you have a token or a key, pass it with --bearer or -H. For the whole chain: " + diagnose
}
