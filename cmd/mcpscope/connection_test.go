//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

const oldRevision = "2025-11-25"

// openShell opens the connection c.
func openShell(t *testing.T, target ...string) *script.Shell {
	t.Parallel()
	s := script.NewShell(t)
	s.Run(0, append([]string{"connection", "open", "c"}, target...)...)
	return s
}

func serveHandler(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL + "/mcp"
}

func kill(t *testing.T, pid int, signal syscall.Signal) {
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

// startSlowCall returns when the server is working on the call.
func startSlowCall(s *script.Shell) *script.Command {
	c := s.Start("call", "--connection", "c", "--debug", "polish_lens(seconds: 500, panes: 1000)")
	s.Until("the call reports progress", func() bool { return strings.Contains(c.Err.String(), "notifications/progress") })
	return c
}

func TestCommandsOverAConnectionEndAsOneShotCommandsDo(t *testing.T) {
	for name, target := range map[string][]string{
		"stdio":    {"--command", "mcpscope demo"},
		"banner":   {"--command", "sh -c 'echo Starting; exec mcpscope demo'", "--protocol", oldRevision},
		"sessions": {"--url", serveHandler(t, demo.HandlerFor(demo.NewServer())), "--protocol", oldRevision},
		"awkward":  {"--url", startAwkward(t).URL},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShell(t, target...)
			for _, args := range [][]string{
				{"describe"}, {"snapshot"}, {"call", "exact()"}, {"call", "--tool", "echo"}, {"call", "postcard()", "--max-bytes", "20"},
				{"call", "tide_table()"}, {"call", "tide_table()"}, {"call", "weather_report()", "--jq", ".structuredContent"},
				{"call", "start_generator()"}, {"call", "sign_guestbook()"}, {"call", "find_charts()"}, {"read", "lighthouse://nothing"},
			} {
				alone, shared := s.Start(append(args, target...)...), s.Start(append(args, "--connection", "c")...)
				s.Ends(shared, alone.Code())
				if alone.Out.String() != shared.Out.String() || alone.Err.String() != shared.Err.String() {
					t.Errorf("%q alone:\n%.500s\n%s\nover the connection:\n%.500s\n%s", args, &alone.Out, &alone.Err, &shared.Out, &shared.Err)
				}
			}
		})
	}
}

func TestEachCommandGetsItsOwnQuestions(t *testing.T) {
	const question = "elicitation/create="
	for name, target := range map[string][]string{
		"stateless": {"--command", "mcpscope demo"},
		"stdio":     {"--command", "mcpscope demo", "--protocol", oldRevision},
		"http":      {"--url", serveHandler(t, demo.HandlerFor(demo.NewServer())), "--protocol", oldRevision},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShell(t, append(target, "--answer", question+`{"action":"decline"}`)...)
			var callers sync.WaitGroup
			for i := range 12 {
				args, want := []string{"call", "--connection", "c", "sign_guestbook()"}, "decline"
				if i%3 != 0 {
					want = fmt.Sprintf("visitor-%d-", i)
					args = append(args, "--answer", question+`{"action":"accept","content":{"name":"`+want+`"}}`)
				}
				c := s.Start(args...)
				callers.Go(func() { s.Ends(c, 0, want) })
			}
			callers.Wait()
		})
	}
}

func TestAQuestionOfNoKnownCallGetsNobodysAnswer(t *testing.T) {
	server, inside := mcp.NewServer(&mcp.Implementation{Name: "asks", Version: "1"}, nil), make(chan struct{}, 2)
	server.AddTool(&mcp.Tool{Name: "wait", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		inside <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	})
	server.AddTool(&mcp.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		// Without the call's context, the question goes on the stream that all calls share.
		answer, err := r.Session.Elicit(context.Background(), &mcp.ElicitParams{Message: "Delete all?"})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer, err)}}}, nil
	})
	s := openShell(t, "--url", serveHandler(t, demo.HandlerFor(server)), "--protocol", oldRevision, "--answer", `elicitation/create={"action":"decline"}`)
	agreeing := s.Start("call", "--connection", "c", "wait()", "--answer", `elicitation/create={"action":"accept"}`)
	<-inside
	s.Ends(s.Start("call", "--connection", "c", "ask()"), 0, "the user refused", "does not say which call")

	next := s.Start("call", "--connection", "c", "ask()")
	s.Until("it waits for its turn", func() bool { return strings.Contains(next.Err.String(), "Waiting for a command with other answers") })
	kill(t, agreeing.Process.Pid, syscall.SIGKILL)
	s.Ends(next, 0, "decline")
}

