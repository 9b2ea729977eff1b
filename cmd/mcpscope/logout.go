package main

import (
	"errors"

	"github.com/spf13/cobra"

	"mcpscope/internal/oauth/signin"
)

func (a *app) logoutCommand() *cobra.Command {
	var target targetFlags
	cmd := &cobra.Command{
		Use:   "logout URL|SERVER",
		Short: "Revoke and forget the token from login",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHTTPTarget(cmd, &target, args, func(run *oneShot) error {
				outcome, err := run.conn.Account().Forget(run.ctx)
				if errors.Is(err, signin.ErrNotSignedIn) {
					a.status("No token is stored for %s.", run.conn.Profile().Endpoint())
					return nil
				}
				if err == nil {
					a.status("The token for %s is forgotten. %s", run.conn.Profile().Endpoint(), outcome)
				}
				return err
			})
		},
	}
	target.register(cmd)
	return cmd
}
