package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/cli/callexpr"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

// expressionMaxBytes keeps a large result out of the context of a model that calls by expression.
const expressionMaxBytes = "51200"

type callFlags struct {
	requestFlags
	tool, args string
	task, yes  bool
	watch      []string
}

func (a *app) callCommand() *cobra.Command {
	var f callFlags
	cmd := &cobra.Command{
		Use:   "call {'SERVER.TOOL(ARGS)' | TARGET --tool NAME [--args JSON]}",
		Short: "Call one tool",
		Long: `Call one tool. Its text goes to stdout as it is, and everything else to stderr.

ARGS is a JSON object, or its members with bare keys and either quote. An expression's
result may be 51200 bytes long unless --max-bytes says otherwise.`,
		Example: `  mcpscope call 'files.read_text_file(path: "README.md", head: 20)'
  mcpscope call --url localhost:3000/mcp --tool echo --args '{"message": "hi"}'
  mcpscope call --command 'python server.py' 'add(a: 1, b: 2)' --watch .
  jq -n '{path: "."}' | mcpscope call files --tool list_directory --args -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, arguments, err := a.readCall(cmd.Context(), &f, args)
			if err != nil {
				return err
			}
			if len(f.watch) > 0 {
				return a.watchCall(cmd.Context(), &f, mcp.CallTool(name, arguments))
			}
			return a.request(cmd.Context(), &f.requestFlags, present.ToolParts, func(run *oneShot, r mcp.Request) (mcp.Result, error) {
				return a.callTool(run, r, &f, nil)
			}, mcp.CallTool(name, arguments))
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.tool, "tool", "", "the tool's `NAME`")
	flags.StringVar(&f.args, "args", "", "its arguments: `JSON`, @FILE, or - for stdin")
	flags.BoolVar(&f.task, "task", false, "run it as a task, if the tool allows that")
	flags.StringArrayVar(&f.watch, "watch", nil, "restart the server and call again when a file in this `PATH` is saved")
	flags.BoolVarP(&f.yes, "yes", "y", false, "with --watch, repeat a tool that is not marked read-only without asking")
	return cmd
}

// readCall reads either form of a call, and notes in f the server that it names.
func (a *app) readCall(ctx context.Context, f *callFlags, args []string) (tool string, arguments rawjson.Value, err error) {
	switch {
	case len(args) > 1:
		return "", nil, errors.New(`call takes one expression, in quotes for the shell: mcpscope call 'SERVER.TOOL(key: "value")'`)
	case f.tool != "" && len(args) == 1 && (f.given() || strings.Contains(args[0], "(")):
		return "", nil, errors.New("give either an expression or --tool, not both")
	case f.tool != "":
		f.takeServer(args)
		arguments, err = a.readObject(ctx, "--args", f.args)
		return f.tool, arguments, err
	case len(args) == 0:
		return "", nil, errors.New(`name a tool: mcpscope call 'SERVER.TOOL(key: "value")', or a target with --tool NAME`)
	case f.args != "":
		return "", nil, errors.New("--args goes with --tool; an expression has its arguments in the parentheses")
	}
	f.maxBytes = cmp.Or(f.maxBytes, expressionMaxBytes)
	settings, err := a.settings(nil)
	if err != nil {
		return "", nil, err
	}
	if f.given() {
		call, err := callexpr.ParseTool(args[0], settings.Limits.JSONDepth)
		return call.Tool, call.Arguments, err
	}
	servers, err := a.serversIn(settings)
	if err != nil {
		return "", nil, err
	}
	call, err := callexpr.Parse(args[0], servers.AllNames(), settings.Limits.JSONDepth)
	f.server = call.Server
	return call.Tool, call.Arguments, err
}

// callTool sends the call. permit, unless nil, gets the tool as the server lists it, and its error stops the call.
func (a *app) callTool(run *oneShot, r mcp.Request, f *callFlags, permit func(tool mcp.Item, listed bool) error) (mcp.Result, error) {
	name := r.Params.Get("name").Text()
	var unknown error
	r.AsTask = f.task
	r.Listed = func(tools *mcp.List) error {
		tool, found := tools.Find(name)
		if !found {
			// --tool still sends it: the user may want to test how the server treats an unknown name.
			unknown = unlistedTool(name, tools)
			if f.tool == "" {
				return unknown
			}
		} else {
			a.warnOfCall(run, tool, r)
		}
		if permit == nil {
			return nil
		}
		return permit(tool, found)
	}
	result, err := run.client.Do(run.ctx, r)
	switch {
	case unknown == nil || f.tool == "":
	case err != nil:
		err = errors.Join(err, unknown)
	case result.IsError():
		a.notes().Warn("%v", unknown)
	}
	return result, err
}

// warnOfCall says what is wrong with a call that is sent anyway.
func (a *app) warnOfCall(run *oneShot, tool mcp.Item, r mcp.Request) {
	a.notes().Arguments(tool, r.Params.Get("arguments"), run.settings.Limits)
	a.notes().Findings(conformance.JudgeOutputSchema(tool, run.client.Info().Revision)...)
	if r.AsTask && tool.NeverATask(run.client.Info()) {
		a.notes().Warn("the server does not offer %s as a task, so it is sent as a normal call", tool.Key)
	}
}
