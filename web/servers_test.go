package web_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/html"

	"mcpscope/internal/wire/jsonrpc"
)

// submit sends the form that has an action, as a browser would. changes are names and values in turn.
func (b *browser) submit(p page, action string, changes ...string) page {
	b.t.Helper()
	root, _ := html.Parse(strings.NewReader(p.html))
	attribute := func(n *html.Node, name string) (string, bool) {
		for _, a := range n.Attr {
			if a.Key == name {
				return a.Val, true
			}
		}
		return "", false
	}
	for form := range root.Descendants() {
		if to, _ := attribute(form, "action"); to != action {
			continue
		}
		fields := changes
		for n := range form.Descendants() {
			name, _ := attribute(n, "name")
			value, _ := attribute(n, "value")
			kind, _ := attribute(n, "type")
			_, checked := attribute(n, "checked")
			if _, selected := attribute(n, "selected"); selected {
				name, _ = attribute(n.Parent, "name")
			} else if n.Data == "textarea" && n.FirstChild != nil {
				value = n.FirstChild.Data
			}
			changed := false
			for i := 0; i < len(changes); i += 2 {
				changed = changed || changes[i] == name
			}
			if name != "" && !changed && n.Data != "select" && n.Data != "button" && (kind != "checkbox" || checked) {
				fields = append(fields, name, value)
			}
		}
		return b.post(action, fields...)
	}
	b.t.Fatalf("%s has no form for %s", p.path, action)
	return p
}

func (c *console) savedServers() string {
	text, _ := os.ReadFile(filepath.Join(c.dir, "servers.json"))
	return string(text)
}

// authorized starts a server that keeps the latest Authorization header.
func authorized(t *testing.T) (address string, latest func() string) {
	var header atomic.Value
	header.Store("")
	return scripted(t, nil, func(r *http.Request, _ *jsonrpc.Message) { header.Store(r.Header.Get("Authorization")) }),
		func() string { return header.Load().(string) }
}

func TestAPastedSecretIsUsedButNeverWritten(t *testing.T) {
	const secret = "typed-s3cret-value"
	address, sent := authorized(t)
	c := start(t, "")
	b := c.browser()
	form := b.post("/servers/paste", "snippet", `"docs": {"url": "`+address+`", "headers": {"Authorization": "Bearer `+secret+`"}}, "other": {"command": "x"}`)
	if form.has("Choose from 2 servers"); c.savedServers() != "" {
		t.Error("pasting saved something")
	}
	b.submit(form, "/servers", "chosen", "0").has("Saved docs.", "The secret in the header Authorization is not saved: ${DOCS_TOKEN}").lacks(secret, "Connect to other")
	connection := b.connect("server", "docs")
	if sent() != "Bearer "+secret {
		t.Errorf("the server got %q", sent())
	}

	c.stop()
	_ = filepath.WalkDir(c.dir, func(path string, _ fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return nil
	})
	b.console = startIn(t, c.dir, "", token)
	b.get("/").has(`name="input.DOCS_TOKEN"`)
	asked := b.post(connection + "/reconnect").has("needs a value for DOCS_TOKEN")
	if b.submit(asked, connection+"/reconnect"); sent() != "Bearer "+secret {
		t.Errorf("without a value the server got %q", sent())
	}
	if b.post(connection+"/reconnect", "form", "full", "server", "docs", "input.DOCS_TOKEN", "second-value"); sent() != "Bearer second-value" {
		t.Errorf("the server got %q", sent())
	}
}

func TestReconnectUsesAnEditButNoSecretFollowsToAnotherOrigin(t *testing.T) {
	first, _ := authorized(t)
	second, sent := authorized(t)
	b := start(t, "").browser()
	typed := b.connect("target", first, "headers", "Authorization: Bearer for-the-first")
	b.get(typed).has("Save this server")
	b.submit(b.get(typed+"/save-server"), "/servers", "0.name", "a").has("Saved a.")
	connection := b.connect("server", "a")
	b.submit(b.get("/servers/edit?name=a"), "/servers", "0.target", second).has(`name="input.A_TOKEN"`)
	if b.post(connection + "/reconnect").has("needs a value for A_TOKEN"); sent() != "" {
		t.Errorf("the second server got %q", sent())
	}
	t.Setenv("A_TOKEN", "from-the-environment")
	if b.post(connection + "/reconnect"); sent() != "Bearer from-the-environment" {
		t.Errorf("the second server got %q", sent())
	}
}

