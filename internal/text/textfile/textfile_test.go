package textfile

import (
	"strings"
	"testing"
)

func TestSavedFormsReadTheSameAndAreWrittenBack(t *testing.T) {
	for _, saved := range []string{
		"aé\n", "aé\r\n", "\uFEFFaé\r\n", "\xff\xfea\x00\xe9\x00\r\x00\n\x00", "\xfe\xff\x00a\x00\xe9\x00\n",
	} {
		text, form, err := Decode([]byte(saved))
		if err != nil || string(text) != "aé\n" || string(form.Encode(text)) != saved {
			t.Errorf("%q: got %q, %v, back as %q", saved, text, err, form.Encode(text))
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"ok\ncaf\xe9\n": "line 2 is not UTF-8", "\uFEFFok\ncaf\xe9\n": "line 2 is not UTF-8", "\xff\xfea\x00b": "half a character",
		"a\x00b\x00": "line 1 is not UTF-8", "\x00a\x00b": "line 1 is not UTF-8", // UTF-16 without its mark
		"\xff\xfe\x00\x00a\x00\x00\x00": "line 1 is not UTF-8", // UTF-32
	} {
		if _, _, err := Decode([]byte(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", saved, err)
		}
	}
}
