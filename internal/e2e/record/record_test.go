//go:build e2e && unix

// Package record_test runs the tap, replay and mock between real clients and real servers.
package record_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ours returns a command line of mcpscope with a data folder.
func ours(t testing.TB, dir, command string, args ...string) []string {
	return append([]string{peer.Binary(t, "mcpscope"), command, "--data-dir", dir}, args...)
}

func tapped(t testing.TB, dir string, server []string) []string {
	return slices.Concat(ours(t, dir, "tap", "--"), server)
}

func command(t testing.TB, line []string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	home := t.TempDir()
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home)
	return cmd
}

// run returns a command's stdout, and fails unless it exits with the code.
func run(t testing.TB, code int, line []string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := command(t, line)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit %d\n%s\n%s", line, err, code, out, &stderr)
	}
	return string(out)
}

// httpTap starts a tap, and returns its origin and the function that ends it gently.
func httpTap(t testing.TB, dir, upstream string, flags ...string) (origin string, stop func()) {
	address := peer.FreeAddress(t)
	server := peer.Serve(t, address, append(ours(t, dir, "tap", "--url", upstream, "--listen", address), flags...), "XDG_CONFIG_HOME="+t.TempDir())
	stop = func() {
		if server.Cmd.Process.Signal(syscall.SIGTERM) == nil {
			<-server.Exited
		}
	}
	t.Cleanup(stop)
	return "http://" + address, stop
}

func overStdio(t testing.TB, line []string) sdk.Transport {
	return &sdk.CommandTransport{Command: command(t, line)}
}

func connect(t testing.TB, over sdk.Transport, options *sdk.ClientOptions) *sdk.ClientSession {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "sdk-client", Version: "1"}, options).Connect(context.Background(), over, nil)
	check(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func callTool(name, arguments string) *sdk.CallToolParams {
	return &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
}

// useEverything has the Go SDK's client use server-everything, and returns all that it got.
func useEverything(t testing.TB, over sdk.Transport) string {
	t.Helper()
	ctx := context.Background()
	session := connect(t, over, &sdk.ClientOptions{CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) {
		return &sdk.CreateMessageResult{Role: "assistant", Model: "none", Content: &sdk.TextContent{Text: "a verse"}}, nil
	}})
	defer session.Close()
	got := []any{session.InitializeResult()}
	keep := func(result any, err error) {
		t.Helper()
		check(t, err)
		got = append(got, result)
	}
	keep(session.CallTool(ctx, callTool("echo", `{"message":"naïve <b> 9007199254740993"}`)))
	keep(session.CallTool(ctx, callTool("get-sum", `{"a":2,"b":3}`)))
	keep(session.CallTool(ctx, callTool("get-tiny-image", `{}`)))
	keep(session.CallTool(ctx, callTool("get-sum", `{"a":"two"}`)))
	keep(session.CallTool(ctx, callTool("trigger-sampling-request", `{"prompt":"sing"}`)))
	keep(session.ListTools(ctx, nil))
	keep(session.ListPrompts(ctx, nil))
	keep(session.GetPrompt(ctx, &sdk.GetPromptParams{Name: "simple-prompt"}))
	keep(session.ReadResource(ctx, &sdk.ReadResourceParams{URI: "demo://resource/static/document/architecture.md"}))
	text, err := json.Marshal(got)
	check(t, err)
	return string(text)
}

// recorded returns what the taps of a data folder have stored.
func recorded(t testing.TB, dir string) (entries []*transcript.Entry) {
	t.Helper()
	kept, err := store.Open(filepath.Join(dir, store.FileName), store.Options{})
	check(t, err)
	defer kept.Close()
	for e, err := range kept.Entries(context.Background(), store.Filter{Taps: true}) {
		check(t, err)
		entries = append(entries, e)
	}
	return entries
}

func export(t testing.TB, dir string) (path string) {
	t.Helper()
	var file bytes.Buffer
	check(t, har.Write(&file, transcript.All(recorded(t, dir))))
	path = filepath.Join(t.TempDir(), "session.har")
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}
