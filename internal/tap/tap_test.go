package tap_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/tap"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newTap returns a tap whose store opens once held is closed, and the function that ends it and reads what it recorded.
func newTap(t *testing.T, messageBytes int64, held chan struct{}) (*tap.Tap, func() []*transcript.Entry) {
	path, limits := filepath.Join(t.TempDir(), store.FileName), limit.Default()
	limits.MessageBytes = messageBytes
	opened := must(store.Open(path, store.Options{}))
	tp := tap.New(tap.Options{Limits: limits, Inspector: conformance.NewInspector(), Open: func() (*store.Store, error) {
		if held != nil {
			<-held
		}
		return opened, nil
	}})
	return tp, func() (entries []*transcript.Entry) {
		tp.Close()
		kept := must(store.Open(path, store.Options{}))
		defer kept.Close()
		for e, err := range kept.Entries(context.Background(), store.Filter{Taps: true}) {
			entries = append(entries, must(e, err))
		}
		return entries
	}
}

func shell(t *testing.T, script string) []string {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the server is a shell script")
	}
	return []string{"sh", "-c", script}
}

func summary(entries []*transcript.Entry) string {
	var lines []string
	for _, e := range entries {
		lines = append(lines, fmt.Sprintf("%s:%s:%d", e.Method, e.Outcome, len(e.Events)))
	}
	return strings.Join(lines, " ")
}

func TestStdioIsPairedIntoEntries(t *testing.T) {
	tp, recorded := newTap(t, 1<<20, nil)
	const client = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","_meta":{"progressToken":"p"}}}
{"jsonrpc":"2.0","id":2,"method":"prompts/list"}
{"jsonrpc":"2.0","id":3,"method":"ping"}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}
`
	const server = `banner
{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":1}}
{"jsonrpc":"2.0","id":1,"result":{"content":[],"isError":true}}`
	var out, errs strings.Builder
	state := must(tp.Run(target.Target{Command: append(shell(t, `cat >&2; printf %s "$0"; exit 3`), server, "--api-key", "hunter2hunter2")}, strings.NewReader(client), &out, &errs))
	if out.String() != server || errs.String() != client || state.ExitCode() != 3 {
		t.Errorf("exit %d\nstdout: %s\nstderr: %s", state.ExitCode(), &out, &errs)
	}
	entries := recorded()
	if got, want := summary(entries), "tools/call:tool-error:1 prompts/list:failed:0 ping:cancelled:0 notifications/cancelled:ok:0 :stray:0 :failed:0"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if strings.Contains(entries[0].Request.URL, "hunter2") {
		t.Errorf("stored: %s", entries[0].Request.URL)
	}
}

func TestTrafficFlowsPastAStuckStoreAndTheGapIsMarked(t *testing.T) {
	held := make(chan struct{})
	tp, recorded := newTap(t, 1<<20, held)
	traffic := strings.Repeat(`{"jsonrpc":"2.0","method":"x/y","params":{"p":"`+strings.Repeat("x", 200_000)+"\"}}\n", 40)
	var out bytes.Buffer
	must(tp.Run(target.Target{Command: shell(t, "cat")}, strings.NewReader(traffic), &out, io.Discard))
	close(held)
	entries := recorded()
	if last := entries[len(entries)-1]; out.String() != traffic || last.Purpose != transcript.Gap || !strings.Contains(last.Failure.Message, fmt.Sprint("up to ", 80-len(entries)+1)) {
		t.Errorf("%d of %d bytes passed; %d entries, the last %+v", out.Len(), len(traffic), len(entries), last.Failure)
	}
}

func TestALinePastTheLimitPassesWhole(t *testing.T) {
	tp, recorded := newTap(t, 100, nil)
	traffic := strings.Repeat("x", 300_000) + "\n" + `{"jsonrpc":"2.0","method":"after"}` + "\n"
	var errs strings.Builder
	must(tp.Run(target.Target{Command: shell(t, "cat >&2")}, strings.NewReader(traffic), io.Discard, &errs))
	if entries := recorded(); errs.String() != traffic || summary(entries) != ":failed:0 after:ok:0" || !strings.Contains(entries[0].Failure.Message, "message_bytes") {
		t.Errorf("%d bytes passed; recorded %s", errs.Len(), summary(entries))
	}
}

// proxy returns the URL of a tap before a server, and the function that ends both and reads the recording.
func proxy(t *testing.T, handler http.HandlerFunc) (string, func() []*transcript.Entry) {
	server := httptest.NewServer(handler)
	tp, recorded := newTap(t, 1<<20, nil)
	client := must(transport.NewClient(transport.ClientOptions{Home: server.URL, Limits: limit.Default()}))
	front := httptest.NewServer(tp.Proxy(tap.Upstream{URL: must(url.Parse(server.URL + "/mcp")), Client: client}))
	return front.URL, func() []*transcript.Entry {
		front.Close()
		server.Close()
		return recorded()
	}
}

func send(address, body string, header http.Header) *http.Response {
	req := must(http.NewRequest(http.MethodPost, address, strings.NewReader(body)))
	req.Header = header
	return must((&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(req))
}

const (
	request = `{ "jsonrpc":"2.0", "id":9007199254740993, "method":"tools/list" }`
	reply   = `{ "id":9007199254740993, "jsonrpc":"2.0", "result":{"tools":[]} }`
)

func TestHalfAnEventArrivesBeforeTheRestIsSent(t *testing.T) {
	arrived := make(chan struct{})
	address, recorded := proxy(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+reply[:9])
		w.(http.Flusher).Flush()
		<-arrived
		_, _ = io.WriteString(w, reply[9:]+"\r\n\r\n")
	})
	resp, start := send(address, request, http.Header{}), make([]byte, 15)
	must(io.ReadFull(resp.Body, start))
	close(arrived)
	stream := string(start) + string(must(io.ReadAll(resp.Body)))
	if entries := recorded(); stream != "data: "+reply+"\r\n\r\n" || summary(entries) != "tools/list:ok:1" || string(entries[0].ResponseBytes()) != stream {
		t.Errorf("got %q; recorded %s", stream, summary(entries))
	}
}

