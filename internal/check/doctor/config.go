package doctor

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/setup"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
)

// ReadConfig says what each client will do with each entry of a file, or with "" of the installed clients' own
// files. It starts nothing. The error says why the named file cannot be opened.
func ReadConfig(path string, named clients.Selection) (*finding.Report, error) {
	reading, err := setup.Read(path, named)
	if err != nil {
		return nil, err
	}
	r := newConfigRecord(strings.Join(reading.Files, ", "), named, reading.Findings)
	r.report.FoldAfter, r.report.ShowPassed = 0, true
	if reading.Files == nil {
		r.report.Target = "no config file"
		r.skip(cause.Config, "No client's file was found. These were looked for: "+strings.Join(reading.Searched, ", "))
	} else {
		r.pass(cause.Config, "Read %s in %s.", english.Plural(reading.Entries, "entry", "entries"), english.Plural(len(reading.Files), "file", ""))
	}
	r.conclude(nil)
	return r.report, nil
}

// Unusable returns the report for a server whose entry we cannot connect with.
func Unusable(server serverlist.Server, err error, named clients.Selection) *finding.Report {
	r := newConfigRecord(server.Name, named, append(setup.Entry(server.File, server.Name, named), setup.Unusable(server, err)))
	r.conclude(nil)
	return r.report
}

func newConfigRecord(target string, named clients.Selection, findings []finding.Finding) *record {
	r := newRecord(target, named)
	r.doubt, r.onlyConfig = "Only the config was read.", true
	for _, step := range r.report.Steps[1:] {
		r.skip(step.ID, "No server was named.")
	}
	r.report.Findings = findings
	return r
}
