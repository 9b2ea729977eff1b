//go:build e2e

package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

func TestNPMEverythingServer(t *testing.T) {
	t.Parallel()
	browser := drive.StartConsole(t).Browser(t)
	for name, address := range map[string]string{
		"stdio":           target.Join(peer.NPM(t, "mcp-server-everything")),
		"Streamable HTTP": peer.NPMEverythingHTTP(t, "streamableHttp"),
	} {
		t.Run(name, func(t *testing.T) {
			b := browser.In(t)
			c := b.Connect(address)
			b.See("#handshake", name, "2025-11-25", "mcp-servers/everything", "resources: subscribe, listChanged", "Server Instructions")
			if name != "stdio" && len(b.Text("#session-id")) < 30 {
				t.Errorf("the session id is %q", b.Text("#session-id"))
			}
			useTools(b, c)
			answerQuestions(b, c)
			useResourcesAndPrompts(b, c)

			call(b, c, "toggle-simulated-logging")
			b.Open(c + "/logs")
			b.See(".log li", "level")
			if name == "stdio" {
				b.Fill("select[name=kind]", "stderr")
				b.Until(`document.querySelectorAll(".log li").length === 1`)
				b.See(".log li", "Starting default (STDIO) server")
			}

			b.Open(c)
			_, pid, _ := strings.Cut(b.Text("#handshake dd:nth-of-type(2)"), "process ")
			b.Follow("button", "Disconnect")
			b.See("#overview", "has ended")
			if n, err := strconv.Atoi(pid); name == "stdio" && (err != nil || syscall.Kill(n, 0) == nil) {
				t.Errorf("the process %q is still there", pid)
			} else if name != "stdio" {
				b.See(".entry", "DELETE")
			}
			b.Follow("#overview button", "Reconnect")
			b.See("#overview .badge", "open")
			call(b, c, "echo", "message", "back again")
			b.See("#content", "Echo: back again")
		})
	}
}

func useTools(b *drive.Browser, c string) {
	b.Open(c + "/tools")
	b.See("#context-cost", "get-sum", "tokens")
	b.Fill("input[type=search]", "sum two")
	b.Until(`document.querySelectorAll(".item").length === 1`)
	b.Follow(".item", "get-sum")
	b.Fill(drive.Field("a"), "2")
	b.Fill(drive.Field("b"), "1,5")
	b.Follow("#send", "")
	b.See(".field-error", "number")
	b.Fill(drive.Field("b"), "40")
	b.Follow("#send", "")
	b.See("#content", "42")
	b.See("#request-json", `"b": 40`)
	b.See(".entry.marked", "get-sum")

	call(b, c, "get-structured-content", "location", "Chicago")
	b.See("[data-code=output-conforms]")
	call(b, c, "get-tiny-image")
	b.Until(`document.querySelector("#content img")?.naturalWidth > 0`)
	call(b, c, "get-resource-links", "count", "2")
	b.Follow("[data-type=resource_link] a", "Read it")
	b.Follow("#send", "")
	b.See("#content", "demo://resource/dynamic")
	call(b, c, "get-resource-reference")
	b.See("#content [data-type=resource]", "This is a plaintext resource")

	call(b, c, "trigger-long-running-operation", "duration", "600", "steps", "3000")
	b.See("#progress", "of 3000")
	seen := b.Text("#progress")
	b.Until(`document.querySelector("#progress").textContent !== ` + drive.Quote(seen))
	b.Follow("#cancel", "")
	b.See("#verdict", "Cancelled")
	b.See("#extra", "progress")
	b.See(".entry", "notifications/cancelled")
}

func answerQuestions(b *drive.Browser, c string) {
	call(b, c, "trigger-elicitation-request")
	b.Fill(".question "+drive.Field("name"), "Ada")
	b.Follow(".question button", "Edit as JSON")
	b.See(".question .is-json", "Ada")
	b.Follow(".question button", "Accept")
	// The server repeats the answer, with the defaults that went with it.
	b.See("#content", "Ada", `"integer": 42`)

	call(b, c, "trigger-sampling-request", "prompt", "Name a colour")
	b.See(".question", "Name a colour")
	b.Fill(".question textarea", "Ultramarine")
	b.Follow(".question button", "Send the answer")
	b.See("#content", "Ultramarine")

	call(b, c, "trigger-url-elicitation", "url", b.Base+"/healthz")
	b.See(".question a[target=_blank]", "/healthz")
	b.Follow(".question button", "Decline")
	b.See("#content", "decline")

	call(b, c, "simulate-research-query", "topic", "tides")
	b.See("#task", "working")
	b.See("#content", "Research Report: tides")
	b.See("#task", "completed")
}

