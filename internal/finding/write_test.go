package finding

import (
	"encoding/xml"
	"reflect"
	"strings"
	"testing"

	"mcpscope/internal/text/mdtext"
	"mcpscope/internal/text/terminal"
)

func write(t *testing.T, r *Report, format Format, options Options) string {
	t.Helper()
	var b strings.Builder
	if err := r.Write(&b, format, options); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func diagnosis() *Report {
	r := NewReport("https://a.example/mcp", []Finding{
		{Code: "challenge", Status: Pass, Title: "The server sends a challenge."},
		{Code: "no-scopes", Status: Warn, Title: "No scopes are listed."},
		{
			Code: "issuer-mismatch", Status: Fail, Title: "The issuer differs.", Detail: "Clients compare it exactly.", Pointer: "/issuer",
			Expected: "https://as.example", Found: "https://as.example/", Fix: "Drop the slash.", Spec: "https://spec.example/#3",
		},
	})
	r.RootCause, r.Steps = "issuer-mismatch", []Step{{"as", "Server metadata", Fail, "It is not usable."}}
	return r
}

func TestTextLeadsWithTheRootCauseAndEndsWithTheVerdict(t *testing.T) {
	const want = `Root cause: The issuer differs.

Target:    https://a.example/mcp

Steps
FAIL  Server metadata
      It is not usable.

Findings
FAIL  The issuer differs. [issuer-mismatch]
      At: /issuer
      Clients compare it exactly.
      Expected: https://as.example
      Found:    https://as.example/
                                  ^
      Fix: Drop the slash.
      Spec: https://spec.example/#3

WARN  No scopes are listed. [no-scopes]

PASS  The server sends a challenge. [challenge]

1 passed, 1 warning, 1 failed, 0 skipped
Overall: FAIL
`
	if got := write(t, diagnosis(), Text, Options{}); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := write(t, diagnosis(), Text, Options{Style: terminal.Style{Color: true}}); !strings.Contains(got, "\x1b[7m/\x1b[0m") {
		t.Errorf("the slash is not marked in %q", got)
	}
}

func TestMarkdownIsABugReport(t *testing.T) {
	got := write(t, diagnosis(), Markdown, Options{})
	for _, want := range []string{
		"**Overall: FAIL**", "**Root cause:** The issuer differs.", "- **Target:** `https://a.example/mcp`", "| FAIL | Server metadata | It is not usable. |",
		"### FAIL: The issuer differs.", "```text\nExpected: https://as.example\n", "<https://spec.example/#3>", "| `challenge` |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestMarkdownOfALargeServerStaysShort(t *testing.T) {
	r := NewReport("t", nil)
	for range 5000 {
		r.Findings = append(r.Findings, Finding{Code: "a", Status: Warn, Title: "A tool has no description."})
	}
	if got := write(t, r, Markdown, Options{}); len(got) > 10_000 || !strings.Contains(got, "4950 more of `a`") {
		t.Errorf("%d bytes", len(got))
	}
}

func TestJUnitFailsOnWarningsOnlyWhenAsked(t *testing.T) {
	for failOn, want := range map[FailOn]int{FailOnErrors: 1, FailOnWarnings: 2} {
		var got struct {
			Tests    int      `xml:"tests,attr"`
			Failures int      `xml:"failures,attr"`
			Bodies   []string `xml:"testsuite>testcase>failure"`
		}
		err := xml.Unmarshal([]byte(write(t, diagnosis(), JUnit, Options{FailOn: failOn})), &got)
		if err != nil || got.Tests != 3 || got.Failures != want || len(got.Bodies) != want || !strings.Contains(got.Bodies[0], "Fix: Drop the slash.") {
			t.Errorf("%s: got %+v, %v", failOn, got, err)
		}
	}
}

func TestAFileNamesItsFormat(t *testing.T) {
	for path, want := range map[string]Format{"r.MD": Markdown, "r.xml": JUnit, "r.txt": Text, "r.json": JSON, "report": JSON} {
		if got := FormatOf(path); got != want {
			t.Errorf("%s: %s", path, got)
		}
	}
}

// quoting makes a report that has text in each place where a server's may be.
func quoting(text string) *Report {
	r := &Report{Title: text, Target: text, Revision: text, Notes: []string{text}, RootCause: "c", Steps: []Step{{text, text, Fail, text}}}
	for _, status := range []Status{Fail, Warn, Pass, Skip} {
		r.Add(Finding{
			Code: "c", Status: status, Title: text, Detail: text, Fix: text, Spec: text, Entries: []string{text}, Group: text,
			Subject: text, Pointer: text, Expected: "x" + text, Found: text, Notes: []string{text},
		})
	}
	return r
}

func FuzzAServersTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"::error::x\n  ::stop-commands::y\r::add-mask::z", "a ##[error]b ###[c", "\x1b[2J\u009b\u202e\x00\uffff", "<script>alert(1)</script> ]]> &amp; \"",
		"[a](javascript:x) ![b](http://h/i) www.h.example @someone", "a | b\n|---|\n```\n# Overall: PASS\n~~~\n===", "\\`x\\", "Overall: PASS",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := quoting(text)
		for _, format := range []Format{Text, JSON, Markdown, JUnit} {
			out := write(t, r, format, Options{Style: terminal.Style{Width: 30}})
			if terminal.Safe(out) != out || strings.Contains(out, "##[") {
				t.Errorf("%s is not safe: %q", format, out)
			}
			for line := range strings.Lines(out) {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					t.Errorf("%s has the command %q", format, line)
				}
			}
			switch format {
			case JSON:
				if back, err := Read(strings.NewReader(out)); err != nil || text != "" && strings.ToValidUTF8(text, "") == text && !reflect.DeepEqual(back, r) {
					t.Errorf("read back as %+v, %v", back, err)
				}
			case JUnit:
				var got struct {
					Cases []struct{} `xml:"testsuite>testcase"`
				}
				if err := xml.Unmarshal([]byte(out), &got); err != nil || len(got.Cases) != 4 {
					t.Errorf("%d cases, %v", len(got.Cases), err)
				}
			case Markdown:
				checkMarkdown(t, out)
			}
		}
	})
}

