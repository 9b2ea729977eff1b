package shellwords_test

import (
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/text/shellwords"
)

func TestLineIsSplitAsAShellWouldWithoutExpanding(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("USERPROFILE", "/home/me")
	for line, want := range map[string][]string{
		"":                            nil,
		` a  'b c' "d \" e" f\ g '' `: {"a", "b c", `d " e`, "f g", ""},
		"a \\\n b\\\r\nc":             {"a", "bc"},
		`$HOME *.go '|'`:              {"$HOME", "*.go", "|"},
		`~/a '~/b' c~ ~other`:         {"/home/me/a", "~/b", "c~", "~other"},
		`C:\bin\$x.exe --dir=..\(a)`:  {`C:\bin\$x.exe`, `--dir=..\(a)`},
		"npx\u00a0server":             {"npx", "server"},
	} {
		if got, err := shellwords.Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestLineThatNeedsAShellOrIsIncompleteIsRefused(t *testing.T) {
	for line, want := range map[string]string{"a | b": `unquoted "|"`, "a>b": `unquoted ">"`, `a "b`: "never closed", "a\x00": "NUL"} {
		if _, err := shellwords.Split(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", line, err)
		}
	}
}

func TestOnlyAnUnquotedNameAssigns(t *testing.T) {
	for line, want := range map[string]bool{"A_1='b c'": true, "'A'=b": false, "1A=b": false, "--a=b": false, "a": false} {
		words, err := shellwords.Words(line)
		if err != nil || len(words) != 1 || words[0].Assigns != want {
			t.Errorf("%q gave %+v, %v", line, words, err)
		}
	}
}

func TestOnlyAPathInsideTheHomeFolderIsShortened(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for path, want := range map[string]string{"/home/me/app": "~/app", "/home/men/app": "/home/men/app", "": ""} {
		if got := shellwords.ShortenHome(path); got != want || shellwords.ExpandHome(got) != path {
			t.Errorf("%q: got %q", path, got)
		}
	}
}
