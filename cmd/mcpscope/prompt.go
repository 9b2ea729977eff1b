package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
)

func (a *app) promptCommand() *cobra.Command {
	var f requestFlags
	cmd := &cobra.Command{
		Use:     "prompt [SERVER] NAME [JSON]",
		Short:   "Get one prompt",
		Long:    "Get one prompt. Its arguments are a JSON object, @FILE, or - for stdin.",
		Example: `  mcpscope prompt demo harbour_briefing '{"harbour": "saltby"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 || len(args) == 2 && !strings.HasPrefix(args[1], "{") {
				args = f.takeServer(args)
			}
			if len(args) == 0 || len(args) > 2 {
				return errors.New("prompt takes a server, a name and optional arguments: mcpscope prompt SERVER NAME '{\"key\": \"value\"}'")
			}
			arguments, err := a.readObject(cmd.Context(), "the arguments", strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			return a.request(cmd.Context(), &f, present.PromptParts, withNearest(mcp.Prompts, args[0]), mcp.GetPrompt(args[0], arguments))
		},
	}
	f.register(cmd)
	return cmd
}
