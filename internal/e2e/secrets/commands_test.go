package secrets

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// shell runs commands in a folder that gets all their files, the data folder too.
type shell struct {
	*planted
	dir string
	env []string
}

func (p *planted) shell(inherited ...string) *shell {
	dir := p.TempDir()
	return &shell{p, dir, append(inherited, "HOME="+dir, "XDG_CONFIG_HOME="+dir, "MCPSCOPE_DATA_DIR="+filepath.Join(dir, "data"))}
}

func (s *shell) run(stdin string, args ...[]string) (stdout, stderr string) {
	s.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(s.Context(), peer.Binary(s, "mcpscope"), slices.Concat(args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, s.env, strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == 2 {
		s.Fatalf("%s: %v\n%s", args[0], err, &errs)
	}
	return out.String(), errs.String()
}

// runAndSearch searches what a command prints.
func (s *shell) runAndSearch(command string, flags []string, wanted ...string) {
	s.Helper()
	stdout, stderr := s.run("", strings.Fields(command), flags)
	s.search("the output of "+command, stdout+stderr, wanted...)
}

func (s *shell) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(text)
}

func repeated(flag string, values []string) (flags []string) {
	for _, value := range values {
		flags = append(flags, flag, value)
	}
	return flags
}

func (s process) flags() []string {
	return slices.Concat([]string{"--command", target.Join(s.command)}, repeated("-e", s.variables), repeated("--secret", s.marks))
}

func (r remote) flags(path string) []string {
	return slices.Concat([]string{"--url", r.url(path)}, repeated("-H", r.headers), repeated("--secret", r.marks))
}

// testFile keeps a reply as a snapshot, and fails so that the report quotes it.
const testFile = `version: 1
tests:
  - {call: tell, snapshot: true, outcome: [ok, tool-error, rpc-error]}
  - {call: tell, expect: [".content[0].text == 1", ".content[0].text | error"]}`

const saveReports = " --output report.json --save report.md --save report.xml --save report.txt --har check.har"

// loadAndSave keeps whole calls in its report, with the values that the tool tells.
const loadAndSave = "load --tool tell --yes --requests 2 --output load.json"

func TestAProcessThatRepeatsItsSecretsGetsNoneIntoAFileOrAReport(t *testing.T) {
	for mode, seen := range map[string]string{"serve": "started with", "exit": "cannot start"} {
		t.Run(mode, func(t *testing.T) {
			forEachSeed(t, func(p *planted) {
				server := p.process(mode)
				s := p.shell(server.inherited...)
				s.runAndSearch("call --tool quiet --debug --har call.har", server.flags(), seen)
				s.runAndSearch("check"+saveReports, server.flags(), "--max-tokens")
				s.runAndSearch("doctor --tool tell --output doctor.json", server.flags(), "--max-tokens")
				s.must(os.WriteFile(filepath.Join(s.dir, "tests.yaml"), []byte(testFile), 0o600))
				s.runAndSearch("test tests.yaml --update --annotations lines.txt --save tests.md --output tests.json", server.flags(), "--max-tokens")
				s.runAndSearch("fuzz --tool tell --yes --runs 2 --output fuzz.json --save-tests found", server.flags())
				s.runAndSearch(loadAndSave, server.flags())
				p.search("call.har", s.read("call.har"), append(readable, "started with")...)
				p.searchFolder(s.dir)
			})
		})
	}
}

func TestAnHTTPServerThatRepeatsItsSecretsGetsNoneIntoAFileOrAReport(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.remote()
		for _, path := range []string{"/mcp", "/200", "/json", "/401", "/500"} {
			s := p.shell()
			s.runAndSearch("call --tool quiet --debug --har call.har", server.flags(path), "author=somebody", "Access-Control-Allow-Credentials: true")
			s.runAndSearch("check"+saveReports, server.flags(path), "author=somebody")
			s.runAndSearch("doctor --tool tell --output doctor.json", server.flags(path), "author=somebody")
			if path == "/mcp" {
				s.runAndSearch(loadAndSave, server.flags(path), "2 ok")
			}
			if path == "/401" {
				s.runAndSearch("diagnose --output diagnosis.json --har diagnosis.har", slices.Delete(server.flags(path), 0, 1), "author=somebody")
			}
			p.searchFolder(s.dir)
		}
	})
}

