package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/cli/keeper"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/mcp/transport"
)

// connectionKeepCommand is the background process, which "connection open" starts.
func (a *app) connectionKeepCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "keep NAME",
		Hidden:      true,
		Annotations: map[string]string{serving: "yes"},
		Args:        cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listener, err := relay.FolderIn(a.dataDir).Listen(args[0])
			keeper.Announce(err)
			if err == nil {
				keeper.Serve(cmd.Context(), args[0], listener, runRelayed)
			}
			return err
		},
	}
}

// inKeeper is the annotation of a command that a background process may run.
const inKeeper = "in keeper"

// runInKeeper makes a command run in the background process of the connection that it names, if it names one.
func (a *app) runInKeeper(cmd *cobra.Command, named func(*cobra.Command, []string) (name string, given bool, err error)) {
	run := cmd.RunE
	cmd.Annotations = map[string]string{inKeeper: "yes"}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, given, err := named(cmd, args)
		switch {
		case err != nil:
			return err
		case a.keeper != nil && name != a.keeper.Name:
			return relay.ErrDeclined
		case a.keeper != nil:
			if err := a.keeper.AwaitChoices(cmd.Context()); err != nil {
				return err
			}
			a.warnOfUnreadFiles()
			return run(cmd, args)
		case !given:
			server, _ := cmd.Flags().GetString("server")
			return a.pointToConnection(run(cmd, args), append(args, server))
		}
		folder, err := a.connectionFolder()
		if err != nil {
			return err
		}
		return a.relayTo(folder, name)
	}
}

// connectionFlag counts an empty name as given, since a script whose variable is unset must not reach another server.
func connectionFlag(cmd *cobra.Command, _ []string) (name string, given bool, err error) {
	flag := cmd.Flag("connection")
	return flag.Value.String(), flag.Changed, nil
}

func onlyArgument(cmd *cobra.Command, args []string) (name string, given bool, err error) {
	if len(args) != 1 {
		return "", false, fmt.Errorf(`connection %s takes the name of one connection; "mcpscope connection list" shows them`, cmd.Name())
	}
	return args[0], true, nil
}

func (a *app) relayTo(folder relay.Folder, name string) error {
	code, err := folder.Run(name, a.args)
	if err != nil {
		return explainUnreached(folder, name, err)
	}
	a.notes().Discard() // stderr must end with the command's own failure
	return silentExit(code)
}

// isOfConnection reports whether an error is about a lasting connection itself, so that the doctor is no help.
func isOfConnection(err error) bool {
	return errors.As(err, new(*relay.BrokenError)) || errors.As(err, new(*keeper.DeadError)) || transport.KindOf(err) == transport.Closed ||
		errors.Is(err, transport.ErrNotSent)
}

// runRelayed runs a command in the background process, as its own process would.
func runRelayed(ctx context.Context, k *keeper.Keeper, caller *relay.Caller) (code int, declined bool) {
	a := &app{keeper: k, caller: caller}
	a.stdin, a.stdout, a.stderr = caller.Stdio()
	defer func() {
		// A bug in one command must not cost the server's state.
		if cause := recover(); cause != nil {
			code = a.exit(fmt.Errorf("a bug in mcpscope has ended the command: %v\n%s", cause, debug.Stack()))
		}
	}()
	root := a.root(caller.Arguments())
	if cmd, _, _ := root.Find(a.args); cmd == nil || cmd.Annotations[inKeeper] == "" {
		return 0, true
	}
	err := a.execute(ctx, root)
	for _, end := range a.cleanups {
		end()
	}
	if errors.Is(err, relay.ErrDeclined) {
		return 0, true
	}
	if problem := k.RecordingError(); problem != nil {
		a.notes().Warn("recording is failing: %v", problem)
	}
	return a.exit(cmp.Or(err, caller.Flush())), false
}

// getenv returns a variable of the process that the user started.
func (a *app) getenv(name string) string {
	if a.caller != nil {
		return a.caller.Getenv(name)
	}
	return os.Getenv(name)
}

// path returns the path by which this process reaches a file that the user has named.
func (a *app) path(path string) string {
	if a.caller != nil {
		return a.caller.Path(path)
	}
	return path
}

// resolvePaths applies path to each flag whose value is a file or a folder.
func (a *app) resolvePaths(cmd *cobra.Command) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); a.caller == nil || kind != "FILE" && kind != "FOLDER" && kind != "REPORT" {
			return
		}
		resolve := func(value string) string {
			if transport.IsPEM(value) || strings.HasPrefix(value, "~") {
				return value
			}
			return a.path(value)
		}
		// A value of text cannot be refused.
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			paths := list.GetSlice()
			for i := range paths {
				paths[i] = resolve(paths[i])
			}
			_ = list.Replace(paths)
		} else {
			_ = flag.Value.Set(resolve(flag.Value.String()))
		}
	})
}
