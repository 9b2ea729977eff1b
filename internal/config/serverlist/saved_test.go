package serverlist

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

func savedCommand(name string, words ...string) Change {
	return Change{Definition: Definition{Target: target.Target{Name: name, Command: words}}}
}

func TestSecretsBecomeReferences(t *testing.T) {
	t.Setenv("OTHER_KEY", "of-another-service")
	d := Definition{Target: target.Target{Name: "my-db", Command: []string{"db", "--api-key", "k3y-one1", "--token=k3y-two2", "postgres://me:pa55word@db/app"},
		Env: map[string]string{"API_KEY": "k3y-one1", "OTHER_KEY": "mine1234", "A_TOKEN": "${A:-fallback1}", "B_TOKEN": "${B}:${input:c}", "UNIT": "C"}}}
	values := d.TakeSecrets(&redact.Secrets{})
	want := `{"my-db":{"command":"db","args":["--api-key","${API_KEY}","--token=${MY_DB_TOKEN}","postgres://me:${MY_DB_PASSWORD}@db/app"],` +
		`"env":{"API_KEY":"${API_KEY}","A_TOKEN":"${A}","B_TOKEN":"${B}:${input:c}","OTHER_KEY":"${MY_DB_OTHER_KEY}","UNIT":"C"}}}`
	if got := entriesOf([]Offered{{Definition: d}}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if want := (map[string]string{"API_KEY": "k3y-one1", "A": "fallback1", "MY_DB_OTHER_KEY": "mine1234", "MY_DB_TOKEN": "k3y-two2", "MY_DB_PASSWORD": "pa55word"}); !reflect.DeepEqual(values, want) {
		t.Errorf("values: %v", values)
	}
	if again := d.TakeSecrets(&redact.Secrets{}); len(again) > 0 || entriesOf([]Offered{{Definition: d}}) != want {
		t.Errorf("a second time took %v", again)
	}
}

func TestASavedServerGetsWhatWasTypedAndItsFileHasNoSecret(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		secret := "s3cr3t" + rapid.StringMatching(`[a-zA-Z0-9$_.{}!-]{0,12}`).Draw(t, "secret")
		plain := rapid.StringMatching(`[a-z$ {}"']{0,8}x`).Draw(t, "plain")
		typed := rapid.SampledFrom([]target.Target{
			{Name: "a", Transport: target.Stdio, Command: []string{"run", plain, "--password", secret}, Env: map[string]string{"A_TOKEN": secret + "2", "B": plain}},
			{Name: "a", URL: "http://localhost/mcp?api_key=" + secret, Header: http.Header{"Authorization": {"Bearer " + secret + "2"}, "B": {"x" + plain}}},
		}).Draw(t, "target")
		file := SavedFile(filepath.Join(dir, "servers.json"))
		defer os.Remove(string(file))
		d := FromTarget(typed).Definition()
		values := d.TakeSecrets(&redact.Secrets{})
		if err := file.Put(t.Context(), Change{Definition: d}); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(string(file))
		servers, _ := file.Read()
		resolved, err := servers[0].With(values).Resolve(nil)
		if err != nil || !reflect.DeepEqual(resolved.Target, typed) || strings.Contains(string(text), "s3cr3t") {
			t.Fatalf("got %+v, %v from %s", resolved.Target, err, text)
		}
	})
}

func TestASavedServerAsksForAVariableThatIsNotSet(t *testing.T) {
	file := SavedFile(filepath.Join(t.TempDir(), "servers.json"))
	t.Setenv("SET", "1")
	if err := file.Put(t.Context(), savedCommand("a", "run", "${SET}", "${A_TOKEN}", "${A_TOKEN}", "${OPTIONAL:-2}")); err != nil {
		t.Fatal(err)
	}
	servers, _ := file.Read()
	var asked []Input
	resolved, err := servers[0].Resolve(func(in Input) (string, error) { asked = append(asked, in); return "typed", nil })
	if err != nil || resolved.Target.Endpoint() != "run 1 typed typed 2" || len(asked) != 1 || !asked[0].Password {
		t.Errorf("got %v, %v after asking for %v", resolved.Target, err, asked)
	}
	if _, err := servers[0].Resolve(nil); err == nil || !strings.Contains(err.Error(), "the variable A_TOKEN is not set") {
		t.Errorf("with nobody to ask: %v", err)
	}
}

