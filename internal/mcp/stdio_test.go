//go:build unix

package mcp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// TestMain makes the test binary a stdio server with the quirk that FAKE_QUIRK names.
func TestMain(m *testing.M) {
	if quirk := os.Getenv("FAKE_QUIRK"); quirk != "" {
		serveStdio(quirk)
		// os.Exit would wait a second for the race detector.
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func serveStdio(quirk string) {
	result := callResult
	switch quirk {
	case "banner":
		fmt.Print("Server v1 ready\r\n\nloading...")
	case "chatty":
		fmt.Fprint(os.Stderr, strings.Repeat("a line of the log\n", 10<<20/18))
	case "long line":
		result = `{"text":"` + strings.Repeat("a", 5<<20) + `"}`
	case "exit at start":
		fmt.Fprintln(os.Stderr, "no API key")
		syscall.Exit(3)
	case "silent":
		fmt.Fprintln(os.Stderr, "downloading")
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "environment":
		result = rawjson.Strings(os.Environ()).String()
	case "bridge":
		// The test is the server, at the other end of a connection.
		conn, _ := net.Dial("tcp", os.Getenv("FAKE_WATCHER"))
		go func() { _, _ = io.Copy(os.Stdout, conn) }()
		_, _ = io.Copy(conn, os.Stdin)
		return
	case "discover first", "initialize first", "refuses initialize":
		serveBothEras(quirk)
		return
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		// The test sees that both processes have ended when their connection to it closes.
		conn, _ := net.Dial("tcp", os.Getenv("FAKE_WATCHER"))
		child := exec.Command("sh", "-c", `trap "" TERM; cat`)
		child.Stdin, _ = conn.(*net.TCPConn).File()
		_ = child.Start()
		defer func() { _, _ = io.Copy(io.Discard, conn) }()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		messages, _ := jsonrpc.Parse(lines.Bytes(), 0)
		m := messages[0]
		reply := func(result string) { fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\r\n", m.ID, result) }
		switch m.Method + "/" + quirk {
		case "server/discover/ignores the probe":
		case "server/discover/exit on the probe":
			syscall.Exit(1)
		case "server/discover/stateless asker":
			reply(discoverResult)
		case "notifications/initialized/naive":
			fmt.Println(`{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"unknown"}}`)
		case "tools/call/no id":
			fmt.Println(`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"invalid"}}`)
		case "tools/call/answers when cancelled":
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/message"}`)
			id := m.ID.String()
			lines.Scan()
			fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n", id, result)
		case "tools/call/NaN":
			reply(`{"mean":NaN}`)
		case "tools/call/exit in a call":
			fmt.Fprintln(os.Stderr, "panic: nil map")
			syscall.Exit(2)
		case "tools/call/asker":
			fmt.Println(`{"jsonrpc":"2.0","id":"q","method":"weird/question"}`)
			id := m.ID.String()
			lines.Scan()
			fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n", id, lines.Text())
		case "tools/call/stateless asker":
			fmt.Println(`{"jsonrpc":"2.0","id":"q","method":"ping"}`)
			reply(result)
		default:
			if result, ok := map[string]string{"initialize": initializeResult, "tools/list": toolsResult, "tools/call": result}[m.Method]; ok {
				reply(result)
			} else if m.IsRequest() {
				fmt.Printf("%s\n", jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "no", nil).Raw)
			}
		}
	}
}

// serveBothEras settles on the older era once it has accepted initialize. At its first start it is so slow that it
// has read both handshakes before it answers one.
func serveBothEras(quirk string) {
	lines := bufio.NewScanner(os.Stdin)
	var queue []*jsonrpc.Message
	next := func() bool {
		more := lines.Scan()
		queue = append(queue, jsonrpc.First(slices.Clone(lines.Bytes())))
		return more
	}
	firstStart := os.Mkdir(os.Getenv("FAKE_STARTED"), 0o700) == nil
	if firstStart && next() && next() && quirk == "initialize first" {
		slices.Reverse(queue)
	}
	for legacy := false; len(queue) > 0 || next(); queue = queue[1:] {
		m := queue[0]
		result := map[string]string{"server/discover": discoverResult, "initialize": initializeResult, "tools/list": toolsResult, "tools/call": callResult}[m.Method]
		switch {
		case !m.IsRequest():
		case m.Method == "initialize" && quirk == "refuses initialize", legacy && m.Method == "tools/call":
			fmt.Printf("%s\n", jsonrpc.NewError(m.ID, jsonrpc.CodeInvalidRequest, "the other era", nil).Raw)
		default:
			legacy = legacy || m.Method == "initialize"
			fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n", m.ID, result)
		}
	}
}

func TestAProcessThatAcceptedBothHandshakesIsStartedAgain(t *testing.T) {
	for quirk, starts := range map[string]int{"discover first": 2, "initialize first": 2, "refuses initialize": 1} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			server := quirky(quirk)
			server.Env["FAKE_STARTED"] = filepath.Join(t.TempDir(), "started")
			s := mustDial(t, server)
			equal(t, "revision", s.Info().ProtocolVersion, "2026-07-28")
			equal(t, "starts", len(s.entries("server/discover")), starts)
			s.mustCall(t)
		})
	}
}

func quirky(quirk string) target.Target {
	return target.Target{Command: []string{os.Args[0]}, Env: map[string]string{"FAKE_QUIRK": quirk}}
}

