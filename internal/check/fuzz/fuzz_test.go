package fuzz_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func yes([]string) (bool, error) { return true, nil }

func run(t *testing.T, profile connect.Profile, opts fuzz.Options) *finding.Report {
	t.Helper()
	opts.ExitWait = cmp.Or(opts.ExitWait, time.Millisecond)
	report, err := fuzz.Run(t.Context(), connecttest.To(t, profile), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func text(report *finding.Report) string {
	var out strings.Builder
	_ = report.Write(&out, finding.Text, finding.Options{})
	return out.String()
}

func codes(report *finding.Report) (all []string) {
	for _, f := range report.Findings {
		all = append(all, strings.TrimSpace(f.Subject+" "+f.Code))
	}
	return all
}

func expect(t *testing.T, report *finding.Report, overall finding.Status, want string, texts ...string) {
	t.Helper()
	got := text(report)
	if strings.Join(codes(report), ", ") != want || report.Overall != overall || slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(got, s) }) {
		t.Errorf("want %s, %s and %q:\n%s", overall, want, texts, got)
	}
}

func serve(t *testing.T, handler http.Handler) connect.Profile {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return connect.Profile{Revision: "2026-07-28", Target: target.Target{URL: server.URL}}
}

// fake serves tools over HTTP, and keeps the calls. A bug's reply may be a bare status.
type fake struct {
	tools []tool
	fixed bool
	down  atomic.Bool

	mu    sync.Mutex
	calls []string
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m := jsonrpc.First(body)
	if f.down.Load() || m == nil {
		panic(http.ErrAbortHandler)
	}
	f.mu.Lock()
	if m.Method == "tools/call" {
		f.calls = append(f.calls, m.Subject()+m.Params.Get("arguments").String())
	}
	f.mu.Unlock()
	reply := answer(f.tools, m, f.fixed)
	var status int
	if _, err := fmt.Sscanf(reply[strings.LastIndexByte(reply, ',')+1:], "status %d", &status); err == nil {
		http.Error(w, http.StatusText(status), status)
		return
	}
	if reply == "" {
		<-r.Context().Done()
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, reply)
}

func (f *fake) sent() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// one returns a server with the tool "t", which takes the integer "n".
func one(bug func(n float64) string) *fake {
	return &fake{tools: []tool{{name: "t", properties: `"n":{"type":"integer"}`, required: "n", bug: func(a rawjson.Value) string { return bug(number(a.Get("n"))) }}}}
}

func TestHowAReplyIsJudged(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ reply, code string }{
		{toolError("No city has that number."), fuzz.CodePassed},
		{toolError("Cannot compute: division by zero"), fuzz.CodePassed},
		{toolError("Error calling tool 't': no such city"), fuzz.CodePassed},
		{toolError("Meet at gate 4 (see map.js for more)"), fuzz.CodePassed},
		{`"error":{"code":-32602,"message":"n is zero"}`, fuzz.CodePassed},
		{internalError("Client does not support sampling"), fuzz.CodePassed},
		{"status 413", fuzz.CodePassed},
		{"status 500", fuzz.CodeInternalError},
		{"status 502", fuzz.CodeDropped},
		{"status 401", fuzz.CodeIncomplete},
		{"status 429", fuzz.CodeIncomplete},
		{toolError("Error executing tool t"), fuzz.CodeException},
		{toolError("Error calling tool 't': 'zero'"), fuzz.CodeException},
		{toolError("An error occurred invoking 't'."), fuzz.CodeException},
		{toolError("Cannot read properties of undefined (reading 'id')"), fuzz.CodeException},
		{toolError("MCP error -32602: Output validation error: Invalid structured content for tool t"), fuzz.CodeInvalidResult},
		{toolError("goroutine 1 [running]:\nmain.t()\n\t/srv/main.go:12 +0x1d"), fuzz.CodeStackTrace},
		{toolError("java.lang.IllegalStateException\n\tat com.acme.Tool.run(Tool.java:31)"), fuzz.CodeStackTrace},
		{toolError("System.InvalidOperationException: no\n   at Acme.Tool.Run(Int32 n)"), fuzz.CodeStackTrace},
		{toolError("thread 'main' panicked at src/main.rs:4:5"), fuzz.CodeStackTrace},
		{`"error":{"code":-32000,"message":"failed","data":{"stack":"Error\n    at t (file:///srv/a.mjs:1:2)"}}`, fuzz.CodeStackTrace},
		{`"result":{"content":[{"type":"text","text":"  File \"a.py\", line 1, in t"}]}`, fuzz.CodeStackTrace},
	} {
		report := run(t, serve(t, one(func(n float64) string { return when(n == 0, c.reply) })), fuzz.Options{Runs: 4})
		if got := codes(report); !slices.Equal(got, []string{"t " + c.code}) {
			t.Errorf("%s gives %q, want %s", c.reply, got, c.code)
		}
	}
}

