package cache

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// search finds the one document, and returns how often it had to be described.
func search(t *testing.T, c *Cache) (described int) {
	t.Helper()
	corpus := &Corpus{IDs: []int64{7}, Describe: func([]int64) <-chan Document {
		described++
		documents := make(chan Document, 1)
		documents <- Document{7, "saw", "cuts planks", ""}
		close(documents)
		return documents
	}}
	scores, err := c.Search(corpus, [][]string{{`"plank`}})
	check(t, err)
	if len(scores[0]) != 1 {
		t.Errorf("found %v", scores)
	}
	return described
}

func open(t *testing.T, path string) *Cache {
	c := New(path)
	t.Cleanup(c.Close)
	return c
}

func change(t *testing.T, path, statement string) {
	db, err := sql.Open("sqlite", path)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	check(t, err)
}

func TestTheIndexIsSharedUntilItIsOld(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new 100% #", "cache.db")
	if first, second := search(t, open(t, path)), search(t, open(t, path)); first != 1 || second != 0 {
		t.Errorf("described %d times, then %d", first, second)
	}
	change(t, path, `UPDATE documents SET made = made - 2*86400`)
	if search(t, open(t, path)) != 1 {
		t.Error("an old document was trusted")
	}
}

func TestValuesAgeAndFailuresAreNotKept(t *testing.T) {
	c, calls := open(t, ""), 0
	get := func(maxAge time.Duration, err error) int {
		n, _ := Memoize(c, "key", maxAge, func() (int, error) { calls++; return calls, err })
		return n
	}
	got := [4]int{get(time.Hour, errors.New("no")), get(time.Hour, nil), get(time.Hour, nil), get(0, nil)}
	if got != [4]int{1, 2, 2, 3} {
		t.Error(got)
	}
}

func TestADamagedFileIsRebuiltEvenWhileInUse(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"garbage":   func(b []byte) []byte { return bytes.Repeat([]byte("x"), len(b)) },
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(b []byte) []byte { return b[:5000] },
		"pages":     func(b []byte) []byte { return append(b[:4096], bytes.Repeat([]byte{0xff}, len(b)-4096)...) },
	} {
		path := filepath.Join(t.TempDir(), "cache.db")
		running := open(t, path)
		search(t, running)
		whole, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, damage(whole), 0o600))
		search(t, running)
		running.Close()
		next := open(t, path)
		search(t, next)
		if running.FallbackReason()+next.FallbackReason() != "" || search(t, open(t, path)) != 0 {
			t.Errorf("%s: not rebuilt: %s%s", name, running.FallbackReason(), next.FallbackReason())
		}
	}
}

func TestANewerOrForeignFileIsLeftUntouched(t *testing.T) {
	for _, statement := range []string{`PRAGMA user_version = 2`, `PRAGMA application_id = 0`} {
		path := filepath.Join(t.TempDir(), "cache.db")
		search(t, open(t, path))
		change(t, path, statement)
		before, _ := os.ReadFile(path)
		c := open(t, path)
		search(t, c)
		if after, _ := os.ReadFile(path); c.FallbackReason() == "" || !bytes.Equal(before, after) {
			t.Errorf("after %s the file was used", statement)
		}
	}
}

func TestMemoryIsUsedForAPathThatCannotBeMade(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	c := open(t, filepath.Join(file, "cache.db"))
	search(t, c)
	if c.FallbackReason() == "" {
		t.Error("no trouble was reported")
	}
}
