package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
)

// namesHAR reports whether the doctor's argument is a recording, and not a server.
func namesHAR(args []string) bool {
	return len(args) == 1 && !strings.Contains(args[0], "://") && strings.EqualFold(filepath.Ext(args[0]), ".har")
}

// doctorRecorded reads a HAR file, or with --tap a tap's run.
func (a *app) doctorRecorded(ctx context.Context, f *doctorFlags, args []string) error {
	named, err := f.clients.selection()
	if err != nil {
		return err
	}
	var report *finding.Report
	if f.tap {
		report, err = a.doctorTap(ctx, strings.Join(args, ""), named)
	} else {
		report, err = a.doctorHAR(args[0], named)
	}
	if err != nil {
		return err
	}
	if report == nil {
		return recording.ErrNoTraffic
	}
	return a.report(&f.report, report)
}

func (a *app) doctorHAR(path string, named clients.Selection) (report *finding.Report, err error) {
	err = a.readHAR(path, func(all iter.Seq2[*transcript.Entry, error]) error {
		entries, err := doctor.Collect(all)
		report = doctor.Read(entries, named)
		return err
	})
	return report, err
}

// tapsSearched is how many of the latest runs --tap looks through.
const tapsSearched = 200

// doctorTap reads the latest run of a tap that has a text in its name, command line or URL.
func (a *app) doctorTap(ctx context.Context, text string, named clients.Selection) (*finding.Report, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return nil, err
	}
	none := fmt.Errorf(`no tap has run with the data folder %s: see "mcpscope tap --help"`, settings.DataDir)
	path := filepath.Join(settings.DataDir, store.FileName)
	if _, err := os.Stat(path); err != nil {
		return nil, none
	}
	stored, err := store.Open(path, store.Options{Limits: settings.Limits, NewInspector: conformance.NewInspector})
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	runs, err := stored.Connections(ctx, store.Scope{Taps: true}, transcript.Tap, tapsSearched)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if strings.Contains(run.Label+"\n"+run.Endpoint, text) {
			a.status("Reading the tap of %s that began %s.", run.Label, humanize.Time(run.Started))
			return doctor.ReadStored(ctx, stored, store.Filter{Taps: true, Connection: run.ID}, named)
		}
	}
	if len(runs) == 0 {
		return nil, none
	}
	return nil, fmt.Errorf("no tap has %q in its name, command line or URL; the latest is %s", text, runs[0].Label)
}
