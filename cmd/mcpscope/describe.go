package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/text/suggest"
)

func (a *app) describeCommand() *cobra.Command {
	var f targetFlags
	var jq jqFlag
	cmd := &cobra.Command{
		Use:   "describe [SERVER] [TOOL]",
		Short: "Show what a server offers, or one tool in full",
		Example: `  mcpscope describe demo
  mcpscope describe demo plan_voyage
  mcpscope describe --url localhost:3000/mcp --jq '.tools[].name'`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = f.takeServer(args)
			if len(args) > 1 {
				return errors.New("a flag names the server, so describe takes only a TOOL")
			}
			filter, err := jq.compile()
			if err != nil {
				return err
			}
			out := output{filter: filter}
			return a.withClient(cmd.Context(), &f, func(run *oneShot) error {
				if len(args) == 1 {
					return a.describeTool(run, args[0], out)
				}
				c := contract.Read(run.ctx, run.client)
				if filter != nil {
					// The error of a list comes first, since it decides the exit code.
					return errors.Join(c.Err(), a.writeFiltered(run.ctx, out, c.JSON()))
				}
				if a.json {
					return cmp.Or(a.printer().JSON(c.JSON()), c.Err())
				}
				return cmp.Or(a.printer().Contract(c), c.Err())
			})
		},
	}
	f.register(cmd)
	jq.register(cmd)
	return cmd
}

func (a *app) describeTool(run *oneShot, name string, out output) error {
	tools, err := run.client.List(run.ctx, mcp.Tools)
	tool, found := tools.Find(name)
	switch {
	case !found:
		return cmp.Or(err, unlistedTool(name, tools))
	case out.filter != nil:
		return a.writeFiltered(run.ctx, out, tool.Raw)
	case a.json:
		return a.printer().JSON(tool.Raw)
	}
	if err := a.printer().Tool(tool, run.client.Info()); err != nil {
		return err
	}
	call := name + "(" + present.Example(tool) + ")"
	if server := run.conn.Profile().Target.Name; server != "" {
		a.notes().Hint("\nTo call it: mcpscope call %s", target.ShellQuote(server+"."+call))
	}
	return nil
}

func unlistedTool(name string, tools *mcp.List) error {
	return fmt.Errorf("the server lists no tool %q%s", name, cmp.Or(suggest.Hint(name, tools.Keys()), `; "mcpscope describe" shows what it has`))
}
