package doctor_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`

func causeOf(t rapid.TB, entries ...*transcript.Entry) *finding.Finding {
	t.Helper()
	for _, e := range entries {
		e.ID = transcript.NewID()
		e.Summarize()
	}
	root := doctor.Read(entries, clients.Selection{}).Cause()
	if root == nil {
		t.Fatalf("there is no root cause")
	}
	return root
}

func expect(t *testing.T, root *finding.Finding, code, says string) {
	t.Helper()
	if text := root.AsError(); root.Code != code || !strings.Contains(text, says) {
		t.Errorf("want %s with %q, got:\n%s", code, says, text)
	}
}

// died returns the tap of a process that wrote to stderr and exited.
func died(command, stderr string) *transcript.Entry {
	e := &transcript.Entry{Transport: transcript.Stdio, Request: transcript.Request{URL: command, Body: []byte(initialize)},
		Failure: &transcript.Failure{Kind: "exited", Message: "the server ended"}}
	e.SetProcess(transcript.Process{Program: "/usr/bin/" + strings.Fields(command)[0], Dir: "/", Variables: []string{"PATH", "SET_ONE"},
		Stderr: strings.Split(stderr, "\n"), Exit: &transcript.Exit{Code: 1}})
	return e
}

func TestTheEndOfStderrNamesTheCause(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"/srv/app.py\", line 3, in <module>\n    main()\n"
	for _, c := range []struct{ command, stderr, code, says string }{
		{"node s.js", "ReferenceError: TransformStream is not defined\n    at x (s.js:1:1)\n\nNode.js v17.9.1", "runtime-too-old", "Node 17.9.1 is too old"},
		{"node s.js", "ReferenceError: fetch is not defined\n\nNode.js v22.1.0", "process-crashed", "fetch is not defined"},
		{"python3 s.py", "  File \"/usr/lib/python3.9/typing.py\"\nTypeError: unsupported operand type(s) for |: 'type' and 'NoneType'", "runtime-too-old", "Python 3.9"},
		{"npx p", "/usr/bin/env: 'node': No such file or directory", "runtime-not-found", "needs node"},
		{"npx p", "Error: Cannot find module 'ajv'\nRequire stack:\n- /h/.npm/_npx/0a1b/node_modules/p/i.js", "package-cache-broken", "/h/.npm/_npx/0a1b"},
		{"npx p", "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /h/.npm/_npx/0a1b/node_modules/p/i.js", "package-cache-broken", "/h/.npm/_npx/0a1b"},
		{"npx p", "npm warn deprecated a: Error: old\nnpm error code E404\nnpm error 404 Not Found - GET https://example.com/p", "package-not-found", ""},
		{"uvx p", "  × No solution found when resolving tool dependencies:\n  ╰─▶ Because p was not found in the package registry", "package-not-found", ""},
		{"docker run -i p", "docker: Cannot connect to the Docker daemon at unix:///x. Is the docker daemon running?", "container-engine-down", ""},
		{"docker run -i p", "Error: SET_ONE environment variable is required", "variable-not-set", "Add -e SET_ONE"},
		{"node s.js", "Error: SET_ONE environment variable is required", "process-crashed", "SET_ONE"},
		{"node s.js", "\x1b[31mMissing required environment variable: DB_URL\x1b[0m", "variable-not-set", "DB_URL"},
		{"node s.js", "Error: EROFS: read-only file system, mkdir '/logs'", "wrong-folder", "was /"},
		{"node s.js", "Error: EACCES: permission denied, open '/etc/app/key'", "permission-denied", "/etc/app/key"},
		{"node ~/s.js", "Error: Cannot find module '/~/s.js'", "path-not-expanded", "~"},
		{"java -jar s.jar", "java.lang.UnsupportedClassVersionError: M has been compiled by a more recent version of the Java Runtime", "runtime-too-old", "Java"},
		{"server", "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nmain.main()", "process-crashed", "panic: runtime error"},
		{"server", "usage: server [-h]\nserver: error: unrecognized arguments: --stdio", "arguments-refused", "--stdio"},
		{"server", "shutting down", "process-exited", "shutting down"},

		// Only the last exception counts, and not one that follows from the end itself.
		{"python3 s.py", traceback + "ModuleNotFoundError: No module named 'gpu'\nusing the processor\n" + traceback + "ValueError: no rows", "process-crashed", "ends with ValueError: no rows"},
		{"python3 s.py", "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n    | OSError: disk gone\n    +---\nValueError: I/O operation on closed file.", "process-crashed", "OSError: disk gone"},
		{"python3 s.py", "  File \"/e/pydantic_settings/main.py\"\npydantic.ValidationError: 1 validation error for Settings\napi_key\n  Field required [type=missing]", "variable-not-set", "API_KEY"},
	} {
		expect(t, causeOf(t, died(c.command, c.stderr)), c.code, c.says)
	}
}

func TestAnyStderrGivesOneCauseAndAValidReport(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", " ", "Error: ", `  File "x"`, "ENOENT: no such file or directory, open '", "'", "[type=", "pydantic_settings", "A_B is required", "~/", "\x1b[", "é", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		root := causeOf(t, died("docker run -e", strings.Join(rapid.SliceOf(pieces).Draw(t, "stderr"), "")))
		if _, err := json.Marshal(root); err != nil || root.Title == "" || root.Fix == "" {
			t.Fatalf("%+v: %v", root, err)
		}
	})
}

func exchange(body string, status int, answer string, header ...string) *transcript.Entry {
	e := &transcript.Entry{Transport: transcript.HTTP, Response: &transcript.Response{Status: status, Body: []byte(answer)},
		Request: transcript.Request{Method: "POST", URL: "https://mcp.example.com/mcp", Body: []byte(body),
			Header: transcript.Header{{Name: "Accept", Value: "application/json, text/event-stream"}}}}
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		e.Response.Header = append(e.Response.Header, transcript.Field{Name: name, Value: value})
	}
	return e
}

func TestAGatewaysAnswerIsNotTakenForTheServers(t *testing.T) {
	for _, c := range []struct {
		got        *transcript.Entry
		code, says string
	}{
		{exchange(initialize, 403, "<html><title>Just a moment...</title>", "cf-mitigated: challenge"), "bot-filter", "Cloudflare"},
		{exchange(initialize, 403, `{"message":"Missing Authentication Token"}`), "no-endpoint", "no route matches"},
		{exchange(initialize, 401, "<html>", "Set-Cookie: _vercel_sso_nonce=1"), "gateway-login", "Deployment Protection"},
		{exchange(initialize, 302, "", "Location: https://team.cloudflareaccess.com/cdn-cgi/access/login"), "gateway-login", "Bypass policy"},
		{exchange(initialize, 307, "", "Location: http://mcp.example.com/mcp/"), "redirect-leaves-origin", "X-Forwarded-Proto"},
		{exchange(initialize, 421, "Invalid Host header"), "host-refused", "allowed_hosts"},
		{exchange(initialize, 503, "no healthy upstream"), "upstream-down", "Envoy"},
	} {
		expect(t, causeOf(t, c.got), c.code, c.says)
	}
}

func TestACallThatIsCutAfterARoundTimeIsAGuessAtAnIdleTimeout(t *testing.T) {
	cut := func(after time.Duration) *finding.Finding {
		call := exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"slow"}}`, 200, "", "Server: nginx", "Content-Type: text/event-stream")
		call.Timings.Receive, call.Failure = after, &transcript.Failure{Kind: transcript.DroppedKind, Message: "dropped"}
		return causeOf(t, exchange(initialize, 200, `{"jsonrpc":"2.0","id":0,"result":{}}`), call)
	}
	expect(t, cut(60*time.Second+20*time.Millisecond), "idle-timeout", "proxy_read_timeout")
	expect(t, cut(3400*time.Millisecond), "no-reply-recorded", "dropped")
}