func TestASecretInAMessageIsKeptWithAWarningOrMaskedOnRequest(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.process("serve")
		s := p.shell(server.inherited...)
		_, stderr := s.run("", strings.Fields("call --tool tell --har kept.har"), server.flags())
		p.search("stderr", stderr, "1 exchange (tools/call tell) hold a secret", "--mask-messages")
		if kept := s.read("kept.har"); strings.Count(kept, p.values[0][:10]) != 1 || !strings.Contains(kept, "holds a secret, which is not masked") {
			p.Errorf("the message is not verbatim, or the file does not say that it holds a secret:\n%.1000s", kept[strings.Index(kept, "tools/call"):])
		}
		s.run("", strings.Fields("call --tool tell --har masked.har --mask-messages"), server.flags())
		p.search("masked.har", s.read("masked.har"), "was replaced by ***")
		// A report quotes the replies that differ.
		s.runAndSearch("replay masked.har --yes --json", server.flags(), `"fail"`)
		s.env = p.shell().env
		s.runAndSearch("replay kept.har --yes --json", []string{"--command", target.Join(server.command[:3])}, `"fail"`)

		named := p.secret("an argument", "")
		s.run("", strings.Fields("call --tool quiet --har named.har --mask-messages"),
			[]string{"--command", target.Join(server.command[:3]), "--args", `{"note":"it is ` + named + `","password":"` + named + `"}`})
		p.search("named.har", s.read("named.har"), "it is ***")
	})
}

func TestTheREPLKeepsNoSecretInItsHistoryOrItsHAR(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.process("serve")
		s := p.shell(server.inherited...)
		remote := p.remote()
		var script []string
		for _, variable := range server.variables {
			script = append(script, "set-env "+variable)
		}
		script = append(script, "connect "+target.Join(server.command), "call tell", `call quiet {"note": "`+inJSON(p.values[2])+`"}`,
			"connect-http "+remote.url("/500")+" "+target.Join(repeated("-H", remote.headers)), "har --mask-messages session.har")
		_, stderr := s.run(strings.Join(script, "\n")+"\n", []string{"repl"}, repeated("--secret", slices.Concat(server.marks, remote.marks)))
		p.search("the REPL's stderr", stderr, "A secret was masked")
		p.search("the history", s.read("data/history"), "--max-tokens 100", "call tell")
		p.searchFolder(s.dir)
	})
}

func TestATapStoresNoSecretOfItsServer(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.process("serve")
		s := p.shell(slices.Concat(server.inherited, server.variables)...)
		stdout, _ := s.run(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`+"\n", []string{"tap"}, repeated("--secret", server.marks), []string{"--"}, server.command)
		if !strings.Contains(stdout, p.values[2]) {
			p.Error("the tap changed what the server wrote")
		}
		p.search("the data folder", p.searchFolder(s.dir), "started with", "--max-tokens 100")
	})
}

func TestAnHTTPTapStoresNoSecretOfItsClientOrItsServer(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server, s, listen := p.remote(), p.shell(), peer.FreeAddress(t)
		tap := peer.Serve(p, listen, slices.Concat([]string{peer.Binary(p, "mcpscope"), "tap", "--listen", listen, "--url", server.url("/mcp")},
			repeated("--secret", server.marks)), s.env...)
		for _, path := range []string{"/", "/401", "/500"} {
			s.run("", []string{"call", "--tool", "quiet", "--url", "http://" + listen + path}, repeated("-H", server.headers))
		}
		p.must(tap.Cmd.Process.Signal(os.Interrupt))
		<-tap.Exited
		p.search("the data folder", p.searchFolder(s.dir), "tools/call", "failed for")
	})
}
