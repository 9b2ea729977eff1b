package terminal_test

import (
	"testing"

	"mcpscope/internal/text/terminal"
)

func TestStripANSILeavesOnlyTheText(t *testing.T) {
	for text, want := range map[string]string{
		"plain [31m":                                          "plain [31m",
		"\x1b[1;31mERROR\x1b[0m: no":                          "ERROR: no",
		"\x1b[38:2::255:0:0mred\x1b[m":                        "red",
		"\x1b[?25l\x1b[2K50%":                                 "50%",
		"\x1b]8;id=1;file:///a.py\x1b\\a.py\x1b]8;;\x1b\\:12": "a.py:12",
		"\x1b]0;title\x07text":                                "text",
		"\x1b(Bé\x1b7":                                        "é",
		"cut \x1b[3":                                          "cut \x1b[3",
	} {
		if got := terminal.StripANSI(text); got != want {
			t.Errorf("StripANSI(%q) = %q, want %q", text, got, want)
		}
	}
}
