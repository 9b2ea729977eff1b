package main

import (
	"github.com/spf13/cobra"

	"mcpscope/internal/config/serverlist"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export [SERVER]",
		Short: "Print the servers in Claude Desktop's mcpServers form",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			list, err := a.servers()
			if err != nil {
				return err
			}
			servers, err := list.Servers, list.Conflicts()
			if len(args) == 1 {
				servers = make([]serverlist.Server, 1)
				servers[0], err = list.Get(args[0])
			}
			if err != nil {
				return err
			}
			return a.printer().Text(serverlist.Export(servers...))
		},
	}
}
