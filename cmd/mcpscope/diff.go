package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

func (a *app) diffCommand() *cobra.Command {
	var (
		f      targetFlags
		out    reportFlags
		ignore []string
	)
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what changed in a contract, and what breaks callers",
		Long: `Compare two contracts. Each is a snapshot's file, a URL or a configured server's name. NEW may
also be given with --url, --command, --server or --connection.

A change that breaks callers fails. Changed descriptions and weaker hints warn. Additions pass.`,
		Example: `  mcpscope diff old.json new.json
  mcpscope diff contract.json http://localhost:3000/mcp
  mcpscope diff contract.json --command 'node server.js' --fail-on warnings`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.given() {
				args = append(args, "")
			}
			if len(args) != 2 {
				return errors.New("diff compares two contracts: give OLD and NEW, each a snapshot's file, a URL or a server's name")
			}
			f.anySecret = true
			sides := [2]diffSide{a.diffSide(f, args[0]), a.diffSide(f, args[1])}
			if (len(f.headers) > 0 || f.bearer != "") && sides[0].live && sides[1].live && !sameOrigin(sides[0].url, sides[1].url) {
				return errors.New("-H and --bearer would go to two servers: save a snapshot of one first, or use mcpscope login")
			}
			before, err := a.contractOf(cmd.Context(), sides[0])
			if err != nil {
				return err
			}
			after, err := a.contractOf(cmd.Context(), sides[1])
			if err != nil {
				return err
			}
			report := contract.DiffReport(sides[0].label+" → "+sides[1].label, before, after)
			report.Mask(a.secrets.Text)
			report.Ignore(ignore)
			return a.report(&out, report)
		},
	}
	f.register(cmd)
	out.register(cmd)
	cmd.Flags().StringSliceVar(&ignore, "ignore", nil, "accept the findings with this `CODE`")
	return cmd
}

// diffSide is one side of a comparison: a snapshot file, or with live, the server that its flags name.
type diffSide struct {
	targetFlags
	label string
	live  bool
}

// diffSide reads an argument; "" means the server that the flags name.
func (a *app) diffSide(f targetFlags, argument string) diffSide {
	if argument == "" {
		return diffSide{f, redact.Command(cmp.Or(f.url, f.command, f.server, f.connection)), true}
	}
	f.url, f.command, f.server, f.connection = "", "", "", ""
	if _, err := os.Stat(a.path(argument)); err == nil {
		return diffSide{f, argument, false}
	}
	t, _ := target.Parse(argument)
	switch {
	case t.URL != "" && (strings.Contains(argument, "://") || !strings.HasSuffix(argument, ".json")):
		f.url = argument
	case hasServer(a.servers, argument):
		f.server = argument
	}
	return diffSide{f, redact.URL(argument), f.given()}
}

func sameOrigin(a, b string) bool {
	parse := func(text string) *url.URL {
		text, _ = target.ParseURL(text)
		u, _ := url.Parse(text)
		return u
	}
	return a != "" && b != "" && target.SameOrigin(parse(a), parse(b))
}

func (a *app) contractOf(ctx context.Context, side diffSide) (*contract.Contract, error) {
	if !side.live {
		return contract.ReadFile(a.path(side.label))
	}
	c, err := a.wholeContract(ctx, &side.targetFlags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", side.label, err)
	}
	return c, nil
}
