package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/text/suggest"
)

// checkFlags are the flags that only check has.
type checkFlags struct {
	all            bool
	ignore         []string
	baseline, wait string
	saves          []string
	clients        clientFlag
}

func (a *app) checkCommand(withTarget targetRunner) *cobra.Command {
	var (
		target = targetFlags{apps: true, separate: true}
		out    reportFlags
		f      checkFlags
	)
	cmd := &cobra.Command{
		Use:   "check [SERVER]",
		Short: "Grade a server against the specification",
		Long: `Grade a server against the revision of the specification that it speaks. No real tool is called.
The report opens with a verdict for each client. With --client, one that fails or loses a tool is exit 1.

Health, handshake and probes always run. Tools, resources and prompts are all checked, unless
--test-X selects some of them. --test-X=false leaves one out.`,
		Example: `  mcpscope check --url localhost:3000/mcp
  mcpscope check --command 'node server.js' --fail-on warnings --output report.json
  mcpscope check --url localhost:3000/mcp --client cursor --client vscode
  mcpscope check --command 'node server.js' --baseline report.json --ignore invalid-cursor`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = target.takeServer(args)
			if len(args) > 0 {
				return fmt.Errorf("a flag names the server, so %q is one argument too many (a value for --test-X needs =)", args[0])
			}
			opts, err := f.options(cmd.Flags(), &target)
			if err != nil {
				return err
			}
			named, err := f.clients.selection()
			if err != nil {
				return err
			}
			var baseline *finding.Report
			if f.baseline != "" {
				baseline, err = finding.ReadFile(f.baseline)
				if err != nil {
					return fmt.Errorf("--baseline: %w", err)
				}
			}
			return withTarget(cmd.Context(), &target, func(run *oneShot) error {
				report := conformance.Check(run.ctx, run.conn, opts)
				a.warnOfUnknownCodes(f.ignore, report)
				report.Required = named.Required(report.Clients)
				report.Ignore(f.ignore)
				report.Baseline(baseline)
				if err := out.saveAll(report, f.saves); err != nil {
					return err
				}
				a.pointToDoctor(report.Findings)
				return a.report(&out, report)
			})
		},
	}
	target.register(cmd)
	out.register(cmd)
	f.clients.register(cmd)
	flags := cmd.Flags()
	for _, group := range conformance.Lists() {
		flags.Bool("test-"+group, false, "check the "+group+", and only the other lists that are selected too; =false leaves them out")
	}
	flags.BoolVar(&f.all, "all", false, "check tools, resources and prompts (the default)")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "accept the findings with this `CODE`")
	flags.StringVar(&f.baseline, "baseline", "", "accept the findings that are also in this JSON `REPORT`")
	flags.StringVar(&f.wait, "wait", "", waitUsage)
	flags.StringArrayVar(&f.saves, "save", nil, saveUsage)
	return cmd
}

func (f *checkFlags) options(flags *pflag.FlagSet, target *targetFlags) (opts conformance.Options, err error) {
	named := func(group string) bool { on, _ := flags.GetBool("test-" + group); return on }
	limited := !f.all && slices.ContainsFunc(conformance.Lists(), named)
	for _, group := range conformance.Lists() {
		if !named(group) && (limited || flags.Changed("test-"+group)) {
			opts.Without = append(opts.Without, group)
		}
	}
	if err := checkSaves(f.saves); err != nil {
		return opts, err
	}
	opts.Wait, err = target.addWait(f.wait)
	return opts, err
}

// warnOfUnknownCodes catches a misspelt --ignore, which would otherwise have no effect and no message.
func (a *app) warnOfUnknownCodes(ignored []string, report *finding.Report, known ...string) {
	for _, rule := range conformance.Rules() {
		known = append(known, rule.Code)
	}
	for _, code := range ignored {
		if !slices.Contains(known, code) && !slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Code == code }) {
			a.notes().Warn("--ignore: no finding has the code %q%s", code, suggest.Hint(code, known))
		}
	}
}
