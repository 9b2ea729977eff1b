package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the configured servers",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list, err := a.servers()
			if err != nil {
				return err
			}
			if a.json {
				return cmp.Or(a.printer().JSON(present.ServersJSON(list)), list.Conflicts())
			}
			return cmp.Or(a.printer().Servers(list), list.Conflicts())
		},
	}
}

// mcpCommand gives "mcp list", as other clients spell it.
func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "The same as list, as \"mcp list\"", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(a.listCommand())
	return cmd
}
