package main

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		// Explore.
		a.serveCommand(),
		a.replCommand(),
		a.listCommand(),
		a.describeCommand(),
		a.callCommand(),
		a.readCommand(),
		a.promptCommand(),
		a.importCommand(),
		a.exportCommand(),
		a.mcpCommand(),
		a.demoCommand(),

		// Authorize.
		a.diagnoseCommand(),
		a.loginCommand(),
		a.logoutCommand(),

		// Check.
		a.checkCommand(a.withTarget),
		a.snapshotCommand(),
		a.diffCommand(),

		// Record.
		a.tapCommand(),
		a.replayCommand(),
		a.mockCommand(),
	}
}
