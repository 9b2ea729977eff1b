package main

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/terminal"
)

// reportFlags are the flags of every command that writes a report.
type reportFlags struct {
	output string
	format finding.Format // "" unless the flag is given
	failOn finding.FailOn
}

// register adds the flags, and checks them before the command does any work.
func (f *reportFlags) register(cmd *cobra.Command) {
	format := cmd.Flags().String("format", "", "text, json, markdown or junit")
	failOn := cmd.Flags().String("fail-on", string(finding.FailOnErrors), "exit 1 on errors, warnings or none")
	cmd.Flags().StringVar(&f.output, "output", "", "also save the report to this `FILE`, as JSON or as its extension says")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if *format != "" {
			f.format, err = finding.ParseFormat(*format)
		}
		if err != nil {
			return flagged("--format", err)
		}
		f.failOn, err = finding.ParseFailOn(*failOn)
		return cmp.Or(flagged("--fail-on", err), checkWritable("--output", f.output))
	}
}

// report writes a report to stdout and to --output. The error is exit 1 if --fail-on rejects it, and
// that of Ctrl-C if it was stopped.
func (a *app) report(f *reportFlags, report *finding.Report) error {
	format := cmp.Or(f.format, finding.Text)
	if a.json && f.format == "" {
		format = finding.JSON
	}
	if err := report.Write(a.stdout, format, finding.Options{Style: terminal.Detect(a.stdout, a.noColor), FailOn: f.failOn}); err != nil {
		return err
	}
	if err := f.save(report, "--output", f.output); err != nil {
		return err
	}
	switch {
	case report.Stopped:
		return shown(exitInterrupted, "it was stopped before it had finished")
	case report.Rejected(f.failOn):
		return &exitError{code: exitFailed, err: present.Shown(fmt.Errorf("the report on stdout fails: %s", report.Summary), report.Cause())}
	}
	return nil
}

// save writes a report in the format that the file's extension names. With no path it does nothing.
func (f *reportFlags) save(report *finding.Report, flag, path string) error {
	if path == "" {
		return nil
	}
	var file bytes.Buffer
	if err := report.Write(&file, finding.FormatOf(path), finding.Options{FailOn: f.failOn}); err != nil {
		return err
	}
	return flagged(flag, atomicfile.Save(path, file.Bytes(), 0o644))
}

const saveUsage = "like --output, for one more `FILE`"

func checkSaves(paths []string) error {
	for _, path := range paths {
		if err := checkWritable("--save", path); err != nil {
			return err
		}
	}
	return nil
}

// saveAll saves the files of --save.
func (f *reportFlags) saveAll(report *finding.Report, paths []string) error {
	for _, path := range paths {
		if err := f.save(report, "--save", path); err != nil {
			return err
		}
	}
	return nil
}
