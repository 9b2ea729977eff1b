package doctor_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
)

var update = flag.Bool("update", false, "write docs/causes.md")

const docs = "../../../docs/"

func reference() string {
	var page strings.Builder
	page.WriteString("# Root causes\n\nThese are the codes of [the doctor](doctor.md), by the earliest step that they break. It also reports the\n" +
		"[findings of OAuth](oauth-findings.md) and the [conformance rules](rules.md). A finding's own title and fix are often more exact.\n" +
		"This page is generated from the code.\n")
	cell := strings.NewReplacer("|", `\|`, "<", `\<`, `\`, `\\`)
	for _, step := range cause.Steps() {
		fmt.Fprintf(&page, "\n## %s\n\n| Code | Cause | Fix |\n|---|---|---|\n", step.Title)
		for _, k := range doctor.Kinds() {
			if k.Step == step.ID {
				fmt.Fprintf(&page, "| `%s`%s | %s | %s |\n", k.Code, map[bool]string{true: " (warning)"}[k.Warning], cell.Replace(k.Title), cell.Replace(k.Fix))
			}
		}
	}
	return page.String()
}

func read(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(docs + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

func TestThePageOfCausesIsUpToDate(t *testing.T) {
	if *update {
		if err := os.WriteFile(docs+"causes.md", []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if read(t, "causes.md") != reference() {
		t.Error("run go generate ./internal/check/doctor")
	}
}

func TestTroubleshootingNamesOnlyCodesThatExist(t *testing.T) {
	known := reference() + read(t, "oauth-findings.md") + read(t, "rules.md")
	codes := regexp.MustCompile("`[a-z0-9]+(-[a-z0-9]+)+`").FindAllString(read(t, "troubleshooting.md"), -1)
	if len(codes) == 0 {
		t.Fatal("the page names no code")
	}
	for _, code := range codes {
		if !strings.Contains(known, code) {
			t.Errorf("there is no code %s", code)
		}
	}
}

func TestEachKindHasItsOwnCodeAndNamesNoFlagOfOurs(t *testing.T) {
	others, seen := read(t, "oauth-findings.md")+read(t, "rules.md"), map[string]bool{}
	ours := regexp.MustCompile(`--(url|command|timeout|ca-cert|insecure|login|bearer|transport|protocol)\b`)
	for _, k := range doctor.Kinds() {
		if seen[k.Code] || strings.Contains(others, "`"+k.Code+"`") || k.Title == "" || k.Fix == "" || ours.MatchString(k.Title+k.Fix) {
			t.Errorf("%+v", k)
		}
		seen[k.Code] = true
	}
}
