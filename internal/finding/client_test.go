package finding_test

import (
	"strings"
	"testing"

	"mcpscope/internal/finding"
)

func reportIn(t *testing.T, r *finding.Report, format finding.Format) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format, finding.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func reportWithClients(required ...string) *finding.Report {
	r := finding.NewReport("s", []finding.Finding{
		{Code: "long", Status: finding.Warn, Breaks: []finding.Break{{Client: "cursor", Stage: finding.List, Lost: "x"}, {Client: "vscode", Stage: finding.List, Lost: "x"}}},
		{Code: "reach", Status: finding.Pass, Breaks: []finding.Break{{Client: "codex", Stage: finding.Connect}}}})
	r.Required, r.Clients = required, []finding.Verdict{
		{Name: "go-sdk", Verdict: finding.Works},
		{Name: "cursor", Verdict: finding.Degraded, Lost: []string{"x"}, Reason: "Too long."},
		{Name: "vscode", Verdict: finding.Degraded, Lost: []string{"x"}, Reason: "Too long."},
		{Name: "codex", Verdict: finding.Fails, Stage: finding.Connect, Reason: "No such transport.", OutOfReach: true}}
	return r
}

func TestAReportEndsWithTheRequiredClientsThatRejectIt(t *testing.T) {
	r := reportWithClients("go-sdk", "cursor", "codex")
	const names = "cursor is degraded, codex fails at connect"
	if text := reportIn(t, r, finding.Text); !strings.HasSuffix(text, "\nFailed for --client: "+names+"\nOverall: WARN\n") || !strings.Contains(text, "Same as cursor.") {
		t.Errorf("got\n%s", text)
	}
	for format, want := range map[finding.Format]string{finding.Markdown: names + "\n\nWritten by", finding.JUnit: `value="` + names + `"`} {
		if text := reportIn(t, r, format); !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	r.Ignore([]string{"long", "reach"})
	if text := reportIn(t, r, finding.Text); strings.Contains(text, "Failed for") {
		t.Errorf("an accepted finding counts:\n%s", text)
	}
}

func TestAClientThatIsLeftOutIsMarked(t *testing.T) {
	for _, format := range []finding.Format{finding.Text, finding.Markdown, finding.JUnit} {
		marks := func(required ...string) int {
			return strings.Count(strings.ToLower(reportIn(t, reportWithClients(required...), format)), "not counted")
		}
		if all, named, none := marks("go-sdk", "cursor", "vscode"), marks("codex"), marks(); all != 1 || named != 0 || none != 0 {
			t.Errorf("%s: %d marks if it is left out, %d if it is named, %d without --client", format, all, named, none)
		}
	}
}
