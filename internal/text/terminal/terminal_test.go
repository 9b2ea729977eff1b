package terminal

import (
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"pgregory.net/rapid"
)

func TestSafeEscapesWhatCouldControlATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"plain\tcafé 日本 👩\u200d💻\r\n": "plain\tcafé 日本 👩\u200d💻\n",
		"\x1b]0;title\a\x1b[2J":       `\x1b]0;title\x07\x1b[2J`,
		"fake\rreal\b":                `fake\rreal\x08`,
		"\u009b2J\x9b\u202eabc":       `\u009b2J\x9b\u202eabc`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Line(" a\n\tb ") + Visible("\n\u200b\u00a0 "); got != `a b\n\u200b\u00a0 ` {
		t.Errorf("got %q", got)
	}
}

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	t.Setenv("TERM", "xterm")
	master, tty, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	defer master.Close()
	defer tty.Close()
	file, err := os.Create(t.TempDir() + "/out")
	if err != nil || pty.Setsize(tty, &pty.Winsize{Rows: 10, Cols: 57}) != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got := Detect(tty, false); got != (Style{true, 57}) || got.Red("x") != "\x1b[31mx\x1b[0m" {
		t.Errorf("terminal: %+v", got)
	}
	if Detect(file, false) != (Style{}) || Detect(tty, true).Red("x") != "x" {
		t.Error("colour in a file, or with --no-color")
	}
	t.Setenv("NO_COLOR", "1")
	if Detect(tty, false).Color {
		t.Error("colour with NO_COLOR")
	}
}

func TestTableAlignsWideCharactersAndWraps(t *testing.T) {
	table := Table{Header: []string{"NAME", "DESCRIPTION", "INPUT"}}
	table.Add("天気", "Tells the weather\nin a city of your choice", "city*")
	table.Add("echo_back", "\x1b[2J")
	for width, want := range map[int]string{
		0:  "NAME       DESCRIPTION                                 INPUT\n天気       Tells the weather in a city of your choice  city*\necho_back  \\x1b[2J\n",
		40: "NAME       DESCRIPTION             INPUT\n天気       Tells the weather in a  city*\n           city of your choice\necho_back  \\x1b[2J\n",
	} {
		var b strings.Builder
		if err := table.Write(&b, Style{Width: width}); err != nil || b.String() != want {
			t.Errorf("width %d:\n%s", width, b.String())
		}
	}
}

func TestNoLineOfATableIsWiderThanTheTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`[ab 日😀\x{301}\n\x1b]{0,90}`)
		table := Table{Rows: rapid.SliceOfN(rapid.SliceOfN(cell, 0, 5), 0, 3).Draw(t, "rows")}
		width := rapid.IntRange(1, 120).Draw(t, "width")
		var b strings.Builder
		_ = table.Write(&b, Style{Width: width})
		for line := range strings.SplitSeq(b.String(), "\n") {
			if Width(line) > width {
				t.Fatalf("%q is %d wide", line, Width(line))
			}
		}
	})
}
