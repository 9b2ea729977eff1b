package main

import (
	"strings"
	"testing"
)

func TestShortFormsBecomeCommands(t *testing.T) {
	root := (&app{}).root(nil)
	for typed, want := range map[string]string{
		"":                               "serve",
		"--listen 127.0.0.1:1234":        "serve --listen 127.0.0.1:1234",
		"-h":                             "-h",
		"--version":                      "--version",
		"--debug --url u":                "repl --debug --url u",
		"--connect list":                 "repl --connect list",
		"-H a:b --connect-http=u":        "repl -H a:b --connect-http=u",
		"-Ha:b --server s --tool t":      "call -Ha:b --server s --tool t",
		"--json --describe s t":          "describe --json s t",
		"--call=s.t(a:1) --json":         "call s.t(a:1) --json",
		"--url u --debug describe t":     "describe --url u --debug t",
		"http://127.0.0.1/mcp?a=b":       "repl --url http://127.0.0.1/mcp?a=b",
		"tap -- server --describe":       "tap -- server --describe",
		"--config c.yaml list":           "list --config c.yaml",
		"--args --call --url u --tool t": "call --args --call --url u --tool t",
	} {
		if got := strings.Join(dispatch(root, strings.Fields(typed)), " "); got != want {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
}
