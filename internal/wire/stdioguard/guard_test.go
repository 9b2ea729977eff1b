package stdioguard_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/stdioguard"
)

const ping = `{"jsonrpc":"2.0","id":"last","method":"ping"}`

func server() *mcp.Server { return mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil) }

func serve(t *testing.T, input string) string {
	t.Helper()
	var out strings.Builder
	if err := stdioguard.Run(t.Context(), server(), strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), `"id":"last","result"`) {
		t.Errorf("after %.80q the ping got no answer: %s", input, &out)
	}
	return out.String()
}

func TestBadLineIsAnsweredAndTheServerStaysUp(t *testing.T) {
	for line, want := range map[string]string{
		`{"jsonrpc":`:                  `"id":null,"error":{"code":-32700`,
		ping + ping:                    `-32700`,
		`42`:                           `-32600`,
		`[]`:                           `-32600`,
		`[` + ping + `]`:               `-32600`,
		`{"jsonrpc":"2.0","id":7}`:     `"id":7,"error":{"code":-32600`,
		`{"id":"a","method":"ping"}`:   `"id":"a","error":{"code":-32600`,
		`{"jsonrpc":"2.0","method":1}`: `-32600`,
		`{"jsonrpc":"2.0","id":null,"method":"ping"}`: `-32600`,
		strings.Repeat("x", 17<<20):                   `longer than 16 MiB`,
	} {
		if got := serve(t, line+"\n"+ping); !strings.Contains(got, want) {
			t.Errorf("%.80s: got %s", line, got)
		}
	}
}

func TestBlankLinesAndErrorsGetNoAnswer(t *testing.T) {
	got := serve(t, "\r\n"+`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`+"\n "+ping+" \r\n")
	if strings.Count(got, "\n") != 1 {
		t.Error(got)
	}
}

func TestBatchIsServedInItsRevisionAndContextEndsTheServer(t *testing.T) {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	defer toServer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- stdioguard.Run(ctx, server(), in, out) }()
	replies := bufio.NewReader(fromServer)
	for _, c := range [][2]string{
		{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`, "2025-03-26"},
		{"[" + ping + "," + ping + "]", "repeats the id"},
		{"[" + ping + "]", `[{"jsonrpc":"2.0","id":"last","result":{}}]`},
	} {
		if _, err := io.WriteString(toServer, c[0]+"\n"); err != nil {
			t.Fatal(err)
		}
		if got, _ := replies.ReadString('\n'); !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %s", c[0], got)
		}
	}
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func FuzzServerOutlivesAnyLine(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1.5,"method":"x","params":3}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{}}`)
	f.Fuzz(func(t *testing.T, line string) { serve(t, line+"\n"+ping) })
}
