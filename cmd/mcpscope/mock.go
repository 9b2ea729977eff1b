package main

import (
	"github.com/spf13/cobra"

	"mcpscope/internal/mock"
	"mcpscope/internal/wire/revision"
)

func (a *app) mockCommand() *cobra.Command {
	var address, from, protocol string
	cmd := &cobra.Command{
		Use:         "mock FILE.har",
		Annotations: map[string]string{serving: "yes"},
		Short:       "Serve a recording as an MCP server, on stdio or HTTP",
		Long: `Answer each request with the recorded reply to the same method and parameters. _meta is ignored.
A request that was never recorded gets an error that names the nearest one.`,
		Example: `  mcpscope mock session.har
  mcpscope mock session.har --listen 127.0.0.1:3000`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.settings(nil)
			if err != nil {
				return err
			}
			opts := mock.Options{Limits: settings.Limits, Missed: func(message string) { a.status("%s", message) }}
			opts.Revision, err = revision.Pin(protocol)
			if err != nil {
				return err
			}
			recording, err := a.readRecording(args[0], from)
			if err != nil {
				return err
			}
			server := mock.New(recording, opts)
			if address == "" {
				server.ServeStdio(cmd.Context(), a.stdin, a.stdout)
				return nil
			}
			listener, err := listenLocally(address)
			if err != nil {
				return err
			}
			a.status("The mock of %s is at http://%s/mcp. Recorded replies: %d.", recording.Server, listener.Addr(), server.Replies())
			return serveHTTP(cmd.Context(), listener, guardLocal(server.Handler(), true))
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "serve HTTP on this loopback `ADDRESS`")
	cmd.Flags().StringVar(&protocol, "protocol", "", "offer this `REVISION` in place of the recording's")
	cmd.Flags().StringVar(&from, "from", "", fromUsage)
	return cmd
}
