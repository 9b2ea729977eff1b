package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

func (a *app) diagnoseCommand() *cobra.Command {
	var (
		target   = targetFlags{separate: true}
		report   reportFlags
		register bool
	)
	cmd := &cobra.Command{
		Use:   "diagnose URL|SERVER",
		Short: "Name the broken link in a server's OAuth chain",
		Long: `Follow the OAuth chain from the server's 401 to its authorization server, and name the first step that
fails, with its fix. A token from --bearer, -H or login is checked too. Without --register it only reads.`,
		Example: "  mcpscope diagnose https://example.com/mcp\n  mcpscope diagnose https://example.com/mcp --bearer \"$TOKEN\" --format markdown",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHTTPTarget(cmd, &target, args, func(run *oneShot) error {
				opts := oauth.Options{MadeUpToken: true, Register: register, RedirectURI: signin.LoopbackOrigin + signin.CallbackPath}
				if target.timeout != "" {
					opts.Timeout = run.settings.Limits.RequestTimeout
				}
				return a.report(&report, run.conn.Account().Examine(run.ctx, opts).Report)
			})
		},
	}
	target.register(cmd)
	report.register(cmd)
	cmd.Flags().BoolVar(&register, "register", false, "also register a client, which stays at the authorization server")
	return cmd
}

// withHTTPTarget is withTarget for a command whose argument is a URL or a configured server's name.
func (a *app) withHTTPTarget(cmd *cobra.Command, f *targetFlags, args []string, do func(*oneShot) error) error {
	if err := a.takeTarget(f, args); err != nil {
		return err
	}
	return a.withTarget(cmd.Context(), f, func(run *oneShot) error {
		if run.conn.Account() == nil {
			return fmt.Errorf("%w (-e)", connect.ErrNoOAuth)
		}
		return do(run)
	})
}

// takeTarget makes a command's one argument the target: a URL, or a configured server's name.
func (a *app) takeTarget(f *targetFlags, args []string) error {
	switch {
	case len(args) == 0:
	case f.given():
		return errors.New("name the server once: as the argument, or with --url or --server")
	case a.namesServer(args[0]):
		f.server = args[0]
	case strings.HasPrefix(args[0], "./") || strings.HasPrefix(args[0], "../") || filepath.IsAbs(args[0]) && !strings.HasPrefix(args[0], "//"):
		return fmt.Errorf("%s is a path, and no URL: to start it as a server, give its command line with --command", args[0])
	default:
		f.url = args[0]
	}
	return nil
}

// namesServer reports whether a word is a configured server's name. Otherwise it is a URL, which may lack its scheme.
func (a *app) namesServer(word string) bool {
	if strings.Contains(word, "://") {
		return false
	}
	if !strings.ContainsAny(word, ".:/") && word != "localhost" {
		return true
	}
	settings, err := config.Load(config.Options{File: a.configFile, ServerList: a.serverList, Flags: map[string]string{"data_dir": a.dataDir}})
	return err == nil && hasServer(settings.Servers, word)
}
