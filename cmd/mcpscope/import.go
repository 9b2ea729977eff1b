package main

import (
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/config/serverlist"
)

func (a *app) importCommand() *cobra.Command {
	var options serverlist.ImportOptions
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Merge another client's server list into yours",
		Example: "  mcpscope import ~/.cursor/mcp.json --dry-run",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			done, err := serverlist.Import(args[0], options)
			if err != nil {
				return err
			}
			a.warn(done.Warnings)
			a.reportImport(done, options.DryRun)
			if !a.json {
				return a.printer().Text([]byte(done.Path + "\n"))
			}
			return a.printer().Value(done)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.To, "to", "", "merge into this `FILE`, not ./mcp.json")
	flags.BoolVar(&options.Overwrite, "overwrite", false, "replace a server whose name is taken")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would happen, and write nothing")
	return cmd
}

func (a *app) reportImport(done *serverlist.Imported, dryRun bool) {
	say := func(format string, names []string) {
		if len(names) > 0 {
			a.status(format, strings.Join(names, ", "))
		}
	}
	if dryRun {
		say("Would add: %s", done.Added)
		say("Would replace: %s", done.Replaced)
		say("Would be skipped, as the name is taken (--overwrite replaces): %s", done.Skipped)
		a.status("This was a dry run: nothing was written.")
		return
	}
	say("Added: %s", done.Added)
	say("Replaced: %s", done.Replaced)
	say("Skipped, as the name is taken (--overwrite replaces): %s", done.Skipped)
	if len(done.Added)+len(done.Replaced) == 0 {
		a.status("Nothing was imported.")
	}
}
