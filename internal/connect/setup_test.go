package connect_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/demo"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
)

const shared = "public_url: https://console.test\n"

// load returns the settings of a file with the given text.
func load(t *testing.T, format string, args ...any) *config.Config {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	file := filepath.Join(dir, "settings.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(config.Options{File: file, Flags: map[string]string{"data_dir": dir}})
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func browser(settings *config.Config) connect.Policy {
	return connect.ForBrowser(settings, "session", slog.New(slog.DiscardHandler))
}

func at(address string) connect.Profile { return connect.Profile{Target: target.Target{URL: address}} }

func configured(t *testing.T, policy connect.Policy, name string) (p connect.Profile) {
	t.Helper()
	if err := policy.UseServer(&p, name, nil); err != nil {
		t.Fatal(err)
	}
	return p
}

func open(t *testing.T, c *connect.Connection, opts connect.ClientOptions) *mcp.Client {
	t.Helper()
	client, err := c.Open(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// server notes the requests that reach a handler.
type server struct {
	URL string

	mu       sync.Mutex
	requests []*http.Request
}

func serve(t *testing.T, handler http.Handler) *server {
	s := &server{}
	listening := httptest.NewServer(s.noting(handler))
	t.Cleanup(listening.Close)
	s.URL = listening.URL + "/mcp"
	return s
}

func serveDemo(t *testing.T) *server { return serve(t, demo.Handler()) }

func (s *server) noting(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		s.mu.Unlock()
		next.ServeHTTP(w, r)
	})
}

// count returns how many requests had a method, or with "" how many there were.
func (s *server) count(method string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if method == "" || r.Method == method {
			n++
		}
	}
	return n
}

// got reports whether any request had a header that contains text.
func (s *server) got(name, text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if strings.Contains(r.Header.Get(name), text) {
			return true
		}
	}
	return false
}

// exported returns all that a transcript holds.
func exported(t *testing.T, memory *transcript.Memory) string {
	t.Helper()
	var file bytes.Buffer
	if err := har.Write(&file, transcript.All(memory.Entries())); err != nil || len(memory.Entries()) == 0 {
		t.Fatalf("%d entries, %v", len(memory.Entries()), err)
	}
	return file.String()
}

func logTo(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
