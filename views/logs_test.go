package views

import (
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/mcp/eventlog"
)

func TestALoggersHangingIndentIsLeftOutBesideACall(t *testing.T) {
	columns := strings.Repeat(" ", 20)
	got := narrowTexts([]eventlog.Line{{Text: "ERROR in refund"}, {Text: columns + "│ raise │"}, {Text: columns + "  deeper"}, {Text: "    at main.js:3"}})
	if want := []string{"ERROR in refund", "│ raise │", "  deeper", "    at main.js:3"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if drawsBox(got[0]) || !drawsBox(got[1]) {
		t.Error("only the second line is part of a frame")
	}
}
