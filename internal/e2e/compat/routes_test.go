package compat

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"
)

const accessToken = "compatibility-test-token-0123456789"

// console is a browser's session with a running console.
type console struct {
	origin string
	client *http.Client
	ids    map[string]string // what {connection}, {call} and {entry} stand for
}

var idPatterns = map[string]*regexp.Regexp{
	"{connection}": regexp.MustCompile(`^/c/([^/]+)`),
	"{call}":       regexp.MustCompile(`/calls/([^/]+)`),
}

var entryID = regexp.MustCompile(`"id":\s*"([^"]+)"`)

func openConsole(t *testing.T, s *sandbox) *console {
	jar, err := cookiejar.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	c := &console{
		origin: s.serve(t, "serve", "--no-open", "--token", accessToken),
		client: &http.Client{Jar: jar},
		ids:    map[string]string{},
	}
	resp, _ := c.send(t, http.MethodGet, "/?token="+accessToken)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("GET /?token= returned %s; expected it to start a session", resp.Status)
	}
	return c
}

// send follows redirects, and remembers the ids that they lead to. A POST sends its query as a form.
func (c *console) send(t *testing.T, method, path string) (*http.Response, string) {
	t.Helper()
	if strings.Contains(path, "{entry}") {
		_, export := c.send(t, http.MethodGet, "/transcript.json?method=tools/call")
		if match := entryID.FindStringSubmatch(export); match != nil {
			c.ids["{entry}"] = match[1]
		}
	}
	for placeholder, id := range c.ids {
		path = strings.ReplaceAll(path, placeholder, id)
	}
	var form string
	if method == http.MethodPost {
		path, form, _ = strings.Cut(path, "?")
	}
	req, err := http.NewRequestWithContext(t.Context(), method, c.origin+path, strings.NewReader(form))
	if err != nil {
		t.Fatal(err)
	}
	if form != "" {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	resp, err := c.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	for placeholder, pattern := range idPatterns {
		if match := pattern.FindStringSubmatch(resp.Request.URL.Path); match != nil && redirectStatus(resp) != 0 {
			c.ids[placeholder] = match[1]
		}
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return resp, "" // it never ends
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp, string(body)
}

// redirectStatus returns the status of the first redirect that led to a response, or 0.
func redirectStatus(resp *http.Response) (status int) {
	for r := resp.Request.Response; r != nil; r = r.Request.Response {
		status = r.StatusCode
	}
	return status
}

func TestReleasedRoutesAnswer(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		s := newSandbox(t)
		demo := s.serve(t, "demo") + "/mcp"
		c := openConsole(t, s)
		for _, line := range readLines(t, release, "routes.txt") {
			words := strings.Fields(strings.ReplaceAll(line, "$DEMO", demo))
			checkRoute(t, c, words[0], words[1], words[2:])
		}
	})
}

func checkRoute(t *testing.T, c *console, method, path string, expectations []string) {
	resp, body := c.send(t, method, path)
	missing := resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusMethodNotAllowed
	if resp.StatusCode == http.StatusNotFound && strings.Contains(path, "/none") {
		// The router answers a wrong method with 405 only on a path that it knows.
		other, _ := c.send(t, http.MethodPut, path)
		missing = other.StatusCode != http.StatusMethodNotAllowed
	}
	if missing || resp.StatusCode >= http.StatusInternalServerError {
		t.Errorf("the route %s %s is missing: it returned %s", method, path, resp.Status)
		return
	}
	for _, expected := range expectations {
		var met bool
		switch {
		case expected == "200":
			met = resp.StatusCode == http.StatusOK
		case expected == "303":
			met = redirectStatus(resp) == http.StatusSeeOther
		case expected[0] == '+':
			met = strings.Contains(body, expected[1:])
		case expected[0] == '-':
			met = !strings.Contains(body, expected[1:])
		}
		if !met {
			t.Errorf("%s %s returned %s, and does not meet %q", method, path, resp.Status, expected)
		}
	}
}
