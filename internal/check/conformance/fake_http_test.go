package conformance_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const goodToken = "token-that-works"

// start serves the fake until the test ends.
func (f *fake) start(t testing.TB, over transcript.Transport) target.Target {
	if over == transcript.Stdio {
		config, err := json.Marshal(f)
		if err != nil {
			t.Fatal(err)
		}
		return target.Target{Command: []string{os.Args[0]}, Env: map[string]string{fakeVariable: string(config), "GORACE": "atexit_sleep_ms=0"}}
	}
	f.sessions, f.streams = map[string]bool{}, map[string]chan string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		locked := f.Fault == "needs a token" || f.Fault == "calls need a token" && trigger(string(body)) == "tools/call"
		switch {
		case strings.Contains(r.URL.Path, "well-known"):
			http.NotFound(w, r)
		case r.URL.Path == "/old":
			http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
		case locked && r.Header.Get("Authorization") != "Bearer "+goodToken:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "refused: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case f.Fault == "limits the rate" && trigger(string(body)) == "prompts/get":
			w.WriteHeader(http.StatusTooManyRequests)
		case r.Header.Get("Origin") != "" && f.Fault == "400 for an origin":
			w.WriteHeader(http.StatusBadRequest)
		case r.Header.Get("Origin") != "" && f.Fault != "any origin":
			w.WriteHeader(http.StatusForbidden)
		case over == transcript.SSE:
			f.serveSSE(w, r, string(body))
		case r.Method == http.MethodGet && f.Fault == "page on GET":
			fmt.Fprint(w, "<html>")
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case f.stateless():
			f.serveStateless(w, r, string(body))
		default:
			f.serveSession(w, r, string(body))
		}
	}))
	t.Cleanup(server.Close)
	if f.Fault == "redirects" {
		return target.Target{URL: server.URL + "/old"}
	}
	return target.Target{URL: server.URL + "/mcp"}
}

func (f *fake) write(w http.ResponseWriter, status int, reply string) {
	switch w.Header().Set("Content-Type", "application/json"); f.Fault {
	case "plain text":
		w.Header().Set("Content-Type", "text/plain")
	case "stray events":
		w.Header().Set("Content-Type", "text/event-stream")
		reply = "data: ping\n\ndata: " + reply + "\n\n"
	}
	w.WriteHeader(status)
	fmt.Fprint(w, reply)
}

func (f *fake) serveStateless(w http.ResponseWriter, r *http.Request, body string) {
	if messages, err := jsonrpc.Parse([]byte(body), 0); err == nil && messages[0].Method != "initialize" {
		m := messages[0]
		for name, want := range map[string]string{"Mcp-Method": m.Method, "Mcp-Name": m.Subject(),
			"Mcp-Protocol-Version": m.Params.Get("_meta").Get(revision.MetaProtocolVersion).Text()} {
			got := r.Header.Get(name)
			excused := name != "Mcp-Protocol-Version" && (got == "" && f.Fault == "needs no headers" || got != "" && f.Fault == "any headers")
			excused = excused || name == "Mcp-Protocol-Version" && got == "" && f.Fault == "needs no version header"
			if got != want && !excused {
				f.write(w, http.StatusBadRequest, `{"jsonrpc":"2.0","id":`+m.ID.String()+`,`+failure(jsonrpc.CodeHeaderMismatch)+`}`)
				return
			}
		}
	}
	reply, status := f.answer(body), http.StatusOK
	if code, failed := rawjson.Value(reply).Get("error").Get("code").Int(); code == jsonrpc.CodeMethodNotFound && f.Fault != "200 for errors" {
		status = http.StatusNotFound
	} else if failed && code != jsonrpc.CodeMethodNotFound {
		status = http.StatusBadRequest
	}
	f.write(w, status, reply)
}

// refusal returns the status with which a request in a session is refused, or 0.
func (f *fake) refusal(r *http.Request) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	id, version := r.Header.Get("Mcp-Session-Id"), r.Header.Get("Mcp-Protocol-Version")
	alive, known := f.sessions[id]
	switch {
	case version != "" && !slices.Contains(revision.Names(), version) && f.Fault != "any version header":
		return http.StatusBadRequest
	case version == "" && r.Method == http.MethodPost && id != "" && f.Fault == "500 without version":
		return http.StatusInternalServerError
	case f.Fault == "no sessions" || id == "" && f.Fault == "needs no session":
	case id == "" || !known && f.Fault == "400 for unknown sessions":
		return http.StatusBadRequest
	case !alive:
		return http.StatusNotFound
	case r.Method == http.MethodDelete && f.Fault == "no DELETE":
		return http.StatusMethodNotAllowed
	case r.Method == http.MethodDelete:
		f.sessions[id] = f.Fault == "keeps sessions"
		return http.StatusNoContent
	}
	return 0
}

func (f *fake) serveSession(w http.ResponseWriter, r *http.Request, body string) {
	if trigger(body) != "initialize" {
		if status := f.refusal(r); status != 0 {
			w.WriteHeader(status)
			return
		}
		if f.Fault == "ends the session on "+trigger(body) {
			f.mu.Lock()
			clear(f.sessions)
			f.mu.Unlock()
		}
	} else if id := rand.Text(); f.Fault != "no sessions" {
		if f.Fault == "spaced sessions" {
			id = "a " + id
		}
		f.mu.Lock()
		f.sessions[id] = f.Fault != "forgets sessions"
		f.mu.Unlock()
		w.Header().Set("Mcp-Session-Id", id)
	}
	switch reply := f.answer(body); {
	case reply != "":
		f.write(w, http.StatusOK, reply)
	case f.Fault == "ignores "+trigger(body):
		<-r.Context().Done()
	case f.Fault == "204":
		w.WriteHeader(http.StatusNoContent)
	case f.Fault == "202 with a body":
		http.Error(w, "Accepted", http.StatusAccepted)
	case f.Fault == "refuses notifications":
		w.WriteHeader(http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func (f *fake) serveSSE(w http.ResponseWriter, r *http.Request, body string) {
	if r.Method == http.MethodPost {
		f.mu.Lock()
		stream := f.streams[r.URL.Query().Get("s")]
		f.mu.Unlock()
		if stream == nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		if reply := f.answer(body); reply != "" {
			stream <- reply
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	id, stream := rand.Text(), make(chan string, 100)
	f.mu.Lock()
	f.streams[id] = stream
	f.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: endpoint\ndata: /messages?s=%s\n\n", id)
	for {
		w.(http.Flusher).Flush()
		select {
		case reply := <-stream:
			fmt.Fprintf(w, "data: %s\n\n", reply)
		case <-r.Context().Done():
			return
		}
	}
}