func TestASecondTabOverwritesNothingUnasked(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	b.post("/servers", "0.name", "a", "0.target", "first")
	one, two, removal := b.get("/servers/edit?name=a"), b.get("/servers/edit?name=a"), b.get("/servers/remove?name=a").has("Remove the server a?")
	b.submit(one, "/servers", "0.target", "second").has("Saved a.")
	refused := b.submit(two, "/servers", "0.target", "third").has("has been changed since this page was shown", "third")
	removal = b.submit(removal, "/servers/remove?name=a").has("Nothing was deleted")
	if !strings.Contains(c.savedServers(), "second") {
		t.Errorf("the file has %s", c.savedServers())
	}
	b.submit(removal, "/servers/remove?name=a").has("The server a is removed.")
	b.submit(b.submit(refused, "/servers").has("has been removed or renamed"), "/servers").has("Saved a.", "third")
}

func TestAServerOfAnotherFileIsDuplicatedAndKeepsItsName(t *testing.T) {
	const settings = "servers:\n  theirs: {command: run, cwd: src, env: {API_KEY: plain-s3cret}}\n"
	c := start(t, settings)
	b := c.browser()
	b.get("/servers").has("Duplicate theirs").lacks("Edit theirs", "Remove theirs")
	b.post("/servers/remove?name=theirs").has(`No saved server is named "theirs"`)
	form := b.get("/servers/new?from=theirs")
	b.submit(form, "/servers", "0.name", "theirs").has(`already has a server named "theirs"`, "plain-s3cret")
	b.submit(form, "/servers", "0.name", "a.b").has(`try "a-b"`)
	b.submit(form, "/servers", "0.headers", "A: b").has("headers are for a URL")
	b.submit(form, "/servers").has("Saved theirs-copy.")
	theirs, _ := os.ReadFile(filepath.Join(c.dir, "settings.yaml"))
	if saved := c.savedServers(); string(theirs) != settings || strings.Contains(saved, "s3cret") || !strings.Contains(saved, filepath.Join(c.dir, "src")) {
		t.Errorf("the files have %s and %s", theirs, saved)
	}
	readme := "```\nclaude mcp add two npx it\n```\n```\nclaude mcp add two docker it\n```"
	b.submit(b.post("/servers/paste", "snippet", readme).has("docker it"), "/servers").has("Saved two.").lacks("docker it")
	b.post("/connect", "target", "claude mcp add pasted -- run it").has("Add a server", "run it")
}

func TestASharedConsoleHasNoSavedServers(t *testing.T) {
	address, _ := authorized(t)
	c := start(t, "")
	c.browser().post("/servers", "0.name", "private-one", "0.target", address).has("Saved private-one.")
	c.stop()
	before := c.savedServers()
	b := startIn(t, c.dir, "listen: 0.0.0.0:9100\nallow_hosts: [127.0.0.1]\n", token).browser()
	b.get("/").status(http.StatusOK).lacks("private-one", "/servers")
	b.get("/palette?q=servers").lacks("/servers")
	b.post("/connect", "server", "private-one").has("cannot be used")
	connection := b.connect("target", address)
	b.get(connection).lacks("Save this server")
	for _, path := range []string{"/servers", "/servers/new?from=private-one", "/servers/edit?name=private-one", "/servers/remove?name=private-one", connection + "/save-server"} {
		b.get(path).status(http.StatusNotFound)
	}
	for _, path := range []string{"/servers", "/servers/paste", "/servers/remove?name=private-one"} {
		b.post(path, "0.name", "b", "0.target", "run", "snippet", "run").status(http.StatusNotFound)
	}
	if c.savedServers() != before {
		t.Errorf("the file has %s", c.savedServers())
	}
}

func TestReconnectFollowsANewSecretAndANewName(t *testing.T) {
	address, sent := authorized(t)
	c := start(t, "")
	b := c.browser()
	b.post("/servers", "0.name", "a", "0.target", address, "0.headers", "Authorization: Bearer the-first-one")
	connection := b.connect("server", "a")
	for _, change := range []struct{ from, to, token string }{{"a", "a", "the-second-one"}, {"a", "b", "the-third-one"}} {
		b.submit(b.get("/servers/edit?name="+change.from), "/servers", "0.name", change.to, "0.headers", "Authorization: Bearer "+change.token).has("Saved " + change.to)
		if b.post(connection + "/reconnect"); sent() != "Bearer "+change.token {
			t.Errorf("the server got %q", sent())
		}
	}
	b.restart()
	b.post(connection+"/restart").has("needs a value for B_TOKEN", "connection's page")
}
