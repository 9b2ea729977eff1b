package web_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

// loadTarget starts a server with the tools read and write, and counts their calls. hold, unless nil, runs in each.
func loadTarget(t *testing.T, hold func(*http.Request)) (address string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	return scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"write","inputSchema":{"type":"object"}},{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
		"tools/call": `{"resultType":"complete","content":[{"type":"text","text":"<script>no</script>"}],"isError":true}`,
	}, func(r *http.Request, m *jsonrpc.Message) {
		if m.Method == "tools/call" {
			calls.Add(1)
			if hold != nil {
				hold(r)
			}
		}
	}), calls
}

func TestALoadTestShowsPlotsAndKeptCallsAlsoAfterARestart(t *testing.T) {
	b := start(t, "").browser()
	address, calls := loadTarget(t, nil)
	load := b.connect("target", address) + "/load"
	b.get(load).has(`value="read" selected`, "write (not read-only)")
	b.post(load, "tool", "read", "requests", "5", "duration", "1").has("either Calls or Duration", `value="5"`)
	b.post(load, "tool", "read", "arguments", "{}\r\n{oops}").has("line 2", "{oops}")

	report := b.finished(b.post(load, "tool", "read", "requests", "60", "arguments", "{\"n\":1}\r\n{\"password\":\"hunter2-hunter2\"}"))
	shown := []string{"60 of 60 calls failed", `id="plot-latency"`, `<rect class="failed"`, "mcpscope load --url " + address + " --tool read --requests 60 --args - <<'END'"}
	report.has(shown...).lacks("<script>no", " style=", "NaN")
	b.get(report.find(`(?s)id="sample-0".*?href="(/transcript/\w+)"`)).has("tools/call", "isError")
	if stored := strings.Count(b.get("/transcript.json").html, `"outcome":"tool-error"`); calls.Load() != 60 || stored < 3 || stored > 6 {
		t.Errorf("the server got %d calls, and %d are stored", calls.Load(), stored)
	}

	file := b.get(load+"/report.json").has(`"requests": 60`, `"tool-error": 60`).lacks("hunter2").html
	b.restart()
	b.get(load).has(shown...).lacks("hunter2")
	if again := b.get(load + "/report.json").html; again != file {
		t.Errorf("after a restart the report is\n%s\nand not\n%s", again, file)
	}
}

func TestALoadTestOfAToolThatIsNotReadOnlyWaitsForAConfirmation(t *testing.T) {
	b := start(t, "").browser()
	address, calls := loadTarget(t, nil)
	load := b.connect("target", address) + "/load"
	b.post(load, "tool", "write", "requests", "2").has("does not mark write as read-only", `value="2"`)
	b.post(load, "tool", "write", "confirmed", "read").has(`id="confirm"`)
	if calls.Load() != 0 {
		t.Fatalf("%d calls before the confirmation", calls.Load())
	}
	b.finished(b.post(load, "tool", "write", "requests", "2", "confirmed", "write")).has("2 of 2 calls failed", "--yes")
}

func TestOneLoadTestRunsAtATimeAndStopKeepsItsReport(t *testing.T) {
	b := start(t, "").browser()
	called := make(chan struct{}, 1)
	address, _ := loadTarget(t, func(r *http.Request) {
		called <- struct{}{}
		<-r.Context().Done()
	})
	first, second := b.connect("target", address)+"/load", b.connect("target", address+"?other")+"/load"
	b.post(first, "tool", "read", "duration", "1h", "concurrency", "1").has("data-running")
	<-called
	b.post(second, "tool", "read").has("load test is running")
	b.post(first+"/stop").has("STOPPED", "The stop cancelled 1 open call")
}

func TestASharedConsoleRunsLoadTestsOnlyWithinItsCap(t *testing.T) {
	const shared = "public_url: http://127.0.0.1\n"
	b := start(t, shared).browser()
	load := b.connect("demo", "plain") + "/load"
	b.get(load).has("share_run_calls").lacks(`id="send"`)
	b.post(load, "tool", "weather_report").has("fuzzing are off").lacks(`id="verdict"`)

	b = start(t, shared+"share_run_calls: 20\n").browser()
	load = b.connect("demo", "plain") + "/load"
	b.post(load, "tool", "echo", "rate", "3").has("allows at most 20 calls")
	b.post(load, "tool", "echo", "rate", "0.001", "requests", "5").has("must take less than 10m")
	b.finished(b.post(load, "tool", "echo", "arguments", `{"message":"hi"}`, "duration", "5m")).has("20 calls succeeded", "the most that this console allows")
}
