package serverlist

import (
	"strings"
	"testing"

	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

func entriesOf(all []Offered) string {
	var members []rawjson.Member
	for _, d := range all {
		members = append(members, rawjson.M(d.Name, d.entry()))
	}
	return rawjson.Object(members...).Compact().String()
}

const (
	weatherEntry = `{"command": "uvx", "args": ["weather"], "env": {"UNIT": "C"}}`
	weather      = `{"weather":{"command":"uvx","args":["weather"],"env":{"UNIT":"C"}}}`
	weatherTOML  = "[mcp_servers.weather]\ncommand = \"uvx\"\nargs = [\"weather\"]\nenv = {UNIT = \"C\"}\n"
)

var weatherSnippets = map[string]string{
	"mcpServers":        `{"mcpServers": {"weather": ` + weatherEntry + `}}`,
	"servers":           `{"servers": {"weather": ` + weatherEntry + `}}`,
	"VS Code settings":  `{"mcp": {"servers": {"weather": ` + weatherEntry + `}}}`,
	"Zed":               `{"context_servers": {"weather": {"command": {"path": "uvx", "args": ["weather"], "env": {"UNIT": "C"}}}}}`,
	"opencode":          `{"mcp": {"weather": {"type": "local", "command": ["uvx", "weather"], "environment": {"UNIT": "C"}}}}`,
	"wrapper, no brace": `"mcpServers": {"weather": ` + weatherEntry + `}`,
	"under a setting":   `"editor.advanced": {"mcpServers": [{"name": "weather", ` + weatherEntry[1:] + `]}`,
	"as a setting":      `"editor.mcpServers": {"weather": ` + weatherEntry + `}`,
	"object of entries": `{"weather": ` + weatherEntry + `}`,
	"member":            `"weather": ` + weatherEntry + ", // add this\n",
	"entry":             weatherEntry,
	"entry, no braces":  `"command": "uvx", "args": ["weather"], "env": {"UNIT": "C"},`,
	"comments":          "// config.json\n{\"mcpServers\": { /* ours */\n...\n\"weather\": " + weatherEntry + ",\n  ... other servers\n},}",
	"no-break spaces":   "\ufeff{\r\n\u00a0\u00a0\"weather\":\u00a0" + weatherEntry + "\r\n}",
	"fence":             "```json\n" + weatherEntry + "\n```",
	"first fence only":  "```json\n" + weatherEntry,
	"last fence only":   weatherEntry + "\n```\n",
	"README": "Install it:\n\n```sh\npip install weather\n```\n\n1. Claude:\n   ```json\n   \"weather\": " + weatherEntry +
		"\n   ```\n2. Codex:\n   ~~~toml\n   " + strings.ReplaceAll(weatherTOML, "\n", "\n   ") + "~~~\n",
	"TOML":               weatherTOML,
	"Continue":           "mcpServers:\n  - name: weather\n    command: uvx\n    args: [weather]\n    env: {UNIT: C}\n",
	"Goose":              "extensions:\n  weather:\n    type: stdio\n    cmd: uvx\n    args: [weather]\n    envs: {UNIT: C}\n",
	"claude mcp add":     "$ claude mcp add --scope user weather \\\n  -e UNIT=C -- uvx weather",
	"without dashes":     "claude mcp add --env=UNIT=C weather uvx weather",
	"add-json":           "claude mcp add-json weather '{\n" + weatherEntry[1:] + "'",
	"code --add-mcp":     `code --add-mcp '{"name": "weather", ` + weatherEntry[1:] + "'",
	"in backticks":       "`codex mcp add weather --env UNIT=C -- uvx weather`",
	"in a sentence":      "`claude mcp add weather -e UNIT=C -- uvx weather` adds it.",
	"with a comment":     "claude mcp add weather -e UNIT=C -- uvx weather  # that's all",
	"cmd":                "claude mcp add weather ^\n  -e UNIT=C -- uvx weather",
	"PowerShell":         "claude mcp add weather `\n  -e UNIT=C -- uvx weather",
	"first fence missed": `"weather": ` + weatherEntry + "\n```\nThen:\n```json\n" + weatherEntry + "\n```",
	"a command alone":    "UNIT=C uvx weather",
}

func TestEachShapeOfSnippetGivesTheSameServer(t *testing.T) {
	for name, text := range weatherSnippets {
		snippet, err := ParseSnippet(text)
		if got := entriesOf(snippet.Servers); err != nil || got != weather || snippet.Skipped != nil {
			t.Errorf("%s: got %s, %v, skipped %q", name, got, err, snippet.Skipped)
		}
	}
}

func TestWhatASnippetLeavesOpenIsSaid(t *testing.T) {
	for _, c := range []struct{ text, want, note string }{
		{`"gh": {"command": "x", "env": {"GH_TOKEN": "<YOUR_TOKEN>", "ORG": "your-org-name", "KEY": "sk-..."}}`,
			`{"gh":{"command":"x","args":[],"env":{"GH_TOKEN":"${GH_TOKEN}","KEY":"${KEY}","ORG":"${ORG}"}}}`, "<YOUR_TOKEN> in the variable GH_TOKEN"},
		{`claude mcp add --transport http docs https://<your-host>/mcp?key=YOUR_KEY --header "Authorization: Bearer <API key>"`,
			`{"docs":{"type":"http","url":"https://${DOCS_HOST}/mcp?key=${DOCS_KEY}","headers":{"Authorization":"Bearer ${DOCS_TOKEN}"}}}`, "${DOCS_HOST}"},
		{`claude mcp add db -- npx db --dsn $DSN --api-key <KEY> <path>`,
			`{"db":{"command":"npx","args":["db","--dsn","${DSN}","--api-key","${DB_API_KEY}","${DB_PATH}"]}}`, "<path> in the command line"},
		{`{"command": "npx", "args": ["-y", "@scope/server-files@1.2", "/path/to/dir"]}`,
			`{"files":{"command":"npx","args":["-y","@scope/server-files@1.2","/path/to/dir"]}}`, "/path/to/dir looks like an example"},
		{`claude mcp add a -e 'PRICE=5 $USD' -e ROOT=$(pwd) -e 'HOME2=${HOME}' -- x \$B "#1"`,
			`{"a":{"command":"x","args":["$$B","#1"],"env":{"HOME2":"${HOME}","PRICE":"5 $$USD","ROOT":"$(pwd)"}}}`, "No shell runs the $(…) or `…` in the variable ROOT"},
		{"export REGION=eu\n" + `claude mcp add -t http a http://localhost/mcp --header "A: x" "B: y"`,
			`{"a":{"type":"http","url":"http://localhost/mcp","headers":{"A":"x","B":"y"}}}`, "also sets REGION"},
		{`"a": {"command": "/opt/My App/server"}`, `{"a":{"command":"/opt/My","args":["App/server"]}}`, "put it in quotes"},
		{`"a": {"command": "x", "env": {"TAVILY": "your-api-key-here"}}`, `{"a":{"command":"x","args":[],"env":{"TAVILY":"${A_TAVILY_SECRET}"}}}`, ""},
		{`{"url": "https://mcp.example.com/mcp"}`, `{"example":{"url":"https://mcp.example.com/mcp"}}`, `"example" is a guess`},
		{`"My Server": {"command": "a b", "autoApprove": ["x"], "disabled": true}`, `{"My-Server":{"command":"a","args":["b"]}}`, "autoApprove"},
		{"```\n\"a\": {\"command\": \"npx\"}\n```\n```\n\"a\": {\"command\": \"docker\"}\n```\n```\nclaude mcp add a docker\n```",
			`{"a":{"command":"npx","args":[]},"a-2":{"command":"docker","args":[]}}`, "alternatives"},
		{`"mcp": {"command": "x", "args": ["pa$$word"]}`, `{"mcp":{"command":"x","args":["pa$$$$word"]}}`, ""},
		{`{"inputs": [{"id": "k", "description": "The key", "password": true, "default": "hunter22"}], "servers": {"a": {"url": "http://localhost:1", "headers": {"K": "${input:k}"}}}}`,
			`{"a":{"url":"http://localhost:1","headers":{"K":"${input:k}"},"inputs":[{"id":"k","description":"The key","password":true}]}}`, ""},
		{`{"name": "io.example/notes", "repository": {"url": "https://example.com/git"}, "remotes": [{"type": "sse", "url": "https://example.com/sse"}]}`,
			`{"notes":{"type":"sse","url":"https://example.com/sse"}}`, ""},
	} {
		snippet, err := ParseSnippet(c.text)
		var notes []string
		for _, d := range snippet.Servers {
			notes = append(notes, d.Notes...)
		}
		if got := entriesOf(snippet.Servers); err != nil || got != c.want || !strings.Contains(strings.Join(notes, "\n"), c.note) {
			t.Errorf("%s:\ngot  %s, %v\nwant %s\nnotes %q, want %q", c.text, got, err, c.want, notes, c.note)
		}
	}
}

func TestASnippetThatCannotBeReadNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "no server was found",
		`{"theme": "dark"}`:            "no server was found",
		"\"a\": {\n\"command\": x\n}":  "line 2, column 12",
		"Text\n```\n{\"a\": }\n```":    "line 3, column 7",
		"Add this:\n{\"url\": \"x\"}":  "line 2: there is other text",
		"{“command”: “npx”}":           "line 1, column 2",
		"[mcp_servers.a]\ncommand = x": "line 2, column 11",
		`{"servers": {"a": {"command": "x", "url": "http://localhost"}}}`: `server "a": the entry has both`,
		"claude mcp add only-a-name":                                      "needs a name, and then a URL or a command",
		"claude mcp add --odd 1 a b":                                      "--odd: this flag is not known",
		strings.Repeat(" ", maxSnippetBytes+1):                            "256 KiB",
	} {
		if _, err := ParseSnippet(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
	snippet, _ := ParseSnippet(`{"mcpServers": {"good": {"command": "x"}, "bad": {"args": []}}}`)
	if len(snippet.Servers) != 1 || len(snippet.Skipped) != 1 || !strings.Contains(snippet.Skipped[0], `"bad"`) {
		t.Errorf("one faulty entry of two: %+v", snippet)
	}
}

func FuzzSnippet(f *testing.F) {
	for _, text := range weatherSnippets {
		f.Add(text)
	}
	f.Add(`claude mcp add -t sse a <URL> -H "Authorization: Bearer abc12345" -e A_KEY=${B:-c} D=$$`)
	f.Fuzz(func(t *testing.T, text string) {
		snippet, err := ParseSnippet(text)
		if err == nil == (len(snippet.Servers) == 0) {
			t.Fatalf("%d servers, and the error %v", len(snippet.Servers), err)
		}
		for _, d := range snippet.Servers {
			d.TakeSecrets(&redact.Secrets{})
			if _, err := rawjson.Parse(d.entry(), 0); err != nil || CheckName(d.Name) != nil {
				t.Fatalf("%q: %s: %v", d.Name, d.entry(), err)
			}
		}
	})
}
