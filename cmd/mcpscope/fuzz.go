package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/config"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/atomicfile"
)

// fuzzFlags are the flags that only fuzz has.
type fuzzFlags struct {
	tools, ignore        []string
	runs                 int
	seed                 uint64
	yes                  bool
	hangAfter, saveTests string
}

func (a *app) fuzzCommand() *cobra.Command {
	var (
		target = targetFlags{separate: true}
		out    reportFlags
		f      fuzzFlags
	)
	cmd := &cobra.Command{
		Use:   "fuzz [SERVER]",
		Short: "Call tools with generated arguments, and shrink what fails",
		Long: `Call each tool with arguments that are made from its inputSchema: valid ones at the edges, ones that are
invalid in one way, and random combinations. Each failure is shrunk to its smallest arguments, and
comes with a test for "mcpscope test". The same seed gives the same run.

Tools that the server does not mark read-only are called only after you confirm, or with --yes.
Such calls can change or delete data, so use a server whose data you can lose.`,
		Example: `  mcpscope fuzz --command 'node server.js'
  mcpscope fuzz --url localhost:3000/mcp --tool search --runs 2000 --seed 7
  mcpscope fuzz --command 'node server.js' --yes --save-tests tests/found`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = target.takeServer(args)
			if len(args) > 0 {
				return fmt.Errorf("a flag names the server, so %q is one argument too many (a tool is named with --tool)", args[0])
			}
			opts, err := f.options(cmd)
			if err != nil {
				return err
			}
			opts.Confirm = func(tools []string) (bool, error) { return a.confirmFuzz(&f, tools) }
			opts.Progress = a.fuzzProgress()
			opts.OnEvent = a.logPrinter(&target)
			return a.withTarget(cmd.Context(), &target, func(run *oneShot) error {
				report, err := fuzz.Run(run.ctx, run.conn, opts)
				a.notes().EndProgress()
				if err != nil {
					return err
				}
				a.warnOfUnknownCodes(f.ignore, report, fuzz.Codes()...)
				report.Ignore(f.ignore)
				// The report is written even if its tests cannot be saved.
				saveErr := flagged("--save-tests", a.saveFuzzTests(f.saveTests, report))
				err = a.report(&out, report)
				if saveErr != nil {
					return saveErr
				}
				return err
			})
		},
	}
	target.register(cmd)
	out.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.tools, "tool", nil, "fuzz only the tool with this `NAME`; can be repeated")
	flags.IntVar(&f.runs, "runs", 0, fmt.Sprintf("send each tool `N` cases (default: all its edges, and %d random cases)", fuzz.RandomRuns))
	flags.Uint64Var(&f.seed, "seed", 0, "make the random cases from this `NUMBER` (default: a new one)")
	flags.BoolVarP(&f.yes, "yes", "y", false, "also call the tools that are not marked read-only")
	flags.StringVar(&f.hangAfter, "hang-after", fuzz.DefaultHangAfter.String(), "count a call as a hang after this `TIME`")
	flags.StringVar(&f.saveTests, "save-tests", "", "save the test of each finding as a file in this `FOLDER`")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "accept the findings with this `CODE`")
	return cmd
}

func (f *fuzzFlags) options(cmd *cobra.Command) (opts fuzz.Options, err error) {
	opts = fuzz.Options{Tools: f.tools, Runs: f.runs, Seed: f.seed}
	if !cmd.Flags().Changed("seed") {
		opts.Seed = fuzz.NewSeed()
	}
	if cmd.Flags().Changed("runs") && (f.runs < 1 || f.runs > fuzz.MaxRuns) {
		return opts, fmt.Errorf("--runs: %d is not between 1 and %d", f.runs, fuzz.MaxRuns)
	}
	if info, err := os.Stat(f.saveTests); err == nil && !info.IsDir() {
		return opts, fmt.Errorf("--save-tests: %s is a file; name a folder", f.saveTests)
	}
	opts.HangAfter, err = config.ParseDuration(f.hangAfter)
	if err == nil && opts.HangAfter <= 0 {
		err = errors.New("the time must be more than zero")
	}
	return opts, flagged("--hang-after", err)
}

// confirmFuzz refuses a tool that was named and is not confirmed. Of the others it only leaves those out.
func (a *app) confirmFuzz(f *fuzzFlags, tools []string) (bool, error) {
	a.notes().EndProgress()
	keyboard := a.keyboard()
	switch {
	case f.yes:
		return true, nil
	case len(f.tools) > 0:
		for _, tool := range tools {
			if err := a.confirmManyCalls(tool); err != nil {
				return false, err
			}
		}
		return true, nil
	case keyboard == nil:
		return false, nil
	}
	a.status("These tools are not marked read-only, so each call may change something: %s", strings.Join(tools, ", "))
	return a.askYes(keyboard, "Fuzz them too?")
}

// fuzzProgress draws the last line of a terminal. Elsewhere it writes a line for each tool.
func (a *app) fuzzProgress() func(fuzz.Progress) {
	const redrawEvery = 50 * time.Millisecond
	var drawn time.Time
	var last fuzz.Progress
	return func(p fuzz.Progress) {
		switch {
		case p.Tool == "":
			a.notes().Doing(p.Doing)
		case !a.notes().Terminal() && p.Tool != last.Tool:
			a.status("Fuzzing %s (%d of %d)", p.Tool, p.Done+1, p.Total)
		case time.Since(drawn) >= redrawEvery || p.Doing != last.Doing:
			drawn = time.Now()
			a.notes().Doing(fmt.Sprintf("[%d/%d] %s", p.Done+1, p.Total, p))
		}
		last = p
	}
}

// saveFuzzTests never replaces a file, since the user may have changed it.
func (a *app) saveFuzzTests(folder string, report *finding.Report) error {
	for _, f := range report.Findings {
		if folder == "" || f.Test == "" || f.Accepted != "" {
			continue
		}
		path := filepath.Join(folder, fuzz.TestFileName(f))
		if _, err := os.Lstat(path); err == nil {
			a.status("Kept %s, which is already there.", path)
			continue
		}
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		if err := atomicfile.Save(path, []byte(f.Test), 0o644); err != nil {
			return err
		}
		a.status("Saved %s", path)
	}
	return nil
}
