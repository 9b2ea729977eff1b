package secrets

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// console is a running console with one browser's session.
type console struct {
	*shell
	server *peer.Server
	origin string
	client *http.Client
}

func (s *shell) console() *console {
	address := peer.FreeAddress(s)
	jar, _ := cookiejar.New(nil)
	c := &console{shell: s, origin: "http://" + address, client: &http.Client{Jar: jar}}
	c.server = peer.Serve(s, address, []string{peer.Binary(s, "mcpscope"), "serve", "--no-open", "--listen", address, "--token", drive.Token}, s.env...)
	c.get("/?token=" + drive.Token)
	return c
}

func (c *console) page(resp *http.Response, err error) (path, text string) {
	c.Helper()
	c.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	c.must(err)
	return resp.Request.URL.Path, string(body)
}

func (c *console) get(path string) string {
	c.Helper()
	_, text := c.page(c.client.Get(c.origin + path))
	return text
}

// post returns the path that a form leads to, once the work that it began has ended.
func (c *console) post(path string, fields url.Values) string {
	c.Helper()
	path, text := c.page(c.client.PostForm(c.origin+path, fields))
	for strings.Contains(text, "data-running") {
		text = c.get(path)
	}
	return path
}

func (c *console) connect(fields url.Values) string {
	c.Helper()
	path := regexp.MustCompile(`^/c/\w+`).FindString(c.post("/connect", fields))
	if path == "" {
		c.Fatalf("no connection was made to %s", fields.Get("target"))
	}
	c.get(path + "/tools")
	return path
}

// saveServer saves what the connect form has in its fields, and connects to it.
func (c *console) saveServer(name string, typed url.Values) {
	c.Helper()
	fields := url.Values{"0.name": {name}}
	for field, values := range typed {
		fields["0."+field] = values
	}
	if path, text := c.page(c.client.PostForm(c.origin+"/servers", fields)); path != "/servers" {
		c.Fatalf("%s was not saved: %s", name, text)
	}
	c.connect(url.Values{"server": {name}})
}

// stop ends the console, which then has written all that it keeps.
func (c *console) stop() {
	c.must(c.server.Cmd.Process.Signal(os.Interrupt))
	<-c.server.Exited
}

func lines(texts []string) []string { return []string{strings.Join(texts, "\r\n")} }

func (s process) form() url.Values {
	return url.Values{"target": {target.Join(s.command)}, "env": lines(s.variables), "secrets": lines(s.marks)}
}

func TestTheConsoleStoresAndExportsNoSecret(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.process("serve")
		c := p.shell(server.inherited...).console()
		remote := p.remote()
		working := []string{c.connect(server.form())}
		server.command[2] = "exit"
		failing := []string{c.connect(server.form())}
		for _, path := range []string{"/mcp", "/200", "/401", "/500"} {
			connection := c.connect(url.Values{"target": {remote.url(path)}, "headers": lines(remote.headers), "secrets": lines(remote.marks)})
			if path == "/mcp" {
				working = append(working, connection)
			} else {
				failing = append(failing, connection)
			}
		}
		for _, connection := range working {
			c.post(c.post(connection+"/tools/call", url.Values{"name": {"quiet"}, "arguments": {"{}"}})+"/save", nil)
			c.post(connection+"/load", url.Values{"tool": {"quiet"}, "confirmed": {"quiet"}, "requests": {"2"}})
			p.search("the load test's report", c.get(connection+"/load/report.json"), `"samples"`)
			p.search("the Load page", c.get(connection+"/load"), "mcpscope load")
		}
		for _, connection := range append(working, failing...) {
			c.post(connection+"/conformance", nil)
			p.search("the report", c.get(connection+"/conformance/report.json"), `"findings"`)
			c.post(connection+"/doctor", nil)
			p.search("the doctor's report", c.get(connection+"/doctor/report.json"), `"steps"`)
			p.search("the Logs page", c.get(connection+"/logs"))
			// Its form has the secrets as they were typed, to connect again.
			p.search("the connection's page", regexp.MustCompile(`(?s)<form.*?</form>`).ReplaceAllString(c.get(connection), ""))
		}
		c.post("/saved/run", nil)
		c.saveServer("process", server.form())
		c.saveServer("remote", url.Values{"target": {remote.url("/mcp")}, "headers": lines(remote.headers), "secrets": lines(remote.marks)})
		for _, path := range []string{"/transcript.har", "/transcript.json", "/saved.har"} {
			p.search(path, c.get(path), "--max-tokens 100", "author=somebody", "quiet")
		}
		for _, path := range []string{"/", "/transcript", "/saved", "/servers"} {
			p.search(path, c.get(path), "--max-tokens")
		}
		c.stop()
		p.search("the console's log", c.server.Output.String())
		p.search("the data folder", p.searchFolder(c.dir), "started with", "exited with code 1", "Welcome")
	})
}

func TestAfterARestartAnExportStillAsksAboutASecretInAMessage(t *testing.T) {
	forEachSeed(t, func(p *planted) {
		server := p.process("serve")
		c := p.shell(server.inherited...).console()
		c.post(c.post(c.connect(server.form())+"/tools/call", url.Values{"name": {"tell"}, "arguments": {"{}"}})+"/save", nil)
		c.stop()
		client := c.client
		c = c.console()
		c.client = client // with the cookie of the same data folder

		for _, path := range []string{"/transcript.har", "/transcript.json", "/saved.har"} {
			if kept := c.get(path); strings.Count(kept, p.values[0][:10]) != 1 || !strings.Contains(kept, `"secretInMessage":"kept"`) {
				p.Errorf("for a script, %s is not verbatim, or does not say that it holds a secret", path)
			}
			request, err := http.NewRequest(http.MethodGet, c.origin+path, nil)
			p.must(err)
			request.Header.Set("Accept", "text/html")
			_, question := c.page(c.client.Do(request))
			p.search("the question", question, "This export holds a secret", "1 exchange", "tools/call tell")
			link := regexp.MustCompile(`href="([^"]*secrets=mask)"`).FindStringSubmatch(question)
			if link == nil {
				p.Fatal("the page does not offer to mask the secrets")
			}
			p.search(link[1], c.get(html.UnescapeString(link[1])), `"secretInMessage":"masked"`)
		}
		imported, _ := c.page(c.client.Post(c.origin+"/recordings", "application/json", strings.NewReader(c.get("/transcript.har"))))
		p.search("an import", c.get("/transcript.har?secrets=mask&connection="+strings.TrimPrefix(imported, "/c/")), `"secretInMessage":"masked"`)
	})
}
