package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/revision"
)

// addCompletion completes the names of servers and connections, and the flags' values. It starts and opens nothing.
func (a *app) addCompletion(root *cobra.Command) {
	choices := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	values := map[string]cobra.CompletionFunc{
		"server": func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return a.serverNames(""), cobra.ShellCompDirectiveNoFileComp
		},
		"connection": func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.completeConnection(cmd, nil, typed)
		},
		"tool": func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return a.toolNames(cmd), cobra.ShellCompDirectiveNoFileComp
		},
		"transport": choices("auto", "http", "sse", "stdio"),
		"protocol":  choices(append([]string{"auto"}, revision.Names()...)...),
		"client":    choices(append(clients.Names(), clients.Everyone)...),
		"log-level": choices(mcp.Levels()...),
	}
	connection, _, _ := root.Find([]string{"connection"})
	for _, cmd := range slices.Concat(root.Commands(), connection.Commands()) {
		for flag, complete := range values {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only if the command has its own
			}
		}
		if cmd.ValidArgsFunction == nil && strings.Contains(cmd.Use, "SERVER") {
			cmd.ValidArgsFunction = a.completeServer
		}
	}
}

func (a *app) completeServer(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	flags := cmd.Flags()
	switch {
	case len(args) == 0 && flags.Changed("connection") && (cmd.Name() == "describe" || cmd.Name() == "call" && !flags.Changed("tool")):
		return a.toolNames(cmd), cobra.ShellCompDirectiveNoFileComp
	case len(args) > 0 || flags.Changed("connection") || flags.Changed("url") || flags.Changed("command") || flags.Changed("server"):
		return nil, cobra.ShellCompDirectiveNoFileComp
	case cmd.Name() == "call" && !flags.Changed("tool"):
		return a.serverNames("."), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return a.serverNames(""), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) serverNames(suffix string) []string {
	list, err := a.servers()
	if err != nil {
		return nil
	}
	var names []string
	for _, server := range list.Servers {
		if isCompletable(server.Name) {
			names = append(names, cobra.CompletionWithDesc(server.Name+suffix, server.Kind()))
		}
	}
	return names
}

// isCompletable is false for a name that a shell would evaluate. It may come from a server, or from someone else's repository.
func isCompletable(name string) bool {
	return name != "" && terminal.Visible(name) == name && !strings.ContainsAny(name, "$`\\\"';&|<>(){}*?!")
}

func (a *app) completeConnection(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	folder, err := a.connectionFolder()
	if err != nil || len(args) > 0 && cmd.Name() != "close" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := folder.Names() // an error would disturb the line that is being typed
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), cobra.ShellCompDirectiveNoFileComp
}

// toolNames returns the tools of the connection that a command names.
func (a *app) toolNames(cmd *cobra.Command) (names []string) {
	name, _ := cmd.Flags().GetString("connection")
	folder, err := a.connectionFolder()
	if err != nil || name == "" {
		return nil
	}
	status, _ := folder.Ask(name, relay.ListTools) // an error would disturb the line that is being typed
	for _, tool := range status.Tools {
		if isCompletable(tool.Name) {
			names = append(names, cobra.CompletionWithDesc(tool.Name, terminal.Truncate(terminal.Line(tool.Description), 60)))
		}
	}
	return names
}
