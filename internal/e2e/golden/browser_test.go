package golden

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
)

// browser uses a console without script.
type browser struct {
	t       *testing.T
	console *drive.Console
	client  *http.Client
}

// read returns the path that the redirects led to, and the body.
func (b browser) read(resp *http.Response, err error) (path string, body []byte) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return resp.Request.URL.Path, body
}

func (b browser) get(path string) []byte {
	b.t.Helper()
	_, body := b.read(b.client.Get(b.console.URL + path))
	return body
}

func (b browser) post(path string, form url.Values) (landed string) {
	b.t.Helper()
	landed, _ = b.read(b.client.PostForm(b.console.URL+path, form))
	return landed
}

// importHAR returns the id of the new recording.
func (b browser) importHAR(file []byte) string {
	b.t.Helper()
	landed, _ := b.read(b.client.Post(b.console.URL+"/recordings", "application/json", bytes.NewReader(file)))
	id, ok := strings.CutPrefix(landed, "/c/")
	if !ok {
		b.t.Fatalf("the import led to %s", landed)
	}
	return id
}

type entry struct {
	Connection, Transport, Method, Name, Outcome, Purpose string
	FromServer                                            bool
	Request                                               struct{ Method string }
	Findings                                              []struct{ Code, Status string }
}

func (b browser) entries(query string) []entry {
	b.t.Helper()
	var export struct{ Entries []entry }
	if err := json.Unmarshal(b.get("/transcript.json?"+query), &export); err != nil || len(export.Entries) == 0 {
		b.t.Fatalf("the export for %s has no entries: %v", query, err)
	}
	return export.Entries
}

func (e entry) line() string {
	sender := "client"
	if e.FromServer {
		sender = "server"
	}
	return strings.Join(strings.Fields(sender+" "+e.Request.Method+" "+e.Method+" "+e.Name), " ") + ": " + e.Outcome + "\n"
}

// entryLines describes a connection's entries, whose order depends on timing. It leaves out as many of each as
// the live connection has sent to diagnose its failures, which a tap cannot tell from the others.
func (b browser) entryLines(connection, live string) string {
	var lines []string
	for _, e := range b.entries("connection=" + connection) {
		lines = append(lines, e.line())
	}
	for _, e := range b.entries("connection=" + live) {
		if i := slices.Index(lines, e.line()); i >= 0 && e.Purpose != "" && e.Purpose != "raw" && e.Method != "server/discover" {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// problemLines describes the calls that the Problems filter selects.
func (b browser) problemLines(connection string) string {
	var text strings.Builder
	for _, e := range b.entries("outcome=problems&method=tools/call&connection=" + connection) {
		text.WriteString(e.Method + " " + e.Name + ":")
		for _, f := range e.Findings {
			if f.Status == "warn" || f.Status == "fail" {
				text.WriteString(" " + f.Code)
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}

var (
	callLink = regexp.MustCompile(`href="(/c/\w+/calls/\w+)"`)
	verdict  = regexp.MustCompile(`id="verdict"><span class="[^"]*">([^<]*)`)
)

// recordedCalls returns the paths of the calls that a recording's overview lists, oldest first.
func (b browser) recordedCalls(connection string) []string {
	var paths []string
	for _, match := range slices.Backward(callLink.FindAllSubmatch(b.get("/c/"+connection), -1)) {
		paths = append(paths, string(match[1]))
	}
	return paths
}

// verdict returns the badge of a call's page, once the call has ended.
func (b browser) verdict(path string) string {
	b.t.Helper()
	for {
		match := verdict.FindSubmatch(b.get(path))
		if match == nil {
			b.t.Fatalf("%s shows no call", path)
		}
		if text := html.UnescapeString(string(match[1])); text != "Running" {
			return text
		}
	}
}

// callLines describes each call by its verdict, its last request and the reply to that.
func (b browser) callLines(paths []string) string {
	var text strings.Builder
	for _, path := range paths {
		verdict := b.verdict(path)
		var last request
		var reply struct{ Result, Error json.RawMessage }
		// Where there is no message the answer is a page, and the line stays empty.
		_ = json.Unmarshal(b.get(path+"/request"), &last)
		_ = json.Unmarshal(b.get(path+"/response"), &reply)
		line := fmt.Sprintf("%s: %s %s%s", requestName(last), verdict, reply.Result, reply.Error)
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String()
}
