package faulty

import (
	"bufio"
	"cmp"
	"compress/gzip"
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

	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Host serves any number of servers on one loopback port.
type Host struct {
	http *httptest.Server

	mu      sync.Mutex
	servers []Server
	streams []chan []byte // of HTTP+SSE
}

// NewHost returns a Host that ends with the test.
func NewHost(t testing.TB) *Host {
	h := &Host{}
	h.http = httptest.NewServer(http.HandlerFunc(h.serve))
	t.Cleanup(func() {
		h.http.CloseClientConnections()
		h.http.Close()
	})
	return h
}

// Target says how a client reaches a server.
type Target struct {
	Over    transcript.Transport `json:"over"`
	URL     string               `json:"url,omitempty"`
	Command []string             `json:"command,omitempty"`
}

// Target returns the target as our own client takes it.
func (t Target) Target() target.Target { return target.Target{URL: t.URL, Command: t.Command} }

// stdioFlag makes a test's own binary a stdio server. See Main.
const stdioFlag = "-faulty-server"

// Add starts to serve s.
func (h *Host) Add(s Server) Target {
	if s.Over == transcript.Stdio {
		text, _ := json.Marshal(s) // its fields cannot fail
		return Target{Over: s.Over, Command: []string{os.Args[0], stdioFlag, string(text)}}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.servers = append(h.servers, s)
	return Target{Over: cmp.Or(s.Over, transcript.HTTP), URL: fmt.Sprintf("%s/%d/mcp", h.http.URL, len(h.servers)-1)}
}

// Main must be called first in the TestMain of a package that adds stdio servers. In such a server's process it does not return.
func Main() {
	var s Server
	if len(os.Args) != 3 || os.Args[1] != stdioFlag || json.Unmarshal([]byte(os.Args[2]), &s) != nil {
		return
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if m := jsonrpc.First(lines.Bytes()); m != nil {
			for _, line := range s.answer(m) {
				fmt.Printf("%s\n", line)
			}
		}
	}
	os.Exit(0)
}

func (h *Host) serve(w http.ResponseWriter, r *http.Request) {
	number, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	i, err := strconv.Atoi(number)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	h.mu.Lock()
	s := h.servers[i]
	h.mu.Unlock()
	for name, value := range s.Header {
		w.Header().Set(name, value)
	}
	body, _ := io.ReadAll(r.Body)
	m := jsonrpc.First(body)
	switch {
	case r.Method == http.MethodOptions && s.Header["Access-Control-Allow-Origin"] != "":
		w.WriteHeader(http.StatusNoContent)
	case s.Redirect != 0 && rest == "mcp":
		http.Redirect(w, r, r.URL.Path+"/", s.Redirect)
	case s.Over == transcript.SSE:
		h.serveSSE(w, r, s, m)
	case r.Method == http.MethodGet:
		w.WriteHeader(cmp.Or(s.GET, http.StatusMethodNotAllowed))
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m == nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		s.respond(w, m)
	}
}

func (s Server) respond(w http.ResponseWriter, m *jsonrpc.Message) {
	messages, how := s.answer(m), Server{}
	if m.Method == s.Method && (s.Stateless == nil || !transcript.IsStateless(m)) {
		how = s
	}
	if messages == nil {
		if how.New != nil {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(cmp.Or(how.Status, http.StatusAccepted))
		_, _ = w.Write(how.New) // a client that has gone needs no more
		return
	}
	body, contentType, status := messages[0], "application/json", http.StatusOK
	if how.Event != "" || len(messages) > 1 {
		body, contentType = events(messages, how.Event), "text/event-stream"
	}
	if how.NotEnded {
		body = body[:len(body)-1]
	}
	if s.stateless() && !transcript.IsStateless(m) {
		status = http.StatusBadRequest
	}
	w.Header().Set("Content-Type", cmp.Or(how.ContentType, contentType))
	var out io.Writer = w
	if how.Gzip {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		out = zipped
	}
	w.WriteHeader(cmp.Or(how.Status, status))
	_, _ = out.Write(body)
}

// events returns the messages as a stream. Only the last event has the name.
func events(messages [][]byte, name string) (stream []byte) {
	for i, message := range messages {
		if name != "" && i == len(messages)-1 {
			stream = fmt.Appendf(stream, "event: %s\n", name)
		}
		stream = fmt.Appendf(stream, "data: %s\n\n", message)
	}
	return stream
}

func (h *Host) serveSSE(w http.ResponseWriter, r *http.Request, s Server, m *jsonrpc.Message) {
	i, err := strconv.Atoi(r.URL.Query().Get("stream"))
	switch {
	case r.Method == http.MethodGet:
		h.stream(w, r)
	case err != nil || m == nil:
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		h.mu.Lock()
		stream := h.streams[i]
		h.mu.Unlock()
		name := "message"
		if m.Method == s.Method {
			name = cmp.Or(s.Event, name)
		}
		w.WriteHeader(http.StatusAccepted)
		select {
		case stream <- events(s.answer(m), name):
		case <-r.Context().Done():
		}
	}
}

func (h *Host) stream(w http.ResponseWriter, r *http.Request) {
	stream := make(chan []byte, 1)
	h.mu.Lock()
	h.streams = append(h.streams, stream)
	stream <- fmt.Appendf(nil, "event: endpoint\ndata: %s?stream=%d\n\n", r.URL.Path, len(h.streams)-1)
	h.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case text := <-stream:
			_, _ = w.Write(text)
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}
