package main

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"mcpscope/internal/finding"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/terminal"
)

// reportFlags are the flags of every command that writes a report.
type reportFlags struct{ format, output, failOn string }

// register adds the flags, and checks them before the command does any work.
func (f *reportFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "text, json, markdown or junit")
	flags.StringVar(&f.output, "output", "", "also save the report to this `FILE`, as JSON or as its extension says")
	flags.StringVar(&f.failOn, "fail-on", string(finding.FailOnErrors), "exit 1 on errors, warnings or none")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		_, _, err := f.parse(false)
		return cmp.Or(err, checkWritable("--output", f.output))
	}
}

func (f *reportFlags) parse(json bool) (format finding.Format, failOn finding.FailOn, err error) {
	switch {
	case f.format != "":
		format, err = finding.ParseFormat(f.format)
		if err != nil {
			return "", "", fmt.Errorf("--format: %w", err)
		}
	case json:
		format = finding.JSON
	default:
		format = finding.Text
	}
	failOn, err = finding.ParseFailOn(f.failOn)
	if err != nil {
		return "", "", fmt.Errorf("--fail-on: %w", err)
	}
	return format, failOn, nil
}

// report writes a report to stdout and to --output. The error is exit 1 if --fail-on rejects it.
func (a *app) report(f *reportFlags, report *finding.Report) error {
	format, failOn, err := f.parse(a.json)
	if err != nil {
		return err
	}
	if err := report.Write(a.stdout, format, finding.Options{Style: terminal.Detect(a.stdout, a.noColor), FailOn: failOn}); err != nil {
		return err
	}
	if f.output != "" {
		if err := saveReport(f.output, report, failOn); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
	}
	if report.Rejected(failOn) {
		return &exitError{code: exitFailed}
	}
	return nil
}

// saveReport writes a report in the format that the file's extension names.
func saveReport(path string, report *finding.Report, failOn finding.FailOn) error {
	var file bytes.Buffer
	if err := report.Write(&file, finding.FormatOf(path), finding.Options{FailOn: failOn}); err != nil {
		return err
	}
	return atomicfile.Save(path, file.Bytes(), 0o644)
}
