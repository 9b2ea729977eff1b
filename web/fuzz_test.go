package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

// fuzzable starts a server whose tools break their outputSchema. onCall gets the name of each tool that is called.
func fuzzable(t *testing.T, onCall func(r *http.Request, tool string)) string {
	const schemas = `"inputSchema":{"type":"object","properties":{"on":{"type":"boolean"}}},"outputSchema":{"type":"object","required":["total"]}`
	return scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"sum","annotations":{"readOnlyHint":true},` + schemas + `},{"name":"reset",` + schemas + `}]}`,
		"tools/call": `{"content":[],"structuredContent":{}}`,
	}, func(r *http.Request, m *jsonrpc.Message) {
		if m.Method == "tools/call" {
			onCall(r, m.Subject())
		}
	})
}

func TestAFuzzReportHasExchangesAndTestsAndSurvivesARestart(t *testing.T) {
	var resets atomic.Int32
	b := start(t, "").browser()
	fuzz := b.connect("target", fuzzable(t, func(_ *http.Request, tool string) {
		if tool == "reset" {
			resets.Add(1)
		}
	})) + "/fuzz"
	b.get(fuzz).has(`value="sum" checked`, `value="reset"`).lacks(`value="reset" checked`)
	b.post(fuzz).has("at least one tool")
	b.post(fuzz, "tool", "sum", "seed", "-1").has("The seed must be", `value="-1"`)

	choices := []string{"tool", "sum", "tool", "reset", "runs", "2", "seed", "5"}
	b.post(fuzz, choices...).has("may change or delete", `name="confirmed" value="reset"`).lacks("data-running", "data-overall")
	if resets.Load() > 0 {
		t.Fatal("a tool was called before it was confirmed")
	}
	b.finished(b.post(fuzz, append(choices, "confirmed", "reset")...)).has("2 failures", "The seed is 5").lacks(`name="confirmed"`)
	b.get(fuzz+"?again=true").has(`name="seed" value="5"`, `value="reset" checked`)

	b.restart()
	report := b.get(fuzz).has(`data-code="fuzz-invalid-result"`, "reset: the result is invalid", "data-copy=\"test-sum-")
	b.get(report.find(`href="([^"]+)">See the exchange`)).status(http.StatusOK).has("tools/call")
	b.get(report.find(`href="([^"]+\.yaml)" download`)).has("call: sum")
	for range 2 {
		b.post(report.find(`href="([^"]+\.yaml)" download`)).has("The test is added")
	}
	b.get(strings.TrimSuffix(fuzz, "fuzz") + "tests").has("2 tests to run")
	b.get(fuzz + "/report.json").has(`"overall": "fail"`)
	b.get(fuzz + "/tests/other.yaml").status(http.StatusNotFound)
}

func TestFuzzingCanBeStopped(t *testing.T) {
	b := start(t, "").browser()
	fuzz := b.connect("target", fuzzable(t, func(r *http.Request, _ string) { <-r.Context().Done() })) + "/fuzz"
	b.post(fuzz, "tool", "sum", "hang_after", "5m").has("data-running")
	b.post(fuzz, "tool", "sum").has("already fuzzing")
	b.post(fuzz+"/stop").has("STOPPED").lacks(`data-code="fuzz-hang"`, "data-running")
}

func TestASharedConsoleFuzzesOnlyWithinItsCap(t *testing.T) {
	var calls atomic.Int32
	settings := fmt.Sprintf("public_url: http://console.test\nservers:\n  ours: {url: %q}\n", fuzzable(t, func(*http.Request, string) { calls.Add(1) }))
	b := start(t, settings).browser()
	fuzz := b.connect("server", "ours") + "/fuzz"
	b.get(fuzz).has("share_run_calls").lacks(`name="runs"`)
	b.post(fuzz, "tool", "sum").lacks("data-running", "data-overall")

	b = start(t, settings+"share_run_calls: 3\n").browser()
	fuzz = b.connect("server", "ours") + "/fuzz"
	b.post(fuzz, "tool", "sum", "runs", "4").has("at most 3 calls")
	report := b.finished(b.post(fuzz, "tool", "sum")).has("fuzz-incomplete", "server: ours")
	if calls.Load() != 3 || strings.Contains(report.text(), "url: http") {
		t.Errorf("%d calls:\n%s", calls.Load(), report.text())
	}
}
