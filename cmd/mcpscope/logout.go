package main

import (
	"errors"

	"github.com/spf13/cobra"

	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/wire/rawjson"
)

func (a *app) logoutCommand() *cobra.Command {
	target := targetFlags{separate: true}
	cmd := &cobra.Command{
		Use:   "logout URL|SERVER",
		Short: "Revoke and forget the token from login",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHTTPTarget(cmd, &target, args, func(run *oneShot) error {
				outcome, err := run.conn.Account().Forget(run.ctx)
				switch {
				case errors.Is(err, signin.ErrNotSignedIn):
					a.status("No token is stored for %s.", run.conn.Profile().Endpoint())
				case err == nil:
					a.status("The token for %s is forgotten. %s", run.conn.Profile().Endpoint(), outcome)
				default:
					return err
				}
				if !a.json {
					return nil
				}
				return a.printer().JSON(rawjson.Object(rawjson.M("forgotten", rawjson.Bool(err == nil))))
			})
		},
	}
	target.register(cmd)
	return cmd
}
