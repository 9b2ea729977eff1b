package web_test

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/web"
)

const token = "a-token-for-tests-only"

// console is the web console in this process.
type console struct {
	*httptest.Server
	t       *testing.T
	dir     string
	manager *workspace.Manager
	stop    func()
}

// start runs a console with the given settings file's text.
func start(t *testing.T, settings string) *console {
	return startIn(t, t.TempDir(), settings, token)
}

func startIn(t *testing.T, dir, settings, token string) *console {
	t.Helper()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	file := filepath.Join(dir, "settings.yaml")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Load(config.Options{File: file, Flags: map[string]string{"data_dir": dir}})
	if err != nil {
		t.Fatal(err)
	}
	kept, err := store.Open(filepath.Join(dir, store.FileName), store.Options{Limits: loaded.Limits})
	if err != nil {
		t.Fatal(err)
	}
	c := &console{t: t, dir: dir, manager: workspace.NewManager(workspace.Options{Settings: loaded, Store: kept, NewInspector: conformance.NewInspector, Log: slog.New(slog.DiscardHandler)})}
	c.Server = httptest.NewServer(web.New(web.Options{Manager: c.manager, Token: token, CookieKey: "key"}))
	c.stop = func() {
		c.CloseClientConnections()
		c.Close()
		c.manager.Close()
		kept.Close()
	}
	t.Cleanup(c.stop)
	return c
}

// browser is an HTTP client with cookies, which follows redirects.
type browser struct {
	*console
	client *http.Client
}

func (c *console) withoutSession() *browser {
	jar, _ := cookiejar.New(nil)
	return &browser{c, &http.Client{Jar: jar}}
}

func (c *console) browser() *browser {
	b := c.withoutSession()
	b.get("/?token=" + token)
	return b
}

// page is a response, with its text unescaped.
type page struct {
	*http.Response
	t          *testing.T
	path, html string
}

func (b *browser) do(req *http.Request) page {
	b.t.Helper()
	resp, err := b.client.Do(req)
	if err != nil {
		b.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return page{resp, b.t, resp.Request.URL.Path, string(body)}.checkSpacing()
}

func (b *browser) get(path string) page {
	b.t.Helper()
	req, _ := http.NewRequest(http.MethodGet, b.URL+path, nil)
	return b.do(req)
}

func (b *browser) form(path string, fields ...string) *http.Request {
	values := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		values.Add(fields[i], fields[i+1])
	}
	req, _ := http.NewRequest(http.MethodPost, b.URL+path, strings.NewReader(values.Encode()))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return req
}

func (b *browser) post(path string, fields ...string) page {
	b.t.Helper()
	return b.do(b.form(path, fields...))
}

// connect returns the path of a connection that is open.
func (b *browser) connect(fields ...string) string {
	b.t.Helper()
	path := b.post("/connect", fields...).path
	b.get(path + "/tools").lacks("The connection failed").status(http.StatusOK)
	return path
}

// finished loads a call's page until the call has ended.
func (b *browser) finished(p page) page {
	for strings.Contains(p.html, "data-running") {
		p = b.get(p.path)
	}
	return p
}

// until loads a page again after each update on the event stream, until it has a text.
func (b *browser) until(path, text string) {
	b.t.Helper()
	p := b.get(path)
	resp, err := b.client.Get(b.URL + "/events?since=" + p.find(`data-version="(\d+)"`))
	if err != nil {
		b.t.Fatal(err)
	}
	defer resp.Body.Close()
	defer time.AfterFunc(time.Minute, func() { resp.Body.Close() }).Stop()
	for lines := bufio.NewScanner(resp.Body); !strings.Contains(p.html, text); p = b.get(path) {
		if !lines.Scan() {
			b.t.Fatalf("%s never had %q:\n%.2500s", path, text, p.text())
		}
	}
}

func (b *browser) call(connection, tool, arguments string) page {
	b.t.Helper()
	return b.finished(b.post(connection+"/tools/call", "name", tool, "arguments", arguments))
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (p page) text() string { return html.UnescapeString(tags.ReplaceAllString(p.html, "")) }

func (p page) has(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(p.html), text) && !strings.Contains(p.text(), text) {
			p.t.Errorf("%s lacks %q:\n%.2500s", p.path, text, p.text())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if at := strings.Index(p.html, text); at >= 0 {
			p.t.Errorf("%s has %q: %.300s", p.path, text, p.html[max(0, at-100):])
		}
	}
	return p
}

func (p page) status(want int) page {
	p.t.Helper()
	if p.StatusCode != want {
		p.t.Errorf("%s: status %d, want %d:\n%.1000s", p.path, p.StatusCode, want, p.text())
	}
	return p
}

// find returns the first group of a pattern's first match.
func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.html)
	if match == nil {
		p.t.Fatalf("%s has nothing like %s", p.path, pattern)
	}
	return html.UnescapeString(match[1])
}

// scripted starts a stateless server that answers each method with a fixed result. seen gets each request.
func scripted(t *testing.T, results map[string]string, seen func(*http.Request, *jsonrpc.Message)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages, err := jsonrpc.Parse(body, 0)
		if err != nil {
			http.Error(w, "unreadable", http.StatusBadRequest)
			return
		}
		if seen != nil {
			seen(r, messages[0])
		}
		result, known := results[messages[0].Method]
		if !known {
			result = `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, messages[0].ID, result)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}
