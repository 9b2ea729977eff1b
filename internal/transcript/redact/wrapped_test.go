package redact_test

import (
	"testing"

	"mcpscope/internal/transcript/redact"
)

func TestThePiecesOfAWrappedSecretAreMasked(t *testing.T) {
	var known redact.Secrets
	known.Add("9f8e7d6c5b4a39281706f5e4d3c2b1a0", "a-password-in-words")
	for line, want := range map[string]string{
		"failed for /v1?id=9f8e7d6c5":            "failed for /v1?id=***",
		"ERROR got 9f8e7d6c5     server.py:98":   "ERROR got ***     server.py:98",
		"    │ b4a39281706f5   │":                "    │ ***   │",
		"    e4d3c2b1a0' was refused":            "    ***' was refused",
		"commit 9f8e7d0000 is another":           "commit 9f8e7d0000 is another",
		"b4a392zz is another":                    "b4a392zz is another",
		"a-password is only the start of a text": "a-password is only the start of a text",
	} {
		if got := known.Line(line); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
