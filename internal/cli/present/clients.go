package present

import (
	"cmp"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/text/terminal"
)

// Clients writes a table of the profiles.
func (p Printer) Clients(profiles []clients.Description) error {
	g := &page{style: p.Style}
	t := terminal.Table{Header: []string{"NAME", "VERSION", "BASED ON", "BASIS"}}
	for _, d := range profiles {
		t.Add(d.Name, d.Version, cmp.Or(d.BasedOn, "-"), string(d.Basis))
	}
	g.table("", t)
	g.line(g.style.Dim(`"mcpscope clients NAME" shows what one refuses, with the sources.`))
	return p.write(g.String())
}

// ClientRules writes each profile with its rules.
func (p Printer) ClientRules(profiles []clients.Description) error {
	g := &page{style: p.Style}
	for i, d := range profiles {
		if i > 0 {
			g.line("")
		}
		g.line(g.style.Bold(d.Name) + ": " + d.Title + " " + d.Version)
		g.paragraph("", "Basis: "+string(d.Basis)+", "+d.Source)
		if d.Remark != "" {
			g.paragraph("", d.Remark)
		}
		g.heading("Rules, of which the first that matches decides")
		for _, r := range d.Rules {
			g.paragraph("  ", r.About+": "+r.Does()+".")
			if r.Evidence != d.Evidence {
				g.line(g.style.Dim("    " + string(r.Basis) + ", " + r.Source))
			}
		}
		if d.BasedOn != "" {
			g.paragraph("  ", "Then the rules of "+d.BasedOn+".")
		}
	}
	return p.write(g.String())
}

// Verdicts writes a line for each client. required names those that must work.
func (s *Status) Verdicts(verdicts []finding.Verdict, required []string) {
	s.write(strings.TrimSuffix(finding.VerdictsText(verdicts, required, s.style), "\n"))
}
