package main

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/recording"
)

func (a *app) replayCommand() *cobra.Command {
	var (
		f      targetFlags
		out    reportFlags
		yes    bool
		ignore []string
		from   string
	)
	cmd := &cobra.Command{
		Use:   "replay FILE.har [SERVER]",
		Short: "Send a recording's requests again, and show what differs",
		Long: `Make a fresh handshake, send the recorded requests in order, and compare each reply with the recorded
one. Credentials come from the target, never from the file.

Tools that the server does not mark read-only are sent only after you confirm, or with --yes.`,
		Example: `  mcpscope replay bug.har --url localhost:3000/mcp
  mcpscope replay bug.har --command 'node server.js' --yes --ignore /result/structuredContent/time`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 || len(f.takeServer(args[1:])) > 0 {
				return errors.New("replay takes a HAR file and one server: replay FILE.har --url URL, --command 'CMD ARGS' or --server NAME")
			}
			opts := replay.Options{Confirm: func(names []string) (bool, error) { return a.confirmReplay(names, yes) }}
			opts.Ignored, err = replay.ParseIgnored(ignore)
			if err != nil {
				return fmt.Errorf("--ignore: %w", err)
			}
			recorded, err := a.readRecording(args[0], from)
			if err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), &f, func(run *oneShot) error {
				report, err := replay.Run(run.ctx, recorded, run.conn, opts)
				if err != nil {
					return err
				}
				report.Target = run.conn.Profile().Endpoint()
				return a.report(&out, report)
			})
		},
	}
	f.register(cmd)
	out.register(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "also send the tools that are not marked read-only")
	cmd.Flags().StringArrayVar(&ignore, "ignore", nil, "do not count differences at or under this JSON `POINTER`; * is any one key")
	cmd.Flags().StringVar(&from, "from", "", fromUsage)
	return cmd
}

func (a *app) confirmReplay(names []string, yes bool) (bool, error) {
	if yes {
		return true, nil
	}
	list := strings.Join(names, ", ")
	keyboard := a.keyboard()
	if keyboard == nil {
		a.notes().Warn("these are not marked read-only, and are skipped without --yes: %s", list)
		return false, nil
	}
	a.status("These are not marked read-only, so they may change something: %s", list)
	return a.askYes(keyboard, "Send them too?")
}

const fromUsage = "if the file has several servers, use the one with this `TEXT` in its name, URL or command line"

// readRecording reads a HAR file, and says on stderr what is wrong with it or left out.
func (a *app) readRecording(path, from string) (recorded *recording.Recording, err error) {
	err = a.readHAR(path, func(entries iter.Seq2[*transcript.Entry, error]) (err error) {
		recorded, err = recording.Read(entries, from)
		return err
	})
	if _, unclear := errors.AsType[*recording.ChoiceError](err); unclear {
		return nil, fmt.Errorf("%w\nGive --from with a part of one of these", err)
	}
	return recorded, err
}

// readHAR gives read the entries of a file, and says on stderr what is wrong with it.
func (a *app) readHAR(path string, read func(iter.Seq2[*transcript.Entry, error]) error) error {
	settings, err := a.settings(nil)
	if err != nil {
		return err
	}
	file, err := os.Open(a.path(path))
	if err != nil {
		return err
	}
	defer file.Close()
	reader := har.NewReader(file, settings.Limits)
	reader.Secrets().Mark(settings.SecretNames...)
	err = read(reader.Entries())
	a.warn(reader.Summary().Warnings)
	return flagged(path, err)
}
