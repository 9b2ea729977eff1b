//go:build unix

package catalog

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mcpscope/internal/catalog/cache"
	"mcpscope/internal/catalog/settings"
)

// Nothing is installed on the made-up machine, so only the bundled catalog is ranked.
func TestARightToolIsInTheFirstFive(t *testing.T) {
	m := newMachine(t)
	c := m.catalog()
	var intents, served int
	for line := range strings.Lines(string(must(os.ReadFile("testdata/intents.tsv")))) {
		intent, right, ok := strings.Cut(line, "\t")
		if !ok {
			continue
		}
		intents++
		names := m.ask(c, Request{Query: intent, Scope: Both}).names()
		if slices.ContainsFunc(names[:min(5, len(names))], func(name string) bool { return slices.Contains(strings.Fields(right), name) }) {
			served++
		} else {
			t.Logf("%q gave %v", intent, names)
		}
	}
	t.Logf("%d of %d", served, intents)
	if intents != 30 || served < 27 {
		t.Fail()
	}
}

func TestSearchSyntaxIsPlainText(t *testing.T) {
	m := newMachine(t)
	m.program("jq", "")
	c := m.catalog()
	for _, query := range []string{`"json`, `json*`, `NOT json`, `name:json`, `NEAR(json, 2)`, `-json ^ {a}`, `json'; DROP TABLE search; --`} {
		if got := m.ask(c, Request{Query: query}).names(); !slices.Equal(got, []string{"jq"}) {
			t.Errorf("%s gave %v", query, got)
		}
	}
}

func FuzzEveryQueryIsAnswered(f *testing.F) {
	for _, seed := range []string{`"`, `*`, "a\x00b", "AND OR", "ǅ 日本語 ²", "\xff"} {
		f.Add(seed)
	}
	c := New(settings.Settings{PageSize: 1})
	f.Cleanup(c.Close)
	f.Fuzz(func(t *testing.T, query string) {
		_, err := c.Ask(t.Context(), Request{Query: query, Scope: Both})
		if err != nil && len(query) <= maxQueryBytes {
			t.Errorf("%q (valid: %v): %v", query, utf8.ValidString(query), err)
		}
	})
}

func BenchmarkIndexingThisMachine(b *testing.B) {
	s := must(settings.Read(os.Environ(), false))
	for b.Loop() {
		c := New(s)
		c.cache = cache.New("")
		c.Prepare()
		c.Close()
	}
}