func TestARecordingBlamesNoProcessThatEndedWithItsInput(t *testing.T) {
	e := died("python3 s.py", "")
	e.SetProcess(transcript.Process{Program: "/usr/bin/python3", InputEnded: true, Exit: &transcript.Exit{}})
	expect(t, causeOf(t, e), "no-reply-recorded", "")
}

func TestARecordingLearnsNothingOfThisMachinesFiles(t *testing.T) {
	dir := t.TempDir()
	present, absent := causeOf(t, died("sh '"+dir+" x'", "")), causeOf(t, died("sh '"+dir+"/absent x'", ""))
	if present.Code != absent.Code {
		t.Errorf("%s and %s", present.Code, absent.Code)
	}
}

func TestARecordedServerNeedNotHaveTools(t *testing.T) {
	for capabilities, want := range map[string]string{`{"prompts":{}}`: "", `{"tools":{}}`: "request-error"} {
		var entries []*transcript.Entry
		for _, pair := range [][2]string{{initialize, `{"jsonrpc":"2.0","id":0,"result":{"capabilities":` + capabilities + `}}`},
			{`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}`}} {
			e := &transcript.Entry{ID: transcript.NewID(), Transport: transcript.Stdio, Request: transcript.Request{URL: "s", Body: []byte(pair[0])}, Response: &transcript.Response{Body: []byte(pair[1])}}
			e.Summarize()
			entries = append(entries, e)
		}
		if got := doctor.Read(entries, clients.Selection{}).RootCause; got != want {
			t.Errorf("with %s, the root cause is %q", capabilities, got)
		}
	}
}

func TestARecordingIsReportedWithTheTransportThatWorked(t *testing.T) {
	refused, answered := summarized(exchange(initialize, 405, "")), summarized(exchange(initialize, 200, `{"jsonrpc":"2.0","id":0,"result":{}}`))
	answered.Transport = transcript.SSE
	if report := doctor.Read([]*transcript.Entry{refused, answered}, clients.Selection{}); report.Transport != string(transcript.SSE) {
		t.Errorf("the transport is %q", report.Transport)
	}
}
