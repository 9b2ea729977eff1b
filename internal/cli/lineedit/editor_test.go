package lineedit

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func typing(keys string, width int) (*Editor, *strings.Builder) {
	screen := &strings.Builder{}
	return &Editor{keyboard: bufio.NewReader(strings.NewReader(keys)), screen: screen,
		rawMode: func() (func(), error) { return func() {}, nil }, width: func() int { return width },
		Prompt:     func() string { return "\x1b[1mp\x1b[0m> " },
		History:    []string{"call one", "tools", "call two"},
		Unfinished: func(line string) bool { return strings.Count(line, "{") > strings.Count(line, "}") },
		Complete: func(before string) (int, []string) {
			var matches []string
			for _, word := range []string{"résumé ", "réseau ", "tools "} {
				if strings.HasPrefix(word, before) {
					matches = append(matches, word)
				}
			}
			return 0, matches
		}}, screen
}

func TestKeysEditTheLine(t *testing.T) {
	for keys, want := range map[string]string{
		"ac\x1b[Db":                       "abc",
		"bc\x01a\x05d":                    "abcd",
		"日本e\u0301\x7f":                   "日本",
		"abc\x1b[H\x1b[3~":                "bc",
		"one two  \x17three":              "one three",
		"a.b c\x1bb\x1bb\x0b\x01\x19":     "b ca.",
		"one two\x01\x1bf\x1bd":           "one",
		"\x1b[A\x1b[A":                    "tools",
		"new\x1b[A\x1b[B\x1b[B":           "new",
		"call\x12\x12":                    "call one",
		"t\t":                             "tools ",
		"r\t":                             "rés",
		"a\x1b[15~\x00b":                  "ab",
		"\x1b[200~x {\r\n\t1\n}\x1b[201~": "x {  1 }",
	} {
		e, _ := typing(keys+"\r", 80)
		if got, err := e.ReadLine(t.Context()); got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", keys, got, err, want)
		}
	}
}

func TestLinesEndWithEnterInterruptOrEOF(t *testing.T) {
	e, _ := typing("one\r\ntwo\x03\x04", 80)
	for _, want := range []error{nil, ErrInterrupted, io.EOF} {
		if line, err := e.ReadLine(t.Context()); !errors.Is(err, want) {
			t.Errorf("got %q, %v; want the error %v", line, err, want)
		}
	}
}

func TestWideCharacterAtTheEdgeStartsTheNextRow(t *testing.T) {
	e, screen := typing("", 6)
	e.editing, e.line = true, line{text: "日本語", cursor: len("日本")}
	e.Refresh()
	want := (position{row: 1, column: 2})
	if (position{}).advance("p> 日本", 6) != want || !strings.HasSuffix(screen.String(), "\x1b[3G") {
		t.Errorf("the cursor is not at %v: %q", want, screen)
	}
	screen.Reset()
	if _, err := io.WriteString(e.Above(screen), "message\n"); err != nil {
		t.Fatal(err)
	}
	got := screen.String()
	if !strings.HasPrefix(got, "\x1b[1A\r\x1b[Jmessage\r\n") || !strings.Contains(got, "> 日本語") {
		t.Errorf("both rows should be erased for the message, and drawn again: %q", got)
	}
}

func FuzzKeys(f *testing.F) {
	f.Add("a日\x1b[D\x7f\x17\x19\t\x12\x1b[A\x1b[200~{\r")
	f.Add("\xff\x1b\x1bO")
	f.Fuzz(func(t *testing.T, keys string) {
		e, _ := typing(keys, 7)
		if line, _ := e.ReadLine(t.Context()); !utf8.ValidString(line) || strings.ContainsAny(line, "\x1b\r\n") {
			t.Errorf("the line is %q", line)
		}
	})
}