func TestWritersAtOnceLoseNoServer(t *testing.T) {
	file := SavedFile(filepath.Join(t.TempDir(), "servers.json"))
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := file.Put(t.Context(), savedCommand(fmt.Sprint("s", i), "run")); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	servers, err := file.Read()
	if err != nil || len(servers) != 8 {
		t.Fatalf("got %d servers, %v", len(servers), err)
	}
	edit := savedCommand("renamed", "other")
	edit.Replaces, edit.Revision = servers[3].Name, servers[3].Revision()
	if err := file.Put(t.Context(), edit); err != nil {
		t.Fatal(err)
	}
	if _, stale := errors.AsType[*StaleError](file.Remove(t.Context(), "renamed", edit.Revision)); !stale {
		t.Error("a server that had changed was removed")
	}
	if err := file.Put(t.Context(), savedCommand("new", "run"), savedCommand("renamed", "run")); err == nil {
		t.Error("a name was taken twice")
	}
	if servers, _ := file.Read(); len(servers) != 8 || servers[3].Name != "renamed" || servers[3].Command != "other" {
		t.Errorf("got %q", names(servers))
	}
}

func TestASavedFileThatIsNewerOrDamagedIsLeftAsItIs(t *testing.T) {
	file := SavedFile(filepath.Join(t.TempDir(), "servers.json"))
	for text, want := range map[string]string{`{"version": 2, "servers": {}}`: "newer mcpscope", `{"version": 1, "serv`: ":1:", `{"mcpServers": {}}`: `"version"`} {
		if err := os.WriteFile(string(file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := file.Put(t.Context(), savedCommand("a", "run"))
		if now, _ := os.ReadFile(string(file)); err == nil || !strings.Contains(err.Error(), want) || string(now) != text {
			t.Errorf("%s: got %v and %s", text, err, now)
		}
	}
}

func TestANameThatAnotherListHasToo(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Chdir(t.TempDir())
	file := SavedFile(filepath.Join(home, "servers.json"))
	if err := file.Put(t.Context(), savedCommand("a", "saved")); err != nil {
		t.Fatal(err)
	}
	expect := func(named, command, problem string) {
		t.Helper()
		list, err := Load(Sources{File: named, Saved: file})
		if err != nil {
			t.Fatal(err)
		}
		s, err := list.Get("a")
		said := fmt.Sprint(list.Warnings, err)
		if s.Command != command || !strings.Contains(said, problem) {
			t.Errorf("got %q and %s; want %q and %q", s.Command, said, command, problem)
		}
	}
	write := func(path, entry string) {
		if err := os.WriteFile(path, []byte(`{"mcpServers": {"a": `+entry+`}}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const nothing = "[] <nil>"
	expect("", "saved", nothing)
	write("mcp.json", `{"command": "local", "disabled": true}`)
	expect("", "saved", nothing)
	write("mcp.json", `{"command": "local"}`)
	expect("", "local", "is defined differently")
	expect("mcp.json", "local", nothing)
	expect(string(file), "saved", nothing)
	os.Remove("mcp.json")
	write(filepath.Join(home, ".climcp.json"), `{"command": "own"}`)
	expect("", "own", `the saved server "a" is not used`)
}

func TestATargetWithReferencesIsToldApart(t *testing.T) {
	for _, c := range []struct{ text, kind, want string }{
		{"https://${HOST}:${PORT}/mcp", "", "URL https://${HOST}:${PORT}/mcp"},
		{"localhost:3000/mcp", "", "URL http://localhost:3000/mcp"},
		{"${BASE}/mcp", AnyURL, "URL ${BASE}/mcp"},
		{"${BASE}/mcp", "", "choose its type"},
		{"${userHome}/bin/server", "", "command ${userHome}/bin/server"},
		{"${PYTHON} server.py", "", "command ${PYTHON}"},
		{"https://example.com", target.Stdio, "the type says that it is a command"},
		{"ws://example.com", "", "no WebSocket transport"},
	} {
		parsed, err := ParseTarget(c.text, c.kind)
		got := "URL " + parsed.URL
		if err != nil {
			got = err.Error()
		} else if parsed.URL == "" {
			got = "command " + parsed.Command[0]
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s as %q: got %s, want %s", c.text, c.kind, got, c.want)
		}
	}
}

func TestNoDefaultThatIsASecretIsSaved(t *testing.T) {
	d := Definition{Target: target.Target{Name: "a", Command: []string{"run", "${T2:-ghp_abcdefghijklmnopqrstuvwxyz0123456789}", "--token", "${input:t}"},
		Env: map[string]string{"OPENAI": "${OPENAI_API_KEY:-plain1234}", "ORG": "${TENANT}", "UNIT": "${UNIT:-C}"}}, Inputs: []Input{{ID: "t", Default: "plainpass9911"}}}
	var known redact.Secrets
	known.Mark("ORG")
	d.TakeSecrets(&known)
	want := `{"a":{"command":"run","args":["${T2}","--token","${input:t}"],"env":{"OPENAI":"${OPENAI_API_KEY}","ORG":"${TENANT}","UNIT":"${UNIT:-C}"},"inputs":[{"id":"t","password":true}]}}`
	if got := entriesOf([]Offered{{Definition: d}}); got != want || !strings.Contains(strings.Join(d.Notes, ""), "add TENANT to the setting secret_names") {
		t.Errorf("got  %s\nwant %s\nnotes %q", got, want, d.Notes)
	}
}