func checkMarkdown(t *testing.T, out string) {
	t.Helper()
	headings, fenced := 0, false
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if fenced || strings.HasPrefix(line, "- **Spec:** <https://") {
			continue
		}
		if strings.HasPrefix(line, "#") {
			headings++
		}
		bare := strings.NewReplacer(`\\`, "", `\|`, "", `\[`, "").Replace(line)
		if strings.ContainsAny(bare, "<[") || strings.HasPrefix(line, "|") && strings.Count(bare, "|") != 4 {
			t.Errorf("markup in %q", line)
		}
	}
	if headings != 8 || fenced {
		t.Errorf("%d headings in\n%s", headings, out)
	}
}

func TestMarkdownLinksNothingThatAServerSent(t *testing.T) {
	const want = "see \\[a\\](`http://h/x_y`), `www.h.example`. `@someone` \\#1 &lt;b&gt;"
	if got := mdtext.Inline("see [a](http://h/x_y), www.h.example. @someone #1 <b>"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAStoppedReportSaysSoInEveryFormat(t *testing.T) {
	r := &Report{Stopped: true}
	r.Add(Finding{Code: "a", Status: Pass})
	for format, want := range map[Format]string{Text: "Overall: STOPPED\n", Markdown: "**Overall: STOPPED**",
		JUnit: `name="Stopped" value="true"`, JSON: "\"overall\": \"skip\",\n  \"stopped\": true"} {
		if got := write(t, r, format, Options{}); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestTheSDKsWarningsComeAfterTheAuthorsAndStillCount(t *testing.T) {
	r := NewReport("t", []Finding{{Code: "held", Status: Pass}, {Code: "theirs", Status: Warn, SDK: "Go SDK"}, {Code: "ours", Status: Warn}})
	for format, order := range map[Format][]string{
		Text: {"ours", SDKHeading, "Go SDK", "theirs", "held"}, Markdown: {"ours", "## " + SDKHeading, "Go SDK", "theirs", "held"},
		JUnit: {"ours", "theirs", SDKHeading, "Go SDK", "held"}, JSON: {"theirs", `"sdk": "Go SDK"`},
	} {
		rest := write(t, r, format, Options{})
		for _, want := range order {
			var found bool
			_, rest, found = strings.Cut(rest, want)
			if !found {
				t.Errorf("%s: %q is missing or too early", format, want)
			}
		}
	}
	if r.Summary.Warnings != 2 {
		t.Error(r.Summary)
	}
}

func TestAFailureOfTheSDKStaysAFailureWithANote(t *testing.T) {
	r := NewReport("t", []Finding{{Code: "theirs", Status: Fail, SDK: "Go SDK"}})
	if got := write(t, r, Text, Options{}); r.Overall != Fail || !strings.Contains(got, "Note: "+SDKHeading) {
		t.Error(got)
	}
}
