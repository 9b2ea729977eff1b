package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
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
		Use:   "tap {-- COMMAND... | --url URL --listen ADDRESS}",
		Short: "Record another client's traffic, for the console",
		Long: `Run between a client and its server, and record their traffic. It shows in the console, now or later.

For a stdio server, put "mcpscope tap --" before its command in the client's config. For an HTTP
server, run the tap and give the client the address that it prints.`,
		Example: `  mcpscope tap -- npx -y @modelcontextprotocol/server-everything
  mcpscope tap --url http://localhost:3000/mcp --listen 127.0.0.1:9110`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == (f.url == "") {
				return errors.New("tap takes one server: -- COMMAND ARGS, or --url URL")
			}
			if f.url != "" {
				return a.tapHTTP(cmd.Context(), &f)
			}
			for _, name := range []string{"listen", "header", "bearer", "login", "insecure", "ca-cert", "client-cert", "client-key"} {
				if cmd.Flags().Changed(name) {
					return fmt.Errorf("--%s is for a tap with --url; a server's own flags go after --", name)
				}
			}
			return a.tapProcess(f.name, args)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.url, "url", "", "the HTTP server's `URL`")
	flags.StringVar(&f.listen, "listen", tap.DefaultAddress, "the loopback `ADDRESS` for the client")
	flags.StringVar(&f.name, "name", "", "the `NAME` under which the console shows it")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a `HEADER` to each request, as 'Name: value'")
	flags.StringVar(&f.bearer, "bearer", "", "add this bearer `TOKEN` to each request")
	flags.BoolVar(&f.login, "login", false, `add the token from "mcpscope login" to each request that has none`)
	f.registerTLS(flags)
	return cmd
}

// tapGCPercent keeps a busy tap small: there may be one for each server of each client.
const tapGCPercent = 50

// newTap never fails: a client's server must start whatever the state of our own files.
func (a *app) newTap(name string) (*tap.Tap, *config.Config) {
	debug.SetGCPercent(tapGCPercent)
	settings, broken := a.settings(nil)
	if broken != nil {
		settings = &config.Config{Settings: config.Default()}
	}
	return tap.New(tap.Options{Name: name, Limits: settings.Limits, Inspector: conformance.Inspector{},
		Warn: func(err error) { a.notes().Warn("mcpscope tap: %v. Traffic still passes.", err) },
		Open: func() (*store.Store, error) {
			// Settings that cannot be read may name another data folder, or allow more to be kept.
			if broken != nil {
				return nil, broken
			}
			if err := settings.EnsureDataDir(); err != nil {
				return nil, err
			}
			return store.Open(filepath.Join(settings.DataDir, store.FileName), store.Options{Limits: settings.Limits, QueueBytes: 2 << 20})
		},
	}), settings
}

// The codes with which a shell reports a command that it cannot run.
const (
	exitNotRunnable = 126
	exitNotFound    = 127
)

func (a *app) tapProcess(name string, command []string) error {
	// A whole command line in one argument is a common mistake in a client's config.
	if _, err := exec.LookPath(command[0]); err != nil && len(command) == 1 && strings.Contains(command[0], " ") {
		if words, err := shellwords.Split(command[0]); err == nil && len(words) > 0 {
			command = words
		}
	}
	t, _ := a.newTap(name)
	state, err := t.Run(command, a.stdin, a.stdout, a.stderr)
	t.Close()
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return &exitError{code: exitNotFound, err: fmt.Errorf("the server's program %q was not found. A client's PATH is often shorter than a shell's, so give its full path", command[0])}
	case err != nil:
		return &exitError{code: exitNotRunnable, err: fmt.Errorf("the server could not be started: %w", err)}
	}
	return &exitError{code: tap.ExitLike(state), err: errPrinted}
}

func (a *app) tapHTTP(ctx context.Context, f *tapFlags) error {
	t, settings := a.newTap(f.name)
	defer t.Close()
	p, err := a.profile(&f.targetFlags, settings)
	if err != nil {
		return err
	}
	conn, err := a.prepare(settings, &f.targetFlags, p, nil)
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