func TestTwoBugsWithOneMessageAreTwoFindingsAndOneWithManyMessagesIsOne(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "t", properties: `"a":{"type":"string"},"b":{"type":"integer"},"c":{"type":"string"}`, required: "a b",
		bug: func(a rawjson.Value) string {
			c := a.Get("c").Text()
			return cmp.Or(when(a.Get("a").Text() == "" || number(a.Get("b")) < 0, internalError("Internal error")), when(len(c) > 1, internalError("no row for "+c)))
		}}}}
	report := run(t, serve(t, server), fuzz.Options{Seed: 3, Runs: 70})
	expect(t, report, finding.Fail, "t fuzz-internal-error, t fuzz-internal-error, t fuzz-internal-error",
		`{"a":"","b":1}`, `{"a":"x","b":-1}`, "At: t /c", "other cases failed in the same way")
}

func TestAWordThatIsInTheArgumentsTooDoesNotMakeOneBugTwo(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "t", properties: `"n":{"type":"integer"},"level":{"enum":["info","error"]},"to":{"type":"string","format":"email"}`,
		required: "n", bug: func(a rawjson.Value) string {
			return when(number(a.Get("n")) > 1, internalError("Error: invalid length"))
		}}}}
	expect(t, run(t, serve(t, server), fuzz.Options{Seed: 1, Runs: 80}), finding.Fail, "t fuzz-internal-error", `{"n":2}`)
}

func TestAFaultInEveryResultDoesNotHideAnother(t *testing.T) {
	t.Parallel()
	server := one(func(n float64) string {
		return `"result":{"content":[],"structuredContent":{"a":"wrong"` + when(n == 2, `,"b":"wrong"`) + `}}`
	})
	server.tools[0].output = `{"type":"object","additionalProperties":{"type":"number"}}`
	expect(t, run(t, serve(t, server), fuzz.Options{Runs: 20}), finding.Fail, "t fuzz-invalid-result, t fuzz-invalid-result", "/a: expected", `{"n":2}`, "/b: expected")
}

func TestEdgesAreSentAgainAroundArgumentsThatWork(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "t", properties: `"mode":{"enum":["old","new"]},"n":{"type":"integer"}`, required: "mode n", bug: func(a rawjson.Value) string {
		return cmp.Or(when(a.Get("mode").Text() == "old", toolError("That mode is gone.")), when(a.Get("n").String() == "2147483648", internalError("overflow")))
	}}}}
	expect(t, run(t, serve(t, server), fuzz.Options{Runs: 45}), finding.Fail, "t fuzz-internal-error", `{"mode":"new","n":2147483648}`)
}

func TestRefusingWithTheCodeOfAnInternalErrorIsOneWarning(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "t", properties: `"a":{"type":"boolean"}`, required: "a", lax: true, bug: func(a rawjson.Value) string {
		return when(a.Get("a").Kind() != rawjson.BoolKind, internalError("Invalid arguments: got "+string(a.Get("a").Kind())))
	}}}}
	expect(t, run(t, serve(t, server), fuzz.Options{Runs: 20}), finding.Warn, "t fuzz-wrong-error-code")
}

