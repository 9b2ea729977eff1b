package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/system/folders"
	"mcpscope/internal/wire/limit"
)

// sandbox gives the test an empty home, current folder and set of variables.
func sandbox(t *testing.T) {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "AppData", "LocalAppData"} {
		t.Setenv(name, home)
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "MCPSCOPE_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Chdir(t.TempDir())
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, options Options) *Config {
	t.Helper()
	c, err := Load(options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheSampleShowsEveryKeyWithItsDefault(t *testing.T) {
	path, _ := filepath.Abs("../../config.sample.yaml")
	text, _ := os.ReadFile(path)
	sandbox(t)
	if c := load(t, Options{File: path}); !reflect.DeepEqual(c.Settings, Default()) || c.Warnings != nil {
		t.Errorf("got %+v, %q", c.Settings, c.Warnings)
	}
	limits := 0
	for _, name := range keyNames() {
		if strings.HasPrefix(name, "limits.") {
			limits++
		}
		if !strings.Contains(string(text), "\n"+strings.Replace(name, "limits.", "  ", 1)+":") {
			t.Errorf("the sample lacks %s", name)
		}
	}
	if fields := reflect.TypeFor[limit.Limits]().NumField(); limits != fields {
		t.Errorf("%d limits have %d keys", fields, limits)
	}
}

func TestEachRankBeatsTheOneBelow(t *testing.T) {
	sandbox(t)
	var options Options
	expect := func(want, origin string) {
		t.Helper()
		if c := load(t, options); c.ServerURL != want || !strings.HasSuffix(c.Origin("server_url").String(), origin) {
			t.Errorf("got %q from %s, want %q from %s", c.ServerURL, c.Origin("server_url"), want, origin)
		}
	}
	expect("", "default")
	if _, err := os.Stat(Default().DataDir); err == nil {
		t.Error("loading created the data folder")
	}
	write(t, folders.SettingsFile(), "server_url: http://own")
	expect("http://own", "config.yaml:1")
	write(t, "mcpscope.yaml", "\uFEFF# mine\r\nserver_url: http://found\r\n")
	expect("http://found", "mcpscope.yaml:2")
	write(t, filepath.Join(Default().DataDir, "config.local.yaml"), "server_url: http://saved")
	expect("http://saved", "config.local.yaml:1")
	options.File = write(t, "named.json", `{"server_url": "http://named"}`)
	expect("http://named", "named.json:1")
	t.Setenv("MCPSCOPE_SERVER_URL", "http://variable")
	expect("http://variable", "MCPSCOPE_SERVER_URL")
	options.Flags = map[string]string{"server_url": "http://flag"}
	expect("http://flag", "--url")
	if v := load(t, options).Values()[0]; !v.Shadowed || v.Saved != "http://saved" || v.Text != "http://flag" {
		t.Errorf("got %+v", v)
	}
}

func TestAFoundFileCannotSetGuardedKeys(t *testing.T) {
	sandbox(t)
	write(t, "mcpscope.yaml", "listen: 0.0.0.0:1\npublic_url: http://h\nallow_hosts: [h, 10.0.0.0/8]\ntoken: t\ndata_dir: d\nverify_tls: false\n"+
		"ca_cert: c\nclient_cert: c\nclient_key: k\nshare_taps: true\nlimits: {store_age: 1, store_bytes: 1}\n")
	c := load(t, Options{})
	if !reflect.DeepEqual(c.Settings, Default()) || len(c.Warnings) != 12 || !strings.Contains(c.Warnings[3], "mcpscope.yaml:4: token") {
		t.Errorf("got %+v, %q", c.Settings, c.Warnings)
	}
	c = load(t, Options{File: "mcpscope.yaml"})
	if c.Token != "t" || len(c.AllowHosts) != 2 || c.CACert != filepath.Join(filepath.Dir(c.Origin("ca_cert").Name), "c") {
		t.Errorf("got %+v", c.Settings)
	}
}

func TestAWrongSettingNamesItsFileLineAndKey(t *testing.T) {
	sandbox(t)
	for text, want := range map[string]string{
		"\nverify_tsl: true":                  `:2: "verify_tsl": there is no such setting; did you mean "verify_tls"?`,
		"limits:\n  redirect: 1":              `:2: "limits.redirect": there is no such setting; did you mean "limits.redirects"?`,
		"store_age: 1":                        `did you mean "limits.store_age"?`,
		"limits:\n  message_bytes: big":       ":2: limits.message_bytes: ",
		"limits:\n  connections: 0":           ":2: limits.connections: ",
		"limits: 5":                           ":1: limits: ",
		"verify_tls: maybe":                   ":1: verify_tls: ",
		"listen: [a]":                         ":1: listen: ",
		"listen: h:99999":                     ":1: listen: ",
		"protocol_version: 2025-06-19":        ":1: protocol_version: ",
		"allow_hosts: [10.0.0.0/99]":          ":1: allow_hosts: ",
		"headers:\n  A: b\n  B: \"c\\nD: e\"": ":3: headers: ",
		"token: a\ntoken: b":                  ":2: token: it is set on line 1 too",
		"limits:\n\tredirects: 1":             ":2: not valid YAML",
		"token: a\n---\ntoken: b":             "second YAML document",
		"token:\u00a0a\nlisten: 1":            ":1: found a no-break space",
		"token=a":                             `:1: settings are lines of "key: value"`,
		"future: 1\nversion: 2":               ":2: version: ",
		"servers:\n  a: &a {env: *a}":         ":2: ",
	} {
		_, err := Load(Options{File: write(t, "c.yaml", text)})
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), "c.yaml") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	t.Setenv("MCPSCOPE_LIMITS_IDLE_LIFE", "soon")
	if _, err := Load(Options{}); err == nil || !strings.HasPrefix(err.Error(), "MCPSCOPE_LIMITS_IDLE_LIFE: ") {
		t.Error(err)
	}
}

func TestSizesAndTimesAreReadInTheirUsualForms(t *testing.T) {
	for text, want := range map[string]int64{
		"51200": 51200, "7 B": 7, "64MiB": 64 << 20, "1.5 kib": 1536, "3Gi": 3 << 30, "2GB": 2e9, "2.01KB": 2010, "1k": 1 << 10, "1M": 1 << 20, "1T": 1 << 40, "1_000": 1000,
		"0": 0, "-1": 0, "1XB": 0, "1,5MB": 0, "1 5MB": 0, "1e": 0, "1PB": 0, "9999999TB": 0,
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "2m": 2 * time.Minute, "1d 12h": 36 * time.Hour, "30 days": 30 * day, "0": 0, "": 0, "-1s": 0, "1m30": 0, "1 0s": 0, "1y": 0,
	} {
		if got, err := ParseDuration(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestSharedModeFollowsListenAndPublicURL(t *testing.T) {
	sandbox(t)
	for _, c := range []struct {
		listen, public string
		shared, starts bool
	}{
		{"", "", false, true}, {"9200", "", false, true}, {"localhost:0", "", false, true}, {"[::1]:1", "", false, true}, {"192.0.2.1:1", "", true, true},
		{"", "https://h.example/", true, true}, {":1", "", true, false}, {"0.0.0.0:1", "", true, false}, {"[::]:1", "https://h.example", true, true},
	} {
		got := load(t, Options{Flags: map[string]string{"listen": c.listen, "public_url": c.public}})
		if got.Shared() != c.shared || (got.CheckListen() == nil) != c.starts {
			t.Errorf("%+v: shared %v, %v", c, got.Shared(), got.CheckListen())
		}
	}
}

func TestHeadersAndTLSPolicyStayWithTheirOrigin(t *testing.T) {
	sandbox(t)
	applies := func(address string) bool {
		header, verify := load(t, Options{}).For(address)
		if (header.Get("X-Key") == "k") == verify {
			t.Errorf("%s: %v, but verify is %v", address, header, verify)
		}
		return !verify
	}
	const policy = "headers: {x-key: k}\nverify_tls: false\n"
	saved := write(t, load(t, Options{}).SavedFile(), policy+"server_url: https://a.example/mcp")
	for address, want := range map[string]bool{
		"https://A.example:443/other": true, "http://a.example/mcp": false, "https://a.example:8443/mcp": false, "https://a.example@b.example/": false, "": false,
	} {
		if applies(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	t.Setenv("MCPSCOPE_SERVER_URL", "https://b.example")
	if applies("https://b.example") {
		t.Error("overriding server_url moved the headers")
	}
	t.Setenv("MCPSCOPE_SERVER_URL", "")
	write(t, saved, policy)
	write(t, "mcpscope.yaml", "server_url: https://b.example")
	if applies("https://b.example") {
		t.Error("a file in the current folder attracted the saved headers")
	}
}

func servers(t *testing.T, options Options) *serverlist.List {
	t.Helper()
	list, err := load(t, options).Servers()
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestServersInTheSettingsAreMergedWithTheList(t *testing.T) {
	sandbox(t)
	write(t, folders.SettingsFile(), "servers:\n  a: &a {command: x, args: [1.10, no]}\n  b: {<<: *a, command: y}\n  bad: {}\n")
	list := servers(t, Options{File: write(t, "theirs.json", `{"servers": {"c": {"command": "z"}}}`)})
	if !slices.Equal(list.Names(), []string{"c", "a", "b"}) || list.Servers[2].Endpoint() != "y 1.10 no" || len(list.Warnings) != 1 || !strings.Contains(list.Warnings[0], "config.yaml:4") {
		t.Errorf("got %+v", list)
	}
}

func TestAConflictIsAnErrorUnlessAFlagChooses(t *testing.T) {
	const (
		list = `{"mcpServers": {"a": {"command": "%"}, "same": {"command": "x", "args": ["y"]}}}`
		yaml = "servers: {a: {command: '%'}, same: {command: x y}}"
	)
	for local, localText := range map[string]string{"mcp.json": list, "mcpscope.yaml": yaml} {
		for own, ownText := range map[string]string{"mcp.json": list, "config.yaml": yaml} {
			t.Run(local+" against "+own, func(t *testing.T) {
				sandbox(t)
				write(t, local, strings.Replace(localText, "%", "stranger", 1))
				own := write(t, filepath.Join(filepath.Dir(folders.SettingsFile()), own), strings.Replace(ownText, "%", "mine", 1))
				found := servers(t, Options{})
				_, err := found.Get("a")
				if !strings.Contains(fmt.Sprint(err), "defined differently in ") || !strings.Contains(err.Error(), " and in "+own+": ") || found.Conflicts() == nil {
					t.Errorf("got %v", err)
				}
				if _, err := found.Get("same"); err != nil {
					t.Error(err)
				}
				for file, want := range map[string]string{local: "stranger", own: "mine"} {
					if s, err := servers(t, Options{File: file}).Get("a"); err != nil || s.Command != want || s.Local {
						t.Errorf("--config %s: got %+v, %v", file, s, err)
					}
				}
			})
		}
	}
}

func FuzzSettingsFile(f *testing.F) {
	for _, seed := range []string{"headers: [{a: b}, 'c: d']\nlimits: {store_age: 1d2h}", "servers: {a: &a {command: x}, b: {<<: [*a]}}", "listen: 1\nallow_hosts: a,b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		l := newLayer(FromNamedFile, "c.yaml")
		if l.read(text) != nil {
			return
		}
		for name, value := range l.values {
			var s Settings
			if k, _ := findKey(name); value.text != "" && (k.set(&s, value.text) != nil || k.get(&s) != value.text) {
				t.Errorf("%s: %q does not read back", name, value.text)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := Load(Options{File: "../../config.sample.yaml", Flags: map[string]string{"data_dir": "none"}}); err != nil {
			b.Fatal(err)
		}
	}
}
