package stored

import (
	"encoding/binary"
	"regexp"
	"strings"
	"testing"
)

// newerVersion is far ahead of every format. A refusal names it, whatever its wording.
const newerVersion = "9876"

var formatVersion = regexp.MustCompile(`(version"?: ?|mcpscope history )1\b`)

// makeNewer raises the format version in a text file. When the test ends, the file must not have changed again.
func (f *folder) makeNewer(name string) {
	f.Helper()
	old := f.read(name)
	newer := formatVersion.ReplaceAllString(old, "${1}"+newerVersion)
	if newer == old {
		f.Fatalf("%s has no format version", name)
	}
	f.writeAndWatch(name, newer)
}

func (f *folder) writeAndWatch(name, text string) {
	f.Helper()
	f.write(name, text)
	f.Cleanup(func() {
		if f.read(name) != text {
			f.Errorf("%s has a newer format, and was changed", name)
		}
	})
}

func TestNewerFileStopsTheCommand(t *testing.T) {
	for _, test := range []struct {
		file string
		args []string
	}{
		{"data/config.local.yaml", []string{"describe", "--command", "mcpscope demo"}},
		{"snapshot.json", []string{"diff", "snapshot.json", "--command", "mcpscope demo"}},
		{"baseline.json", []string{"check", "--command", "mcpscope demo", "--baseline", "baseline.json"}},
		{"saved.har", []string{"replay", "saved.har", "--command", "mcpscope demo"}},
		{"saved.har", []string{"mock", "saved.har"}},
	} {
		t.Run(test.args[0], func(t *testing.T) {
			f := newFolder(t)
			f.makeNewer(test.file)
			r := f.try("", test.args...)
			if r.code != 2 {
				t.Errorf("the exit code is %d, want 2\n%s", r.code, r.stderr)
			}
			f.contains("stderr", r.stderr, newerVersion)
		})
	}
}

func TestNewerHARIsNotImported(t *testing.T) {
	c := newFolder(t).openConsole()
	c.makeNewer("saved.har")
	before := len(c.entriesOf(c.get("/transcript.json")))
	next := c.post("/recordings", c.read("saved.har"))
	after := len(c.entriesOf(c.get("/transcript.json")))
	if next != "/recordings" || after != before {
		t.Errorf("the import led to %s and added %d entries, want /recordings and none", next, after-before)
	}
}

func TestNewerDatabaseIsNotOpened(t *testing.T) {
	f := newFolder(t)
	// SQLite keeps user_version at byte 60 of its header.
	database := []byte(f.read("data/mcpscope.db"))
	binary.BigEndian.PutUint32(database[60:], 9876)
	f.writeAndWatch("data/mcpscope.db", string(database))
	c := f.openConsole()
	c.shows("/", newerVersion)
	c.links("/sessions", `/sessions/\w+/take`, 0)
	c.links("/saved", `/saved/\w+/run`, 0)
}

func TestNewerHistoryIsNotRead(t *testing.T) {
	f := newFolder(t)
	f.makeNewer("data/history")
	r := f.try("history\n", "repl")
	if r.code != 0 || strings.Contains(r.stdout, "handbook") {
		t.Errorf("the REPL exited with %d, want 0 and no old command:\n%s", r.code, r.stdout)
	}
	f.contains("stderr", r.stderr, f.path("data/history"))
}
