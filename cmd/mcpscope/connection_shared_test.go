//go:build linux

package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/transcript"
)

// holdingServer leaves a call of "held" open, and runs $FAULT before it answers any other call.
const holdingServer = `while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"logging":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) result='{"tools":[{"name":"held","inputSchema":{"type":"object"}},{"name":"other","inputSchema":{"type":"object"}}]}' ;;
	*setLevel*) level=$(printf %s "$line" | sed 's/.*"level":"\([a-z]*\).*/\1/'); result='{}' ;;
	*'"held"'*) held=$id; echo holding >&2; continue ;;
	*tools/call*) eval "$FAULT"; result='{"content":[{"type":"text","text":"level='$level'"}]}' ;;
	*) continue ;;
	esac
	echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done`

func openHolding(t *testing.T, flags ...string) *script.Shell {
	t.Parallel()
	s := script.NewShell(t)
	for name, text := range map[string]string{"server.sh": holdingServer, "small.yaml": "limits:\n  message_bytes: 100000\n"} {
		if err := os.WriteFile(filepath.Join(s.Home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.Run(0, append([]string{"connection", "open", "c", "--command", "sh server.sh", "--protocol", oldRevision, "--config", "small.yaml"}, flags...)...)
	return s
}

func startHeldCall(s *script.Shell) *script.Command {
	c := s.Start("call", "--connection", "c", "held()")
	s.Until("the server has the call", func() bool { return strings.Contains(s.Run(0, "connection", "logs", "c").Out.String(), "holding") })
	return c
}

func TestOneCommandDoesNotGetAnothersFailure(t *testing.T) {
	for name, c := range map[string]struct{ fault, other, held string }{
		"no id":    {fault: `echo '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"of the first"}}'`, other: "may have caused this"},
		"stray":    {fault: `echo hello`, other: "may have caused this"},
		"too long": {fault: `printf '{"result":{"text":"%0300000d"},"jsonrpc":"2.0","id":%s}\n' 0 $held`, held: "larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openHolding(t, "-e", "FAULT="+c.fault)
			held := startHeldCall(s)
			s.Ends(s.Start("call", "--connection", "c", "other()"), 0, "level=", c.other)
			if c.held == "" {
				s.Run(0, "connection", "close", "c")
			}
			s.Ends(held, exitNoConnection, c.held)
		})
	}
}

func TestCommandsTakeTurnsInTheirOrder(t *testing.T) {
	s := openHolding(t)
	held := startHeldCall(s)
	const answer, waits = `roots/list={"roots":[]}`, "Waiting for a command"
	s.Ends(s.Start("call", "--connection", "c", "other()", "--answer", answer, "--timeout", "2"), exitNoConnection, "The request was not sent")
	second := s.Start("call", "--connection", "c", "other()", "--answer", answer)
	s.Until("the second waits", func() bool { return strings.Contains(second.Err.String(), waits) })
	third := s.Start("call", "--connection", "c", "other()")
	s.Until("the third waits behind it", func() bool { return strings.Contains(third.Err.String(), waits) })
	kill(t, held.Process.Pid, syscall.SIGINT)
	s.Ends(second, 0)
	s.Ends(third, 0)
}

func TestEachCommandGetsItsLogLevel(t *testing.T) {
	s := openHolding(t, "--log-level", "error")
	for _, level := range []string{"debug", "error", "debug"} {
		s.Ends(s.Start("call", "--connection", "c", "other()", "--log-level", level), 0, "level="+level)
	}
	s.Ends(startREPL(t, s, "call other"), 0, "level=error")
}

func startREPL(t *testing.T, s *script.Shell, line string) *script.Command {
	c := s.Command("repl", "--connection", "c")
	c.Stdin = strings.NewReader(line + "\n")
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAREPLKeepsToWhatOpenDecided(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo", "--protocol", oldRevision, "--answer", `elicitation/create={"action":"accept","content":{"name":"from-open"}}`)
	s.Ends(startREPL(t, s, "call sign_guestbook"), 0, "from-open", "through the lasting connection c")
	s.Ends(startREPL(t, s, "export"), exitUsage, "would show its secrets")
	s.Ends(startREPL(t, s, "set-env A b"), exitUsage, "cannot change a connection that is open")
	s.Ends(startREPL(t, s, "check --command true"), exitUsage, "cannot also start or look up another server")
}

func TestNamesAndFilesAreNotTakenFromTheFolderOfOpen(t *testing.T) {
	t.Parallel()
	s := script.NewShell(t)
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(s.Home, "mcp.json"), []byte(`{"mcpServers":{"listed":{"command":"mcpscope","args":["demo"]`+text+`}}}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("")
	s.Run(0, "connection", "open", "c", "listed")
	s.Ends(s.Start("diff", "listed", "--connection", "c"), exitUsage, "cannot also start or look up another server")
	s.Ends(s.Start("describe", "--connection", "c", "--config", "other.yaml"), 0, "--config does not change the connection c")
	s.Ends(s.Start("call", "c.echo()"), exitUsage, "name it with --connection c")
	s.Ends(s.Start("describe", "c"), exitUsage, "name it with --connection c")
	s.Run(exitUsage, "call", "--connection", "c", `echo(message: "a")`, "--output", "missing/")
	s.Ends(s.Start("__complete", "--connection", "c", "--tool", "ec"), 0, "echo")
	s.Ends(s.Start("__complete", "--connection", "c", "--too"), 0, "--tool")
	write(`,"env":{"A":"b"}`)
	s.Ends(s.Start("connection", "restart", "c"), 0, "restart does not read it again")
}

func TestNoRetryAlsoRefusesARepairOfTheHandshake(t *testing.T) {
	s := openShell(t, "--command", "sh -c 'echo Starting; exec mcpscope demo'")
	s.Ends(s.Start("describe", "--connection", "c", "--no-retry"), exitNoConnection, "With repairs turned off")
}

func TestLogsAreClearedOnlyOnceTheyAreWritten(t *testing.T) {
	s := openShell(t, "--command", "sh -c 'echo first >&2; echo second >&2; exec mcpscope demo'")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	c := s.Command("connection", "logs", "c", "--clear")
	c.Stdout = full
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	s.Ends(c, exitUsage, "no space left")
	if tail := s.Ends(s.Start("connection", "logs", "c", "--tail", "1"), 0, "second"); strings.Contains(tail.Out.String(), "first") {
		t.Errorf("--tail 1 printed:\n%s", &tail.Out)
	}
}

func TestA404ForOneRequestDoesNotEndTheSession(t *testing.T) {
	inner := demo.HandlerFor(demo.NewServer())
	s := openShell(t, "--protocol", oldRevision, "--url", serveHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("a://missing")) {
			http.NotFound(w, r)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		inner.ServeHTTP(w, r)
	})))
	s.Ends(s.Start("read", "--connection", "c", "a://missing"), exitNoConnection, "still knows the session")
	s.Run(0, "describe", "--connection", "c")
}

func TestACommandSaysIfItsOwnSessionEndedTheLastingOne(t *testing.T) {
	var newest atomic.Value
	inner := demo.HandlerFor(demo.NewServer())
	s := openShell(t, "--protocol", oldRevision, "--url", serveHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if session := r.Header.Get(transcript.SessionHeader); session != "" && session != newest.Load() {
			http.NotFound(w, r)
			return
		}
		inner.ServeHTTP(sessionWatcher{w, &newest}, r)
	})))
	c := s.Start("diagnose", "--connection", "c")
	s.Ends(c, c.Code(), "may keep only one session at a time")
	if state := s.Connections()[0].State; state != relay.Dead {
		t.Errorf("the connection is %s", state)
	}
}

// sessionWatcher notes the session that a response gives out.
type sessionWatcher struct {
	http.ResponseWriter
	newest *atomic.Value
}

func (w sessionWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w sessionWatcher) Write(text []byte) (int, error) {
	if session := w.Header().Get(transcript.SessionHeader); session != "" {
		w.newest.Store(session)
	}
	return w.ResponseWriter.Write(text)
}