func useResourcesAndPrompts(b *drive.Browser, c string) {
	b.Open(c + "/resources")
	b.Follow(".item", "features.md")
	b.Follow("button", "Subscribe")
	b.See("button", "Unsubscribe")
	b.Follow("#send", "")
	b.See("#content .markdown h1", "Everything Server")
	b.Follow(".item", "Dynamic Blob Resource")
	b.Fill("#input-0", "7")
	b.Follow("#send", "")
	if blob := b.Fetch(drive.Eval[string](b, `document.querySelector("#content a[download]").getAttribute("href")`)); !strings.HasPrefix(blob, "Resource 7") {
		b.T.Errorf("the blob is %q", blob)
	}

	b.Open(c + "/prompts?name=completable-prompt")
	b.Fill("#input-0", "Eng")
	b.Click(".suggestions button", "Engineering")
	b.Until(`document.querySelector("#input-0").value === "Engineering"`)
	b.Fill("#input-1", "A")
	b.Click(".suggestions button", "Alice")
	b.Follow("#send", "")
	b.See("#content .block", "user", "Alice", "Engineering")
}

func TestFilesystemServer(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "My Files"), t.TempDir()
	if err := os.Mkdir(first, 0o755); err != nil {
		t.Fatal(err)
	}
	b := drive.StartConsole(t).Browser(t)
	c := b.Connect(target.Join(peer.NPM(t, "mcp-server-filesystem", ".")), "#cwd", first)
	b.Open(c + "/tools?name=write_file")
	b.See(".title .pill.bad", "destructive")
	b.See("#send.destructive")
	file := filepath.Join(first, "größe.txt")
	call(b, c, "write_file", "path", file, "content", "a\nb")
	b.See("#content", "Successfully")
	if written, _ := os.ReadFile(file); string(written) != "a\nb" {
		t.Errorf("the file holds %q", written)
	}

	b.Open(c + "/tools?name=edit_file")
	b.Fill(drive.Field("path"), file)
	b.Follow("[data-verb=add]", "")
	b.Fill(drive.Field("oldText"), "b")
	b.Fill(drive.Field("newText"), "000123")
	b.Follow("button", "JSON")
	if got := strings.Join(strings.Fields(b.Text("#arguments")), ""); !strings.Contains(got, `"edits":[{"oldText":"b","newText":"000123"}]`) {
		t.Errorf("the JSON is %s", got)
	}
	b.Follow("button", "Form")
	b.Follow("#send", "")
	b.See("#content", "+000123")

	call(b, c, "read_text_file", "path", filepath.Join(first, "absent"))
	b.See("#verdict", "isError")
	b.Open(c)
	b.Click("summary", "Roots")
	b.Fill("#live-roots", second)
	b.Follow("button", "Save the roots")
	b.Open(c + "/logs")
	b.See(".log li", "Updated allowed directories")
	call(b, c, "list_allowed_directories")
	b.See("#content", second)
}

