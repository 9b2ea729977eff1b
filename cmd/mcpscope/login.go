package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// loginFlags are the user's choices for a sign-in.
type loginFlags struct {
	signin.Choices
	params  []string
	keyFile string
	noOpen  bool
}

func (f *loginFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.ClientID, "client-id", "", "the `ID` of a pre-registered client")
	flags.StringVar(&f.ClientSecret, "client-secret", "", "its `SECRET` (or MCPSCOPE_CLIENT_SECRET)")
	flags.StringVar(&f.keyFile, "private-key", "", "the PEM `FILE` with its key, for private_key_jwt")
	flags.StringVar(&f.Assertion.Audience, "assertion-audience", "", "the `URL` in the aud of private_key_jwt (default the issuer)")
	flags.StringVar(&f.Assertion.KeyID, "key-id", "", "the `ID` of the key, sent as kid")
	flags.StringVar(&f.Assertion.Thumbprint, "cert-thumbprint", "", "the SHA-1 or SHA-256 `HASH` of the key's certificate, sent as x5t or x5t#S256")
	flags.StringVar(&f.AuthMethod, "client-auth", "", "the `METHOD` at the token endpoint: "+strings.Join(signin.AuthMethods(), ", "))
	flags.StringVar(&f.DocumentURL, "client-metadata-url", "", "the `URL` of a client metadata document")
	flags.BoolVar(&f.Machine, "client-credentials", false, "get a token for the client itself, with no browser")
	flags.StringVar(&f.Scope, "scope", "", "ask for exactly these `SCOPES`, separated by spaces")
	flags.StringArrayVar(&f.params, "param", nil, "send an extra parameter, as `NAME=VALUE`, such as audience")
	flags.BoolVar(&f.NoResource, "no-resource", false, "leave out the resource parameter")
	flags.BoolVar(&f.AssumePKCE, "assume-pkce", false, "continue although PKCE is not advertised")
	flags.StringVar(&f.Redirect, "redirect", "", "receive the callback at this `HOST:PORT` or URL (default "+signin.LoopbackOrigin+signin.CallbackPath+")")
	flags.StringVar(&f.Pointer, "resource-metadata", "", "the `URL` of the protected-resource metadata")
	flags.StringVar(&f.Issuer, "issuer", "", "use the authorization server with this `URL`")
	flags.StringVar(&f.Authorization, "authorization-endpoint", "", "use this `URL` in place of the discovered one")
	flags.StringVar(&f.Token, "token-endpoint", "", "use this `URL` in place of the discovered one")
	flags.StringVar(&f.Registration, "registration-endpoint", "", "use this `URL` in place of the discovered one")
	flags.BoolVar(&f.noOpen, "no-open", false, "print the link, and start no browser")
}

func (f *loginFlags) choices(getenv func(string) string) (c signin.Choices, err error) {
	c = f.Choices
	c.Params, err = signin.ParseParams(f.params)
	if err != nil {
		return c, fmt.Errorf("--param: %w", err)
	}
	if f.keyFile != "" {
		key, _, err := textfile.Read(f.keyFile)
		if err != nil {
			return c, fmt.Errorf("--private-key: %w", err)
		}
		c.PrivateKey = string(key)
	}
	if c.ClientID != "" {
		c.ClientSecret = cmp.Or(c.ClientSecret, getenv("MCPSCOPE_CLIENT_SECRET"))
	}
	return c, c.Check()
}

