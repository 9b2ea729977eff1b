package secrets

import (
	"bytes"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/rawjson"
)

// code returns the text of the code block with an id.
func (c *console) code(page, id string) string {
	c.Helper()
	block := regexp.MustCompile(`(?s)<pre[^>]* id="` + id + `"[^>]*>(.*?)</pre>`).FindStringSubmatch(page)
	if block == nil {
		c.Fatalf("the page has no %s:\n%.3000s", id, page)
	}
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(block[1], ""))
}

// guarded returns the URL of the Go SDK's server, with sessions, behind a check of the key in its query.
func guarded(t *testing.T, key string) string {
	upstream, _ := url.Parse(peer.GoEverythingHTTP(t, false))
	upstream.Path = ""
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("api_key") != key {
			http.Error(w, "wrong key", http.StatusForbidden)
			return
		}
		// The server closes a request's body once the response begins, and the proxy may still be reading its end.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL + "/mcp?api_key="
}

const simpleText = "This is a simple text response"

func TestACurlLineRunsAsPastedAfterItsSessionHasEnded(t *testing.T) {
	peer.Program(t, "curl")
	p := &planted{T: t, parts: map[string]string{"hush-hush": "a query"}}
	c := p.shell().console()
	connection := c.connect(url.Values{"target": {guarded(t, "hush-hush") + "hush-hush"}, "protocol": {"2025-11-25"}})
	c.post(connection+"/tools/call", url.Values{"name": {"test_simple_text"}, "arguments": {"{}"}})
	entry := regexp.MustCompile(`href="(/transcript/\w+)"`).FindStringSubmatch(c.get("/transcript?method=tools/call"))[1]
	for _, steps := range []int{1, 3} {
		line := c.code(c.get(entry), "curl")
		cmd := exec.Command("sh", "-c", line)
		cmd.Env = append(os.Environ(), "MCP_API_KEY=hush-hush")
		out, err := cmd.CombinedOutput()
		p.search("the curl line", line)
		if err != nil || !strings.Contains(string(out), simpleText) || strings.Count(line, "curl -sS") != steps {
			t.Errorf("%s\ngave %s, %v", line, out, err)
		}
		c.post(connection+"/disconnect", nil)
	}
}

func TestTheTapThatIsOfferedForAConfiguredServerRunsAsPasted(t *testing.T) {
	p := &planted{T: t, parts: map[string]string{"hush-hush": "a variable"}}
	s := p.shell("THE_KEY=hush-hush")
	address := guarded(t, "hush-hush")
	p.must(os.MkdirAll(filepath.Join(s.dir, "mcpscope"), 0o700))
	p.must(os.WriteFile(filepath.Join(s.dir, "mcpscope", "mcp.json"), []byte(`{"mcpServers": {"remote": {"url": "`+address+`${THE_KEY}"},
		"local": {"command": "/bin/sh", "args": ["-c", "exec \"$SERVER\""], "env": {"SERVER": `+rawjson.String(peer.GoEverything(t)).String()+`}}}}`), 0o600))
	c := s.console()
	callThrough := func(page string) {
		t.Helper()
		p.must(os.WriteFile(filepath.Join(s.dir, "client.json"), []byte(c.code(page, "tap-entry")), 0o600))
		name := regexp.MustCompile(`"(remote|local)"`).FindStringSubmatch(s.read("client.json"))[1]
		s.runAndSearch("call --mcp-config client.json --tool test_simple_text --server "+name, nil, simpleText)
	}
	// The second tap is asked for as the console shows the server, and cannot have the port of the first.
	taken := ""
	for _, server := range []string{"remote", address + "***"} {
		page := c.get("/recordings?target=" + url.QueryEscape(server))
		command := c.code(page, "tap-command")
		p.search("the page", page)
		listen := command[strings.LastIndexByte(command, ' ')+1:]
		if listen == taken {
			t.Fatalf("%s is offered again", listen)
		}
		taken = listen
		peer.Serve(t, listen, []string{"/bin/sh", "-c", "exec " + command}, s.env...)
		callThrough(page)
	}
	callThrough(c.get("/recordings?target=local"))
	p.search("the recordings", c.get("/recordings"), "remote", "local")
}

func TestAServerThatWasFoundToSpeakSSEIsExportedAsSuch(t *testing.T) {
	server := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return sdk.NewServer(&sdk.Implementation{Name: "old"}, nil) }, nil))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	c := (&planted{T: t}).shell().console()
	connection := c.connect(url.Values{"target": {server.URL}})
	c.search("the config entry", c.code(c.get(connection), "config-entry-text"), `"type": "sse"`)

	c.post(connection+"/disconnect", nil)
	entries := regexp.MustCompile(`href="(/transcript/\w+)"`).FindStringSubmatch(c.get("/transcript?method=notifications/initialized"))
	c.search("a post of the ended session", c.get(entries[1]), "There is no curl line")
}
