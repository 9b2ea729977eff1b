//go:build e2e && linux

package hosting_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/jsonrpc"
)

// excessive starts a stateless server whose path says which limit it crosses.
func excessive(t *testing.T) string {
	bomb := sync.OnceValue(func() []byte {
		var member bytes.Buffer
		z := gzip.NewWriter(&member)
		_, _ = z.Write(bytes.Repeat([]byte(" "), 1<<20))
		z.Close()
		return bytes.Repeat(member.Bytes(), 2048)
	})
	doubling := `{"$ref":"#/$defs/d0","$defs":{`
	for i := range 30 {
		doubling += fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	doubling += `"d30":{"type":"null"}}}`

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m := &jsonrpc.Message{}
		if messages, err := jsonrpc.Parse(body, 0); err == nil {
			m = messages[0]
		}
		reply := func(result string) { fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result) }
		w.Header().Set("Content-Type", "application/json")
		switch how := strings.TrimPrefix(r.URL.Path, "/"); {
		case how == "redirects":
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		case how == "protected":
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/body"`)
			w.WriteHeader(http.StatusUnauthorized)
		case m.Method == "server/discover":
			reply(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case m.Method == "tools/list" && how == "pages":
			reply(fmt.Sprintf(`{"tools":[],"nextCursor":"%s"}`, m.ID))
		case m.Method == "tools/list":
			reply(`{"tools":[{"name":"t","inputSchema":{},"outputSchema":` + doubling + `}]}`)
		case how == "schema":
			reply(`{"content":[],"structuredContent":{}}`)
		case how == "depth":
			reply(strings.Repeat("[", 1e6))
		case how == "questions":
			reply(`{"resultType":"input_required","requestState":"again"}`)
		case how == "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bomb())
		case how == "silence":
			<-r.Context().Done()
		case how == "body" || how == "event":
			if how == "event" {
				w.Header().Set("Content-Type", "text/event-stream")
			}
			// The bound only ends the handler if the client were to read on.
			for i := 0; i < 4096 && r.Context().Err() == nil; i++ {
				_, _ = w.Write(bytes.Repeat([]byte("data: aaaaaaaaa\n"), 1<<16))
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachLimitIsNamedUnderAMemoryCap(t *testing.T) {
	base, har := excessive(t), filepath.Join(t.TempDir(), "large.har")
	write(t, har, `{"log":{"entries":[`)
	if err := os.Truncate(har, 600<<20); err != nil {
		t.Fatal(err)
	}
	call := func(path string) []string { return []string{"call", "--tool", "t", "--url", base + path} }
	for _, c := range []struct {
		name, mention string
		args          []string
	}{
		{"a body", "limits.message_bytes", call("/body")},
		{"an event", "limits.message_bytes", call("/event")},
		{"a compressed body", "limits.message_bytes", call("/gzip")},
		{"a line", "limits.message_bytes", []string{"describe", "--command", "cat /dev/zero"}},
		{"nesting", "limits.json_depth", call("/depth")},
		{"pages", "limits.list_pages", []string{"describe", "--url", base + "/pages"}},
		{"redirects", "limits.redirects", call("/redirects")},
		{"questions", "limits.input_rounds", call("/questions")},
		{"a validation", "not checked", call("/schema")},
		{"a metadata document", "limits.metadata_bytes", []string{"diagnose", base + "/protected"}},
		{"a HAR file", "limits.import_bytes", []string{"mock", har}},
		{"a request's time", "limits.request_timeout", call("/silence")},
		{"a process's start", "limits.start_timeout", []string{"describe", "--command", "sleep 600"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The data limit counts what the Go runtime has mapped for writing: 400 MiB.
			cmd := exec.Command("sh", append([]string{"-c", `ulimit -d 409600 && exec "$@"`, "sh", peer.Binary(t, "mcpscope")}, c.args...)...)
			cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "HOME="+t.TempDir())
			if strings.HasSuffix(c.mention, "_timeout") {
				cmd.Env = append(cmd.Env, "MCPSCOPE_LIMITS_REQUEST_TIMEOUT=1", "MCPSCOPE_LIMITS_START_TIMEOUT=1")
			}
			if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), c.mention) || strings.Contains(string(out), "goroutine ") {
				t.Errorf("it does not mention %q:\n%.1500s", c.mention, out)
			}
		})
	}
}
