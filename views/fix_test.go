package views

import (
	"strings"
	"testing"

	"mcpscope/internal/oauth"
)

func TestNoOAuthFixNamesAFlagInTheConsole(t *testing.T) {
	for _, code := range oauth.Codes() {
		if fix := inConsole(code.Fix); strings.Contains(fix, "--") {
			t.Errorf("%s: %s", code.ID, fix)
		}
	}
}
