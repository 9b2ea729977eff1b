package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth/signin"
)

// doctorFlags are the flags of doctor.
type doctorFlags struct {
	target     targetFlags
	report     reportFlags
	clients    clientFlag
	signIn     loginFlags
	tool, args string
	login, tap bool
}

func (a *app) doctorCommand() *cobra.Command {
	f := doctorFlags{target: targetFlags{separate: true}}
	var needServer []string // the flags that mean nothing for a config or a recording
	cmd := &cobra.Command{
		Use:   "doctor [SERVER|URL|FILE.har]",
		Short: "Name the root cause of a server that does not work",
		Long: `Go through config, start, reach, authorize, connect, list and call. Stop at the first broken step, and give
one root cause, its evidence and its fix. A tool is called only if --tool names it.

With no server, read the config files of the installed clients, or the one that --mcp-config names, and start nothing.
A HAR file or a tap is read as far as the recording allows.`,
		Example: `  mcpscope doctor
  mcpscope doctor --command 'uvx my-server'
  mcpscope doctor https://example.com/mcp --login
  mcpscope doctor weather --client claude-desktop --tool forecast --args '{"city": "Bern"}'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.tap || namesHAR(args) {
				if name := givenAmong(cmd, needServer); name != "" {
					return fmt.Errorf("--%s does not apply to a recording, since nothing is sent", name)
				}
				return a.doctorRecorded(cmd.Context(), &f, args)
			}
			if len(args) == 1 && !f.target.given() && namesConfig(args[0]) {
				a.serverList, args = args[0], nil
			}
			if err := a.takeTarget(&f.target, args); err != nil {
				return err
			}
			if !f.target.given() {
				if name := givenAmong(cmd, needServer); name != "" {
					return fmt.Errorf("--%s needs a server: name one, or give --url or --command", name)
				}
				return a.doctorConfig(&f)
			}
			return a.doctor(cmd.Context(), &f)
		},
	}
	f.target.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.tool, "tool", "", "also call the tool with this `NAME`, once")
	flags.StringVar(&f.args, "args", "", "its arguments: `JSON`, @FILE, or - for stdin")
	flags.BoolVar(&f.login, "login", false, "also sign in, and try the token and its renewal")
	f.signIn.register(cmd)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "timeout" && flag.Name != "debug" && flag.Name != "no-open" { // scripts give these to every command
			needServer = append(needServer, flag.Name)
		}
	})
	flags.BoolVar(&f.tap, "tap", false, "read the latest tap, or the latest that has the argument in its name")
	f.report.register(cmd)
	f.clients.register(cmd)
	return cmd
}

// givenAmong returns the first of the flags that the user gave, or "".
func givenAmong(cmd *cobra.Command, names []string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return names[i]
	}
	return ""
}

func (a *app) doctor(ctx context.Context, f *doctorFlags) (err error) {
	opts := doctor.Options{Tool: f.tool, Progress: a.notes().Doing}
	opts.Clients, err = f.clients.selection()
	if err != nil {
		return err
	}
	if f.args != "" && f.tool == "" {
		return errors.New("--args needs --tool")
	}
	opts.Arguments, err = a.readObject(ctx, "--args", f.args)
	if err != nil {
		return err
	}
	choices, err := f.signIn.choices(a.getenv)
	if err != nil {
		return err
	}
	if chosen := choices.Describe(); len(chosen) > 0 && !f.login {
		return fmt.Errorf("a choice for the sign-in needs --login: %s", chosen[0])
	}
	if f.target.server != "" {
		report, err := a.findEntry(f.target.server, opts.Clients)
		if err != nil {
			return err
		}
		if report != nil {
			return a.report(&f.report, report)
		}
	}
	return a.withTarget(ctx, &f.target, func(run *oneShot) error {
		if f.login {
			opts.SignIn = func(ctx context.Context) (*signin.Attempt, error) {
				return run.conn.Account().SignIn(ctx, choices, signin.Terminal{OpenURL: a.showSignInLink(!f.signIn.noOpen), Preflight: true})
			}
		}
		report := doctor.Walk(run.ctx, run.conn, opts)
		a.notes().EndProgress()
		return a.report(&f.report, report)
	})
}

// pointToDoctor gives a hint if one of the findings is a symptom whose cause the doctor can find.
func (a *app) pointToDoctor(findings []finding.Finding) {
	if slices.ContainsFunc(findings, func(f finding.Finding) bool {
		return f.Faulty() && (doctor.NeedsWalk(f) || f.Code == "connection-failed" || f.Code == "stream-resumed")
	}) {
		a.notes().Hint("To find the cause, give the same server to: mcpscope doctor")
	}
}
