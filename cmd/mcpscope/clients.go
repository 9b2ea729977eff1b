package main

import (
	"slices"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
)

func (a *app) clientsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clients [NAME...]",
		Short: "List the client profiles that --client takes, or show what one refuses",
		Example: `  mcpscope clients
  mcpscope clients cursor
  mcpscope check --url localhost:3000/mcp --client cursor --client vscode`,
		ValidArgs: clients.Names(),
		Args:      cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			named, err := clients.Select(args)
			if err != nil {
				return err
			}
			var profiles []clients.Description
			for _, p := range clients.All() {
				if named.Empty() || named.Has(p.Name) {
					profiles = append(profiles, p.Describe())
				}
			}
			switch {
			case a.json:
				return a.printer().Value(profiles)
			case named.Empty():
				return a.printer().Clients(profiles)
			}
			return a.printer().ClientRules(profiles)
		},
	}
}

// clientFlag is --client.
type clientFlag struct{ names []string }

func (f *clientFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.names, "client", nil, "exit 1 where the client with this `NAME` would fail; repeatable (see \"mcpscope clients\"), or all")
}

func (f *clientFlag) selection() (clients.Selection, error) {
	s, err := clients.Select(f.names)
	return s, flagged("--client", err)
}

// reportClients writes the verdicts of the named clients, and reports whether one of them fails.
func (a *app) reportClients(named clients.Selection, assessment conformance.Assessment) (fails bool) {
	verdicts := slices.DeleteFunc(assessment.Clients, func(v finding.Verdict) bool { return !named.Has(v.Name) })
	required := named.Required(verdicts)
	a.notes().Verdicts(verdicts, required)
	return slices.ContainsFunc(verdicts, func(v finding.Verdict) bool { return v.Broken() && slices.Contains(required, v.Name) })
}
