package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/plural"
)

// followEvery is how often --follow looks for new lines.
const followEvery = 100 * time.Millisecond

func (a *app) connectionLogsCommand() *cobra.Command {
	var follow, clear bool
	var tail int
	cmd := &cobra.Command{
		Use:               "logs NAME",
		Short:             "Show the server's stderr and notifications, also those that came between commands",
		ValidArgsFunction: a.completeConnection,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if tail < 0 {
				return errors.New("--tail takes a number of lines")
			}
			if follow {
				return a.followLog(cmd.Context(), cmp.Or(tail, math.MaxInt))
			}
			return a.showLog(cmp.Or(tail, math.MaxInt), clear)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing lines as they come; with --json, one object a line")
	cmd.Flags().BoolVar(&clear, "clear", false, "forget the lines that are shown, so that the next run shows only new ones")
	cmd.Flags().IntVar(&tail, "tail", 0, "begin with only the newest `N` lines")
	cmd.MarkFlagsMutuallyExclusive("follow", "clear")
	cmd.MarkFlagsMutuallyExclusive("tail", "clear")
	a.runInKeeper(cmd, onlyArgument)
	return cmd
}

func (a *app) showLog(most int, clear bool) (err error) {
	entries, last := a.readLog(0, most)
	switch {
	case a.json:
		err = a.printer().Value(entries)
	case len(entries) == 0:
		a.notes().Hint("The log is empty.")
	default:
		err = a.printer().Log(entries)
	}
	if err == nil && clear && a.caller.Flush() == nil {
		a.keeper.Log.ClearThrough(last)
	}
	return err
}

// readLog returns the newest lines after the one with a number, and the number of the last.
func (a *app) readLog(after, most int) (entries []present.LogEntry, last int) {
	page := a.keeper.Log.Read(eventlog.Filter{After: after, Limit: most})
	missed := page.Dropped
	if after > 0 || page.More {
		missed = 0
	}
	if after > 0 && len(page.Lines) > 0 {
		missed = page.Lines[0].Number - after - 1
	}
	if missed > 0 {
		a.notes().Warn("the log no longer has %s", plural.Count(missed, "earlier line"))
	}
	entries, last = []present.LogEntry{}, after
	for _, line := range page.Lines {
		line.Text = a.keeper.Scrub(line.Text)
		entries, last = append(entries, present.LogEntryOf(line)), line.Number
	}
	return entries, last
}

func (a *app) followLog(ctx context.Context, most int) (err error) {
	a.notes().Release()
	var entries []present.LogEntry
	for last := 0; err == nil; most = math.MaxInt {
		entries, last = a.readLog(last, most)
		if !a.json {
			err = a.printer().Log(entries)
		}
		for i := 0; a.json && err == nil && i < len(entries); i++ {
			err = a.printer().Value(entries[i])
		}
		if err == nil && !transport.Sleep(ctx, followEvery) {
			if transport.Interrupted(ctx).Kind == transport.Closed {
				return nil
			}
			return shown(exitInterrupted, "interrupted")
		}
	}
	return err
}
