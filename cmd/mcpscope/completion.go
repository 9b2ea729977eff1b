package main

import (
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/revision"
)

// addCompletion completes the servers' names and the flags' values. It never connects.
func (a *app) addCompletion(root *cobra.Command) {
	choices := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	values := map[string]cobra.CompletionFunc{
		"server": func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return a.serverNames(""), cobra.ShellCompDirectiveNoFileComp
		},
		"transport": choices("auto", "http", "sse", "stdio"),
		"protocol":  choices(append([]string{"auto"}, revision.Names()...)...),
		"client":    choices(append(clients.Names(), clients.Everyone)...),
		"log-level": choices(mcp.Levels()...),
	}
	for _, cmd := range root.Commands() {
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
	case len(args) > 0 || flags.Changed("url") || flags.Changed("command") || flags.Changed("server"):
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
		// The list may come from someone else's repository, and shells evaluate completions.
		if terminal.Visible(server.Name) == server.Name && !strings.ContainsAny(server.Name, "$`\\\"';&|<>(){}*?!") {
			names = append(names, cobra.CompletionWithDesc(server.Name+suffix, server.Kind()))
		}
	}
	return names
}