func TestAFailureThatDoesNotRepeatIsSaidNotToAndHasNoTest(t *testing.T) {
	t.Parallel()
	for code, fail := range map[string]func() string{
		fuzz.CodeInternalError: func() string { return internalError("try later") },
		fuzz.CodeDropped:       func() string { panic(http.ErrAbortHandler) },
	} {
		var failed atomic.Bool
		report := run(t, serve(t, one(func(n float64) string {
			if n == 0 && !failed.Swap(true) {
				return fail()
			}
			return ""
		})), fuzz.Options{Runs: 6})
		if code == fuzz.CodeDropped {
			expect(t, report, finding.Warn, "t "+code, "not known to be a failure of the tool")
		} else {
			expect(t, report, finding.Fail, "t "+code, "did not happen again")
		}
		if report.Findings[0].Test != "" {
			t.Error(report.Findings[0].Test)
		}
	}
}

func TestARunEndsWhenTheServerStaysGone(t *testing.T) {
	t.Parallel()
	var server *fake
	server = one(func(n float64) string {
		if n == 0 {
			server.down.Store(true)
			panic(http.ErrAbortHandler)
		}
		return ""
	})
	server.tools = append(server.tools, tool{name: "u"})
	expect(t, run(t, serve(t, server), fuzz.Options{ReconnectWait: 300 * time.Millisecond}), finding.Fail,
		"t fuzz-connection-dropped, t fuzz-incomplete, u fuzz-not-run, fuzz-server-gone", `{"n":0}`, "not known to be the cause")
}

func TestACallThatNeverReachedTheServerIsNotBlamed(t *testing.T) {
	t.Parallel()
	tools, server := one(func(float64) string { return "" }), httptest.NewUnstartedServer(nil)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		if len(tools.sent()) == 1 {
			server.Listener.Close()
		}
		tools.ServeHTTP(w, r)
	})
	server.Start()
	defer server.Close()
	report := run(t, connect.Profile{Revision: "2026-07-28", Target: target.Target{URL: server.URL}}, fuzz.Options{ReconnectWait: 300 * time.Millisecond})
	expect(t, report, finding.Fail, "t fuzz-incomplete, fuzz-server-gone", "Its last call was t with "+tools.sent()[1][1:], "1 call did not reach the server")
}

func TestAToolThatKeepsAskingHasNotFailed(t *testing.T) {
	t.Parallel()
	server := one(func(float64) string {
		return `"result":{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?"}}}}`
	})
	expect(t, run(t, serve(t, server), fuzz.Options{Runs: 1}), finding.Warn, "t fuzz-not-reached", "--answer")
}

func TestAWaitThatAnArgumentAsksForIsNoHang(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "t", properties: `"seconds":{"type":"integer","minimum":0,"default":30}`, bug: func(a rawjson.Value) string {
		return when(a.Get("seconds").String() != "0", noReply)
	}}}}
	expect(t, run(t, serve(t, server), fuzz.Options{HangAfter: 1500 * time.Millisecond}), finding.Pass, "t fuzz-passed", "1 cancelled", "/seconds seems to ask")
}

func TestARunThatShowsNothingIsNotGreen(t *testing.T) {
	t.Parallel()
	refuses := one(func(float64) string { return toolError("No such order.") })
	expect(t, run(t, serve(t, refuses), fuzz.Options{Runs: 10}), finding.Warn, "t fuzz-not-reached", "No such order.")
	expect(t, run(t, serve(t, &fake{}), fuzz.Options{}), finding.Fail, "fuzz-nothing-tested", "lists no tools")

	server := &fake{tools: []tool{{name: "w", writes: true}, {name: "t", properties: `"url":{"type":"string","pattern":"^https://example\\.org/"}`, required: "url"}}}
	expect(t, run(t, serve(t, server), fuzz.Options{}), finding.Fail, "w fuzz-unconfirmed, t fuzz-no-arguments, fuzz-nothing-tested", "--yes", "for /url")
	if len(server.sent()) > 0 {
		t.Error(server.sent())
	}
}

