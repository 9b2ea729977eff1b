//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func TestTheToolIsShortReadOnlyAndTrueToItsSchema(t *testing.T) {
	_, only := install(t, "grep", "tar")
	p := start(t, `{}`, only, "CLICATALOG_PAGE_SIZE=1")
	tools := slices.Collect(p.request("tools/list", `{}`).Get("result").Get("tools").Elements())
	if len(tools) != 1 || len(tools[0]) >= 2000 || !tools[0].Get("annotations").Get("readOnlyHint").IsTrue() {
		t.Fatalf("%d bytes: %s", len(tools[0]), tools)
	}
	for _, arguments := range []string{`null`, `{"name":["grep","rg","ripgrepp"],"depth":"capability"}`, `{"query":"zzz","name":"","cursor":""}`, `{"query":"archive","scope":"both","name":null}`} {
		result := p.call(arguments).Get("result")
		structured := result.Get("structuredContent")
		if verdict := schema.Validate(tools[0].Get("outputSchema"), structured, limit.Default()); !verdict.Valid() {
			t.Errorf("%s gave %s: %v", arguments, result, verdict)
		}
		if text := each(result.Get("content"), "text"); len(text) != 1 || text[0] != structured.String() {
			t.Errorf("%s: the text differs from the structure: %s", arguments, result)
		}
	}
}

func TestTheCheckerFindsNothingWithOrWithoutASession(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		cmd := exec.Command(peer.Binary(t, "mcpscope"), "check", "--data-dir", t.TempDir(), "--protocol", revision,
			"--command", strconv.Quote(peer.Binary(t, "cli-catalog-mcp")), "--fail-on", "warnings")
		cmd.Env = append(command(t).Env, "HOME="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", revision, err, out)
		}
	}
}

func TestBadInputIsNamedAndTheServerStaysUp(t *testing.T) {
	_, only := install(t, "grep")
	p := start(t, `{}`, only)
	for line, code := range map[string]string{`{"jsonrpc":`: "-32700", `[]`: "-32600", `{"id":1}`: "-32600"} {
		p.send(line)
		if got := p.receive(); got.Get("error").Get("code").String() != code {
			t.Errorf("%s gave %s", line, got)
		}
	}
	for arguments, want := range map[string]string{
		`{"depth":"deep"}`: "existence, identity or capability", `{"scope":"all"}`: "installed, installable or both",
		`{"cursor":"abc"}`: "cursor is not one", `{"name":"/bin/sh"}`: "is a path", `{"name":["a","--help"]}`: "is a flag",
		`{"name":""}`: "is empty", `{"name":"a\u0000"}`: "control character", `{"name":[1]}`: "list of strings", `{"name":{}}`: "list of strings",
		`{"allowExec":"yes"}`: "true or false", `{"query":5}`: "must be a string", `{"allow_exec":true}`: `did you mean "allowExec"`,
		`{"name":"a","query":"b"}`: "not both", `{"name":"a","cursor":"b"}`: "cannot go with",
	} {
		result := p.call(arguments).Get("result")
		if !result.Get("isError").IsTrue() || !strings.Contains(each(result.Get("content"), "text")[0], want) {
			t.Errorf("%s gave %s", arguments, result)
		}
	}
	if got := p.request("resources/list", `{"cursor":"abc"}`); got.Get("error").Get("code").String() != "-32602" {
		t.Errorf("a bad cursor for resources gave %s", got)
	}
	if status := each(results(p.call(`{"name":"grep"}`)), "status"); !slices.Equal(status, []string{"found"}) {
		t.Errorf("afterwards grep is %v", status)
	}
}

func TestABadVariableStopsTheStart(t *testing.T) {
	cmd := command(t, "CLICATALOG_EXECUTION_POLICY=nevr")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), `CLICATALOG_EXECUTION_POLICY is "nevr"`) {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
}

