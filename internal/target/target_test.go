package target

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestURLsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"localhost:3000/mcp":             "http://localhost:3000/mcp",
		" 127.0.0.1:80\n":                "http://127.0.0.1:80",
		"[::1]:3000/mcp":                 "http://[::1]:3000/mcp",
		":3000/mcp":                      "http://localhost:3000/mcp",
		"localhost/mcp":                  "http://localhost/mcp",
		"my_service:8080":                "http://my_service:8080",
		"mcp.example.com":                "https://mcp.example.com",
		"mcp.example.de/sse":             "https://mcp.example.de/sse",
		`"https://example.com/?a=1&b=2"`: "https://example.com/?a=1&b=2",
		"HTTP://Example.com/MCP/":        "http://Example.com/MCP/",
	} {
		if got, err := Parse(typed); err != nil || got.URL != want || got.Command != nil {
			t.Errorf("%q: got %+v, %v", typed, got, err)
		}
	}
}

func TestCommandsAreReadAsPeopleTypeThem(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("USERPROFILE", "/home/me")
	for typed, want := range map[string][]string{
		"server.py":                             {"server.py"},
		"./my.app/run":                          {"./my.app/run"},
		"bin/server":                            {"bin/server"},
		"npx mcp-remote https://example.com":    {"npx", "mcp-remote", "https://example.com"},
		"npx\u00a0-y\u00a0thing":                {"npx", "-y", "thing"},
		`a "b c" 'd "e' f\ g "" "h\"i" x=1`:     {"a", "b c", `d "e`, "f g", "", `h"i`, "x=1"},
		`sh -c 'a | b; c' $HOME`:                {"sh", "-c", "a | b; c", "$HOME"},
		"a \\\n  b":                             {"a", "b"},
		`a ~/x '~/y'`:                           {"a", "/home/me/x", "~/y"},
		`node C:\Users\me\ dist\index.js`:       {"node", `C:\Users\me\`, `dist\index.js`},
		`"C:\Program Files\a.exe" "D:\" \\h\$s`: {`C:\Program Files\a.exe`, `D:\`, `\\h\$s`},
	} {
		if got, err := Parse(typed); err != nil || !slices.Equal(got.Command, want) || got.Transport != Stdio {
			t.Errorf("%q: got %q, %v", typed, got.Command, err)
		}
	}
}

func TestLeadingAssignmentsBecomeVariables(t *testing.T) {
	got, err := Parse(`API=http://x TOKEN="a b" node s.js`)
	if err != nil || got.Endpoint() != "node s.js" || !reflect.DeepEqual(got.Env, map[string]string{"API": "http://x", "TOKEN": "a b"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadTargetsNameTheCause(t *testing.T) {
	for typed, want := range map[string]string{
		" ": "no server", "ws://h/mcp": "WebSocket", "file:///x": "file://", "http:/h": "two slashes", "http://": "no host",
		"localhost:99999": "65535", "http://h/a b": "space", "a | b": `"|"`, "a && b": `"&"`, "a; b": `";"`, "a 2>x": `">"`,
		`a "b`: "never closed", "A=1": "no program",
	} {
		if _, err := Parse(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

func TestEndpointParsesBackToTheSameCommand(t *testing.T) {
	word := rapid.OneOf(rapid.StringMatching(`[a-c.:/=~\\'" $|\n0-9]{1,8}`), rapid.SampledFrom([]string{"localhost", "a.com", "http://a", "A=1", "a\u00a0b"}))
	rapid.Check(t, func(t *rapid.T) {
		want := Target{Command: rapid.SliceOfN(word, 1, 4).Draw(t, "words")}
		if got, err := ParseCommand(want.Endpoint()); err != nil || !slices.Equal(got.Command, want.Command) {
			t.Fatalf("%s: got %q, %v", want.Endpoint(), got.Command, err)
		}
	})
}

func TestHeadersAreTheSameHoweverTheyAreSpaced(t *testing.T) {
	for _, typed := range []string{"X-Key:a:b", "x-key:  a:b ", "\r\n\nX-Key: a:b\r\n\r\n"} {
		if got, err := ParseHeaders(typed); err != nil || !reflect.DeepEqual(got, http.Header{"X-Key": {"a:b"}}) {
			t.Errorf("%q: got %v, %v", typed, got, err)
		}
	}
}

func TestBadHeadersAreRefusedWithoutQuotingTheValue(t *testing.T) {
	for typed, want := range map[string]string{
		"hush": "colon", ": hush": "no name", "A B: hush": "does not allow", "A: hush\r\nB: c": "line break", "A: hush\x00": "control",
	} {
		_, _, err := ParseHeader(typed)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", typed, err)
		}
	}
}

func TestBearerIsSentOnce(t *testing.T) {
	for typed, want := range map[string]string{
		"abc": "Bearer abc", "Bearer abc": "Bearer abc", " bearer  abc\n": "Bearer abc", "Authorization: Bearer abc": "Bearer abc", "Bearer ": "", "a\nb": "",
	} {
		if got, err := Bearer(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
}

func TestEnvIsReadAsADotEnvFile(t *testing.T) {
	got, err := ParseEnv("# note\r\nexport A=1 # one\r\n\r\nB = \"x\\ny\" # two\nC='$D #e'\nE=\nF=\"two\nlines\"\nG=\"C:\\new\"\nH=a#b=c")
	want := map[string]string{"A": "1", "B": "x\ny", "C": "$D #e", "E": "", "F": "two\nlines", "G": `C:\new`, "H": "a#b=c"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"A=1\nB", "A=1\nB=\"open", "A=1\nB C=2"} {
		if _, err := ParseEnv(text); err == nil || !strings.HasPrefix(err.Error(), "line 2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"localhost:3000/mcp", `A=1 node "C:\a b\" 'c'`, "<http://h>", "A=\"x\ny\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseEnv(text)
		_, _ = ParseHeaders(text)
		first, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(first.Endpoint())
		if err != nil || again.URL != first.URL || !slices.Equal(again.Command, first.Command) {
			t.Errorf("%+v came back as %+v, %v", first, again, err)
		}
	})
}
