package present_test

import (
	"strconv"
	"strings"
	"testing"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/finding"
)

func TestFindingsOfOneCodeAreFoldedAndWrittenOnce(t *testing.T) {
	var findings []finding.Finding
	for i := range 5000 {
		findings = append(findings, finding.Finding{Code: "null", Status: finding.Fail, Title: "A field is null.", Detail: "It is null.", Fix: "Leave it out.",
			Subject: "t" + strconv.Itoa(i), Pointer: "/title", Breaks: []finding.Break{{Client: "typescript-sdk", Stage: finding.List}, {Client: "cursor", Stage: finding.List}}})
	}
	var out strings.Builder
	status := present.NewStatus(present.Printer{To: &out})
	status.FindingsAbout("t0", findings)
	status.Findings(findings...)
	status.Forget()
	status.NewFindings(findings)
	const want = `error: A field is null.
  /title: It is null.
  t1 /title: It is null.
  t2 /title: It is null.
  t3 /title: It is null.
  t4 /title: It is null.
  and 4995 more
  Leave it out.
  Breaks: typescript-sdk, cursor (at list)
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