func TestSamplingReordersAndItsFailureDoesNot(t *testing.T) {
	_, only := install(t, "gzip", "xz", "zstd")
	const arguments = `{"query":"compress"}`
	lexical := each(results(start(t, `{}`, only).call(arguments)), "name")
	if len(lexical) != 3 {
		t.Fatal(lexical)
	}
	reply := func(text string) string {
		return `"result":{"role":"assistant","model":"m","content":{"type":"text","text":` + rawjson.String(text).String() + `}}`
	}
	p, turned := start(t, `{"sampling":{}}`, only), []string{lexical[2], lexical[0], lexical[1]}
	for answer, want := range map[string][]string{
		reply(fmt.Sprintf("Here:\n```json\n[\"rm\", %q, %[1]q]\n```", lexical[2])): turned,
		reply(fmt.Sprintf("1. %s - the best\n2. %s", lexical[2], lexical[0])):      turned,
		reply("I cannot say."):                    lexical,
		`"error":{"code":-1,"message":"refused"}`: lexical,
	} {
		question := p.call(arguments)
		if question.Get("method").Text() != "sampling/createMessage" {
			t.Fatalf("no sampling: %s", question)
		}
		p.send(`{"jsonrpc":"2.0","id":` + question.Get("id").String() + `,` + answer + `}`)
		if got := each(results(p.receive()), "name"); !slices.Equal(got, want) {
			t.Errorf("%s gave %v, want %v", answer, got, want)
		}
	}

	stateless := launch(t, only).request("tools/call", `{"name":"get_clis","arguments":`+arguments+`,"_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"sampling":{}}}}`)
	if got := each(results(stateless), "name"); !slices.Equal(got, lexical) {
		t.Errorf("in 2026-07-28: %s", stateless)
	}
}

func TestResourcesFollowTheFolders(t *testing.T) {
	names := []string{"[", "a b", "g++", "é"}
	folder, only := install(t, names...)
	p := start(t, `{}`, only)
	uris := each(p.request("resources/list", `{}`).Get("result").Get("resources"), "uri")
	if len(uris) != 1+len(names) {
		t.Fatal(uris)
	}
	read := func(uri string) string {
		return strings.Join(each(p.request("resources/read", `{"uri":"`+uri+`"}`).Get("result").Get("contents"), "text"), "")
	}
	for i, name := range names {
		path := filepath.Join(folder, name)
		if !strings.Contains(read(uris[i+1]), path) || !strings.Contains(read(uris[0]), path) {
			t.Errorf("%s or the inventory lacks %s", uris[i+1], path)
		}
	}
	if got := read("cli-catalog://commands/..%2Fsh"); got != "" {
		t.Errorf("a path was read: %s", got)
	}
	if err := os.WriteFile(filepath.Join(folder, "gawk"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	notice := p.receive()
	if notice.Get("method").Text() != "notifications/resources/list_changed" {
		t.Fatalf("got %s", notice)
	}
	completion := p.request("completion/complete", `{"ref":{"type":"ref/resource","uri":"cli-catalog://commands/{name}"},"argument":{"name":"name","value":"g"}}`)
	values := completion.Get("result").Get("completion").Get("values").Texts()
	if !slices.Equal(values, []string{"g++", "gawk"}) {
		t.Errorf("completion gave %s", completion)
	}
}

func TestCopiesShareOneCacheEvenIfItStartsDamaged(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "catalog.db")
	if err := os.WriteFile(cache, []byte(strings.Repeat("damage ", 1000)), 0o600); err != nil {
		t.Fatal(err)
	}
	names := []string{"gzip", "xz", "zstd", "bzip2"}
	var copies []*process
	for _, name := range names {
		_, only := install(t, name)
		copies = append(copies, start(t, `{}`, only, "CLICATALOG_CACHE_PATH="+cache))
	}
	for _, p := range copies {
		p.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_clis","arguments":{"query":"compress"}}}`)
	}
	for i, p := range copies {
		got := p.receive()
		if !slices.Equal(each(results(got), "name"), names[i:i+1]) || strings.Contains(got.String(), "in memory") {
			t.Errorf("the copy with %s gave %s", names[i], got)
		}
	}
	if kept, _ := os.ReadFile(cache + ".damaged"); !strings.HasPrefix(string(kept), "damage") {
		t.Error("the damaged file was not kept")
	}
}

func TestAProbeEndsWithTheServer(t *testing.T) {
	folder, only := install(t)
	pipe := filepath.Join(t.TempDir(), "pipe")
	script := "#!/bin/sh\nexec 3>'" + pipe + "'\nsleep 60\necho alive >&3\n"
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(filepath.Join(folder, "hang"), []byte(script), 0o755)); err != nil {
		t.Fatal(err)
	}
	p := start(t, `{}`, only)
	p.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_clis","arguments":{"name":"hang","depth":"identity","allowExec":true}}}`)
	// Opening the pipe waits until the probe has started, and reading it until all its processes are gone.
	held, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	p.stop()
	text, err := io.ReadAll(held)
	if err != nil || len(text) > 0 {
		t.Errorf("the probe outlived the server: read %q, %v", text, err)
	}
}
