package conformance_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// fake is a server of one revision. It is correct but for what its fields say.
type fake struct {
	Revision string
	Fault    string // a misbehaviour, by the name that the code below asks for
	// Results holds members that replace those of a method's result; null removes one.
	Results map[string]string
	// Replies holds whole "result" or "error" members, by method.
	Replies map[string]string
	// Sends holds a message that comes before the reply to a method, on stdio.
	Sends map[string]string
	// App is the "result" or "error" member that answers the reading of a ui:// resource.
	App string

	mu                sync.Mutex
	hung              bool
	pages, handshakes int
	called            []string
	sessions          map[string]bool
	streams           map[string]chan string
}

const fakeVariable = "CONFORMANCE_FAKE"

func TestMain(m *testing.M) {
	faulty.Main()
	if config := os.Getenv(fakeVariable); config != "" {
		f := &fake{}
		if err := json.Unmarshal([]byte(config), f); err != nil {
			panic(err)
		}
		f.serveStdio()
		return
	}
	m.Run()
}

func (f *fake) serveStdio() {
	if f.Fault == "banner" {
		fmt.Println("Listening on stdio")
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		line := lines.Text()
		if f.Fault == "exits on "+trigger(line) {
			fmt.Fprintln(os.Stderr, "panic: unexpected input")
			os.Exit(3)
		}
		if sent := f.Sends[trigger(line)]; sent != "" {
			fmt.Println(sent)
		}
		if reply := f.answer(line); reply != "" {
			fmt.Println(reply)
		}
	}
	if f.Fault == "outlives stdin" {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
		<-stop
	}
}

// trigger names a line by its method, or as malformed.
func trigger(line string) string {
	if v, err := rawjson.Parse([]byte(line), 0); err == nil {
		return v.Get("method").Text()
	}
	return "malformed JSON"
}

func (f *fake) stateless() bool { return f.Revision == revision.V20260728 }

func failure(code int) string { return fmt.Sprintf(`"error":{"code":%d,"message":"no"}`, code) }

// answer returns the reply to a line, or "".
func (f *fake) answer(line string) string {
	if batch := rawjson.Value(line); batch.IsArray() && f.Fault != "reads no batches" {
		var replies []string
		for request := range batch.Elements() {
			replies = append(replies, f.answer(request.String()))
		}
		return "[" + strings.Join(replies, ",") + "]"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hung = f.hung || f.Fault == "hangs on "+trigger(line)
	if f.hung || f.Fault == "ignores "+trigger(line) {
		return ""
	}
	v, err := rawjson.Parse([]byte(line), 0)
	id, method := cmp.Or(v.Get("id").String(), "null"), v.Get("method").Text()
	var member string
	switch {
	case err != nil:
		member = cmp.Or(f.Replies["malformed JSON"], failure(jsonrpc.CodeParseError))
	case !v.Get("method").Exists():
		return ""
	case method == "":
		member = cmp.Or(f.Replies["invalid request"], failure(jsonrpc.CodeInvalidRequest))
	case id == "null" && (f.Fault != "answers notifications" || method == "notifications/initialized"):
		return ""
	default:
		member = f.serve(method, v.Get("params"))
	}
	switch {
	case f.Fault == "numeric ids" && id == `"9000001"`:
		id = "9000001"
	case f.Fault == "ignores id 0" && id == "0":
		return ""
	case f.Fault == "no jsonrpc":
		return `{"id":` + id + `,` + member + `}`
	case f.Fault == "batches" && method == "ping":
		return `[{"jsonrpc":"2.0","id":` + id + `,` + member + `}]`
	case f.Fault == "asks" && method == "tools/list":
		fmt.Println(`{"jsonrpc":"2.0","id":"q","method":"roots/list"}`)
	}
	return `{"jsonrpc":"2.0","id":` + id + `,` + member + `}`
}

const (
	serverInfo = `{"name":"fake","version":"1"}`
	goodSchema = `{"type":"object","properties":{"a":{"type":"array","items":{"type":"string"}}},"required":["a"]}`
	goodTool   = `{"name":"echo","description":"Echoes.","inputSchema":` + goodSchema + `}`
)

func (f *fake) serve(method string, params rawjson.Value) string {
	meta, cursor := params.Get("_meta"), params.Get("cursor")
	switch {
	case !f.stateless():
	case method == "initialize" || meta.Get(revision.MetaProtocolVersion).Text() != f.Revision && f.Fault != "any revision":
		return `"error":{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}`
	case !meta.Get(revision.MetaClientCapabilities).Exists() && f.Fault != "needs no meta":
		return failure(jsonrpc.CodeInvalidParams)
	}
	if method == "tools/call" {
		f.called = append(f.called, params.Get("name").Text())
	}
	if reply, ok := f.Replies[method]; ok {
		return reply
	}
	const capabilities = `"capabilities":{"tools":{},"resources":{},"prompts":{}}`
	var result rawjson.Value
	switch {
	case cursor.Exists() && cursor.Text() != "next" && !strings.HasPrefix(cursor.Text(), "page") && f.Fault != "any cursor":
		return failure(jsonrpc.CodeInvalidParams)
	case method == "initialize":
		f.handshakes++
		if f.handshakes > 1 && f.Fault == "initializes once" {
			return failure(jsonrpc.CodeInvalidRequest)
		}
		agreed := f.Revision
		if asked := params.Get("protocolVersion").Text(); f.Fault == "any revision" {
			agreed = asked
		} else if f.Fault == "refuses revisions" && !slices.Contains(revision.Names(), asked) {
			return failure(jsonrpc.CodeInvalidParams)
		}
		result = rawjson.Value(`{"protocolVersion":"` + agreed + `",` + capabilities + `,"serverInfo":` + serverInfo + `}`)
	case method == "server/discover" && f.stateless():
		result = rawjson.Value(`{"supportedVersions":["2026-07-28"],` + capabilities + `,"_meta":{"io.modelcontextprotocol/serverInfo":` + serverInfo + `}}`)
	case method == "ping" && !f.stateless():
		result = rawjson.Object()
	case method == "tools/list":
		result = rawjson.Value(`{"tools":[` + goodTool + `]}`)
	case method == "resources/list":
		result = rawjson.Value(`{"resources":[{"uri":"file:///a%20b.txt","name":"a","mimeType":"text/plain; charset=utf-8"}]}`)
	case method == "resources/templates/list" && f.Fault == "endless":
		f.pages++
		result = rawjson.Value(fmt.Sprintf(`{"resourceTemplates":[],"nextCursor":"page%d"}`, f.pages))
	case method == "resources/templates/list":
		result = rawjson.Value(`{"resourceTemplates":[{"uriTemplate":"file:///{+path}{?rev,raw}","name":"files"}]}`)
	case method == "prompts/list":
		result = rawjson.Value(`{"prompts":[{"name":"greet","arguments":[{"name":"who","required":true}]}]}`)
	case method == "resources/read" && strings.HasPrefix(params.Get("uri").Text(), "ui://"):
		return f.App
	case method == "tools/call" || method == "resources/read" || method == "prompts/get":
		return failure(jsonrpc.CodeInvalidParams)
	default:
		return failure(jsonrpc.CodeMethodNotFound)
	}
	if f.stateless() {
		result = result.With("resultType", rawjson.String("complete")).With("ttlMs", rawjson.Int(0)).With("cacheScope", rawjson.String("public"))
	}
	for key, value := range rawjson.Value(f.Results[method]).Members() {
		if value.IsNull() {
			value = nil
		}
		result = result.With(key, value)
	}
	return `"result":` + result.String()
}
