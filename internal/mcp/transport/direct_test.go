package transport_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const directReply = `{"jsonrpc":"2.0","id":1,"result":{}}`

// pinger returns a function that sends a ping with the id 1, and the transcript.
func pinger(t *testing.T, address string, auth transport.Authorizer) (func(context.Context) error, *transcript.Memory) {
	memory := &transcript.Memory{}
	client, err := transport.NewClient(transport.ClientOptions{Home: address, Limits: limit.Default(), Recorder: transcript.NewRecorder(memory, transcript.RecorderOptions{})})
	if err != nil {
		t.Fatal(err)
	}
	client.KeepIdle(4)
	conn := transport.NewStreamable(transport.HTTPOptions{URL: address, Client: client, Auth: auth, Header: http.Header{"X-Mine": {"a", "b"}}})
	t.Cleanup(client.Close)
	t.Cleanup(conn.Close)
	return func(ctx context.Context) error {
		_, err := conn.Call(ctx, transport.Request{Message: jsonrpc.NewRequest(rawjson.Int(1), "ping", nil)})
		return err
	}, memory
}

// serveBytes answers each request with the same bytes. With closes, it then closes the connection and says so there.
func serveBytes(t *testing.T, response string, closes chan struct{}) (address string, connections *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int64)
	answer := func(conn net.Conn) {
		defer conn.Close()
		for in := bufio.NewReader(conn); ; {
			req, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, req.Body)
			_, _ = io.WriteString(conn, response)
			if closes != nil {
				conn.Close()
				closes <- struct{}{}
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			go answer(conn)
		}
	}()
	return "http://" + listener.Addr().String(), connections
}

func TestUnderLoadEachKindOfResponseEndsAsItDoesOtherwise(t *testing.T) {
	plain := fmt.Sprintf("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(directReply), directReply)
	for name, response := range map[string]string{
		"plain":          plain,
		"after hints":    "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + plain,
		"chunked stream": fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\ndata: %s\n\n\r\n0\r\n\r\n", len(directReply)+8, directReply),
		"HTTP/1.0":       "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + directReply,
		"cut short":      plain[:len(plain)-5],
		"nothing":        "",
		"not HTTP":       "SSH-2.0-OpenSSH\r\n",
		"refusal":        "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n",
	} {
		var seen []string
		closes := make(chan struct{}, 4)
		address, _ := serveBytes(t, response, closes)
		for _, ctx := range []context.Context{t.Context(), transport.UnderLoad(t.Context())} {
			ping, memory := pinger(t, address, nil)
			// The first request of a load test finds out how the others can be sent.
			if len(seen) > 0 {
				_ = ping(ctx)
				<-closes
				time.Sleep(time.Millisecond) // a connection that was just used is not checked
			}
			err := ping(ctx)
			<-closes
			e := memory.Entries()[len(seen)]
			slices.SortStableFunc(e.Request.Header, func(a, b transcript.Field) int { return strings.Compare(a.Name, b.Name) })
			seen = append(seen, fmt.Sprintf("%q %s %v %+v", transport.KindOf(err), e.Outcome, e.Request, e.Response))
		}
		if seen[0] != seen[1] {
			t.Errorf("%s:\notherwise  %s\nunder load %s", name, seen[0], seen[1])
		}
	}
}

func TestUnderLoadAConnectionIsUsedAgainUnlessTheServerHasClosedIt(t *testing.T) {
	response := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(directReply), directReply)
	for closes, want := range map[chan struct{}]int64{nil: 1, make(chan struct{}, 3): 3} {
		address, connections := serveBytes(t, response, closes)
		ping, _ := pinger(t, address, nil)
		for range 3 {
			if err := ping(transport.UnderLoad(t.Context())); err != nil {
				t.Fatal(err)
			}
			if closes != nil {
				<-closes
				time.Sleep(time.Millisecond) // a connection that was just used is not checked
			}
		}
		if connections.Load() != want {
			t.Errorf("%d connections, want %d", connections.Load(), want)
		}
	}
}

// renewing has a better token after the first refusal.
type renewing struct{ renewed atomic.Bool }

func (r *renewing) Authorization(context.Context) string {
	return fmt.Sprint("Bearer ", r.renewed.Load())
}

func (r *renewing) Refused(context.Context, string, int, http.Header, int) bool {
	return !r.renewed.Swap(true)
}

func TestUnderLoadARedirectIsFollowedAndARefusedRequestIsNotSentAgain(t *testing.T) {
	var arrived atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/old":
			arrived.Add(1)
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
		case r.Header.Get("Authorization") != "Bearer true" || len(body) == 0:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, directReply)
		}
	}))
	defer server.Close()
	ping, _ := pinger(t, server.URL+"/old", &renewing{})
	ctx := transport.UnderLoad(t.Context())
	first, second := ping(ctx), ping(ctx)
	if transport.KindOf(first) != transport.Unauthorized || second != nil || arrived.Load() != 2 {
		t.Errorf("got %v and %v, after %d requests", first, second, arrived.Load())
	}
}
