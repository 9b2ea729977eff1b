package serverlist

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"mcpscope/internal/target"
)

// sandbox gives the test an empty home and current folder, and returns them.
func sandbox(t *testing.T) (home, project string) {
	t.Helper()
	home = t.TempDir()
	project, _ = filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"HOME", "USERPROFILE", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Chdir(project)
	return home, project
}

func put(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) *List {
	t.Helper()
	list, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// resolve puts one entry in ./mcp.json and uses it.
func resolve(t *testing.T, entry string, ask Ask) (Resolved, error) {
	t.Helper()
	s, err := read(t, put(t, "mcp.json", `{"mcpServers": {"a": `+entry+`}}`)).Get("a")
	if err != nil {
		return Resolved{}, err
	}
	return s.Resolve(ask)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestEveryClientsFormGivesTheSameList(t *testing.T) {
	sandbox(t)
	const entries = `{"a": {"command": "x", "args": ["é", 1], "env": {"K": true}}, "b": {"url": "http://h//mcp", "headers": {"Authorization": "Bearer ${T}"}}}`
	const plain = `{"mcpServers": ` + entries + "}\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := string(Export(read(t, put(t, "plain.json", plain)).Servers...))
	for name, text := range map[string]string{
		"code.json":     `{"servers": ` + entries + `}`,
		"settings.json": `{"editor.x": 1, "mcp": {"servers": ` + entries + `}}`,
		"flat.json":     `{"mcp.servers": ` + entries + `}`,
		"zed.json":      `{"context_servers": ` + strings.Replace(entries, `"command": "x", "args": ["é", 1], "env": {"K": true}`, `"command": {"path": "x", "args": ["é", 1], "env": {"K": true}}`, 1) + `}`,
		"saved.json":    "\uFEFF// it's \"mine\"\r\n{/* a, */\"mcpServers\": " + strings.ReplaceAll(entries, "1]", "1,]") + ", // b\r\n}\r\n// end",
		"wide.json":     string(wide),
		"codex.toml":    "model = 'm'\n[mcp_servers.a]\ncommand = 'x'\nargs = ['é', 1]\nenv = {K = true}\n[mcp_servers.b]\nurl = 'http://h//mcp'\nbearer_token_env_var = 'T'\n",
	} {
		list := read(t, put(t, name, text))
		if len(list.Servers) != 2 || list.Warnings != nil || string(Export(list.Servers...)) != want {
			t.Errorf("%s: got %s, %q", name, Export(list.Servers...), list.Warnings)
		}
	}
}

func TestEverySpellingOfAURLAndItsTypeIsRead(t *testing.T) {
	sandbox(t)
	for entry, want := range map[string]string{
		`{"url": "http://h"}`: "", `{"serverUrl": "http://h"}`: "", `{"httpUrl": "http://h"}`: "http", `{"url": "http://h", "type": "HTTP"}`: "http",
		`{"url": "http://h", "transport": "Streamable-HTTP"}`: "http", `{"url": "http://h", "type": "streamableHttp"}`: "http", `{"url": "http://h", "type": "SSE"}`: "sse",
	} {
		got, err := resolve(t, entry, nil)
		if err != nil || got.Target.URL != "http://h" || got.Target.Transport != want {
			t.Errorf("%s: got %+v, %v", entry, got, err)
		}
	}
}

func TestPlaceholdersAreExpandedOnUse(t *testing.T) {
	_, project := sandbox(t)
	t.Setenv("TOKEN", "s3 ${X}")
	t.Setenv("KEY", "k")
	got, err := resolve(t, `{"url": "http://h/$KEY?$filter=$$KEY", "headers": {"a": "$TOKEN|${TOKEN}|${env:TOKEN}|${TOKEN:-none}|${NO_SUCH:-${KEY}}|5$"}}`, nil)
	want := target.Target{Name: "a", URL: "http://h/k?$filter=$KEY", Header: http.Header{"A": {"s3 ${X}|s3 ${X}|s3 ${X}|s3 ${X}|k|5$"}}}
	if err != nil || !reflect.DeepEqual(got.Target, want) || !reflect.DeepEqual(got.Values, map[string]string{"TOKEN": "s3 ${X}", "KEY": "k"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "$filter") {
		t.Errorf("warnings: %q", got.Warnings)
	}
	got, err = resolve(t, `{"command": "x", "args": ["$KEY", "${KEY}", "${workspaceFolder}", 1.50, false], "env": {"A": "$KEY", "B": 80}}`, nil)
	if err != nil || !slices.Equal(got.Target.Command, []string{"x", "$KEY", "k", project, "1.50", "false"}) || !reflect.DeepEqual(got.Target.Env, map[string]string{"A": "k", "B": "80"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAValueThatCannotBeUsedIsNamed(t *testing.T) {
	sandbox(t)
	_, err := resolve(t, `{"url": "${NO_URL}", "headers": {"a": "${env:NO_TOKEN}"}}`, nil)
	wantError(t, err, "mcp.json", `"a"`, "NO_URL, NO_TOKEN")
	t.Setenv("TOKEN", "a\r\nX: y")
	_, err = resolve(t, `{"url": "http://h", "headers": {"a": "$TOKEN"}}`, nil)
	wantError(t, err, "line break")
	_, err = resolve(t, `{"command": "x", "args": ["${input:key}"]}`, nil)
	wantError(t, err, "${input:key}")
}

func TestAnInputIsAskedForOnce(t *testing.T) {
	_, project := sandbox(t)
	s := read(t, put(t, ".vscode/mcp.json", `{"inputs": [{"id": "api-key", "description": "Your key", "password": true}],
		"servers": {"a": {"command": "x", "args": ["${input:api-key}", "${workspaceFolder}"], "env": {"K": "${input:api-key}"}}}}`)).Servers[0]
	var asked []Input
	got, err := s.Resolve(func(in Input) (string, error) { asked = append(asked, in); return "v", nil })
	want := []Input{{ID: "api-key", Description: "Your key", Password: true}}
	if err != nil || !slices.Equal(asked, want) || !slices.Equal(s.Inputs(), want) || !slices.Equal(got.Target.Command, []string{"x", "v", project}) || got.Values["input:api-key"] != "v" {
		t.Errorf("asked %v, got %+v, %v", asked, got, err)
	}
}

func TestACommandIsSplitUnlessAFileHasThatName(t *testing.T) {
	sandbox(t)
	t.Setenv("WORDS", "a b")
	put(t, "my tools/server", "")
	for command, want := range map[string][]string{
		"npx -y some-server": {"npx", "-y", "some-server"}, "x ${WORDS}": {"x", "a b"}, "my tools/server": {"my tools/server"},
		"npx\u00a0some-server": {"npx", "some-server"},
	} {
		got, err := resolve(t, `{"command": "`+command+`"}`, nil)
		if err != nil || !slices.Equal(got.Target.Command, want) {
			t.Errorf("%s: got %q, %v", command, got.Target.Command, err)
		}
	}
}

func TestFolderEnvFileAndTildeAreHonoured(t *testing.T) {
	home, project := sandbox(t)
	put(t, filepath.Join(home, ".env"), "A=file\r\nB=file\r\n")
	got, err := resolve(t, `{"command": "~/x", "args": ["~/y"], "cwd": "sub", "envFile": "~/.env", "env": {"B": "entry"}, "autoApprove": []}`, nil)
	want := target.Target{Name: "a", Transport: "stdio", Command: []string{home + "/x", home + "/y"}, Dir: filepath.Join(project, "sub"), Env: map[string]string{"A": "file", "B": "entry"}}
	if err != nil || !reflect.DeepEqual(got.Target, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = resolve(t, `{"command": "x", "envFile": "gone.env"}`, nil)
	wantError(t, err, "gone.env")
}

func TestOneBadEntryLeavesTheRest(t *testing.T) {
	sandbox(t)
	list := read(t, put(t, "mcp.json", `{"mcpServers": {"empty": {}, "good": {"command": "x"}, "off": {"command": "x", "disabled": true}, "odd": {"command": "x", "args": "a"}}}`))
	if !slices.Equal(list.Names(), []string{"good"}) || len(list.Warnings) != 2 || !strings.Contains(list.Warnings[0], `"empty"`) {
		t.Errorf("got %v, %q", list.Names(), list.Warnings)
	}
	for name, want := range map[string]string{"empty": "neither", "off": "disabled", "odd": `"args" must be an array`, "godo": `did you mean "good"`} {
		_, err := list.Get(name)
		wantError(t, err, want)
	}
}

func TestASyntaxErrorHasItsFileLineColumnAndCause(t *testing.T) {
	sandbox(t)
	_, err := Read(put(t, "mcp.json", "/* one\ntwo */ {\"mcpServers\": {\r\n  \"a\": {\"cwd\": \"C:\\Users\"}}}"))
	wantError(t, err, "mcp.json:3:20: ", "backslash")
	_, err = Read(put(t, "c.toml", "[mcp_servers.a]\ncommand = x\n"))
	wantError(t, err, "c.toml:2:11: ")
}

func FuzzListsAreReadAndEdited(f *testing.F) {
	for _, seed := range []string{`{"mcpServers": {"a": {"command": "A=$B x ${C:-${D}}"},}} // c`, "[mcp_servers.a]\nurl='h'", `{"mcp": {"servers": null} /**/}`, ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		list, err := parse("f.json", text)
		if err != nil {
			return
		}
		for _, s := range list.Servers {
			_, _ = s.Variables(), Export(s)
		}
		file, err := edit("f.json", text)
		if err != nil || file.set("new", []byte(`{"command":"x"}`)) != nil {
			return
		}
		after, err := parse("f.json", file.root.Pack())
		if err != nil || !slices.Contains(after.Names(), "new") || len(after.AllNames()) < len(list.AllNames()) {
			t.Errorf("became %s, %v", file.root.Pack(), err)
		}
	})
}

func TestAWarningQuotesNoPartOfAPassword(t *testing.T) {
	sandbox(t)
	for _, password := range []string{"$ecretWord99", "pa$SECRET99"} {
		got, err := resolve(t, `{"command": "x", "env": {"DB_PASSWORD": "`+password+`"}}`, nil)
		if warned := strings.Join(got.Warnings, "\n"); err != nil || !strings.Contains(warned, "DB_PASSWORD") || strings.Contains(warned, "99 ") {
			t.Errorf("%s: %q, %v", password, warned, err)
		}
	}
}
