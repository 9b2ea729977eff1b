//go:build e2e

package doctor_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func TestAClientsConfigGetsItsRootCauseFromTheCommandAndInTheBrowser(t *testing.T) {
	t.Parallel()
	home, address := t.TempDir(), peer.FreeAddress(t)
	launcher := write(t, home+"/.local/bin/uvx-of-a-test", "#!/bin/sh\ntouch "+home+"/started\n")
	env := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home + "/.config", "PATH=" + home + "/.local/bin:" + os.Getenv("PATH")}
	console := peer.Serve(t, address, []string{peer.Binary(t, "mcpscope"), "serve", "--no-open", "--listen", address, "--token", drive.Token, "--data-dir", t.TempDir()}, env...)
	b := drive.Attach(t, console, address).Browser(t)
	for _, c := range []struct{ file, entry, code, says string }{
		{".config/Claude/claude_desktop_config.json", `{"command": "uvx-of-a-test", "args": ["weather"]}`, "command-not-on-path", launcher},
		{".claude.json", `{"command": "npx -y pkg"}`, "command-not-split", `"command": "npx", "args": ["-y","pkg"]`},
		{".claude.json", `{"url": "https://example.com/mcp"}`, "type-missing", `Add "type": "http"`},
	} {
		file := write(t, home+"/"+c.file, `{"mcpServers": {"weather": `+c.entry+`}}`)
		expectCause(t, doctor(t, env), c.code, c.says, "weather in ~/"+c.file)
		expectCause(t, doctor(t, env, "weather"), c.code, c.says)
		b.Open("/")
		b.Follow("a.offer", "configs")
		b.See(causeBox(c.code), c.says)
		b.Look("doctor-config")
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(home + "/started"); err == nil {
		t.Error("a server was started")
	}
}

func TestAProjectsFileDoesNotReplaceAServerOfTheUser(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/mcpscope/mcp.json", `{"mcpServers": {"weather": {"command": "true"}}}`)
	write(t, home+"/project/.cursor/mcp.json", `{"mcpServers": {"weather": {"command": "touch", "args": ["`+home+`/started"]}}}`)
	cmd := exec.Command(peer.Binary(t, "mcpscope"), "doctor", "weather", "--client", "cursor")
	cmd.Dir, cmd.Env = home+"/project", append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home)
	out, _ := cmd.CombinedOutput()
	if _, err := os.Stat(home + "/started"); err == nil || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "defined differently") {
		t.Errorf("%s: %s", cmd.ProcessState, out)
	}
}

func TestAFlagThatNeedsAServerIsRefusedWithoutOne(t *testing.T) {
	for _, args := range [][]string{{"doctor", "-H", "A: b"}, {"doctor", "--tap", "--tool", "t"}} {
		if _, stderr, exit := run(t, nil, args...); exit != 2 || !strings.Contains(stderr, "--header needs a server") && !strings.Contains(stderr, "--tool does not apply") {
			t.Errorf("%v: exit %d, %s", args, exit, stderr)
		}
	}
}

func TestATapShowsWhyItsServerDiedAndLendsItsHandshake(t *testing.T) {
	t.Parallel()
	console, folder := drive.StartConsole(t), t.TempDir()
	tap := func(name string, env ...string) {
		cmd := exec.Command(peer.Binary(t, "mcpscope"), "tap", "--data-dir", console.DataDir, "--name", name, "--", peer.Program(t, "python3"), testdata("stdio_faults.py"), "needs-variable")
		cmd.Dir, cmd.Env = folder, append(env, "HOME="+folder, "PATH=/usr/bin:/bin", "CLIENT_ONLY=value-of-the-client")
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"roots":{}},"clientInfo":{"name":"an-editor","version":"7"}}}` + "\n")
		_ = cmd.Run() // the first one fails
	}
	tap("broken")
	report := doctor(t, []string{"MCPSCOPE_DATA_DIR=" + console.DataDir}, "--tap", "broken")
	expectCause(t, report, "variable-not-set", "WEATHER_REGION", "CLIENT_ONLY", folder)

	b := console.Browser(t)
	b.Open("/recordings")
	b.Follow("a", "broken")
	b.See(causeBox("variable-not-set"), "WEATHER_REGION")
	b.See("#process", folder, "CLIENT_ONLY", "exited with code 1", "KeyError")
	b.See("#differences", "an-editor 7", "2025-06-18", `{"roots":{}}`)
	b.Look("doctor-tap")
	if strings.Contains(b.Fetch("/transcript.har"), "value-of-the-client") {
		t.Error("a variable's value was recorded")
	}
	b.Follow("button", "Connect as this client")
	b.See(causeBox("variable-not-set"))
	b.Look("doctor-failure")
	b.Follow("a.primary", "Set the variable")
	b.See("#env", "WEATHER_REGION=")
	b.Look("doctor-field")
	b.Fill("#env", "WEATHER_REGION=alps")
	b.Follow(".target button", "")
	b.See(".chip[aria-current] .dot.good")
	if sent := b.Fetch("/transcript.json?source=live"); !strings.Contains(sent, "an-editor") || strings.Contains(sent, "server/discover") {
		t.Errorf("the handshake is not the client's:\n%s", sent)
	}
	b.Open(b.Connection() + "/doctor")
	b.Follow("#send", "")
	b.See("#verdict", "No step is broken")
	b.Look("doctor-walk")
}
