package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/system/atomicfile"
)

func (a *app) snapshotCommand() *cobra.Command {
	var (
		f    targetFlags
		path string
	)
	cmd := &cobra.Command{
		Use:   "snapshot [SERVER]",
		Short: "Write a server's contract as stable, sorted JSON",
		Example: `  mcpscope snapshot --url localhost:3000/mcp --output contract.json
  mcpscope diff contract.json http://localhost:3000/mcp`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = f.takeServer(args)
			if len(args) > 0 {
				return fmt.Errorf("a flag names the server, so %q is one argument too many; a file goes after --output", args[0])
			}
			if path == "-" {
				path = ""
			}
			if err := checkWritable("--output", path); err != nil {
				return err
			}
			c, err := a.wholeContract(cmd.Context(), &f)
			if err != nil {
				return err
			}
			snapshot := c.Snapshot()
			if a.secrets.HasSecret(snapshot) {
				a.notes().Warn("the server's contract holds a secret, and so does the snapshot: read it before you commit it")
			}
			write := func(to io.Writer) error {
				_, _, err := present.Printer{To: to}.Stream(present.Join(slices.Values([]present.Part{{JSON: snapshot}})))
				return err
			}
			if path == "" {
				return write(a.stdout)
			}
			if err := atomicfile.SaveFrom(path, 0o644, write); err != nil {
				return fmt.Errorf("--output: %w", err)
			}
			a.status("Saved the snapshot to %s", path)
			return nil
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&path, "output", "", "save it to this `FILE`")
	return cmd
}

// wholeContract fails unless every list could be read: what is missing would look as if it was removed.
func (a *app) wholeContract(ctx context.Context, f *targetFlags) (c *contract.Contract, err error) {
	err = a.withClient(ctx, f, func(run *oneShot) error {
		c = contract.Read(run.ctx, run.client)
		return c.Err()
	})
	return c, err
}
