package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/keeper"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/transcript"
)

func (a *app) connectionOpenCommand() *cobra.Command {
	var f targetFlags
	var idle string
	cmd := &cobra.Command{
		Use:   "open NAME [SERVER]",
		Short: "Connect to a server, and keep that connection under a name",
		Long: `Connect to a server, and keep that connection under a name until it is closed or has been idle.
The server's process has this command's folder and variables. The answers and the log level hold for each later
command that gives none of its own.`,
		Example: `  mcpscope connection open browser --command 'npx -y @playwright/mcp'
  mcpscope connection open db --url localhost:3000/mcp --bearer "$TOKEN" --idle 2h
  mcpscope connection open work files`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(f.takeServer(args[1:])) > 0 {
				return errors.New("connection open takes a name and one server: connection open NAME --command 'CMD ARGS', --url URL or --server NAME")
			}
			if a.keeper == nil {
				return a.spawnKeeper(args[0])
			}
			return a.openConnection(cmd.Context(), &f, idle)
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeServer(cmd, args[1:], typed)
		},
		Annotations: map[string]string{inKeeper: "yes"},
	}
	f.registerForOpening(cmd)
	cmd.Flags().Lookup("timeout").Usage = "give up connecting after this `TIME`: seconds, or such as 2m"
	cmd.Flags().StringVar(&idle, "idle", "", "close it after this `TIME` without a command, or never (default 30m, the setting limits.idle_life)")
	return cmd
}

// spawnKeeper starts the background process, and gives it this very command.
func (a *app) spawnKeeper(name string) error {
	if err := relay.CheckName(name); err != nil {
		return fmt.Errorf("%q cannot be used: %w", name, err)
	}
	// The background process reads the settings again, and gives their warnings.
	a.warnedOnce.Do(func() {})
	settings, err := a.settings(nil)
	if err == nil {
		err = settings.EnsureDataDir()
	}
	if err != nil {
		return err
	}
	folder := relay.FolderIn(settings.DataDir)
	err = keeper.Spawn("connection", "keep", name, "--data-dir", settings.DataDir)
	if errors.Is(err, relay.ErrInUse) {
		advice := "Use it with --connection " + name
		if status, _ := folder.Ask(name, relay.Describe); status.State == relay.Dead {
			advice = "Its server is dead. Start that again with \"mcpscope connection restart " + name + "\""
		}
		return fmt.Errorf("the name %q is in use%s\n%s, choose another name, or end it with: mcpscope connection close %[1]s", name, openOnes(folder, ""), advice)
	}
	if err != nil {
		return err
	}
	return a.relayTo(folder, name)
}

// openConnection runs in the new background process, which ends if it fails.
func (a *app) openConnection(ctx context.Context, f *targetFlags, idle string) (err error) {
	if a.keeper.Choices() != nil {
		return errors.New("the connection is open already")
	}
	defer func() {
		if err != nil {
			a.keeper.Close()
		}
	}()
	c := keeper.Choices{Made: time.Now(), ConfigFlag: a.configFile, ServerListFlag: a.serverList}
	c.Settings, err = a.settings(nil)
	if err != nil {
		return err
	}
	c.Idle, err = parseIdle(idle, c.Settings.Limits.IdleLife)
	if err != nil {
		return flagged("--idle", err)
	}
	c.Profile, err = a.profile(f, c.Settings)
	if err != nil {
		return err
	}
	if err := a.keeper.Configure(c); err != nil {
		a.notes().Warn("the traffic is not being recorded: %v", err)
	}
	return a.startServer(ctx, f, "Opened")
}

func parseIdle(text string, otherwise time.Duration) (time.Duration, error) {
	switch text {
	case "":
		return otherwise, nil
	case "never", "0":
		return 0, nil
	}
	return config.ParseDuration(text)
}

func (a *app) connectionRestartCommand() *cobra.Command {
	var f targetFlags
	cmd := &cobra.Command{
		Use:               "restart NAME",
		Short:             "Start the server again, or open a new session; its state is lost",
		ValidArgsFunction: a.completeConnection,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opened := a.keeper.Choices()
			if list, err := os.Stat(opened.Profile.ServerFile); err == nil && list.ModTime().After(opened.Made) {
				a.notes().Warn("%s has changed, and restart does not read it again. To use a changed entry, close the connection and open it again.", opened.Profile.ServerFile)
			}
			return a.startServer(cmd.Context(), &f, "Restarted")
		},
	}
	cmd.Flags().StringVar(&f.timeout, "timeout", "", "give up connecting after this `TIME`: seconds, or such as 2m")
	cmd.Flags().BoolVar(&f.debug, "debug", false, "print the wire and the server's stderr")
	a.runInKeeper(cmd, onlyArgument)
	return cmd
}

// startServer reports the start as a one-shot command does. done is the first word of its message.
func (a *app) startServer(ctx context.Context, f *targetFlags, done string) error {
	run := &oneShot{ctx: ctx, settings: new(*a.keeper.Choices().Settings)}
	err := a.withTimeoutAndHAR(run, f, nil, func(sink transcript.Sink) error { return a.startWithSink(run, f, sink) })
	if err != nil {
		return err
	}
	return a.sayStarted(ctx, done)
}

func (a *app) startWithSink(run *oneShot, f *targetFlags, sink transcript.Sink) error {
	opts := keeper.StartOptions{Output: a.output(f, sink), Progress: a.notes().Doing, Prepared: func(conn *connect.Connection) {
		run.conn = conn
		a.maskSecretsOf(conn)
		if conn.Account() != nil {
			conn.Account().OnUse = a.sayTokenIsUsed
		}
	}}
	if f.timeout != "" {
		opts.Timeout = run.settings.Limits.StartTimeout
	}
	err := a.keeper.Start(run.ctx, opts)
	a.notes().EndProgress()
	if run.conn == nil {
		return err
	}
	a.notes().Findings(run.conn.Findings()...)
	return explainRefusal(run.ctx, run.conn, err)
}

func (a *app) sayStarted(ctx context.Context, done string) error {
	lasting, err := a.keeper.Lasting(ctx)
	if err != nil {
		return err
	}
	if a.json {
		status := a.keeper.Status()
		status.Commands-- // this one
		return a.printer().Value(status)
	}
	info, end := lasting.Info(), "It stays open until it is closed."
	if idle := a.keeper.Choices().Idle; idle > 0 {
		end = fmt.Sprintf("It closes after %s without a command.", config.FormatDuration(idle))
	}
	a.status("%s %s: %s, protocol %s over %s. %s", done, a.keeper.Name, present.Identity(info.ServerInfo), info.ProtocolVersion, info.Transport, end)
	a.notes().Hint("Try: mcpscope describe --connection %s", a.keeper.Name)
	return nil
}
