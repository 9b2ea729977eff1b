package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want && runtime.GOOS != "windows" {
		t.Errorf("%s: %v, %v", path, info, err)
	}
}

func TestSavedValuesComeBackAsTheyWereTyped(t *testing.T) {
	sandbox(t)
	c := load(t, Options{})
	for _, headers := range []string{"A: null\nB: 007\nC: #x: 'y\" ${Z}\nD: ", "A: 1\nA: 2"} {
		var err error
		c, err = c.Save(map[string]string{"server_url": "localhost:1/mcp", "protocol_version": "2025-06-18", "headers": headers, "verify_tls": "false", "limits.store_age": "48h", "limits.redirects": "10"})
		if err != nil {
			t.Fatal(err)
		}
		if formatHeaders(c.Headers) != headers || c.ServerURL != "http://localhost:1/mcp" || c.ProtocolVersion != "2025-06-18" || c.VerifyTLS || c.Limits.StoreAge != 2*day {
			t.Errorf("got %+v", c.Settings)
		}
	}
	wantMode(t, c.SavedFile(), 0o600)
	wantMode(t, c.DataDir, 0o700)
	if _, err := c.Save(map[string]string{"headers": "", "verify_tls": "true", "protocol_version": "auto"}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(c.SavedFile())
	if string(text) != "version: 1\nserver_url: http://localhost:1/mcp\nlimits:\n  store_age: 2d\n" {
		t.Errorf("got\n%s", text)
	}
}

func TestSavingKeepsWhatWasWrittenByHand(t *testing.T) {
	sandbox(t)
	c := load(t, Options{})
	write(t, c.SavedFile(), "# why\nlog_level: debug\n")
	_, err := c.Save(map[string]string{"limits.connections": "2"})
	text, _ := os.ReadFile(c.SavedFile())
	if err != nil || !strings.HasPrefix(string(text), "# why\nlog_level: debug\n") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestARefusedSaveWritesNothing(t *testing.T) {
	sandbox(t)
	c := load(t, Options{})
	for key, text := range map[string]string{"server_url": "ws://h", "headers": "x", "listen": ":80", "ca_cert": write(t, "ca.pem", "no"), "limits.json_depth": "0"} {
		_, err := c.Save(map[string]string{"limits.connections": "2", key: text})
		if e, ok := errors.AsType[*Error](err); !ok || e.Key != key {
			t.Errorf("%s: %v", key, err)
		}
	}
	_, err := os.Stat(c.DataDir)
	if err == nil {
		t.Error("the data folder was created")
	}
	write(t, c.SavedFile(), "version: 2\n")
	_, err = c.Save(map[string]string{"limits.connections": "2"})
	if text, _ := os.ReadFile(c.SavedFile()); err == nil || string(text) != "version: 2\n" {
		t.Errorf("a newer file became %q, %v", text, err)
	}
}

func TestEveryoneGetsTheSameRandomToken(t *testing.T) {
	s := Settings{DataDir: filepath.Join(t.TempDir(), "data")}
	tokens := make([]string, 8)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i], _ = s.AccessToken() })
	}
	group.Wait()
	other, _ := s.Secret("cookie.key")
	if len(slices.Compact(tokens)) != 1 || len(tokens[0]) != 64 || len(other) != 64 || other == tokens[0] {
		t.Errorf("got %q and %q", tokens, other)
	}
	wantMode(t, filepath.Join(s.DataDir, "token"), 0o600)
	write(t, filepath.Join(s.DataDir, "token"), "\n")
	if token, err := s.AccessToken(); err == nil {
		t.Errorf("an empty file gave the token %q", token)
	}
}
