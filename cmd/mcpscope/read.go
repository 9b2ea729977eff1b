package main

import (
	"errors"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
)

func (a *app) readCommand() *cobra.Command {
	var f requestFlags
	cmd := &cobra.Command{
		Use:   "read [SERVER] URI",
		Short: "Read one resource",
		Example: `  mcpscope read demo lighthouse://station/handbook.md
  mcpscope read --url localhost:3000/mcp file:///logo.png --output logo.png`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				args = f.takeServer(args)
			}
			if len(args) != 1 {
				return errors.New("read takes a server and a URI: mcpscope read SERVER URI, or --url or --command in place of SERVER")
			}
			return a.request(cmd.Context(), &f, present.ResourceParts, withNearest(mcp.Resources, args[0]), mcp.ReadResource(args[0]))
		},
	}
	f.register(cmd)
	return cmd
}
