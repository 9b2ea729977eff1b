package vault

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/config"
)

func filled(t *testing.T) (*Vault, config.Settings) {
	settings := config.Settings{DataDir: t.TempDir()}
	v := Open(settings, "")
	if err := v.Put("a", "the secret"); err != nil {
		t.Fatal(err)
	}
	return v, settings
}

func TestReadingCreatesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "data")
	found, err := Open(config.Settings{DataDir: folder}, "").Get("a", new(string))
	if _, missing := os.Stat(folder); found || err != nil || missing == nil {
		t.Error(found, err, missing)
	}
}

func TestRecordIsSealedAndItsOwnersAlone(t *testing.T) {
	v, settings := filled(t)
	var got string
	if _, err := Open(settings, "").Get("a", &got); err != nil || got != "the secret" {
		t.Error(got, err)
	}
	if text, _ := os.ReadFile(v.path("a")); bytes.Contains(text, []byte("secret")) {
		t.Errorf("in the clear: %s", text)
	}
	other := Open(settings, "browser")
	if found, _ := other.Get("a", &got); found {
		t.Error("another owner read it")
	}
	if err := errors.Join(other.Put("a", "x"), other.Destroy()); err != nil {
		t.Fatal(err)
	}
	mine, _ := v.Get("a", &got)
	if theirs, _ := other.Get("a", &got); !mine || theirs {
		t.Error("Destroy hit the wrong owner", mine, theirs)
	}
}

func TestRecordsMoveToAnotherOwner(t *testing.T) {
	from, settings := filled(t)
	to := Open(settings, "browser")
	if err := errors.Join(from.Put("b", "old"), to.Put("b", "own"), from.MoveTo(to)); err != nil {
		t.Fatal(err)
	}
	var a, b string
	_, _ = to.Get("a", &a)
	_, _ = to.Get("b", &b)
	if left, _ := from.Get("a", new(string)); left || a != "the secret" || b != "own" {
		t.Error(left, a, b)
	}
}

func TestRecordUnderAnotherNameOrKeyIsUnreadable(t *testing.T) {
	v, settings := filled(t)
	if err := os.Link(v.path("a"), v.path("b")); err != nil {
		t.Fatal(err)
	}
	if _, err := v.Get("b", new(string)); !errors.Is(err, ErrUnreadable) {
		t.Errorf("another name: %v", err)
	}
	if err := os.Remove(filepath.Join(settings.DataDir, keyFile)); err != nil {
		t.Fatal(err)
	}
	v = Open(settings, "")
	if _, err := v.Get("a", new(string)); !errors.Is(err, ErrUnreadable) {
		t.Errorf("another key: %v", err)
	}
	if err := v.Put("a", "new"); err != nil {
		t.Errorf("it cannot be replaced: %v", err)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	v, _ := filled(t)
	const newer = `{"version":2}`
	if err := os.WriteFile(v.path("a"), []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := v.Get("a", new(string))
	for _, err := range []error{err, v.Put("a", "x"), v.Delete("a")} {
		if err == nil || !strings.Contains(err.Error(), "newer") {
			t.Errorf("got %v", err)
		}
	}
	if text, _ := os.ReadFile(v.path("a")); string(text) != newer {
		t.Errorf("changed to %s", text)
	}
}

func TestLockWaitsForItsHolder(t *testing.T) {
	v, settings := filled(t)
	unlock, err := v.Lock(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 3*lockRetry)
	defer cancel()
	if _, err := Open(settings, "").Lock(brief, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while held: %v", err)
	}
	unlock()
	unlock, err = v.Lock(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	unlock()
}
