package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/tap"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/transcript/store"
)

type tapFlags struct {
	targetFlags
	listen, name string
	login        bool
}

func (a *app) tapCommand() *cobra.Command {
	var f tapFlags
	cmd := &cobra.Command{
		Use:         "tap {-- COMMAND... | --url URL --listen ADDRESS | --server NAME}",
		Annotations: map[string]string{serving: "yes"},
		Short:       "Record another client's traffic, for the console",
		Long: `Run between a client and its server, and record their traffic. It shows in the console, now or later.

For a stdio server, put "mcpscope tap --" before its command in the client's config. For an HTTP
server, run the tap and give the client the address that it prints.`,
		Example: `  mcpscope tap -- npx -y @modelcontextprotocol/server-everything
  mcpscope tap --url http://localhost:3000/mcp --listen 127.0.0.1:9110`,
		RunE: func(cmd *cobra.Command, args []string) error {
			given := slices.DeleteFunc([]string{strings.Join(args, " "), f.url, f.server}, func(s string) bool { return s == "" })
			if len(given) != 1 {
				return errors.New("tap takes one server: -- COMMAND ARGS, --url URL or --server NAME")
			}
			return a.tap(cmd, &f, args)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.url, "url", "", "the HTTP server's `URL`")
	flags.StringVar(&f.server, "server", "", "a configured server's `NAME`")
	flags.StringVar(&f.listen, "listen", tap.DefaultAddress, "the loopback `ADDRESS` for the client")
	flags.StringVar(&f.name, "name", "", "the `NAME` under which the console shows it")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a `HEADER` to each request, as 'Name: value'")
	flags.StringVar(&f.bearer, "bearer", "", "add this bearer `TOKEN` to each request")
	flags.BoolVar(&f.login, "login", false, `add the token from "mcpscope login" to each request that has none`)
	f.registerSecret(flags)
	f.registerTLS(flags)
	return cmd
}

// tapGCPercent keeps a busy tap small: there may be one for each server of each client.
const tapGCPercent = 50

// tap does not fail for our own files, unless they name the server: a client's server must start whatever
// their state.
func (a *app) tap(cmd *cobra.Command, f *tapFlags, command []string) error {
	debug.SetGCPercent(tapGCPercent)
	settings, broken := a.settings(nil)
	if broken != nil && f.server != "" {
		return broken
	}
	if broken != nil {
		settings = &config.Config{Settings: config.Default()}
	}
	p, err := a.tapProfile(f, settings, command)
	if err != nil {
		return err
	}
	t := tap.New(tap.Options{Name: cmp.Or(f.name, f.server), Limits: settings.Limits, Inspector: conformance.NewInspector(),
		Secrets: connect.ForCommandLine(settings).Secrets(p),
		Warn:    func(err error) { a.notes().Warn("mcpscope tap: %v. Traffic still passes.", err) },
		Found:   func(f finding.Finding) { a.notes().Findings(f) },
		Open: func() (*store.Store, error) {
			// Settings that cannot be read may name another data folder, or allow more to be kept.
			if broken != nil {
				return nil, broken
			}
			if err := settings.EnsureDataDir(); err != nil {
				return nil, err
			}
			return store.Open(filepath.Join(settings.DataDir, store.FileName),
				store.Options{Limits: settings.Limits, QueueBytes: 2 << 20, NewInspector: conformance.NewInspector})
		},
	})
	defer t.Close()
	if p.Target.URL != "" {
		return a.tapHTTP(cmd.Context(), t, f, settings, p)
	}
	for _, name := range []string{"listen", "header", "bearer", "login", "insecure", "ca-cert", "client-cert", "client-key"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for a tap with --url; a server's own flags go after --", name)
		}
	}
	return a.tapProcess(t, p.Target)
}

func (a *app) tapProfile(f *tapFlags, settings *config.Config, command []string) (connect.Profile, error) {
	f.anySecret = true
	if len(command) == 0 {
		return a.profile(&f.targetFlags, settings)
	}
	// A whole command line in one argument is a common mistake in a client's config.
	if _, err := exec.LookPath(command[0]); err != nil && len(command) == 1 && strings.Contains(command[0], " ") {
		if words, err := shellwords.Split(command[0]); err == nil && len(words) > 0 {
			command = words
		}
	}
	p := connect.Profile{Target: target.Target{Command: command}}
	err := a.markSecrets(&f.targetFlags, settings, &p)
	return p, err
}

// The codes with which a shell reports a command that it cannot run.
const (
	exitNotRunnable = 126
	exitNotFound    = 127
)

func (a *app) tapProcess(t *tap.Tap, server target.Target) error {
	state, err := t.Run(server, a.stdin, a.stdout, a.stderr)
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return &exitError{code: exitNotFound, err: fmt.Errorf("the server's program %q was not found. A client's PATH is often shorter than a shell's, so give its full path", server.Command[0])}
	case err != nil:
		return &exitError{code: exitNotRunnable, err: fmt.Errorf("the server could not be started: %w", err)}
	}
	return silentExit(tap.ExitLike(state))
}

func (a *app) tapHTTP(ctx context.Context, t *tap.Tap, f *tapFlags, settings *config.Config, p connect.Profile) error {
	conn, err := a.prepare(ctx, settings, &f.targetFlags, p, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	upstream := tap.Upstream{Client: conn.Options().HTTP, Header: p.Target.Header}
	upstream.URL, err = url.Parse(p.Target.URL)
	if err != nil {
		return err
	}
	if f.login {
		if grant, _ := conn.Account().Grant(); grant == nil {
			return &exitError{code: exitUnauthorized, err: fmt.Errorf("--login: there is no token for this server. Get one with: mcpscope login %s", serverArgument(p))}
		}
		upstream.Authorization = conn.Account().Authorization
	}
	listener, err := listenLocally(f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if upstream.URL.Port() == port && target.IsLoopback(upstream.URL.Hostname()) {
		return errors.New("--url and --listen have the same port, so the tap would call itself; --url is the server's address")
	}
	a.status("Give the client http://%s%s in place of %s", listener.Addr(), upstream.URL.EscapedPath(), p.Endpoint())
	// The server checks Origin itself. But if the tap adds credentials, a page of another site must not get to use them.
	addsCredentials := f.login || len(upstream.Header) > 0 || upstream.URL.User != nil || upstream.URL.RawQuery != "" || f.clientCert+settings.ClientCert != ""
	return serveHTTP(ctx, listener, guardLocal(t.Proxy(upstream), addsCredentials))
}
