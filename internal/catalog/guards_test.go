//go:build unix

package catalog

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNothingRunsUnasked(t *testing.T) {
	m := newMachine(t)
	m.program("marker", "echo 1.0")
	c := m.catalog()
	for _, r := range []Request{
		probing(Existence, "marker"), {Names: []string{"marker"}, Depth: Capability}, probing(Capability, "marker; marker", "$(marker)"),
		{Depth: Capability, AllowExec: true}, {Query: "marker", Depth: Capability, AllowExec: true},
	} {
		m.ask(c, r)
	}
	c.Command(t.Context(), "marker")
	c.Prepare()
	if m.runs() != "" {
		t.Errorf("ran %q", m.runs())
	}
}

func TestAProbeHasNoInputOrPagerAndIsRemembered(t *testing.T) {
	m := newMachine(t)
	t.Setenv("PAGER", "less")
	m.program("tool", `read line && exit 9; [ "$PAGER" = cat ] || exit 9
		case $1 in --version) echo "tool v1.2.3";; *) printf 'Sands planks\n\nCommands:\n  sand  Do it\n\nOptions:\n  -f, --fine  Gently\n' >&2; exit 2;; esac`)
	c := m.catalog()
	m.ask(c, probing(Capability, "tool"))
	r := m.ask(c, probing(Capability, "tool")).Results[0]
	if *r.Version != (Field[string]{"1.2.3", "probe", 0.8}) || r.Description.Value != "Sands planks" ||
		!slices.Equal(r.Subcommands.Value, []string{"sand"}) || !slices.Equal(r.Flags.Value, []string{"-f", "--fine"}) {
		t.Error(r.Version, r.Description, r.Subcommands, r.Flags)
	}
	if m.runs() != "tool --version\ntool --help" {
		t.Errorf("ran %q", m.runs())
	}
}

func TestThePolicyDecidesWhatRuns(t *testing.T) {
	for variables, want := range map[string]string{
		"EXECUTION_POLICY=on-demand":                                          "one two",
		"EXECUTION_POLICY=never EXEC_ALLOWLIST=one":                           "",
		"EXECUTION_POLICY=allowlist":                                          "",
		"EXECUTION_POLICY=allowlist EXEC_ALLOWLIST=two,reboot,innocent":       "two",
		"EXECUTION_POLICY=allowlist EXEC_ALLOWLIST=one,two EXEC_DENYLIST=TWO": "one",
		"EXEC_DENYLIST=one":                                                   "two",
	} {
		m := newMachine(t)
		names := []string{"one", "two", "shutdown", "reboot", "mkfs.ext4"}
		for _, name := range names {
			m.program(name, "echo 1.0")
		}
		m.link("bin/innocent", "reboot")
		a := m.ask(m.catalog(strings.Fields(variables)...), probing(Identity, append(names, "innocent")...))
		ran := strings.Fields(strings.ReplaceAll(m.runs(), "--version", ""))
		slices.Sort(ran)
		if strings.Join(ran, " ") != want || !a.hasHint("innocent was not run") {
			t.Errorf("%s ran %v and said %q", variables, ran, a.Hints)
		}
	}
}

func TestNoProcessOutlivesAProbe(t *testing.T) {
	for body, hint := range map[string]string{"trap '' TERM; sleep 60": "timed out", "yes": "wrote more than 64 KiB", "exit": "gave no version"} {
		m := newMachine(t)
		// The pipe ends only when every process that holds it is gone.
		m.check(syscall.Mkfifo(m.path("held"), 0o600))
		held := must(os.OpenFile(m.path("held"), os.O_RDONLY|syscall.O_NONBLOCK, 0))
		defer held.Close()
		m.program("tool", "exec 3>'"+m.path("held")+"'; echo started >&3; sleep 60 &\n"+body)
		c := m.catalog()
		c.probeTimeout = time.Minute
		if hint == "timed out" {
			c.probeTimeout = 1500 * time.Millisecond
		}
		a := m.ask(c, probing(Identity, "tool"))
		if !a.hasHint(hint) || a.Results[0].Version != nil || a.Results[0].SHA256 == nil {
			t.Errorf("%s: %+v", body, a)
		}
		_ = held.SetReadDeadline(time.Now().Add(20 * time.Second))
		if text, err := io.ReadAll(held); err != nil || string(text) != "started\n" {
			t.Errorf("%s: read %q, %v", body, text, err)
		}
	}
}

const fakeNPM = `case "$1 $2" in
	"view frobnicate") echo '{"name":"frobnicate","description":"Frobs","bin":{"frobnicate":"cli.js"}}';;
	"search widgetry") printf %s '[{"name":"unrelated"},{"name":"@acme/widgetry"},{"name":"@a;b/widgetry"}]';;
	"view sluggish") sleep 60;;
	"view garbled") echo '<html>';;
	*) echo '{"error":{"code":"E404"}}'; exit 1;;
esac`

func TestAMissBeyondTheCatalogAsksTheManagerOnce(t *testing.T) {
	m := newMachine(t)
	m.program("npm", fakeNPM)
	c := m.catalog()
	request := named("frobnicate", "widgetry", "nothingness", "rg", "ripgrepp", "local.tgz", "a@1", "x y")
	m.ask(c, request)
	a := m.ask(c, request)
	want := Advice{Manager: "npm", ID: "frobnicate", Command: "npm install --global frobnicate", Source: "online", Confidence: 0.7, Description: "Frobs"}
	if !slices.Equal(a.Results[0].Install, []Advice{want}) || len(a.Results[1].Install) != 1 || a.Results[1].Install[0].ID != "@acme/widgetry" || len(a.Results[2].Install) != 0 {
		t.Errorf("%+v", a.Results[:3])
	}
	if strings.Count(m.runs(), "npm view") != 3 || strings.Count(m.runs(), "npm search") != 2 {
		t.Errorf("ran %q", m.runs())
	}
}

func TestAManagerThatFailsOnlyCostsAHint(t *testing.T) {
	m := newMachine(t)
	m.program("npm", fakeNPM)
	a := m.ask(m.catalog("ONLINE_INSTALL_TIMEOUT_MS=100"), named("sluggish"))
	if !a.hasHint("no answer within 100ms") || a.Results[0].Status != NotFound {
		t.Errorf("%+v", a)
	}
	a = m.ask(m.catalog(), named("garbled"))
	if !a.hasHint("not JSON") {
		t.Errorf("%+v", a)
	}
}

func TestTheManagerCanBeKeptFromRunning(t *testing.T) {
	m := newMachine(t)
	m.program("npm", fakeNPM)
	t.Chdir(m.root)
	for _, variable := range []string{"ONLINE_INSTALL_SEARCH=0", "ONLINE_INSTALL_SEARCH=false", "EXECUTION_POLICY=never", "EXEC_DENYLIST=npm", "INCLUDE_PATHS=bin"} {
		m.ask(m.catalog(variable), named("frobnicate"))
		if m.runs() != "" {
			t.Fatalf("%s ran %q", variable, m.runs())
		}
	}
}

func TestWingetIsAskedOnWindows(t *testing.T) {
	m := newMachine(t)
	m.program("winget.exe", `printf 'Nom  ID  Version\r\n------------\r\nFrob.js 2 Pro Acme.Frob.Pro 2.0.1  Command: frob\r\n'`)
	s := m.catalog().settings
	s.Path.Extensions = []string{".exe"}
	c := New(s)
	defer c.Close()
	got := m.ask(c, named("frobnicate")).Results[0].Install
	if len(got) != 1 || got[0].Command != "winget install --exact --id Acme.Frob.Pro" {
		t.Errorf("%+v", got)
	}
}
