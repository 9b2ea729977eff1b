package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/check/load"
	"mcpscope/internal/cli/callexpr"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/text/textfile"
)

func (a *app) loadCommand() *cobra.Command {
	var (
		target          targetFlags
		out             reportFlags
		tool, arguments string
		yes             bool
	)
	cmd := &cobra.Command{
		Use:   "load [SERVER] --tool NAME [--args JSON]",
		Short: "Call one tool many times, and measure latency and errors",
		Long: `Call one tool many times, and report the latency, the throughput and the errors. No call is sent twice.
By default any error is exit 1. Ctrl-C still gives the report.

Without --rate, a call begins when another has ended. With it, calls begin on time whatever the server
does, and latency counts from when a call was due.

A tool that the server does not mark read-only is called only after you confirm, or with --yes.`,
		Example: `  mcpscope load --url localhost:3000/mcp --tool search --args '{"query": "cats"}' --requests 1000
  mcpscope load --command 'node server.js' --tool search --args @queries.jsonl --rate 50 --duration 1m
  mcpscope load weather --tool forecast --connections 8 --concurrency 32 --max-p99 250ms --max-errors 1%`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if extra := target.takeServer(args); len(extra) > 0 {
				return fmt.Errorf("a flag names the server, so %q is one argument too many (the tool goes after --tool)", extra[0])
			}
			if tool == "" {
				return errors.New("name the tool to call with --tool NAME")
			}
			opts := load.Options{Tool: tool, Progress: a.notes().Load, OnEvent: a.logPrinter(&target), RecordAll: target.har != "" || target.debug}
			opts.Confirm = func(tool string) error {
				if yes {
					return nil
				}
				a.notes().EndProgress()
				return a.confirmManyCalls(tool)
			}
			opts.Plan, err = readLoadPlan(cmd.Flags(), target.timeout)
			if err != nil {
				return err
			}
			if target.connection != "" && opts.Connections > 1 {
				return errors.New("a lasting connection has one session or process, so --connections needs --url, --command or --server")
			}
			opts.Arguments, err = a.readLoadArguments(cmd.Context(), arguments)
			if err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), &target, func(run *oneShot) error {
				report, err := load.Run(run.ctx, run.conn, opts)
				a.notes().EndProgress()
				if err != nil {
					return err
				}
				return a.report(&out, report.Report)
			})
		},
	}
	target.register(cmd)
	out.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&tool, "tool", "", "the tool's `NAME`")
	flags.StringVar(&arguments, "args", "", "its arguments: `JSON`, @FILE, or - for stdin; JSON Lines are used in turn")
	flags.String(string(load.Requests), "", fmt.Sprintf("make `N` calls (default %d)", load.DefaultRequests))
	flags.String(string(load.Duration), "", fmt.Sprintf("begin calls for this `TIME` (default with --rate: %s)", load.DefaultDuration))
	flags.String(string(load.Rate), "", "begin `N` calls a second, whether or not earlier ones have ended")
	flags.String(string(load.Concurrency), "", fmt.Sprintf("have at most `N` calls open in all (default %d, and %d with --rate)", load.DefaultConcurrency, load.MaxConcurrency))
	flags.String(string(load.Connections), "", "spread the calls over `N` sessions or processes (default 1)")
	flags.String(string(load.CallTimeout), "", "give up one call after this `TIME`; --timeout is for the whole run")
	flags.String(string(load.MaxP99), "", "fail if the p99 is above this `TIME`, such as 250ms")
	flags.String(string(load.MaxErrors), "", "allow `N` calls to fail, or a percentage such as 1% (default 0)")
	flags.BoolVarP(&yes, "yes", "y", false, "call a tool that is not marked read-only without asking")
	return cmd
}

func readLoadPlan(flags *pflag.FlagSet, timeout string) (load.Plan, error) {
	choices := load.Choices{}
	for _, choice := range load.AllChoices() {
		if flag := flags.Lookup(string(choice)); flag.Changed {
			choices[choice] = flag.Value.String()
		}
	}
	plan, err := choices.Plan(connect.RunCap{}, func(c load.Choice) string { return "--" + string(c) })
	if err != nil {
		return plan, err
	}
	// A --timeout that does not parse is refused later, under its own name.
	if whole, err := config.ParseDuration(timeout); err == nil && whole <= plan.Length() {
		return plan, fmt.Errorf("--timeout ends the whole run after %s, but its calls begin for %s. To bound one call, use --call-timeout", whole, plan.Length())
	}
	return plan, nil
}

// readLoadArguments reads --args as call does, and also as JSON Lines.
func (a *app) readLoadArguments(ctx context.Context, source string) (all []load.Arguments, err error) {
	if source == "" {
		return nil, nil
	}
	data, name := []byte(source), "--args"
	if path, isFile := strings.CutPrefix(source, "@"); isFile || source == "-" {
		data, err = a.readMessageFile(ctx, path)
		if err != nil {
			return nil, flagged(name, err)
		}
		if path != "-" {
			name += ": " + path
		}
	}
	all, err = load.ParseArguments(data)
	if err == nil {
		return all, nil
	}
	// As with call, one object may have bare keys and either quote.
	text, _, _ := textfile.Decode(data)
	if object, looseErr := callexpr.ParseArguments(string(text), 0); looseErr == nil && object.Len() > 0 {
		return []load.Arguments{{Value: object}}, nil
	}
	return nil, flagged(name, err)
}
