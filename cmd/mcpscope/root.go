package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/config"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/transcript/redact"
)

// app holds the streams and the flags that every command has.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	configFile, serverList, dataDir string
	json, noColor                   bool

	serverCache  *serverlist.List
	secrets      redact.Secrets // those of all targets so far
	warnedOnce   sync.Once
	statusOnce   sync.Once
	statusWriter *present.Status
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "mcpscope",
		Short:         "Debug MCP servers in a browser, a shell or CI",
		Version:       fmt.Sprintf("%s (%s)", buildinfo.Version, buildinfo.Commit()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.InitDefaultHelpFlag()
	root.Flags().BoolP("version", "V", false, "print the version and commit")
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "settings `FILE`, or a server list")
	flags.StringVar(&a.serverList, "mcp-config", "", "server list `FILE`, such as mcp.json")
	flags.StringVar(&a.dataDir, "data-dir", "", "the `FOLDER` for all that mcpscope keeps")
	flags.BoolVar(&a.json, "json", false, "write JSON")
	// A command that writes a report has a --format of its own, which hides this one.
	flags.Func("format", "write `text` or json", a.setFormat)
	flags.BoolVar(&a.noColor, "no-color", false, "write no colour")
	a.addCommands(root)
	a.addHelp(root)
	a.addCompletion(root)
	return root
}

func (a *app) setFormat(name string) error {
	format, _ := finding.ParseFormat(name)
	if format != finding.Text && format != finding.JSON {
		return errors.New("this command writes text or json")
	}
	a.json = format == finding.JSON
	return nil
}

// settings loads the settings. flags holds those that the command's own flags set, by key.
func (a *app) settings(flags map[string]string) (*config.Config, error) {
	options := config.Options{File: a.configFile, ServerList: a.serverList, Flags: map[string]string{"data_dir": a.dataDir}}
	maps.Copy(options.Flags, flags)
	settings, err := config.Load(options)
	if err != nil {
		return nil, err
	}
	// A command may load the settings more than once.
	a.warnedOnce.Do(func() { a.warn(settings.Warnings) })
	return settings, nil
}

// status writes a line to stderr. Its arguments may come from a server.
func (a *app) status(format string, args ...any) { a.notes().Say(format, args...) }

// notes returns the writer of all that goes to stderr.
func (a *app) notes() *present.Status {
	a.statusOnce.Do(func() { a.statusWriter = present.NewStatus(present.NewPrinter(a.stderr, a.noColor)) })
	return a.statusWriter
}

// printer returns the writer of results.
func (a *app) printer() present.Printer { return present.NewPrinter(a.stdout, a.noColor) }

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.notes().Warn("%s", warning)
	}
}

// addCommands adds the commands in the groups and the order of the help.
func (a *app) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Explore", a.serveCommand(), a.replCommand(), a.describeCommand(), a.callCommand(), a.readCommand(), a.promptCommand(), a.demoCommand())
	group("Server lists", a.listCommand(), a.importCommand(), a.exportCommand(), a.mcpCommand())
	group("Authorize", a.diagnoseCommand(), a.loginCommand(), a.logoutCommand())
	group("Check", a.doctorCommand(), a.checkCommand(a.withTarget), a.clientsCommand(), a.snapshotCommand(), a.diffCommand())
	group("Test", a.testCommand(), a.loadCommand(), a.fuzzCommand())
	group("Record", a.tapCommand(), a.replayCommand(), a.mockCommand())
}