func TestCtrlCCancelsOnlyItsOwnCall(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo")
	first, second := startSlowCall(s), startSlowCall(s)
	kill(t, first.Process.Pid, syscall.SIGINT)
	s.Ends(first, exitInterrupted, "notifications/cancelled")
	if s.Connections()[0].Commands != 1 || strings.Contains(second.Err.String(), "cancelled") {
		t.Errorf("the other call did not go on:\n%s", &second.Err)
	}
	s.Run(0, "connection", "restart", "c")
	s.Ends(second, exitNoConnection, "was restarted while this command ran")
	third := startSlowCall(s)
	s.Run(0, "connection", "close", "c")
	s.Ends(third, exitNoConnection, "was closed while this command ran")
}

func TestACommandThatNobodyReadsHoldsUpNoOther(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo")
	stuck := startSlowCall(s)
	kill(t, stuck.Process.Pid, syscall.SIGSTOP)
	large := `{"message":"` + strings.Repeat("x", 4<<20) + `"}`
	unread := s.Command("call", "--connection", "c", "--debug", "--tool", "echo", "--args", "-")
	unread.Stdin, unread.Stdout, unread.Stderr = strings.NewReader(large), nil, nil
	out, _ := unread.StdoutPipe()
	errOut, _ := unread.StderrPipe()
	if err := unread.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := errOut.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	for range 5 {
		s.Ends(s.Start("call", "--connection", "c", `echo(message: "free")`), 0, "free")
	}
	errOut.Close()
	out.Close()
	s.Ends(unread, 0) // as after head
}

func TestAFullDiskIsAFailure(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	c := s.Command("call", "--connection", "c", `echo(message: "lost")`)
	c.Stdout = full
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	s.Ends(c, exitUsage, "no space left")
}

func TestADeadServerIsNotStartedAgain(t *testing.T) {
	s := openShell(t, "--command", "sh -c 'echo started >>starts; echo last words >&2; exec mcpscope demo'")
	running := startSlowCall(s)
	kill(t, s.Connections()[0].ServerPID, syscall.SIGKILL)
	s.Ends(running, exitNoConnection, "signal: killed", "connection restart c")
	s.Ends(s.Start("describe", "--connection", "c"), exitNoConnection, "last words", "connection restart c")
	if starts, _ := os.ReadFile(filepath.Join(s.Home, "starts")); string(starts) != "started\n" || s.Connections()[0].State != relay.Dead {
		t.Errorf("it has %q, and is %s", starts, s.Connections()[0].State)
	}
	s.Run(0, "connection", "restart", "c")
	s.Run(0, "describe", "--connection", "c")
}

func TestALostSessionIsNotReplaced(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			var first atomic.Value
			var forgotten atomic.Bool
			inner := demo.HandlerFor(demo.NewServer())
			s := openShell(t, "--protocol", oldRevision, "--url", serveHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				session := r.Header.Get(transcript.SessionHeader)
				if session != "" && !first.CompareAndSwap(nil, session) && first.Load() == session && forgotten.Load() {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(status)
					fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID provided"}}`)
					return
				}
				inner.ServeHTTP(w, r)
			})))
			forgotten.Store(true)
			for range 2 {
				s.Ends(s.Start("call", "--connection", "c", `echo(message: "a")`), exitNoConnection, "session", "connection restart c")
			}
			s.Run(0, "connection", "restart", "c")
			s.Run(0, "call", "--connection", "c", `echo(message: "a")`)
		})
	}
}

func TestAKilledBackgroundProcessLeavesNothingInTheWay(t *testing.T) {
	const server = "sh -c 'sleep 600 & echo $! >child; exec mcpscope demo'"
	s := openShell(t, "--command", server)
	running, status := startSlowCall(s), s.Connections()[0]
	kill(t, status.PID, syscall.SIGKILL)
	s.Ends(running, exitNoConnection, "has ended, and the server's state is gone")
	text, _ := os.ReadFile(filepath.Join(s.Home, "child"))
	child, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	s.Until("all has ended", func() bool { return !script.Runs(status.PID) && !script.Runs(status.ServerPID) && !script.Runs(child) })
	s.Run(0, "connection", "open", "c", "--command", server)

	status = s.Connections()[0]
	kill(t, status.PID, syscall.SIGKILL)
	s.Until("it has ended", func() bool { return !script.Runs(status.PID) })
	s.Until("its socket is stale", func() bool { return s.Start("describe", "--connection", "c").Code() == exitUsage })
	if sockets, _ := filepath.Glob(filepath.Join(s.DataDir, "connections", "*.sock")); sockets != nil {
		t.Errorf("%v is left", sockets)
	}
}

func TestAnIdleConnectionEnds(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo")
	s.Run(0, "connection", "open", "brief", "--command", "mcpscope demo", "--idle", "50ms")
	s.Until("only c is left", func() bool { return len(s.Connections()) == 1 })
}

