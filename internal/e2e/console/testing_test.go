//go:build e2e

package console_test

import (
	"testing"

	"mcpscope/internal/e2e/drive"
)

func TestClicksMakeATestOfACallAndRunTestsLoadAndFuzz(t *testing.T) {
	t.Parallel()
	b := drive.StartConsole(t).Browser(t)
	b.Follow(".offer", "Try the demo server")
	c := b.Connection()
	b.Open(c + "/tools?name=weather_report")
	b.Follow("#send", "")
	b.Click(".tree-row", "temperature")
	b.Load(func() { b.Keys("e") })
	b.Click(".choices button", "units")
	b.Click(".choices button", "knots")
	b.Click(".choices button", "units")
	const expected = ".content[0].text | fromjson | .temperature == 11.5\n.structuredContent.wind.knots == 14"
	if got := drive.Eval[string](b, `document.getElementById("expect").value`); got != expected {
		t.Errorf("the expectations are %q", got)
	}
	b.Look("new-test")
	b.Follow("#send", "Add to the tests")
	b.Fill("#test-text", drive.Eval[string](b, `document.getElementById("test-text").value`)+"  - call: radio_mainland\n")
	b.Follow("#send", "Save and run")
	b.See("#verdict", "1 passed", "1 failed")
	b.Click(".finding [data-line]", "")
	b.Until(`(({value, selectionStart, selectionEnd}) => value.slice(selectionStart, selectionEnd))(document.activeElement) === "  - call: radio_mainland"`)
	b.Look("tests")

	b.Open(c + "/load?name=weather_report")
	b.Follow("#send", "")
	b.See(`#verdict[data-overall="pass"]`)
	b.Look("load")
	b.Open(c + "/fuzz?tool=tide_table")
	b.Follow("#send", "")
	b.Click(".finding summary", "A test that shows it again")
	b.Look("fuzz")
}
