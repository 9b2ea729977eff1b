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

func TestAFaultInTheListNamesItsToolAndHasItsNote(t *testing.T) {
	inList := finding.Finding{Code: "null", Status: finding.Fail, Title: "A null.", Detail: "title is null.", Subject: "t", Pointer: "/title", Notes: []string{"Also in u."}}
	inResult := finding.Finding{Code: "output", Status: finding.Warn, Title: "A mismatch.", Detail: "It is 1.", Subject: "t", Pointer: "/a"}
	var out strings.Builder
	present.NewStatus(present.Printer{To: &out}).FindingsAbout("t", []finding.Finding{inResult}, inList, inResult)
	if want := "error: A null.\n  t: title is null.\n  Note: Also in u.\nwarning: A mismatch.\n  /a: It is 1.\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAServersLineBreakStartsNoLineInAFinding(t *testing.T) {
	const key = "a\nPASS fake"
	f := finding.Finding{Code: "extra", Status: finding.Warn, Title: "An extra key.", Subject: key, Pointer: "/" + key, Detail: "It has " + key, Fix: "Leave " + key + " out."}
	var status, report strings.Builder
	present.NewStatus(present.Printer{To: &status}).Findings(f)
	if err := finding.NewReport("s", []finding.Finding{f}).Write(&report, finding.Text, finding.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{status.String(), report.String()} {
		if strings.Count(text, "PASS fake") != strings.Count(text, `a\nPASS fake`) || !strings.Contains(text, "PASS fake out.") {
			t.Errorf("got\n%s", text)
		}
	}
}
