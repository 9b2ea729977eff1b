// Package golden sends the same conversations through a live connection, the tap and a HAR import,
// and expects the same entries, calls and outcomes from each.
//
// A conversation is a txtar file in testdata, with these sections:
//
//	client             "protocol REVISION", "transports NAME...", then "call TOOL" or "raw BODY" for each step
//	on REQUEST         the lines that the server writes for a request; see requestName. $id is the request's id
//	on response        the lines that it writes when the client has answered a request
//	calls              each call with its verdict, and the result or error that its page offers
//	raw calls          what a recording lists beside those, since it cannot tell a raw request from a call
//	problems           the calls under the Problems filter, with the codes of their faults; it may be left out
//	replay             what a replay of the export says of each call, against the same server
//	entries TRANSPORT  the entries, sorted
//
// Over Streamable HTTP, the line "HTTP STATUS" is a response without a body. After the line "RESUME" the
// server closes the stream, and keeps the other lines for the GET that resumes it.
//
// Another program's HAR file does not say when each event of HTTP+SSE arrived. Where that changes a
// section, "SECTION without event times" has what is expected of such a file.
package golden

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// serveFlag makes the test binary a stdio server for the conversation in the next argument.
const serveFlag = "-serve-conversation"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == serveFlag {
		c, err := readConversation(os.Args[2])
		if err != nil {
			panic(err)
		}
		c.serveStdio()
		return
	}
	// The race detector would keep each stdio server alive for a second after its end.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

type conversation struct {
	file       string
	sections   map[string]string
	protocol   string
	transports []string
	steps      []step
	held       sync.Map // the lines for a resumed stream, by the id of the last event
}

type step struct{ verb, argument string }

func readConversation(file string) (*conversation, error) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		return nil, err
	}
	c := &conversation{file: file, sections: map[string]string{}}
	for _, section := range archive.Files {
		c.sections[section.Name] = string(section.Data)
	}
	for line := range strings.Lines(c.sections["client"]) {
		verb, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch verb {
		case "protocol":
			c.protocol = argument
		case "transports":
			c.transports = strings.Fields(argument)
		default:
			c.steps = append(c.steps, step{verb, argument})
		}
	}
	return c, nil
}

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name         string `json:"name"`
		TaskID       string `json:"taskId"`
		RequestState string `json:"requestState"`
	} `json:"params"`
}

// requestName is the method, then the tool or task, then the requestState, as far as there are any.
func requestName(r request) string {
	return strings.Join(strings.Fields(r.Method+" "+r.Params.Name+" "+r.Params.TaskID+" "+r.Params.RequestState), " ")
}

// answer returns the lines that the server writes for a message or a batch.
func (c *conversation) answer(body []byte) []string {
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) == nil {
		var replies []string
		for _, message := range batch {
			replies = append(replies, c.answer(message)...)
		}
		return []string{"[" + strings.Join(replies, ",") + "]"}
	}
	var r request
	if json.Unmarshal(body, &r) != nil || r.ID == nil {
		return nil
	}
	text, ok := c.sections["on "+cmp.Or(requestName(r), "response")]
	if !ok && r.Method == "" {
		return nil
	}
	if !ok {
		text = c.defaultReply(r.Method)
	}
	return strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "$id", string(r.ID)), "\n")
}

func (c *conversation) defaultReply(method string) string {
	const (
		start    = `{"jsonrpc":"2.0","id":$id,`
		server   = `{"name":"golden","version":"1"}`
		complete = `"resultType":"complete","ttlMs":60000,"cacheScope":"private"`
	)
	switch method {
	case "initialize":
		return start + `"result":{"protocolVersion":"` + c.protocol + `","capabilities":{"tools":{}},"serverInfo":` + server + `}}`
	case "server/discover":
		return start + `"result":{` + complete + `,"supportedVersions":["` + c.protocol + `"],"capabilities":{"tools":{}},` +
			`"_meta":{"io.modelcontextprotocol/serverInfo":` + server + `}}}`
	case "tools/list":
		var tools []string
		for _, s := range c.steps {
			if s.verb == "call" {
				tools = append(tools, `{"name":"`+s.argument+`","inputSchema":{"type":"object"}}`)
			}
		}
		return start + `"result":{` + complete + `,"tools":[` + strings.Join(tools, ",") + `]}}`
	}
	return start + `"error":{"code":-32601,"message":"Method not found"}}`
}

func (c *conversation) serveStdio() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		for _, line := range c.answer(in.Bytes()) {
			fmt.Println(line)
		}
	}
}

// serveHTTP starts a server of Streamable HTTP ("http") or HTTP+SSE ("sse"), and returns its URL.
func (c *conversation) serveHTTP(t *testing.T, transport string) string {
	mux := http.NewServeMux()
	if transport == "sse" {
		c.routeSSE(mux)
	} else {
		mux.HandleFunc("POST /mcp", c.serveStreamable)
		mux.HandleFunc("GET /mcp", c.resume)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func (c *conversation) serveStreamable(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	lines := c.answer(body)
	switch {
	case len(lines) == 0:
		w.WriteHeader(http.StatusAccepted)
	case strings.HasPrefix(lines[0], "HTTP "):
		status, _ := strconv.Atoi(strings.TrimPrefix(lines[0], "HTTP "))
		w.WriteHeader(status)
	case lines[0] == "RESUME":
		id := rand.Text()
		c.held.Store(id, lines[1:])
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "id: %s\nretry: 1\ndata:\n\n", id)
	case len(lines) == 1:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, lines[0])
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		for _, line := range lines {
			writeEvent(w, "message", line)
		}
	}
}

func (c *conversation) resume(w http.ResponseWriter, r *http.Request) {
	lines, ok := c.held.Load(r.Header.Get("Last-Event-ID"))
	if !ok {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, line := range lines.([]string) {
		writeEvent(w, "message", line)
	}
}

// routeSSE serves one client at a time.
func (c *conversation) routeSSE(mux *http.ServeMux) {
	queue := make(chan string, 100)
	mux.HandleFunc("GET /mcp", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		writeEvent(w, "endpoint", "/messages?sessionId=1")
		for {
			select {
			case line := <-queue:
				writeEvent(w, "message", line)
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		for _, line := range c.answer(body) {
			queue <- line
		}
	})
}

func writeEvent(w http.ResponseWriter, kind, data string) {
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	w.(http.Flusher).Flush()
}
