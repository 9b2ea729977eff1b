package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/system/browser"
	"mcpscope/internal/target"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/web"
)

type serveFlags struct {
	listen, token string
	noOpen        bool
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:         "serve",
		Annotations: map[string]string{serving: "yes"},
		Short:       "Run the web console",
		Args:        cobra.NoArgs,
		RunE:        func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), flags) },
	}
	cmd.Flags().StringVar(&flags.listen, "listen", "", "the console's `ADDRESS` (default 127.0.0.1:9100)")
	cmd.Flags().StringVar(&flags.token, "token", "", "the access `TOKEN`, in place of the random one")
	cmd.Flags().BoolVar(&flags.noOpen, "no-open", false, "do not open a browser")
	return cmd
}

func (a *app) serve(ctx context.Context, flags serveFlags) error {
	settings, err := a.settings(map[string]string{"listen": flags.listen, "token": flags.token})
	if err != nil {
		return err
	}
	if err := settings.CheckListen(); err != nil {
		return err
	}
	listener, err := listen(settings.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	log := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: settings.LogLevel}))
	options := web.Options{Token: settings.Token, Catalog: catalogCommand()}
	kept, err := openData(settings, &options, log)
	if err != nil {
		return err
	}
	defer kept.Close()
	options.Manager = workspace.NewManager(workspace.Options{Settings: settings, Store: kept, NewInspector: conformance.NewInspector, Log: log})
	defer options.Manager.Close()

	link := cmp.Or(settings.PublicURL, "http://"+withBoundPort(listener.Addr(), settings.Listen)) + "/"
	// A service's output goes to a log, which must hold no secret.
	hidesToken := settings.Shared() && !terminal.IsTerminal(a.stdout)
	if !hidesToken {
		link += "?token=" + url.QueryEscape(options.Token)
	}
	switch {
	case a.json:
		_ = a.printer().JSON(rawjson.Object(rawjson.M("url", rawjson.String(link)))) // the console runs without a stdout too
	case hidesToken:
		fmt.Fprintf(a.stdout, "mcpscope is at %s?token=TOKEN, where TOKEN is the setting, or else in %s\n", link, filepath.Join(settings.DataDir, "token"))
	default:
		fmt.Fprintf(a.stdout, "mcpscope is at %s\n", link)
	}
	if !flags.noOpen && !settings.Shared() && terminal.IsTerminal(a.stdout) {
		if err := browser.Open(link); err != nil {
			log.Debug("no browser was opened", "error", err)
		}
	}
	if settings.Shared() {
		log.Info("serving in shared mode", "listen", listener.Addr().String(), "data_dir", settings.DataDir)
		defer log.Info("stopping")
	}
	return serveHTTP(ctx, listener, web.New(options))
}

// openData gets the keys and the store from the data folder. If the folder or the database cannot
// be used, it leaves them as they are, and the console runs from memory.
func openData(settings *config.Config, options *web.Options, log *slog.Logger) (*store.Store, error) {
	var err error
	options.Token, err = settings.AccessToken()
	if err != nil {
		options.Token = rand.Text()
		log.Warn("the access token cannot be stored, so it changes at the next start", "error", err)
	}
	options.CookieKey, err = settings.Secret("cookie.key")
	if err != nil {
		options.CookieKey = rand.Text()
	}
	storing := store.Options{Limits: settings.Limits, NewInspector: conformance.NewInspector}
	kept, err := store.Open(filepath.Join(settings.DataDir, store.FileName), storing)
	if err == nil {
		return kept, nil
	}
	options.StoreProblem = fmt.Errorf("%w. Calls work, but what is recorded now is lost when mcpscope stops", err)
	log.Warn("the transcript is not being kept", "error", err)
	return store.OpenMemory(storing)
}

// withBoundPort returns the host that was asked for, with the port that the listener got.
func withBoundPort(bound net.Addr, asked string) string {
	host, _, _ := net.SplitHostPort(asked)
	_, port, _ := net.SplitHostPort(bound.String())
	return net.JoinHostPort(host, port)
}

// catalogCommand finds cli-catalog-mcp beside this binary or on the PATH.
func catalogCommand() string {
	const name = "cli-catalog-mcp"
	self, _ := os.Executable()
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return target.ShellQuote(path)
		}
	}
	return ""
}
