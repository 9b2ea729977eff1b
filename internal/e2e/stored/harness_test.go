// Package stored tests that today's binary opens the files that a release wrote, and that it refuses
// files of a newer format without changing them. testdata/README.md says how the files were made.
package stored

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// folder is a copy of the release's files, in which the binary runs.
type folder struct {
	*testing.T
	dir string
	env []string
}

// newFolder has the files of the first release.
func newFolder(t *testing.T) *folder {
	t.Helper()
	return newFolderOf(t, "279c191")
}

func newFolderOf(t *testing.T, release string) *folder {
	t.Helper()
	f := &folder{T: t, dir: t.TempDir()}
	f.must(os.CopyFS(f.dir, os.DirFS("testdata/"+release)))
	for _, name := range []string{"transcript.har", "transcript.json"} {
		packed, err := gzip.NewReader(strings.NewReader(f.read(name + ".gz")))
		f.must(err)
		text, err := io.ReadAll(packed)
		f.must(err)
		f.write(name, string(text))
	}
	home := t.TempDir()
	f.env = []string{
		"PATH=" + filepath.Dir(peer.Binary(t, "mcpscope")), "HOME=" + home, "XDG_CONFIG_HOME=" + home,
		"MCPSCOPE_DATA_DIR=" + f.path("data"),
	}
	return f
}

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) read(name string) string {
	f.Helper()
	text, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(text)
}

func (f *folder) write(name, text string) {
	f.Helper()
	f.must(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *folder) decode(text string, value any) {
	f.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(value); err != nil {
		f.Fatalf("%v in %.500q", err, text)
	}
}

func (f *folder) contains(what, text string, wanted ...string) {
	f.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			f.Errorf("%s lacks %q", what, want)
		}
	}
}

type result struct {
	code           int
	stdout, stderr string
}

func (f *folder) try(stdin string, args ...string) result {
	f.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(f.Context(), peer.Binary(f, "mcpscope"), args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		f.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run returns the stdout of a command that must exit with code.
func (f *folder) run(code int, args ...string) string {
	f.Helper()
	r := f.try("", args...)
	if r.code != code {
		f.Fatalf("mcpscope %q exited with %d, want %d\n%s\n%.3000s", args, r.code, code, r.stderr, r.stdout)
	}
	return r.stdout
}

// console is a running console and one browser.
type console struct {
	*folder
	url     string
	browser *http.Client
	server  *peer.Server
}

// openConsole starts the console, and signs in with the stored access token.
func (f *folder) openConsole() *console {
	f.Helper()
	address := peer.FreeAddress(f)
	jar, err := cookiejar.New(nil)
	f.must(err)
	c := &console{folder: f, url: "http://" + address, browser: &http.Client{Jar: jar}}
	token := strings.TrimSpace(f.read("data/token"))
	c.server = peer.Serve(f, address, []string{peer.Binary(f, "mcpscope"), "serve", "--no-open", "--listen", address}, f.env...)
	c.get("/?token=" + token)
	return c
}

// openOldSession takes over the stored session, as a user does whose cookie has expired.
func (f *folder) openOldSession() *console {
	f.Helper()
	c := f.openConsole()
	c.post(c.links("/sessions", `/sessions/\w+/take`, 1)[0], "")
	return c
}

// send follows redirects, and returns the path and the body of the last response.
func (c *console) send(method, path, body string) (string, string) {
	c.Helper()
	request, err := http.NewRequestWithContext(c.Context(), method, c.url+path, strings.NewReader(body))
	c.must(err)
	response, err := c.browser.Do(request)
	c.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.must(err)
	if response.StatusCode != http.StatusOK {
		c.Fatalf("%s %s returned %s\n%s", method, path, response.Status, c.server.Output)
	}
	return response.Request.URL.Path, string(text)
}

func (c *console) get(path string) string {
	c.Helper()
	_, body := c.send(http.MethodGet, path, "")
	return body
}

// post returns the path that the console redirects to.
func (c *console) post(path, body string) string {
	c.Helper()
	next, _ := c.send(http.MethodPost, path, body)
	return next
}

// shows checks that a page holds each of the values.
func (c *console) shows(path string, values ...string) {
	c.Helper()
	c.contains(path, html.UnescapeString(c.get(path)), values...)
}

// links returns the paths on a page that match a pattern. There must be count of them.
func (c *console) links(path, pattern string, count int) []string {
	c.Helper()
	found := regexp.MustCompile(pattern).FindAllString(c.get(path), -1)
	if len(found) != count {
		c.Fatalf("%s has %d links like %s, want %d", path, len(found), pattern, count)
	}
	return found
}

var wrongOutcome = regexp.MustCompile(`("name":\s*"tide_table",\s*"outcome":\s*)"ok"`)

// corrected returns an old export with the one outcome that its release had wrong: the result of tide_table
// breaks its outputSchema.
func corrected(export string) string {
	return wrongOutcome.ReplaceAllString(export, `$1"invalid-result"`)
}

// keeps checks that today's JSON has every value of the old one in the same place. Objects may have new members.
func (f *folder) keeps(pointer string, old, today any) {
	f.Helper()
	switch old := old.(type) {
	case map[string]any:
		members, ok := today.(map[string]any)
		if !ok {
			f.Errorf("%s is %.200v, want an object", pointer, today)
			return
		}
		for key, value := range old {
			f.keeps(pointer+"/"+key, value, members[key])
		}
	case []any:
		items, ok := today.([]any)
		if !ok || len(items) != len(old) {
			f.Errorf("%s is a %T with %d items, want a list of %d", pointer, today, len(items), len(old))
			return
		}
		for i := range old {
			f.keeps(fmt.Sprintf("%s/%d", pointer, i), old[i], items[i])
		}
	default:
		if old != today {
			f.Errorf("%s is %.200v, want %.200v", pointer, today, old)
		}
	}
}
