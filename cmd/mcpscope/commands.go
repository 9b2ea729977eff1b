package main

import "github.com/spf13/cobra"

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
	group("Check", a.checkCommand(a.withTarget), a.snapshotCommand(), a.diffCommand())
	group("Record", a.tapCommand(), a.replayCommand(), a.mockCommand())
}
