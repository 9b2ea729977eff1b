package local

import (
	"strings"
	"testing"
)

func TestTheExcerptOfANodeSyntaxErrorHasItsFileAndLine(t *testing.T) {
	lines := []string{"file:///app/s.mjs:4", "const s==1", "       ^^", "", "SyntaxError: Missing initializer in const declaration",
		"    at compileSourceTextModule (node:internal/modules/esm/utils:344:16)"}
	if got, want := around(lines, 4), strings.Join(append(lines[4:5:5], lines[:3]...), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