func TestGoSDKServerInBothEras(t *testing.T) {
	t.Parallel()
	browser := drive.StartConsole(t).Browser(t)
	for _, era := range []struct {
		stateless                       bool
		revision, elicitation, sampling string
	}{
		{false, "2025-11-25", "test_elicitation_sep1034_defaults", "test_sampling"},
		{true, "2026-07-28", "test_input_required_result_elicitation", "test_input_required_result_sampling"},
	} {
		t.Run(era.revision, func(t *testing.T) {
			b := browser.In(t)
			c := b.Connect(peer.GoEverythingHTTP(t, era.stateless))
			b.See("#revision", era.revision)
			call(b, c, "test_multiple_content_types")
			b.See("#content [data-type=resource]")
			b.Until(`document.querySelector("#content img")?.naturalWidth > 0`)
			call(b, c, "test_audio_content")
			b.See("#content audio")
			call(b, c, "test_error_handling")
			b.See("#verdict", "isError")
			call(b, c, "test_tool_with_logging")
			b.See("#extra", "3 extra messages")

			b.Open(c + "/tools?name=no_such_tool")
			b.Follow("#send", "")
			b.See("#verdict", "JSON-RPC error")

			call(b, c, era.elicitation)
			b.Fill(".question "+drive.Field("name"), "Grace")
			b.Follow(".question button", "Accept")
			b.See("#content", "Grace")
			b.Open(c + "/tools?name=" + era.sampling)
			if !era.stateless {
				b.Fill(drive.Field("prompt"), "A word")
			}
			b.Follow("#send", "")
			b.Fill(".question textarea", "Lighthouse")
			b.Follow(".question button", "Send the answer")
			b.See("#content", "Lighthouse")

			call(b, c, "test_trigger_tool_change")
			b.See("[data-list-change]", "Added")
			b.Open(c + "/resources?name=test://template/{id}/data")
			b.Fill("#input-0", "a b")
			b.Follow("#send", "")
			b.See("#request-json", "test://template/a%20b/data")
			b.Open(c + "/prompts?name=test_prompt_with_image")
			b.Follow("#send", "")
			b.See("#content [data-type=image] .role", "user")
		})
	}
}

func TestTranscriptSurvivesAKillAndExportsWithoutSecrets(t *testing.T) {
	const secret = "typed-s3cret-value"
	console := drive.StartConsole(t)
	b := console.Browser(t)
	c := b.Connect(peer.GoEverythingHTTP(t, true)+"?api_key="+secret, "#headers", "Authorization: Bearer "+secret+"\nX-Api-Key:"+secret)
	call(b, c, "test_tool_with_progress")
	b.Follow(".entry.marked", "")
	b.See("#request-headers", "Bearer ***")
	b.See(".event time", "ms")
	b.See("#timings", "Wait")

	curl := exec.Command("sh", "-c", b.Text("#curl"))
	curl.Env = append(os.Environ(), "MCP_BEARER_TOKEN=a", "MCP_API_KEY=b", "MCP_X_API_KEY=c", "PATH="+filepath.Dir(peer.Program(t, "curl"))+":/bin:/usr/bin")
	if out, err := curl.CombinedOutput(); err != nil || !strings.Contains(string(out), `"result"`) {
		t.Errorf("the curl line gave %s, %v", out, err)
	}
	b.Follow("a", "Edit and send again")
	b.Follow("#send", "")
	callPage := b.Path()
	stdio := b.Connect(target.ShellQuote(peer.GoEverything(t)), "#env", "API_TOKEN="+secret)
	call(b, stdio, "test_simple_text")

	console.Kill()
	console.Start()
	b.Open(callPage)
	b.See("#verdict", "Result")
	b.Open("/transcript")
	b.Fill("input[type=search]", "SIMPLE TEXT RESPONSE")
	b.Until(`document.querySelectorAll(".item-link").length === 1`)
	b.See(".item-link", "test_simple_text")

	exported := b.Fetch("/transcript.har")
	file := filepath.Join(t.TempDir(), "export.har")
	if err := os.WriteFile(file, []byte(exported), 0o600); err != nil {
		t.Fatal(err)
	}
	validate := exec.Command(peer.Program(t, "node"), "-e",
		`require(process.argv[1]).har(JSON.parse(require("fs").readFileSync(process.argv[2]))).catch(e => { console.log(e.errors); process.exit(1) })`,
		filepath.Join(peer.Modules(t), "har-validator"), file)
	if out, err := validate.CombinedOutput(); err != nil || !strings.Contains(exported, "stdio:") || !strings.Contains(exported, "test_tool_with_progress") {
		t.Errorf("har-validator: %s, %v", out, err)
	}
	stored, _ := filepath.Glob(filepath.Join(console.DataDir, "*"))
	for _, name := range append(stored, file) {
		if content, _ := os.ReadFile(name); strings.Contains(string(content), secret) {
			t.Errorf("%s holds the secret", name)
		}
	}

	b.Open(c)
	b.Follow("#overview button", "Reconnect")
	b.See("[role=alert]", "type again", "Authorization")
	b.Open("/transcript?clear=ask")
	b.Follow("button", "Delete")
	b.See(".empty", "Nothing has been sent yet")
}