func TestBytesAndHeadersPassUnchangedAndAreStoredReadableAndMasked(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zip, reply)
	zip.Close()
	seen := make(chan string, 1)
	address, recorded := proxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			_, _ = io.WriteString(w, `{"access_token":"secret-access"}`)
			return
		}
		r.Header.Del("Content-Length")
		seen <- fmt.Sprint(r.URL, r.Header, string(must(io.ReadAll(r.Body))))
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(packed.Bytes())
	})
	header := http.Header{"Authorization": {"Bearer secret-bearer"}, "X-Twice": {"a", "b"}, "User-Agent": {"editor"}}
	body := must(io.ReadAll(send(address+"/mcp?a=%2F;b", request, header).Body))
	if got, want := <-seen, fmt.Sprint(must(url.Parse("/mcp?a=%2F;b")), header, request); got != want || !bytes.Equal(body, packed.Bytes()) {
		t.Errorf("the server saw %s\nwant %s\nand the client %q", got, want, body)
	}
	token := must(io.ReadAll(send(address+"/token", "grant_type=authorization_code&code=secret-code", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}).Body))
	entries := recorded()
	if len(entries) != 2 || string(entries[0].Response.Body) != reply || !bytes.Contains(token, []byte("secret-access")) || slices.ContainsFunc(entries, func(e *transcript.Entry) bool {
		return strings.Contains(fmt.Sprintf("%v %s %s", e.Request.Header, e.Request.Body, e.Response.Body), "secret-")
	}) {
		t.Errorf("recorded %s, or a secret", summary(entries))
	}
}