func TestNoCallIsSentForAnUnknownToolOrARefusal(t *testing.T) {
	t.Parallel()
	server := &fake{tools: []tool{{name: "search"}, {name: "delete", writes: true}}}
	for want, opts := range map[string]fuzz.Options{
		`did you mean "search"?`: {Tools: []string{"search", "serach"}},
		"[delete]":               {Confirm: func(tools []string) (bool, error) { return false, fmt.Errorf("%s", tools) }},
	} {
		_, err := fuzz.Run(t.Context(), connecttest.To(t, serve(t, server)), opts)
		if err == nil || !strings.Contains(err.Error(), want) || len(server.sent()) > 0 {
			t.Error(err, server.sent())
		}
	}
}

func TestASeedGivesAToolTheSameCallsWhateverElseIsSelected(t *testing.T) {
	t.Parallel()
	calls := func(seed uint64, tools ...string) string {
		server := one(func(n float64) string { return when(n > 50, internalError("too many")) })
		server.tools = append([]tool{{name: "first", properties: `"s":{"type":"string"}`}}, server.tools...)
		report := run(t, serve(t, server), fuzz.Options{Seed: seed, Tools: tools, Runs: 30})
		last := report.Findings[len(report.Findings)-1]
		return fmt.Sprint(slices.DeleteFunc(server.sent(), func(call string) bool { return call[0] != 't' }), last.Detail, last.Notes)
	}
	if alone := calls(7, "t"); alone != calls(7) || alone == calls(8, "t") {
		t.Errorf("%s\n%s\n%s", alone, calls(7), calls(8, "t"))
	}
}

func TestTheCapCountsTheCallsThatShrink(t *testing.T) {
	t.Parallel()
	server := one(func(n float64) string { return when(n > 900, internalError("too many")) })
	report := run(t, serve(t, server), fuzz.Options{MaxCalls: 18})
	expect(t, report, finding.Fail, "t fuzz-internal-error, t fuzz-incomplete", "Shrinking was ended early", "The run sent 18 calls")
	if len(server.sent()) != 18 {
		t.Error(server.sent())
	}
}

func TestAStoppedRunReportsWhatItHasFound(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	server := one(func(n float64) string {
		if n == 1000 {
			stop()
			return noReply
		}
		return when(n == 0, internalError("zero"))
	})
	server.tools = append(server.tools, tool{name: "u"})
	report, err := fuzz.Run(ctx, connecttest.To(t, serve(t, server)), fuzz.Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, report, finding.Fail, "t fuzz-internal-error, t fuzz-incomplete, u fuzz-not-run", "STOPPED")
}

func TestSecretsAreMaskedBeforeATextIsCut(t *testing.T) {
	t.Parallel()
	const secret = "k9Zr41-a-secret-of-this-test"
	profile := serve(t, one(func(n float64) string { return when(n == 0, internalError(strings.Repeat("-", 285)+" "+secret)) }))
	profile.Target.URL += "?api_key=" + secret
	report := run(t, profile, fuzz.Options{Runs: 4})
	if got := text(report); strings.Contains(got, secret[:6]) || !strings.Contains(got, "- ***") || strings.Contains(report.Findings[0].Test, "url:") {
		t.Error(got)
	}
}

func TestTheManualHasEveryCode(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/fuzz.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range fuzz.Codes() {
		if !strings.Contains(string(manual), "| `"+code+"` |") {
			t.Error(code)
		}
	}
}

func TestASlowToolGetsFewRandomCases(t *testing.T) {
	t.Parallel()
	server := one(func(float64) string {
		time.Sleep(160 * time.Millisecond)
		return ""
	})
	expect(t, run(t, serve(t, server), fuzz.Options{HangAfter: 1500 * time.Millisecond}), finding.Pass, "t fuzz-passed", "at most 10 random cases")
	if sent := len(server.sent()); sent > 40 {
		t.Errorf("it got %d calls", sent)
	}
}
