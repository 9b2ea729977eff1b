package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/target"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/text/terminal"
)

const rootHelp = `Debug MCP servers in a browser, a shell or CI.

Usage:
  mcpscope                       open the console in a browser
  mcpscope TARGET                open the REPL
  mcpscope TARGET --tool NAME    call one tool
  mcpscope COMMAND [flags]       --describe and --call are short for those commands

TARGET is --url URL, --command 'CMD ARGS', --server NAME or --connection NAME.
`

const exitHelp = `
Exit codes: 0 fine, 1 the thing under test failed, 2 wrong usage or configuration,
3 no connection or a time-out, 4 authorization needed, 5 a JSON-RPC error.
`

func (a *app) addHelp(root *cobra.Command) {
	standard := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd != root {
			standard(cmd, args)
			return
		}
		fmt.Fprint(a.stdout, rootHelp, a.commandHelp(root), "\n", a.heading("Flags"), root.LocalFlags().FlagUsages(), exitHelp)
		a.serverHelp()
	})
	root.SetFlagErrorFunc(flagError)
}

func (a *app) heading(title string) string { return a.printer().Style.Bold(title+":") + "\n" }

func (a *app) commandHelp(root *cobra.Command) string {
	var text strings.Builder
	group := ""
	for _, cmd := range root.Commands() {
		if cmd.GroupID != group {
			group = cmd.GroupID
			text.WriteString("\n" + a.heading(cmp.Or(group, "Other")))
		}
		if !cmd.Hidden {
			fmt.Fprintf(&text, "  %-12s%s\n", cmd.Name(), cmd.Short)
		}
	}
	return text.String()
}

// serverHelp ends the help with the configured servers and what to try on them.
func (a *app) serverHelp() {
	fmt.Fprint(a.stdout, "\n", a.heading("Configured servers"))
	name := ""
	if list, err := a.servers(); err != nil {
		fmt.Fprintln(a.stdout, "They cannot be read:", terminal.Safe(err.Error()))
	} else if err := a.printer().Servers(list); err == nil && len(list.Servers) > 0 {
		name = terminal.Visible(list.Servers[0].Name)
	}
	steps := [][2]string{
		{"mcpscope describe --command 'mcpscope demo'", "see what the demo server offers"},
		{"mcpscope --url http://localhost:3000/mcp", "explore your own in the REPL"},
		{"mcpscope import FILE", "import another client's servers"},
	}
	if name != "" {
		steps = [][2]string{
			{"mcpscope describe " + target.ShellQuote(name), "see its tools"},
			{"mcpscope call " + target.ShellQuote(name+`.TOOL(key: "value")`), "call one"},
			{"mcpscope --server " + target.ShellQuote(name), "explore it in the REPL"},
		}
	}
	fmt.Fprint(a.stdout, "\n", a.heading("Next steps"))
	for _, step := range append(steps, [2]string{"mcpscope COMMAND --help", "see a command's flags"}) {
		fmt.Fprintf(a.stdout, "  %s  %s\n", terminal.Pad(step[0], 43), a.printer().Style.Dim(step[1]))
	}
}

// flagError adds the flag that was probably meant, or else where to find them all.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && len(unknown.GetSpecifiedName()) > 1 {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		if hint := suggest.Hint("--"+unknown.GetSpecifiedName(), names); hint != "" {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}
