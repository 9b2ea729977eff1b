package sse

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/wire/limit"
)

// meaning lists the fields of the events that have any.
func meaning(events []Event) (all []string) {
	for _, e := range events {
		if e.Data != nil || e.Type != "" || e.HasID || e.HasRetry {
			all = append(all, fmt.Sprintf("%s|%s|%s|%v|%v", e.Type, e.ID, e.Data, e.Retry, e.Partial))
		}
	}
	return all
}

var samples = map[string][]string{
	"event: e\nid: 1\ndata: a\ndata:  b\n\n":    {"e|1|a\n b|0s|false"},
	"data: a\r\n\r\n: hi\r\n\r\ndata:b\r\n\r\n": {"||a|0s|false", "||b|0s|false"},
	"data: a\r\rdata: b\r\r":                    {"||a|0s|false", "||b|0s|false"},
	"\ufeffdata: a\n\ndata: cut":                {"||a|0s|false", "||cut|0s|true"},
	"retry: 1500\nid: a\x00\nData: x\n\n":       {"|||1.5s|false"},
	"retry: soon\ndata\ndata\n\n":               {"||\n|0s|false"},
}

func TestFieldsAreReadAsTheStandardSays(t *testing.T) {
	for stream, want := range samples {
		if got := meaning(Split([]byte(stream))); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", stream, got)
		}
	}
}

func FuzzAnySplitGivesTheSameEvents(f *testing.F) {
	for stream := range samples {
		for size := range uint8(10) {
			f.Add([]byte(stream), size)
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var pieces []io.Reader
		for piece := range slices.Chunk(stream, int(size)+1) {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		var events []Event
		var joined []byte
		r := NewReader(io.MultiReader(pieces...), 1<<30)
		for e, err := r.Next(); err == nil; e, err = r.Next() {
			for found := true; found; e, found = r.NextBuffered() {
				events, joined = append(events, e), append(joined, e.Raw...)
			}
		}
		if want := meaning(Split(stream)); !bytes.Equal(joined, stream) || !slices.Equal(meaning(events), want) {
			t.Fatalf("got %q from %q, want %q", meaning(events), joined, want)
		}
	})
}

func TestEventPastTheLimitEndsTheStream(t *testing.T) {
	r := NewReader(strings.NewReader("data: "+strings.Repeat("x", 1<<20)+"\n\n"), 64<<10)
	start, _ := r.Next()
	if _, err := r.Next(); !errors.As(err, new(*limit.Error)) || !start.Partial || len(start.Raw) > 64<<10 {
		t.Errorf("got %d bytes, then %v", len(start.Raw), err)
	}
}
