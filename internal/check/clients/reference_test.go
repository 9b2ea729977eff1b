package clients_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"mcpscope/internal/check/clients"
)

var update = flag.Bool("update", false, "write docs/client-profiles.md")

func evidence(e clients.Evidence) string {
	if strings.HasPrefix(e.Source, "https://") {
		return fmt.Sprintf("[%s](%s)", e.Basis, e.Source)
	}
	return fmt.Sprintf("%s: `%s`", e.Basis, e.Source)
}

func reference() string {
	cell := strings.NewReplacer("_", `\_`, "$", `\$`, "|", `\|`).Replace
	var b strings.Builder
	b.WriteString(`<!-- Written by "go generate ./internal/check/clients". Do not edit. -->

# Client profiles

Look up why [a verdict](clients.md) is what it is. ` + "`mcpscope clients NAME`" + ` prints the same.

| Name | Version | Based on | Basis | Transports | Speaks 2026-07-28 |
|---|---|---|---|---|---|
`)
	for _, p := range clients.All() {
		d := p.Describe()
		transports := strings.ReplaceAll(strings.Trim(fmt.Sprint(d.Transports), "[]"), " ", ", ")
		fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s | %s | %s | %s | %s (%s) |\n", d.Name, d.Version, cmp.Or(d.BasedOn, "–"), evidence(d.Evidence),
			transports, d.Stateless, evidence(p.Reach))
	}
	b.WriteString("\nThe first rule that matches a fault decides. An application's rules come before those of the SDK that it is based on.\n" +
		"A client that refuses a reply stops at that request. If that is one for resources or prompts, it loses only those.\n")
	for _, p := range clients.All() {
		d := p.Describe()
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n| Fault | The client | Basis |\n|---|---|---|\n", d.Name, cell(strings.TrimSpace(d.Title+". "+d.Remark)))
		for _, r := range d.Rules {
			fmt.Fprintf(&b, "| %s | %s | %s |\n", cell(r.About), r.Does(), evidence(r.Evidence))
		}
	}
	return b.String()
}

func TestThePageOfProfilesIsUpToDate(t *testing.T) {
	const path = "../../../docs/client-profiles.md"
	if *update {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(page), "\r\n", "\n") != reference() {
		t.Errorf("run go generate ./internal/check/clients (%v)", err)
	}
}

func TestEveryRuleHasABasisASourceAndACondition(t *testing.T) {
	for _, p := range clients.All() {
		for i, r := range p.Describe().Rules {
			rule := p.Rules[i]
			if r.About == "" || r.Basis == "" || r.Source == "" || rule.Codes == nil && rule.Problems == nil && rule.Cases == nil && rule.When == nil {
				t.Errorf("%s: %+v", p.Name, r)
			}
		}
	}
}
