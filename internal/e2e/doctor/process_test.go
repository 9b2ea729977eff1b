//go:build e2e

package doctor_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

func python(t *testing.T, args ...string) string {
	return target.Join(append([]string{peer.Program(t, "python3")}, args...))
}

func withFault(t *testing.T, fault string) string {
	return python(t, testdata("stdio_faults.py"), fault)
}

// oldNode stands in for a Node 16: the real one, less what that lacked, under that version's name.
func oldNode(t *testing.T) (command, file string) {
	dir := t.TempDir()
	script := write(t, dir+"/server.js", "delete globalThis.TransformStream;\nprocess.on('uncaughtException', e => { console.error(e.stack); process.exit(1) });\nnew TransformStream();\n")
	file = write(t, dir+"/node", "#!/bin/sh\n[ \"$1\" = --version ] && exec echo v16.20.2\nexec "+peer.Program(t, "node")+" \"$@\"\n")
	return target.Join([]string{file, script}), file
}

func TestAProcessGetsItsRootCauseFromTheCommandAndInTheBrowser(t *testing.T) {
	t.Parallel()
	b := browser(t)
	command, node := oldNode(t)
	for name, r := range map[string]row{
		"an old Node": {target: command, code: "runtime-too-old", says: []string{"Node 16.20.2 is too old", node, "TransformStream"}},
		"a traceback": {target: python(t, testdata("sdk_server.py"), "stdio"), tool: "die", code: "process-crashed",
			says: []string{"The process ends with ValueError: the forecast table is empty"}},
		"no flush":       {target: withFault(t, "no-flush"), code: "stdout-buffered", says: []string{"Flush stdout"}},
		"Content-Length": {target: withFault(t, "content-length"), code: "content-length-framing", says: []string{"Language Server Protocol", "one message a line"}},
		"a JSON log":     {target: withFault(t, "json-log"), code: "stdout-not-json-rpc", says: []string{"Logs belong on stderr", "request handled"}},
		"indentation":    {target: withFault(t, "indented"), code: "reply-indented", says: []string{"on one line"}},
	} {
		t.Run(name, func(t *testing.T) { r.check(t, b) })
	}
}

