package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/keeper"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/config"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/system/memory"
	"mcpscope/internal/transcript/redact"
)

// app holds the streams and the flags that every command has.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	args           []string // with their command first

	// These are set for a command that runs in the background process of a lasting connection.
	keeper   *keeper.Keeper
	caller   *relay.Caller
	cleanups []func() // for the end of the command, which is not that of the process

	configFile, serverList, dataDir string
	json, noColor                   bool
	parsed                          bool // the flags have been read

	serverCache  *serverlist.List
	secrets      redact.Secrets // those of all targets so far
	warnedOnce   sync.Once
	statusOnce   sync.Once
	statusWriter *present.Status
}

func init() { cobra.EnableCommandSorting = false }

// root returns the commands for a command line, which it notes in a.args.
func (a *app) root(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "mcpscope",
		Short:         "Debug MCP servers in a browser, a shell or CI",
		Version:       buildinfo.String(),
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
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) { a.beforeRun(cmd) }
	a.addHelp(root)
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	// Cobra keeps the functions for completion in a global table, which would grow with each relayed command.
	if a.addCommands(root, first) && a.keeper == nil {
		a.addCompletion(root)
	}
	a.args = dispatch(root, args)
	return root
}

// execute runs the command in a.args.
func (a *app) execute(ctx context.Context, root *cobra.Command) error {
	if asksForJSON(a.args) {
		root.SetVersionTemplate(fmt.Sprintf(`{"version":%q,"commit":%q}`+"\n", buildinfo.Version, buildinfo.Commit()))
	}
	root.SetArgs(a.args)
	err := root.ExecuteContext(ctx)
	if !a.parsed {
		a.json = asksForJSON(a.args)
	}
	return err
}

// asksForJSON reads a command line that may be wrong.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	format := slices.Index(args, "--format")
	isJSON := func(arg string) bool { return arg == "--json" || arg == "--json=true" || arg == "--format=json" }
	return slices.ContainsFunc(args, isJSON) || format >= 0 && format+1 < len(args) && args[format+1] == "json"
}

// serving is the annotation of a command that runs until it is stopped.
const serving = "serving"

// beforeRun comes once the flags have been read.
func (a *app) beforeRun(cmd *cobra.Command) {
	a.parsed = true
	if format, _ := finding.ParseFormat(cmd.Flag("format").Value.String()); format == finding.JSON {
		a.json = true
	}
	if a.json && cmd.Annotations[serving] == "" {
		a.notes().Hold()
	}
	if a.keeper == nil && cmd.Annotations[serving] == "" {
		memory.ExpectShortRun()
	}
	a.resolvePaths(cmd)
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
	if a.inBackground() {
		return new(*a.keeper.Choices().Settings), nil
	}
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

// maker makes a command. It has the name, so that a run need not make the others.
type maker struct {
	name string
	make func() *cobra.Command
}

type commandGroup struct {
	title  string
	makers []maker
}

// commands returns all in the groups and the order of the help.
func (a *app) commands() []commandGroup {
	check := func() *cobra.Command { return a.checkCommand(a.withTarget) }
	return []commandGroup{
		{"Explore", []maker{{"serve", a.serveCommand}, {"repl", a.replCommand}, {"describe", a.describeCommand}, {"call", a.callCommand},
			{"read", a.readCommand}, {"prompt", a.promptCommand}, {"connection", a.connectionCommand}, {"demo", a.demoCommand}}},
		{"Server lists", []maker{{"list", a.listCommand}, {"import", a.importCommand}, {"export", a.exportCommand}, {"mcp", a.mcpCommand}}},
		{"Authorize", []maker{{"diagnose", a.diagnoseCommand}, {"login", a.loginCommand}, {"logout", a.logoutCommand}}},
		{"Check", []maker{{"doctor", a.doctorCommand}, {"check", check}, {"clients", a.clientsCommand}, {"snapshot", a.snapshotCommand}, {"diff", a.diffCommand}}},
		{"Test", []maker{{"test", a.testCommand}, {"load", a.loadCommand}, {"fuzz", a.fuzzCommand}}},
		{"Record", []maker{{"tap", a.tapCommand}, {"replay", a.replayCommand}, {"mock", a.mockCommand}}},
	}
}

// addCommands adds the command with a name. If there is none, it adds them all, and reports that.
func (a *app) addCommands(root *cobra.Command, name string) (all bool) {
	groups := a.commands()
	all = !slices.ContainsFunc(groups, func(g commandGroup) bool {
		return slices.ContainsFunc(g.makers, func(m maker) bool { return m.name == name })
	})
	for _, g := range groups {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, m := range g.makers {
			if !all && m.name != name {
				continue
			}
			cmd := m.make()
			cmd.GroupID = g.title
			if cmd.Flags().Lookup("connection") != nil {
				a.runInKeeper(cmd, connectionFlag)
			}
			root.AddCommand(cmd)
		}
	}
	return all
}
