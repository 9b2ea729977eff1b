package conformance_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
)

var update = flag.Bool("update", false, "write docs/rules.md")

func TestThePageOfRulesIsUpToDate(t *testing.T) {
	if *update {
		if err := os.WriteFile("../../../docs/rules.md", []byte(conformance.Reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile("../../../docs/rules.md")
	if err != nil || strings.ReplaceAll(string(page), "\r\n", "\n") != conformance.Reference() {
		t.Errorf("run go generate ./internal/check/conformance (%v)", err)
	}
}

func TestEveryWarningOfTheClientIsOnThePage(t *testing.T) {
	page, code, seen := conformance.Reference(), regexp.MustCompile(`(?:\bCode: |f\.Code, f\.Title = |\bwarn\()"([a-z-]+)"`), 0
	for _, folder := range []string{"../../mcp", "../../mcp/transport", "../../transcript"} {
		files, _ := filepath.Glob(folder + "/*.go")
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range code.FindAllStringSubmatch(string(source), -1) {
				if seen++; !strings.Contains(page, "[`"+match[1]+"`]") {
					t.Errorf("%s warns of %s, which is no rule", file, match[1])
				}
			}
		}
	}
	if seen == 0 {
		t.Error("no warning was found in the source")
	}
}
