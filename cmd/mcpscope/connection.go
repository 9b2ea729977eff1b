package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/text/suggest"
)

func (a *app) connectionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "connection",
		Aliases: []string{"connections"},
		Short:   "Keep a server's process or session between commands",
		Long: `Keep a server's process or session, and so its state, between commands. A background process holds it.
Give --connection NAME to any command in place of --url, --command or --server.`,
		Example: `  mcpscope connection open demo --command 'mcpscope demo'
  mcpscope call --connection demo 'echo(message: "hi")'
  mcpscope connection close demo`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New(`connection takes open, list, logs, restart or close; see "mcpscope connection --help"`)
			}
			return fmt.Errorf("connection has no command %q%s", args[0], cmp.Or(suggest.Hint(args[0], []string{"open", "list", "logs", "restart", "close"}),
				"; it takes open, list, logs, restart or close"))
		},
	}
	cmd.AddCommand(a.connectionOpenCommand(), a.connectionListCommand(), a.connectionLogsCommand(), a.connectionRestartCommand(),
		a.connectionCloseCommand(), a.connectionKeepCommand())
	return cmd
}

func (a *app) connectionListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the lasting connections, with their state, age and process",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			all, err := a.connections()
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printer().Value(all)
			}
			return a.printer().Connections(all)
		},
	}
}

func (a *app) connections() ([]relay.Status, error) {
	folder, err := a.connectionFolder()
	if err != nil {
		return nil, err
	}
	names, err := folder.Names()
	all := make([]relay.Status, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			var err error
			all[i], err = folder.Ask(name, relay.Describe)
			if broken, is := errors.AsType[*relay.BrokenError](err); is && broken.Silent {
				all[i] = relay.Status{Name: name, State: relay.NotAnswering, PID: broken.PID, Problem: broken.Error()}
			}
		})
	}
	asking.Wait()
	// One may have ended meanwhile.
	return slices.DeleteFunc(all, func(s relay.Status) bool { return s.Name == "" }), err
}

func (a *app) connectionCloseCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "close {NAME... | --all}",
		Short:             "End a connection, its server's process or session, and its background process",
		ValidArgsFunction: a.completeConnection,
		RunE: func(_ *cobra.Command, names []string) error {
			folder, err := a.connectionFolder()
			switch {
			case err != nil:
			case all && len(names) > 0:
				err = errors.New("give names or --all, not both")
			case !all && len(names) == 0:
				err = errors.New("give the name of a connection to close, or --all" + openOnes(folder, ""))
			case all:
				names, err = folder.Names()
			}
			if err != nil {
				return err
			}
			return a.closeConnections(folder, names)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "close every connection of the data folder")
	return cmd
}

func (a *app) closeConnections(folder relay.Folder, names []string) error {
	closed := []relay.Status{}
	var errs []error
	for _, name := range names {
		status, err := folder.Ask(name, relay.Close)
		if broken, is := errors.AsType[*relay.BrokenError](err); is && broken.Silent {
			err = fmt.Errorf("%w If it continues, it closes the connection.", err) //nolint:staticcheck // it is a sentence
		}
		if err != nil {
			errs = append(errs, explainUnreached(folder, name, err))
			continue
		}
		status.State, status.ClosesAt, status.Commands = relay.Closed, time.Time{}, 0
		closed = append(closed, status)
		a.status("Closed %s.", name)
	}
	if a.json && (len(closed) > 0 || errs == nil) {
		errs = append(errs, a.printer().Value(closed))
	}
	return errors.Join(errs...)
}

func (a *app) connectionFolder() (relay.Folder, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return "", err
	}
	if settings.DataDir == "" {
		return "", settings.EnsureDataDir() // its error says what to do
	}
	return relay.FolderIn(settings.DataDir), nil
}

// explainUnreached adds the connections that exist to the error for one that does not.
func explainUnreached(folder relay.Folder, name string, err error) error {
	switch {
	case relay.CheckName(name) != nil:
		return fmt.Errorf("%q cannot be used: %w%s", name, err, openOnes(folder, name))
	case errors.Is(err, relay.ErrStale):
		return fmt.Errorf("there is no connection %q any more: its background process was killed, and the server's state is gone%s", name, openOnes(folder, ""))
	case errors.Is(err, relay.ErrUnknown):
		return fmt.Errorf("there is no connection %q%s\nA connection ends when it has been idle. To open one: mcpscope connection open %s --command 'CMD ARGS', --url URL or --server NAME",
			name, openOnes(folder, name), name)
	}
	return err
}

// openOnes returns the end of a message, with the open connections and the one that is nearest to a name.
func openOnes(folder relay.Folder, name string) string {
	names, _ := folder.Names() // the message is about something else
	if len(names) == 0 {
		return "\nNo connection is open."
	}
	return suggest.Hint(name, names) + "\nOpen connections: " + strings.Join(names, ", ")
}
