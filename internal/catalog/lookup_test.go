//go:build unix

package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// agreesWithBash holds the list and the look-up of every file on a PATH to what "type -aP" says.
func agreesWithBash(m machine, path string) {
	t := m.t
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	var names []string
	for _, folder := range filepath.SplitList(path) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if whyInvalidName(entry.Name(), false) == "" {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	cmd := exec.Command(bash, "--norc", "-c", `while IFS= read -r name; do type -aP -- "$name"; done; true`)
	cmd.Env, cmd.Stdin = []string{"PATH=" + path}, strings.NewReader(strings.Join(names, "\n")+"\n")
	want, seen := map[string][]string{}, map[string]bool{}
	for line := range strings.Lines(string(must(cmd.Output()))) {
		folder, name := filepath.Split(strings.TrimSuffix(line, "\n"))
		if real := filepath.Join(must(filepath.EvalSymlinks(folder)), name); !seen[real] {
			seen[real], want[name] = true, append(want[name], must(filepath.Abs(folder+name)))
		}
	}
	if len(want) == 0 {
		t.Fatal("bash found nothing")
	}
	c := m.catalog("INCLUDE_PATHS="+path, "ONLINE_INSTALL_SEARCH=0", "PAGE_SIZE=100000")
	for how, answer := range map[string]Answer{"listed": m.ask(c, Request{}), "looked up": m.ask(c, named(names[:min(len(names), maxNames)]...))} {
		for _, r := range answer.Results {
			got := append([]string{r.Path}, r.Shadowed...)
			if whyInvalidName(r.Name, false) == "" && strings.Join(got, "\n") != strings.Join(want[r.Name], "\n") {
				t.Errorf("%s %s: %v, but bash has %v", how, r.Name, got, want[r.Name])
			}
		}
	}
	for name := range want {
		if c.Installed().Chains[name] == nil {
			t.Errorf("%s is not listed", name)
		}
	}
	t.Logf("%d commands agree", len(want))
}

func TestEveryCommandOnThisMachineAgreesWithBash(t *testing.T) {
	agreesWithBash(newMachine(t), os.Getenv("PATH"))
}

func TestAwkwardFoldersAgreeWithBash(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{"a/tool", "b/tool", "a/plain", "b/plain", "b/broken", "b/loop", "a/folder/x", "b/folder", "a/with space", "here/tool", "file"} {
		m.write(name, "#!/bin/sh\n")
	}
	m.check(os.Chmod(m.path("a/plain"), 0o644))
	m.check(syscall.Mkfifo(m.path("a/pipe"), 0o755))
	m.link("a/broken", "nowhere")
	m.link("a/loop", "loop")
	m.link("a/other", "../b/tool")
	m.link("alias", "a")
	m.link("circle", "circle")
	t.Chdir(m.root)
	agreesWithBash(m, strings.ReplaceAll("@/missing:@/circle:@/file:@/alias:@/a:@/b/:@/b:here", "@", m.root))
}

func TestAMissSaysWhyAndWhatToDo(t *testing.T) {
	m := newMachine(t)
	m.program("fdfind", "")
	m.program("mytool", "")
	m.write("bin/stuck", "")
	m.check(os.Chmod(m.path("bin/stuck"), 0o644))
	a := m.ask(m.catalog(), named("ripgrepp", "rg", "mytoll", "fd", "stuck"))
	got := a.Results[0].DidYouMean[0]
	if got != (Suggestion{"rg", "ripgrep", 1, false}) || a.Results[0].Install[0].Provides != "rg" {
		t.Errorf("ripgrepp: %+v", a.Results[0])
	}
	winget := Advice{Manager: "winget", ID: "BurntSushi.ripgrep.MSVC", Command: "winget install --exact --id BurntSushi.ripgrep.MSVC", Source: "catalog"}
	if r := a.Results[1]; r.Status != NotFound || !slices.Contains(r.Install, winget) {
		t.Errorf("rg: %+v", r)
	}
	got = a.Results[2].DidYouMean[0]
	if got != (Suggestion{"mytool", "", 1, true}) {
		t.Errorf("mytoll: %+v", got)
	}
	if !a.hasHint("under the name fdfind") || !a.hasHint("stuck lacks the permission") {
		t.Error(a.Hints)
	}
}

func TestChangesShowAtOnce(t *testing.T) {
	m := newMachine(t)
	m.program("tar", "")
	m.write("bin/zip", "")
	m.check(os.Chmod(m.path("bin/zip"), 0o644))
	long := time.Now().Add(-time.Hour)
	m.check(os.Chtimes(m.path("bin"), long, long))
	c := m.catalog()
	expect := func(want ...string) {
		t.Helper()
		found := m.ask(c, Request{Query: "archive"}).names()
		slices.Sort(found)
		if listed := m.ask(c, Request{}).names(); !slices.Equal(listed, want) || !slices.Equal(found, want) {
			t.Errorf("listed %v and found %v, want %v", listed, found, want)
		}
	}
	expect("tar")
	m.check(os.Chmod(m.path("bin/zip"), 0o755)) // which leaves the folder's time alone
	if m.ask(c, named("zip")).Results[0].Status != Found {
		t.Error("zip is not found")
	}
	expect("tar", "zip")
	m.check(os.Rename(m.path("bin/tar"), m.path("bin/unzip")))
	expect("unzip", "zip")
}

func TestPagesGiveEachCommandOnceWhileCommandsChange(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{"b", "c", "d", "e", "f"} {
		m.program(name, "")
	}
	c := m.catalog("PAGE_SIZE=2")
	first := m.ask(c, Request{})
	m.check(os.Remove(m.path("bin/c")))
	m.program("a", "")
	got := first.names()
	for page := first; page.NextCursor != ""; got = append(got, page.names()...) {
		page = m.ask(c, Request{Cursor: page.NextCursor})
	}
	if !slices.Equal(got, []string{"b", "c", "d", "e", "f"}) {
		t.Error(got)
	}
	for _, r := range []Request{{Cursor: first.NextCursor[1:]}, {Cursor: first.NextCursor + "A"}, {Cursor: first.NextCursor, Scope: Both}} {
		if _, err := c.Ask(t.Context(), r); !errors.Is(err, ErrCursor) {
			t.Errorf("%+v gave %v", r, err)
		}
	}
}

func TestScopeChoosesWhatIsListed(t *testing.T) {
	m := newMachine(t)
	m.program("jq", "")
	c := m.catalog("PAGE_SIZE=1000")
	for scope, want := range map[Scope][2]bool{Installed: {true, false}, Installable: {false, true}, Both: {true, true}} {
		for _, query := range []string{"", "json"} {
			names := m.ask(c, Request{Scope: scope, Query: query}).names()
			if got := [2]bool{slices.Contains(names, "jq"), slices.Contains(names, "jd")}; got != want {
				t.Errorf("%s %q: jq and jd are %v", scope, query, got)
			}
		}
	}
}

func TestRecordsAnswerWithoutARun(t *testing.T) {
	m := newMachine(t)
	m.write("lib/node_modules/@acme/kit/cli.js", "#!/usr/bin/env -S node --x\n")
	m.write("lib/node_modules/@acme/kit/package.json", `{"name":"@acme/kit","version":"2.1.0","description":"Makes\u001b kits"}`)
	m.link("bin/kit", "../lib/node_modules/@acme/kit/cli.js")
	m.write("Cellar/ale/1.4_2/bin/ale", "")
	m.write("Cellar/ale/1.4_2/.brew/ale.rb", "class Ale < Formula\n  desc \"Pours ale\"\n")
	m.link("bin/ale", "../Cellar/ale/1.4_2/bin/ale")
	m.program("deb", "")
	m.write("dpkg/status", "Package: debtools\nVersion: 1:3.2+dfsg-1\nDescription: tools\n more\n")
	m.write("dpkg/info/debtools:amd64.list", m.path("bin/deb")+"\n")
	m.write("share/man/man1/deb.1", ".TH DEB 1\n.SH NAME\ndeb \\- polish widgets\n.SH OPTIONS\n.TP\n.B \\-\\-shine\n")
	c := m.catalog()
	a := m.ask(c, Request{Names: []string{"kit", "ale", "deb"}, Depth: Capability})
	for i, want := range [][]*Field[string]{
		{{"@acme/kit", "npm", 0}, {"2.1.0", "npm", 0}, {"Makes kits", "npm", 0.9}, {"node", "shebang", 0}},
		{{"ale", "homebrew", 0}, {"1.4", "homebrew", 0}, {"Pours ale", "homebrew", 0.9}, nil},
		{{"debtools", "dpkg", 0}, {"3.2", "dpkg", 0.9}, {"polish widgets", "man", 0}, {"/bin/sh", "shebang", 0}},
	} {
		r := a.Results[i]
		for j, got := range []*Field[string]{r.Package, r.Version, r.Description, r.Interpreter} {
			if !reflect.DeepEqual(got, want[j]) {
				t.Errorf("%s: %v, want %v", r.Name, got, want[j])
			}
		}
	}
	flags := m.ask(c, probing(Capability, "deb")).Results[0].Flags
	if !slices.Equal(flags.Value, []string{"--shine"}) || m.runs() != "" {
		t.Errorf("flags %v after running %q", flags, m.runs())
	}
	if got := m.ask(c, Request{Query: "polishing a widget"}).names(); !slices.Equal(got, []string{"deb"}) {
		t.Errorf("the page's words found %v", got)
	}
}

func TestGoIsKnownByItsBuildInfo(t *testing.T) {
	m := newMachine(t)
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	m.link("bin/gofmt", filepath.Join(root, "bin", "gofmt"))
	r := m.ask(m.catalog(), Request{Names: []string{"gofmt"}, Depth: Identity}).Results[0]
	if r.Kind != "binary" || r.Version.Source != "go-buildinfo" || !strings.Contains(runtime.Version(), r.Version.Value) || r.Architecture.Value != runtime.GOARCH {
		t.Errorf("%s, %v, %v", r.Kind, r.Version, r.Architecture)
	}
}

func TestAReplacedFileGetsANewDigest(t *testing.T) {
	m := newMachine(t)
	c := m.catalog()
	for _, text := range []string{"one", "two"} { // of one size and one time
		m.write("new", text)
		m.write("bin/other", "")
		m.check(os.Chtimes(m.path("new"), time.Unix(1, 0), time.Unix(1, 0)))
		m.check(os.Rename(m.path("new"), m.path("bin/tool")))
		got := m.ask(c, Request{Names: []string{"tool"}, Depth: Identity}).Results[0].SHA256.Value
		if got != fmt.Sprintf("%x", sha256.Sum256([]byte(text))) {
			t.Errorf("the digest of %q is %s", text, got)
		}
	}
}