func (a *app) loginCommand() *cobra.Command {
	var (
		target = targetFlags{separate: true}
		flags  loginFlags
	)
	cmd := &cobra.Command{
		Use:   "login URL|SERVER",
		Short: "Sign in with OAuth, and keep the token for other commands",
		Long: `Sign in through a browser ($BROWSER, if set), and keep the token, encrypted, in the data folder.
Other commands then use and refresh it. With no flags, the choices of the last sign-in are used again, until logout.`,
		Example: `  mcpscope login https://example.com/mcp
  mcpscope login https://example.com/mcp --client-id my-app --param audience=https://api.example.com
  mcpscope login https://example.com/mcp --client-credentials --client-id ci --private-key ci.pem`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			choices, err := flags.choices(a.getenv)
			if err != nil {
				return err
			}
			return a.withHTTPTarget(cmd, &target, args, func(run *oneShot) error {
				choices, err := a.repeatChoices(run.conn.Account(), choices)
				if err != nil {
					return err
				}
				return a.login(run, choices, !flags.noOpen)
			})
		},
	}
	target.register(cmd)
	flags.register(cmd)
	return cmd
}

// repeatChoices returns the choices of the last sign-in, if none are given.
func (a *app) repeatChoices(account *signin.Account, given signin.Choices) (signin.Choices, error) {
	old, _ := account.Grant()
	if old == nil || len(given.Describe()) > 0 {
		return given, nil
	}
	c := old.Choices
	if !old.NeedsSecret() {
		return c, nil
	}
	c.ClientSecret = a.getenv("MCPSCOPE_CLIENT_SECRET")
	if c.ClientSecret == "" {
		return c, &exitError{exitUnauthorized, fmt.Errorf("the secret of the client %q was refused: give it again with --client-id and --client-secret, or in MCPSCOPE_CLIENT_SECRET", c.ClientID)}
	}
	return c, nil
}

func (a *app) login(run *oneShot, choices signin.Choices, open bool) error {
	if chosen := choices.Describe(); len(chosen) > 0 {
		a.status("Your choices: %s.", strings.Join(chosen, "; "))
	}
	attempt, err := run.conn.Account().SignIn(run.ctx, choices, signin.Terminal{OpenURL: a.showSignInLink(open)})
	if errors.Is(err, oauth.ErrNotNeeded) {
		a.status("No sign-in is needed: the server answers without a token, and publishes no OAuth metadata.")
		if a.json {
			return a.printer().JSON(rawjson.Object(rawjson.M("signInNeeded", rawjson.Bool(false))))
		}
		return nil
	}
	if fault, ok := errors.AsType[*oauth.Fault](err); ok {
		code := exitUnauthorized
		if fault.Code == "unreachable" || fault.Code == "tls" {
			code = exitNoConnection
		}
		return &exitError{code, fmt.Errorf("%s\nFor the whole chain: mcpscope diagnose %s", run.conn.Scrub(err.Error()), serverArgument(run.conn.Profile()))}
	}
	if err != nil {
		return err
	}
	return a.printGrant(attempt.Grant())
}

// printGrant says what was granted, and never the token.
func (a *app) printGrant(g *signin.Grant) error {
	if a.json {
		return json.NewEncoder(a.stdout).Encode(struct {
			Resource  string    `json:"resource"`
			Issuer    string    `json:"issuer"`
			ClientID  string    `json:"clientId"`
			Scopes    []string  `json:"scopes"`
			Expires   time.Time `json:"expires,omitzero"`
			Renewable bool      `json:"renewable"`
		}{g.Resource, g.Server.Issuer, g.Client.ID, append([]string{}, g.Scopes...), g.Expires, g.Renewable()})
	}
	expires := "at a time that the server does not name"
	if !g.Expires.IsZero() {
		expires = "in " + time.Until(g.Expires).Round(time.Second).String()
	}
	if g.Renewable() {
		expires += ", and is then renewed"
	}
	line := terminal.Line
	_, err := fmt.Fprintf(a.stdout, "Signed in to %s\nIssuer:  %s\nClient:  %s (%s)\nScopes:  %s\nExpires: %s\n", line(g.Resource), line(g.Server.Issuer),
		line(g.Client.ID), g.Client.Origin, line(cmp.Or(strings.Join(g.Scopes, " "), "the server's default")), expires)
	return err
}
