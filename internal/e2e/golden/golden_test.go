package golden

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func TestEverySourceGivesTheSameCallsAndOutcomes(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(peer.Root(), "internal", "e2e", "golden", "testdata", "*.txtar"))
	if len(files) == 0 {
		t.Fatal("there are no conversations")
	}
	for _, file := range files {
		c, err := readConversation(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, transport := range c.transports {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar")+"/"+transport, func(t *testing.T) {
				t.Parallel()
				console := drive.StartConsole(t)
				r := &run{browser: browser{t, console, console.Client()}, conversation: c, transport: transport}
				r.compareSources()
			})
		}
	}
}

// run is one conversation over one transport.
type run struct {
	browser
	*conversation
	transport string
}

func (r *run) compareSources() {
	live, calls := r.converse()
	r.expect("live", "calls", r.callLines(calls))
	r.console.Kill()
	r.console.Start()
	r.expect("restarted", "calls", r.callLines(calls))

	tap := r.entries("source=tap")[0].Connection
	sources := map[string]string{"live": live, "tap": tap, "import": r.importHAR(r.export(live))}
	if r.transport != "stdio" {
		sources["foreign"] = r.importHAR(withoutExtension(r.export(tap)))
	}
	for source, connection := range sources {
		r.expect(source, "entries "+r.transport, r.entryLines(connection, live))
		if r.sections["problems"] != "" {
			r.expect(source, "problems", r.problemLines(connection))
		}
		r.expect(source, "replay", r.replay(r.export(connection)))
		if source != "live" {
			r.expect(source, "calls", r.callLines(r.recordedCalls(connection)))
		}
	}
}

func (r *run) expect(source, section, got string) {
	want := r.sections[section]
	if source == "foreign" && r.transport == "sse" {
		want = cmp.Or(r.sections[section+" without event times"], want)
	}
	if section == "calls" && source != "live" && source != "restarted" {
		want += r.sections["raw calls"]
	}
	if got != want {
		r.t.Errorf("%s, %s over %s:\n%s\nwant:\n%s", section, source, r.transport, got, want)
	}
}

// converse has the console talk to the server through a tap, so that both see the same bytes. It
// returns the id of the console's connection and the paths of its calls.
func (r *run) converse() (connection string, calls []string) {
	target, stopTap := r.startTap()
	page := r.post("/connect", url.Values{"target": {target}, "protocol": {r.protocol}, "transport": {r.transport}})
	r.get(page + "/tools")
	for _, s := range r.steps {
		if s.verb == "raw" {
			r.post(page+"/raw", url.Values{"body": {s.argument}})
			continue
		}
		call := r.post(page+"/tools/call", url.Values{"name": {s.argument}, "arguments": {"{}"}})
		r.verdict(call)
		calls = append(calls, call)
	}
	r.post(page+"/disconnect", nil)
	stopTap()
	connection = strings.TrimPrefix(page, "/c/")
	// An export waits until all is stored.
	r.export(connection)
	return connection, calls
}

func (r *run) stdioCommand() string {
	self, err := os.Executable()
	if err != nil {
		r.t.Fatal(err)
	}
	return "'" + self + "' " + serveFlag + " '" + r.file + "'"
}

func (r *run) startTap() (target string, stop func()) {
	binary := peer.Binary(r.t, "mcpscope")
	if r.transport == "stdio" {
		return "'" + binary + "' tap --data-dir '" + r.console.DataDir + "' -- " + r.stdioCommand(), func() {}
	}
	address := peer.FreeAddress(r.t)
	command := []string{binary, "tap", "--data-dir", r.console.DataDir, "--url", r.serveHTTP(r.t, r.transport), "--listen", address}
	tap := peer.Serve(r.t, address, command, r.emptyHome()...)
	return "http://" + address + "/mcp", func() {
		_ = tap.Cmd.Process.Signal(os.Interrupt)
		<-tap.Exited
	}
}

func (r *run) emptyHome() []string {
	home := r.t.TempDir()
	return []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "MCPSCOPE_DATA_DIR=" + home}
}

func (r *run) export(connection string) []byte {
	return r.get("/transcript.har?connection=" + connection)
}

// withoutExtension makes our export look like that of another program.
func withoutExtension(file []byte) []byte {
	return []byte(strings.ReplaceAll(string(file), `"_mcpscope"`, `"_other"`))
}

var replayedRequest = regexp.MustCompile(`tools/call \w+`)

// replay sends an export's calls to the same server, and describes the findings for the tools.
func (r *run) replay(export []byte) string {
	file := filepath.Join(r.t.TempDir(), "export.har")
	if err := os.WriteFile(file, export, 0o600); err != nil {
		r.t.Fatal(err)
	}
	target := []string{"--command", r.stdioCommand()}
	if r.transport != "stdio" {
		target = []string{"--url", r.serveHTTP(r.t, r.transport), "--transport", r.transport}
	}
	cmd := exec.Command(peer.Binary(r.t, "mcpscope"), append([]string{"replay", file, "--yes", "--json"}, target...)...)
	cmd.Env, cmd.Dir = append(os.Environ(), r.emptyHome()...), r.t.TempDir()
	// The exit code is 1 where a call gets no reply, and the report says so.
	out, exit := cmd.Output()
	var report struct {
		Findings []struct{ Code, Title string }
	}
	if err := json.Unmarshal(out, &report); err != nil {
		r.t.Fatalf("replay wrote no report (%v): %s", exit, out)
	}
	var text strings.Builder
	for _, f := range report.Findings {
		if call := replayedRequest.FindString(f.Title); call != "" {
			text.WriteString(call + ": " + f.Code + "\n")
		}
	}
	return text.String()
}