func TestEachKindOfStartAndStdioFaultIsNamed(t *testing.T) {
	t.Parallel()
	dir, node := t.TempDir(), peer.Program(t, "node")
	script := func(name, text string) string { return write(t, filepath.Join(dir, name), text) }
	_, port, _ := net.SplitHostPort(peer.FreeAddress(t))
	script("project/settings.ini", "")
	link := filepath.Join(dir, "link")
	if err := os.Symlink(script("real.sh", "#!/bin/sh\n[ -L \"$0\" ] || exec "+withFault(t, "none")+"\n"), link); err != nil {
		t.Fatal(err)
	}
	together(t, map[string]row{
		"no such command":                {target: "no-such-program-here", code: "command-not-found"},
		"no interpreter":                 {target: script("a.js", "#!/usr/bin/env no-such-node\n"), code: "runtime-not-found", says: []string{"no-such-node"}},
		"CRLF":                           {target: script("b.sh", "#!/bin/sh\r\necho\r\n"), code: "not-executable", says: []string{"LF line ends"}},
		"no #! line":                     {target: script("c.js", "console.log(1)\n"), code: "not-executable"},
		"no Python module":               {target: python(t, script("d.py", "import no_such_module\n")), code: "module-not-found", says: []string{"no_such_module", "(version 3."}},
		"no Node module":                 {target: node + " " + script("e.js", "require('no-such-module')\n"), code: "module-not-found", says: []string{"no-such-module"}},
		"no script":                      {target: node + " " + dir + "/dist/index.js", code: "file-not-found"},
		"another folder":                 {target: python(t, script("project/f.py", "open('settings.ini')\n")), code: "wrong-folder", says: []string{dir + "/project/settings.ini"}},
		"no variable":                    {target: withFault(t, "needs-variable"), code: "variable-not-set", says: []string{"WEATHER_REGION"}},
		"no call of run":                 {target: python(t, script("g.py", "import json\n")), code: "never-serves"},
		"another stdin":                  {target: target.Join([]string{"sh", "-c", withFault(t, "none") + " </dev/null"}), code: "stdin-closed"},
		"docker without -i":              {target: script("bin/docker", "#!/bin/sh\nexec "+withFault(t, "none")+" </dev/null\n") + " run --rm -e A=1 image", code: "stdin-closed", says: []string{"Add -i"}},
		"a question":                     {target: withFault(t, "asks"), code: "waits-for-person", says: []string{"Install the model?"}},
		"a lost line":                    {target: withFault(t, "eats-line"), code: "first-message-lost"},
		"an HTTP server":                 {target: python(t, testdata("sdk_server.py"), "streamable-http", port), code: "http-server-as-stdio", says: []string{":" + port + "/mcp"}},
		"reading it all":                 {target: withFault(t, "reads-all"), code: "stdin-read-to-end"},
		"no line end":                    {target: withFault(t, "no-line-end"), code: "reply-not-ended"},
		"stderr":                         {target: withFault(t, "stderr"), code: "reply-on-stderr"},
		"UTF-16":                         {target: withFault(t, "utf-16"), code: "stdout-not-utf8"},
		"Latin-1":                        {target: withFault(t, "latin-1"), code: "message-not-utf8"},
		"a reply to a notification":      {target: withFault(t, "answers-notifications"), code: "notification-answered"},
		"the id 0":                       {target: withFault(t, "id-zero"), code: "id-zero-ignored"},
		"new capabilities":               {target: withFault(t, "strict-capabilities"), code: "capability-refused"},
		"stuck after a probe":            {target: withFault(t, "stuck-after-probe"), code: "discover-ends-process", says: []string{"--protocol 2025-06-18"}},
		"a child with its stdin":         {target: withFault(t, "child-reads-stdin"), tool: "work", code: "child-reads-stdin", says: []string{"cat has inherited"}},
		"a printed object":               {target: withFault(t, "printed-object"), code: "reply-not-serialized"},
		"a question that is answered":    {target: withFault(t, "takes-answer"), code: "waits-for-person", says: []string{"Enter your API key"}},
		"the banner of npm":              {target: script("h.sh", "#!/bin/sh\nprintf '\\n> app@1 start\\n'\nexec "+withFault(t, "none")+"\n"), code: "stdout-not-json-rpc", says: []string{"--silent"}},
		"in the background":              {target: script("i.sh", "#!/bin/sh\n"+withFault(t, "none")+" &\nwait\n"), code: "stdin-closed"},
		"an error that was caught":       {target: script("j.sh", "#!/bin/sh\necho \"ImportError: No module named 'fast'\nNo accelerator; continuing\nThe licence has expired\" >&2\nexit 3\n"), code: "process-exited"},
		"a crash after a harmless error": {target: script("k.sh", "#!/bin/sh\nnvm use 20\nkill -SEGV $$\n"), code: "process-exited", says: []string{"Native code"}},
		"a key that is no variable":      {target: python(t, script("l.py", "{}['PORT']\n")), code: "process-crashed"},
		"a script named mcp.py":          {target: python(t, script("own/mcp.py", "import mcp.server\n")), code: "module-shadowed", says: []string{"Rename mcp.py"}},
		"an import without .js":          {target: node + " " + script("m.mjs", "import './e'\n"), code: "file-not-found", says: []string{"Add .js"}},
		"a server named like Node":       {target: script("node-red-mcp", "#!/bin/sh\n[ $# = 0 ] || echo v1.0.0\necho 'ReferenceError: fetch is not defined' >&2\nexit 1\n"), code: "runtime-too-old", says: []string{"Node is probably too old"}},
		"a link to the script":           {target: link, code: "never-serves", says: []string{"symbolic link"}},

		"healthy, and slow to start":           {target: withFault(t, "slow-start"), says: []string{"start-slow"}},
		"healthy, and slow to answer":          {target: withFault(t, "slow-handshake")},
		"healthy, and slow to list":            {target: withFault(t, "slow-list")},
		"healthy, and slow the first time":     {target: withFault(t, "slow-first-time")},
		"healthy, and ended by a second one":   {target: withFault(t, "ends-the-other")},
		"healthy, with a port for another use": {target: withFault(t, "admin-port")},
		"healthy, but for a probe":             {target: withFault(t, "dies-on-probe"), says: []string{"discover-ends-process"}},
		"healthy Python":                       {target: python(t, testdata("sdk_server.py"), "stdio")},
	}, ask)
}

func TestAOneShotCommandPrintsTheRootCause(t *testing.T) {
	t.Parallel()
	_, stderr, exit := run(t, nil, "describe", "--command", withFault(t, "no-flush"))
	if exit != 3 || !strings.Contains(stderr, "[stdout-buffered]") || !strings.Contains(stderr, "Fix: Flush") {
		t.Errorf("exit %d:\n%s", exit, stderr)
	}
}

func TestAClientsStartShowsWhatOnlyTheShellGives(t *testing.T) {
	t.Parallel()
	shell := []string{"WEATHER_REGION=alps"}
	quiet := withFault(t, "needs-variable-quietly")
	expectCause(t, doctor(t, shell, "--command", quiet), "")
	expectCause(t, doctor(t, shell, "--command", quiet, "--client", "claude-code"), "")
	report := doctor(t, shell, "--command", quiet, "--client", "codex")
	expectCause(t, report, "needs-your-shell", "WEATHER_REGION")
	if breaks := report.Cause().Breaks; len(breaks) != 1 || breaks[0].Client != "codex" {
		t.Errorf("it breaks %v", breaks)
	}
	expectCause(t, doctor(t, shell, "--command", withFault(t, "needs-variable"), "--client", "all"), "variable-not-set", "WEATHER_REGION")
}
