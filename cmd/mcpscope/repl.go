package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/repl"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

func (a *app) replCommand() *cobra.Command {
	var f targetFlags
	var live bool
	cmd := &cobra.Command{
		Use:   "repl [SERVER]",
		Short: "Explore a server in an interactive shell",
		Example: `  mcpscope repl
  mcpscope repl demo --live
  printf 'tools\ncall echo {"message": "hi"}\n' | mcpscope --url localhost:3000/mcp`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if rest := f.takeServer(args); len(rest) > 0 {
				return fmt.Errorf("a flag names the server, so %q is one argument too many; a command with arguments goes in quotes", rest[0])
			}
			options, err := a.replOptions(cmd.Context(), &f)
			if err != nil {
				return err
			}
			ctx, interrupts, stop := a.keepInterrupts(cmd.Context())
			defer stop()
			options.Live, options.Interrupts = live, interrupts
			err = repl.Run(ctx, options)
			if failed, is := err.(*repl.FailedLine); is { //nolint:errorlint // one that is joined to it has not been reported
				return silentExit(exitCode(failed.Err))
			}
			return err
		},
	}
	f.register(cmd)
	cmd.Flags().Lookup("timeout").Usage = "give up on a request that is silent for this `TIME` (default 10)"
	cmd.Flags().BoolVar(&live, "live", false, "print notifications as they come")
	return cmd
}

// keepInterrupts makes Ctrl-C end the command that is running, not the shell.
func (a *app) keepInterrupts(ctx context.Context) (_ context.Context, _ <-chan os.Signal, stop func()) {
	if a.caller != nil {
		return ctx, a.caller.KeepInterrupts(), func() {}
	}
	ctx, stopEnding := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	return ctx, interrupts, func() { signal.Stop(interrupts); stopEnding() }
}

func (a *app) replOptions(ctx context.Context, f *targetFlags) (repl.Options, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return repl.Options{}, err
	}
	f.anySecret = true
	a.secrets.Mark(slices.Concat(settings.SecretNames, f.secrets)...)
	a.secrets.AddEnvironment(os.Environ())
	o := repl.Options{In: a.stdin, Out: a.printer(), Status: a.notes(), JSON: a.json, LogLevel: f.logLevel, Limits: settings.Limits, HAR: f.har,
		MaskMessages: f.maskMessages, Secrets: &a.secrets,
		HistoryFile: func() (string, error) { return filepath.Join(settings.DataDir, "history"), settings.EnsureDataDir() },
		Servers:     settings.Servers,
		Resolve: func(d repl.Destination) (connect.Profile, error) {
			if a.keeper != nil && d.Connection == "" {
				return connect.Profile{}, fmt.Errorf("this REPL belongs to the connection %q: start another for another server", a.keeper.Name)
			}
			a.serverCache = nil // the list may have been edited meanwhile
			return a.profile(f.forDestination(d), settings)
		},
		Prepare: func(p connect.Profile, sink transcript.Sink) (*connect.Connection, error) {
			// The marks apply here, since by now the target has the variables of set-env.
			if err := a.markSecrets(f, settings, &p); err != nil {
				return nil, err
			}
			return a.prepare(ctx, settings, f, p, sink)
		},
		Explain: a.explain,
		Report:  func(line int, err error) { a.reportFailure("error", line, err) },
		Path:    a.path,
		Getenv:  a.getenv,
		Check:   a.checkInREPL,
	}
	if f.given() {
		o.Start = &repl.Destination{URL: f.url, Command: f.command, Server: f.server, Connection: f.connection}
	}
	if settings.Origin("limits.request_timeout").Rank != config.FromDefault {
		o.Timeout = settings.Limits.RequestTimeout
	}
	if f.timeout != "" {
		o.Timeout, err = config.ParseDuration(f.timeout)
		if err != nil {
			return o, fmt.Errorf("--timeout: %w", err)
		}
	}
	o.Answers, err = mcp.ParseAnswers("--answer", f.answers)
	if err != nil {
		return o, err
	}
	return o, checkWritable("--har", f.har)
}

// forDestination returns the flags for a destination. Credentials that were given for one target are not sent to another.
func (f *targetFlags) forDestination(d repl.Destination) *targetFlags {
	flags := *f
	if f.given() && (d.URL != f.url || d.Command != f.command || d.Server != f.server) {
		flags = targetFlags{protocol: f.protocol, caCert: f.caCert}
	}
	flags.url, flags.command, flags.server, flags.secrets = d.URL, d.Command, d.Server, nil
	flags.answers = nil // the REPL has them, and may have removed one
	flags.headers, flags.bearer = slices.Concat(flags.headers, d.Headers), cmp.Or(d.Bearer, flags.bearer)
	return &flags
}

// checkInREPL runs the command check with its own flags and output. Unless a flag names another
// server, it checks the REPL's.
func (a *app) checkInREPL(ctx context.Context, p connect.Profile, sink transcript.Sink, args []string) error {
	root := &cobra.Command{Use: "mcpscope", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(a.checkCommand(func(ctx context.Context, f *targetFlags, do func(*oneShot) error) error {
		if f.connection != "" {
			return errors.New("--connection cannot be used inside the REPL: start the REPL with it")
		}
		if f.given() {
			return a.withTarget(ctx, f, do)
		}
		settings, err := a.settings(nil) // a copy, since --timeout changes the limits
		if err != nil {
			return err
		}
		return a.withProfile(&oneShot{ctx: ctx, settings: settings}, f, p, sink, do)
	}))
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) { a.resolvePaths(cmd) }
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(flagError)
	root.SetArgs(slices.Concat([]string{"check"}, args))
	return root.ExecuteContext(ctx)
}