func TestOnAnotherPathAMessageThatNamesARevisionStaysVerbatim(t *testing.T) {
	address, recorded := proxy(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
	const custom = `{"jsonrpc":"2.0","id":1,"method":"run","params":{"code":"print(1)"}}`
	header := http.Header{"Mcp-Protocol-Version": {"2025-11-25"}}
	must(io.ReadAll(send(address+"/mcp/", custom, header).Body))
	must(io.ReadAll(send(address+"/token", "code=secret-code", header).Body))
	entries := recorded()
	if e := entries[0]; e.Purpose != "" || string(e.Request.Body) != custom {
		t.Errorf("the message was recorded as %q: %s", e.Purpose, e.Request.Body)
	}
	if e := entries[1]; e.Purpose != transcript.OAuth || string(e.Request.Body) != "code=***" {
		t.Errorf("the form was recorded as %q: %s", e.Purpose, e.Request.Body)
	}
}

func TestARedirectKeepsTheClientOnTheTapAndABreakShowsAsOne(t *testing.T) {
	address, recorded := proxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, "http://"+r.Host+"/mcp/", http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, reply[:9])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	to := send(address+"/mcp", request, http.Header{}).Header.Get("Location")
	if to != address+"/mcp/" {
		t.Fatalf("redirected to %s", to)
	}
	_, err := io.ReadAll(send(to, request, http.Header{}).Body)
	if entries := recorded(); err == nil || entries[1].Failure.Kind != "dropped" {
		t.Errorf("the client's error is %v; recorded %s", err, summary(entries))
	}
}

func TestABlankLineFromTheClientIsForwardedButIsNoExchange(t *testing.T) {
	tp, recorded := newTap(t, 1<<20, nil)
	const client = `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n\n \t\r\n"
	// The error is about the blank line, and must not be taken for the reply to ping.
	const server = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}
{"jsonrpc":"2.0","id":1,"result":{}}`
	var errs strings.Builder
	must(tp.Run(target.Target{Command: append(shell(t, `cat >&2; printf %s "$0"`), server)}, strings.NewReader(client), io.Discard, &errs))
	entries := recorded()
	if errs.String() != client || len(entries) != 2 || entries[0].Outcome != transcript.OK || !entries[1].FromServer {
		t.Errorf("the server got %q, and the entries are %s", &errs, summary(entries))
	}
}

func TestEachKindOfFaultIsReportedOnce(t *testing.T) {
	var found []string
	tp := tap.New(tap.Options{Limits: limit.Default(), Inspector: conformance.NewInspector(),
		Open:  func() (*store.Store, error) { return store.OpenMemory(store.Options{}) },
		Found: func(f finding.Finding) { found = append(found, f.Code) }})
	const client = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"b"}}
`
	const server = `banner
{"jsonrpc":"2.0","id":1,"result":{"content":[],"structuredContent":{"n":1},"isError":"no"}}
banner
{"jsonrpc":"2.0","id":2,"result":{"content":7}}`
	must(tp.Run(target.Target{Command: append(shell(t, `cat >/dev/null; printf %s "$0"`), server)}, strings.NewReader(client), io.Discard, io.Discard))
	tp.Close()
	if !slices.Equal(found, []string{"stdout-not-json-rpc", "tool-result-malformed"}) {
		t.Errorf("got %q", found)
	}
}

func TestABackgroundProcessCanStillWriteToStderr(t *testing.T) {
	tp, recorded := newTap(t, 1<<20, nil)
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	must(tp.Run(target.Target{Command: shell(t, `(sleep 1; echo late >&2) >/dev/null &`)}, strings.NewReader(""), io.Discard, to))
	_ = to.Close()
	recorded()
	if got := string(must(io.ReadAll(from))); got != "late\n" {
		t.Errorf("stderr: %q", got)
	}
}

func TestEachLineOfStderrGoesWithItsRequestEvenIfRecordingIsLate(t *testing.T) {
	held := make(chan struct{})
	tp, recorded := newTap(t, 1<<20, held)
	stdin, client := io.Pipe()
	logged, stderr := io.Pipe()
	go func() {
		defer client.Close()
		lines := bufio.NewScanner(logged)
		for id := 1; id <= 2; id++ {
			fmt.Fprintf(client, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id)
			lines.Scan()
		}
		go io.Copy(io.Discard, logged) //nolint:errcheck // it ends with the pipe
	}()
	const server = `for id in 1 2; do read -r line; echo '{"jsonrpc":"2.0","id":'$id',"result":{}}'; echo "ping $id" >&2; done; printf unended >&2`
	must(tp.Run(target.Target{Command: shell(t, server)}, stdin, io.Discard, stderr))
	stderr.Close()
	close(held)
	var got []string
	for i, e := range recorded() {
		for _, line := range e.Stderr {
			got = append(got, fmt.Sprint(i, ": ", line.Text))
		}
	}
	if want := "0: ping 1, 1: ping 2, 1: unended"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
