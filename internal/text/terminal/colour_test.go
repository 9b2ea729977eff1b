package terminal_test

import (
	"strings"
	"testing"

	"mcpscope/internal/text/terminal"
)

func TestLooksFollowTheSequences(t *testing.T) {
	for text, want := range map[string]terminal.Look{
		"\x1b[1;31mx":                {Colour: "red", Bold: true},
		"\x1b[31m\x1b[mx":            {},
		"\x1b[2;92m\x1b[22mx":        {Colour: "green"},
		"\x1b[38;5;196mx":            {Colour: "red"},
		"\x1b[38;2;0;180;200;4mx":    {Colour: "cyan", Underline: true},
		"\x1b[38:2::255:200:0mx":     {Colour: "yellow"},
		"\x1b[48;5;1;34m\x1b[2Kx":    {Colour: "blue"},
		"\x1b[38mx":                  {},
		"\x1b]0;a title\x07\x1b[3mx": {Italic: true},
	} {
		var pieces []string
		for piece, look := range terminal.Looks(text) {
			pieces = append(pieces, piece)
			if look != want {
				t.Errorf("%q: got %+v, want %+v", text, look, want)
			}
		}
		if len(pieces) != 1 || pieces[0] != "x" {
			t.Errorf("%q: got the pieces %q", text, pieces)
		}
	}
}

func FuzzLooksKeepTheText(f *testing.F) {
	f.Add("a\x1b[38;5;-1mb\x1b[38;2;1mc\x1b[\x1b[38;5;99999999999999999999m")
	f.Fuzz(func(t *testing.T, text string) {
		var all strings.Builder
		for piece := range terminal.Looks(text) {
			all.WriteString(piece)
		}
		if all.String() != terminal.StripANSI(text) {
			t.Errorf("got %q", all.String())
		}
	})
}
