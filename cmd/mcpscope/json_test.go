package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/transcript"
)

func TestWithJSONBothStreamsAreJSON(t *testing.T) {
	t.Parallel()
	s, awkward, nobody := script.NewShell(t), startAwkward(t).URL, "http://"+peer.FreeAddress(t)+"/mcp"
	list := `{"mcpServers": {"demo": {"command": "mcpscope", "args": ["demo"]}}}`
	if err := os.WriteFile(filepath.Join(s.Home, "mcp.json"), []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args      []string
		code      int
		outcome   transcript.Outcome
		rootCause string
		noStdout  bool
	}{
		{args: []string{"--version"}},
		{args: []string{"list"}},
		{args: []string{"export"}},
		{args: []string{"import", "mcp.json", "--to", "other.json"}},
		{args: []string{"clients"}},
		{args: []string{"describe", "demo"}},
		{args: []string{"snapshot", "demo"}},
		{args: []string{"doctor", "demo"}},
		{args: []string{"logout", awkward}},
		{args: []string{"login", awkward}},
		{args: []string{"connection", "open", "c", "demo"}},
		{args: []string{"connection", "logs", "c"}},
		{args: []string{"connection", "restart", "c"}},
		{args: []string{"call", "--connection", "c", "radio_mainland()"}, code: 1, outcome: transcript.ToolError},
		{args: []string{"connection", "close", "c"}},
		{args: []string{"call", "demo.echo()"}, code: 1, outcome: transcript.ToolError},
		{args: []string{"call", "demo.tide_table()"}, code: 1, outcome: transcript.InvalidResult, rootCause: "output-mismatch"},
		{args: []string{"call", "demo.postcard()", "--max-bytes", "10"}, code: 1, outcome: outcomeRejected, noStdout: true},
		{args: []string{"call", "demo.start_generator()"}, code: 5, outcome: transcript.RPCError, noStdout: true},
		{args: []string{"call", "demo.polish_lens()", "--timeout", "1"}, code: 3, outcome: transcript.NoReply, noStdout: true},
		{args: []string{"call", "--no-such-flag"}, code: 2, outcome: outcomeUsage, noStdout: true},
		{args: []string{"cal"}, code: 2, outcome: outcomeUsage, noStdout: true},
		{args: []string{"describe", "--connection", "c"}, code: 2, outcome: outcomeUsage, noStdout: true},
		{args: []string{"describe", "--url", awkward + "/locked"}, code: 4, outcome: transcript.NotAuthorized, rootCause: "?", noStdout: true},
		{args: []string{"describe", "--command", "no-such-program"}, code: 3, outcome: transcript.Failed, rootCause: "command-not-found", noStdout: true},
		{args: []string{"doctor", nobody}, code: 1, outcome: outcomeRejected, rootCause: "connection-refused"},
	} {
		run := s.Run(c.code, append(c.args, "--json")...)
		if out := run.Out.String(); c.noStdout != (out == "") || out != "" && !json.Valid([]byte(out)) {
			t.Errorf("%q printed %.200q", c.args, out)
		}
		if c.code == 0 {
			continue
		}
		var failure present.Failure
		err := json.Unmarshal([]byte(run.Err.String()), &failure)
		var root string
		if failure.RootCause != nil && *failure.RootCause == failure.Findings[0].Code {
			root = *failure.RootCause
		}
		if err != nil || failure.Outcome != c.outcome || failure.ExitCode != c.code || failure.Message == "" || root != c.rootCause && c.rootCause != "?" {
			t.Errorf("%q: %v\n%s", c.args, err, &run.Err)
		}
	}
}

func TestAPipedREPLWritesOnlyJSONAndFailsWithItsFirstFailedLine(t *testing.T) {
	t.Parallel()
	s := script.NewShell(t)
	c := s.Command("repl", "--json")
	c.Stdin = strings.NewReader(strings.Join([]string{"connect mcpscope demo", "status", "servers", "tools", "describe echo", "# a comment", "call start_generator",
		"call tide_table", "resources", "prompts", "subscribe lighthouse://station/logbook", "log", "cap-set roots/list {}", "cap-list", "set-timeout 20",
		"set-name x", "export", "check", "history", "help", "help call", "clear", "nonsense", "disconnect"}, "\n"))
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	s.Ends(c, exitJSONRPCFailed)
	values := 0
	for results := json.NewDecoder(strings.NewReader(c.Out.String())); results.More(); values++ {
		if err := results.Decode(new(json.RawMessage)); err != nil {
			t.Fatalf("%v in\n%s", err, &c.Out)
		}
	}
	var failures []string
	for line := range strings.Lines(c.Err.String()) {
		var f present.Failure
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		failures = append(failures, fmt.Sprint(f.Line, " ", f.Outcome))
	}
	if got := strings.Join(failures, ", "); values != 15 || got != "7 rpc-error, 8 invalid-result, 23 usage" {
		t.Errorf("%d values, and the failures %s", values, got)
	}
}