func TestQuirkyProcessesAreSurvived(t *testing.T) {
	for _, quirk := range []string{"chatty", "ignores the probe", "exit on the probe", "naive"} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			mustDial(t, quirky(quirk)).mustCall(t)
		})
	}
}

func TestStrayLinesAreRecordedWithAWarning(t *testing.T) {
	s := mustDial(t, quirky("banner"))
	s.mustCall(t)
	var stray []string
	for _, e := range s.memory.Entries() {
		if e.Outcome == transcript.Stray {
			stray = append(stray, string(e.Request.Body))
			wantFinding(t, e.Findings, "stdout-not-json-rpc")
		}
	}
	equal(t, "lines", fmt.Sprintf("%q", stray), `["Server v1 ready" "" "loading..."]`)
	equal(t, "fix", strings.Contains(wantFinding(t, s.Warnings(), "stdout-not-json-rpc").Fix, "stderr"), true)
}

func TestACancellationSentByHandLeavesTheCallWaitingForItsReply(t *testing.T) {
	s := mustDial(t, quirky("answers when cancelled"))
	running := make(chan struct{})
	go func() {
		<-running
		id := s.entries("tools/call")[0].Sent().ID
		_ = s.Notify(t.Context(), "notifications/cancelled", rawjson.Object(rawjson.M("requestId", id)))
	}()
	request := mcp.CallTool("t", nil)
	request.Observe = func(mcp.Event) { close(running) }
	result, err := s.Do(t.Context(), request)
	equal(t, "error", err, nil)
	equal(t, "result", result.Value.String(), callResult)
}

func TestLongLineIsReadUpToTheLimit(t *testing.T) {
	result, err := mustDial(t, quirky("long line")).call()
	if err != nil || len(result.Value.Get("text").Text()) != 5<<20 {
		t.Fatal(err)
	}
	s := mustDial(t, quirky("long line"), limits(func(l *limit.Limits) { l.MessageBytes = 1 << 20 }))
	_, err = s.call()
	wantFailure(t, err, transport.Limit, "1 MiB")
	if _, err := s.Refresh(context.Background(), mcp.Tools); err != nil {
		t.Errorf("the connection did not survive: %v", err)
	}
}

func TestProcessFailuresNameTheCause(t *testing.T) {
	t.Parallel()
	_, err := dial(t, quirky("exit at start"))
	wantFailure(t, err, transport.Exited, "code 3", "no API key")
	_, err = mustDial(t, quirky("exit in a call")).call()
	wantFailure(t, err, transport.Exited, "code 2", "panic: nil map")
	_, err = dial(t, target.Target{Command: []string{"no-such-server"}, Env: map[string]string{"PATH": "/opt/a:/opt/b"}})
	wantFailure(t, err, transport.NotStarted, "no-such-server", "/opt/a:/opt/b")
	_, err = dial(t, quirky("silent"), limits(func(l *limit.Limits) { l.StartTimeout = 2 * time.Second }))
	wantFailure(t, err, transport.Timeout, "limits.start_timeout", "downloading")
}

func TestProcessInheritsAllButOurOwnVariables(t *testing.T) {
	t.Setenv("MCPSCOPE_TOKEN", "x")
	t.Setenv("KEPT", "1")
	t.Setenv("FAKE_QUIRK", "overridden")
	result, _ := mustDial(t, quirky("environment")).call()
	env := result.Value.Texts()
	equal(t, "kept", slices.Contains(env, "KEPT=1"), true)
	equal(t, "ours", slices.Contains(env, "MCPSCOPE_TOKEN=x"), false)
}

func TestWholeProcessGroupEndsWithTheConnection(t *testing.T) {
	t.Parallel()
	watcher, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer watcher.Close()
	server := quirky("stubborn")
	server.Env["FAKE_WATCHER"] = watcher.Addr().String()
	s := mustDial(t, server)
	conn, err := watcher.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	s.mustCall(t)
	s.Close()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.Copy(io.Discard, conn); err != nil {
		t.Errorf("the server or its child still runs: %v", err)
	}
}

func TestRequestWithNoAnswer(t *testing.T) {
	result, _ := mustDial(t, quirky("asker")).call()
	equal(t, "code", result.Value.Get("error").Get("code").String(), "-32601")
	equal(t, "logged", result.Extra[0].Kind, mcp.Declined)
	wantFinding(t, mustDial(t, quirky("stateless asker")).mustCall(t).Findings, "server-request")
}

func TestErrorWithNoIDEndsTheCallSoonAfterTheHandshake(t *testing.T) {
	_, err := mustDial(t, quirky("no id")).call()
	if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpcErr.Code != -32600 {
		t.Errorf("got %v", err)
	}
}

func TestReplyThatIsNotJSONEndsTheCall(t *testing.T) {
	_, err := mustDial(t, quirky("NaN")).call()
	wantFailure(t, err, transport.Unreadable, "NaN")
}

func TestLossIsReportedBeforeTheCallFails(t *testing.T) {
	var lost atomic.Bool
	s := mustDial(t, quirky("exit in a call"), func(opts *mcp.Options) {
		opts.OnEvent = func(e mcp.Event) { lost.CompareAndSwap(false, e.Kind == mcp.Lost) }
	})
	_, err := s.call()
	equal(t, "the loss was reported", lost.Load(), true)
	wantFailure(t, err, transport.Exited, "nil map")
}
