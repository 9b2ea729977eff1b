package connect_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
)

func remote() connect.Profile {
	return connect.Profile{Revision: "2025-06-18", Insecure: true, Target: target.Target{URL: "https://h.test/mcp?api_key=S3CRET&$top=1",
		Header: http.Header{"Authorization": {"Bearer S3CRET"}, "X-Tenant": {"it's $HOME"}}}}
}

func process() connect.Profile {
	return connect.Profile{Target: target.Target{Command: []string{"node", "/My Tools/s.js", "--token=S3CRET"},
		Env: map[string]string{"API_KEY": "S3CRET", "DATABASE": "postgres://me:S3CRET@db/x", "MODE": "a b"}}}
}

func TestStoredProfileHoldsNoSecretAndNamesThoseItLacks(t *testing.T) {
	for want, p := range map[string]connect.Profile{
		"[the URL the header Authorization]":                            remote(),
		"[the command line the variable API_KEY the variable DATABASE]": process(),
	} {
		stored := p.Encode()
		read, err := connect.DecodeProfile(stored)
		if strings.Contains(string(stored), "S3CRET") || err != nil || fmt.Sprint(read.Missing()) != want || len(p.Missing()) > 0 {
			t.Errorf("%s lacks %v (%v), want %s", stored, read.Missing(), err, want)
		}
	}
}

func TestVersionOneIsReadWholeAndANewerOneIsRefused(t *testing.T) {
	got, err := connect.DecodeProfile([]byte(`{"version":1,"transport":"stdio","command":"node '/My Tools/s.js'","env":{"A":"b"},"dir":"/srv",` +
		`"revision":"2025-06-18","answers":{"ping":{}},"without":["roots"],"roots":[{"uri":"file:///a","name":"A"}],"logLevel":"info"}`))
	want := connect.Profile{Target: target.Target{Transport: "stdio", Command: []string{"node", "/My Tools/s.js"}, Env: map[string]string{"A": "b"}, Dir: "/srv"},
		Revision: "2025-06-18", Answers: map[string]rawjson.Value{"ping": rawjson.Object()}, Without: []mcp.Capability{mcp.RootsCapability},
		Roots: []mcp.Root{{URI: "file:///a", Name: "A"}}, LogLevel: "info"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := connect.DecodeProfile([]byte(`{"version":2,"url":7}`)); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Error(err)
	}
}

func TestConfigEntryGivesTheSameTargetOnceItsVariablesAreSet(t *testing.T) {
	for _, name := range []string{"MCP_TOKEN", "URL_SECRET", "SECRET", "API_KEY", "DATABASE"} {
		t.Setenv(name, "S3CRET")
	}
	for _, p := range []connect.Profile{remote(), process()} {
		entry, file := p.ConfigEntry("My server"), filepath.Join(t.TempDir(), "mcp.json")
		if err := os.WriteFile(file, []byte(entry), 0o600); err != nil || strings.Contains(entry, "S3CRET") {
			t.Fatal(entry, err)
		}
		list, err := serverlist.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		got, err := list.Servers[0].Resolve(nil)
		describe := func(t target.Target) string { return fmt.Sprint(t.URL, t.Header, t.Command, t.Env) }
		if err != nil || describe(got.Target) != describe(p.Target) || got.Target.Name != "my_server" {
			t.Errorf("%s gives %+v, %v", entry, got.Target, err)
		}
	}
}

func TestCallCommandSurvivesAShell(t *testing.T) {
	line := remote().CallCommand("it's; rm", rawjson.Value(`{"q": "$(id) '"}`))
	shell := exec.Command("sh", "-c", `mcpscope() { printf '%s\n' "$@"; }; `+line)
	shell.Env = []string{"MCP_TOKEN=t", "MCP_API_KEY=u"}
	got, err := shell.Output()
	want := []string{"call", "--url", "https://h.test/mcp?api_key=u&$top=1", "-H", "Authorization: Bearer t", "-H", "X-Tenant: it's $HOME",
		"--protocol", "2025-06-18", "--insecure", "--tool", "it's; rm", "--args", `{"q":"$(id) '"}`, ""}
	if err != nil || string(got) != strings.Join(want, "\n") {
		t.Errorf("%s gives\n%s%v", line, got, err)
	}
}

func TestHeadersDoNotFollowASuggestionToAnotherOrigin(t *testing.T) {
	for address, kept := range map[string]bool{"https://h.test/mcp/": true, "http://h.test/mcp": false, "https://other.test/mcp": false} {
		if got := remote().MovedTo(address).Target.Header != nil; got != kept {
			t.Errorf("%s: kept is %t", address, got)
		}
	}
}