func TestOnlyOneOfManyGetsAName(t *testing.T) {
	t.Parallel()
	s, codes := script.NewShell(t), map[int]int{}
	var all []*script.Command
	for range 5 {
		all = append(all, s.Start("connection", "open", "c", "--command", "mcpscope demo"))
	}
	for _, c := range all {
		codes[c.Code()]++
	}
	if codes[0] != 1 || codes[exitUsage] != 4 {
		t.Errorf("the exit codes are %v", codes)
	}
}

func TestTrafficIsRecordedAndSecretsAreNot(t *testing.T) {
	const secret = "a-value-that-must-stay-in-memory"
	s := openShell(t, "--command", `sh -c 'echo "using $API_KEY" >&2; exec mcpscope demo'`, "-e", "API_KEY="+secret)
	s.Run(0, "call", "--connection", "c", `echo(message: "watch me")`)
	kept, err := store.Open(filepath.Join(s.DataDir, store.FileName), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer kept.Close()
	taps, err := kept.Connections(t.Context(), store.Scope{Taps: true}, transcript.Tap, 10)
	if err != nil || len(taps) != 1 || taps[0].Label != "Connection c" || !taps[0].Ended.IsZero() {
		t.Errorf("the recordings are %+v: %v", taps, err)
	}

	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", s.Connections()[0].PID))
	seen := string(commandLine) + s.Ends(s.Start("connection", "logs", "c"), 0, "using").Out.String() + s.Run(0, "connection", "list").Out.String()
	for _, name := range []string{"connections", "connections/c.sock"} {
		if info, err := os.Stat(filepath.Join(s.DataDir, name)); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("others can use %s: %v", name, err)
		}
	}
	s.Run(0, "connection", "close", "c")
	_ = filepath.WalkDir(s.Home, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		seen += string(content)
		return nil
	})
	if strings.Contains(seen, secret) || !strings.Contains(seen, "watch me") {
		t.Errorf("the secret was found: %t; the call: %t", strings.Contains(seen, secret), strings.Contains(seen, "watch me"))
	}
}

func TestAConnectionRenewsItsToken(t *testing.T) {
	t.Parallel()
	handler, err := demoauth.Handler(demoauth.Options{Lifetime: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	var tokens atomic.Int64
	address := serveHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/token") {
			tokens.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	s := script.NewShell(t)
	s.Ends(s.Start("connection", "open", "c", "--url", address), exitUnauthorized, "mcpscope login")
	signIn := []string{"login", "--client-credentials", "--client-id", "demo-machine"}
	s.Run(0, append(signIn, address, "--client-secret", "lighthouse-keeper")...)
	s.Run(0, "connection", "open", "c", "--url", address)
	before := tokens.Load()
	s.Until("a new token is used", func() bool { return s.Run(0, "describe", "--connection", "c") != nil && tokens.Load() > before })

	// A variable comes from the command, not from the background process.
	s.Run(0, "logout", "--connection", "c")
	s.Run(exitUnauthorized, "describe", "--connection", "c")
	s.Env = append(s.Env, "MCPSCOPE_CLIENT_SECRET=lighthouse-keeper")
	s.Run(0, append(signIn, "--connection", "c")...)
	s.Run(0, "describe", "--connection", "c")
}

func TestACommandIsHandedOverBeforeTheSlowLibrariesAreInitialized(t *testing.T) {
	s := openShell(t, "--command", "mcpscope demo")
	s.Env = append(s.Env, "GODEBUG=inittrace=1")
	const slowest = "init github.com/santhosh-tekuri/jsonschema"
	s.Ends(s.Start("--version"), 0, slowest)
	if trace := s.Run(0, "describe", "--connection", "c").Err.String(); strings.Contains(trace, slowest) {
		t.Error("package shortcut, or one that it imports, now imports something that is initialized late")
	}
}

func TestREPLOverAConnectionEditsLinesAndKeepsCtrlC(t *testing.T) {
	s := script.NewShell(t)
	s.Run(0, "connection", "open", "c", "--command", "mcpscope demo")
	p := startTypist(t, plain(), "--connection", "c", "--data-dir", s.DataDir)
	p.press("", "mcpscope-demo> ")
	p.press("ca\tl\tec\t\t", `call echo \{"message": `)
	p.press("\"typed\"}\r", "\r\ntyped\r\n.*> ")
	p.press("call polish_lens seconds: 100, panes: 1000\r", `\] \d+ of 1000`)
	p.press("\x03", "cancelled.*> ")
	p.press("connect mcpscope demo\r", "belongs to the connection.*> ")
	p.press("\x04", "")
	p.exits(0)
	s.Run(0, "describe", "--connection", "c")
}
