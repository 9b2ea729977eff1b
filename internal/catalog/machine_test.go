//go:build unix

package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/catalog/settings"
)

// machine is a made-up prefix, whose bin folder is all that a catalog searches.
type machine struct {
	t    *testing.T
	root string
}

func newMachine(t *testing.T) machine {
	return machine{t, must(filepath.EvalSymlinks(t.TempDir()))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m machine) path(name string) string { return filepath.Join(m.root, name) }

func (m machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) write(name, text string) {
	m.check(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.check(os.WriteFile(m.path(name), []byte(text), 0o755))
}

func (m machine) link(name, target string) {
	m.check(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.check(os.Symlink(target, m.path(name)))
}

// program installs a script that notes each of its runs.
func (m machine) program(name, body string) {
	m.write("bin/"+name, "#!/bin/sh\necho \"${0##*/} $*\" >>'"+m.path("runs")+"'\n"+body+"\n")
}

func (m machine) runs() string {
	text, _ := os.ReadFile(m.path("runs"))
	return strings.TrimSpace(string(text))
}

// catalog takes variables without their prefix. It has no PATH, so it can find no real package manager.
func (m machine) catalog(variables ...string) *Catalog {
	environ := []string{"CLICATALOG_INCLUDE_PATHS=" + m.path("bin"), "CLICATALOG_CACHE_PATH=memory"}
	for _, v := range variables {
		environ = append(environ, "CLICATALOG_"+v)
	}
	c := New(must(settings.Read(environ, false)))
	c.dpkg.Folder = m.path("dpkg")
	m.t.Cleanup(c.Close)
	return c
}

func (m machine) ask(c *Catalog, r Request) Answer {
	m.t.Helper()
	answer, err := c.Ask(m.t.Context(), r)
	m.check(err)
	return answer
}

func named(names ...string) Request { return Request{Names: names} }

func probing(depth Depth, names ...string) Request {
	return Request{Names: names, Depth: depth, AllowExec: true}
}

func (a Answer) names() (names []string) {
	for _, r := range a.Results {
		names = append(names, r.Name)
	}
	return names
}

func (a Answer) hasHint(text string) bool { return strings.Contains(strings.Join(a.Hints, "\n"), text) }
