//go:build unix

package doctor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
)

const desktop, code, vscode, cursor, codex, gemini = "@/Claude/claude_desktop_config.json", "project/.mcp.json", "project/.vscode/mcp.json",
	".cursor/mcp.json", ".codex/config.toml", ".gemini/settings.json"

// readConfigs makes a home folder with files, which are names and texts in turn, and reads it from its project.
func readConfigs(t *testing.T, files ...string) *finding.Report {
	t.Helper()
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": "", "CODEX_HOME": "", "CLAUDE_CONFIG_DIR": "", "PATH": home + "/bin:/usr/bin:/bin", "SET_ONE": "1"} {
		t.Setenv(name, value)
	}
	config, _ := os.UserConfigDir()
	files = append(files, "bin/launcher", "", "bin/docker", "", "bin/npx", "", "project/server.sh", "", "other/tool.sh", "")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(home, files[i])
		if rest, found := strings.CutPrefix(files[i], "@"); found {
			path = config + rest
		}
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], "HOMEDIR", home)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(home + "/project")
	report, err := doctor.ReadConfig("", clients.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func one(entry string) string { return `{"mcpServers": {"a": ` + entry + `}}` }

func TestEachClientIsJudgedByItsOwnRules(t *testing.T) {
	for _, c := range []struct{ file, text, code, says string }{
		{desktop, one(`{"command": "launcher"}`), "command-not-on-path", "/bin/launcher"},
		{code, one(`{"command": "launcher"}`), "", ""},
		{code, one(`{"command": "launcher --fast"}`), "command-not-split", `"args": ["--fast"]`},
		{cursor, one(`{"command": "launcher --fast"}`), "", ""},
		{code, one(`{"command": "npx", "args": ["-y pkg"]}`), "command-not-split", `["-y","pkg"]`},
		{code, one(`{"command": "API_KEY=x launcher"}`), "command-not-split", `Move API_KEY into "env"`},
		{code, one(`{"command": "HOMEDIR/bin/launcher "}`), "file-not-found", "Remove the space"},
		{code, one(`{"command": "sh", "args": ["\"HOMEDIR/other/tool.sh\""]}`), "file-not-found", "Remove the quotes"},
		{code, one(`{"command": "launcher", "args": ["C:\tools\new.py"]}`), "entry-invalid", "backslash"},
		{code, one(`{"command": "~/bin/launcher"}`), "path-not-expanded", "/bin/launcher"},
		{vscode, `{"servers": {"a": {"command": "~/bin/launcher"}}} // fine`, "", ""},
		{desktop, one(`{"command": "sh", "args": ["server.sh"]}`), "wrong-folder", "/project/server.sh"},
		{code, one(`{"command": "sh", "args": ["server.sh"]}`), "", ""},
		{code, one(`{"command": "sh", "args": ["tool.sh"], "cwd": "HOMEDIR/other"}`), "wrong-folder", `"cwd"`},
		{gemini, one(`{"command": "sh", "args": ["tool.sh"], "cwd": "HOMEDIR/other"}`), "", ""},
		{desktop, one(`{"command": "sh", "args": ["-c", "exec $HOME/x"], "env": {"KEY": "${SET_ONE}"}}`), "variable-not-substituted", "${SET_ONE}"},
		{desktop, one(`{"command": "sh", "args": ["-c", "exec $HOME/x"], "env": {"PASSWORD": "pa$$WORD1"}}`), "", ""},
		{cursor, one(`{"url": "https://example.com", "headers": {"Authorization": "Bearer ${SET_ONE}"}}`), "variable-not-substituted", "${env:SET_ONE}"},
		{code, one(`{"command": "launcher", "env": {"KEY": "${env:SET_ONE}"}}`), "variable-not-substituted", "as ${SET_ONE}"},
		{code, one(`{"command": "${UNSET_ONE:-launcher}", "env": {"KEY": "${SET_ONE}"}}`), "", ""},
		{codex, "[mcp_servers.a]\ncommand = 'launcher'\nenv = {KEY = '$SET_ONE'}", "variable-not-substituted", "env_vars"},
		{codex, "[mcp_servers.a]\nurl = 'https://example.com'\nbearer_token = 'abc'", "entry-invalid", "bearer_token_env_var"},
		{vscode, `{"servers": {"a": {"command": "launcher", "args": ["${input:key}"]}}}`, "entry-invalid", `"inputs"`},
		{code, one(`{"url": "https://example.com"}`), "type-missing", `"type": "http"`},
		{cursor, one(`{"url": "https://example.com"}`), "", ""},
		{code, one(`{"type": "streamableHttp", "url": "https://example.com"}`), "entry-invalid", `"type": "http"`},
		{desktop, one(`{"url": "https://example.com"}`), "url-not-supported", "mcp-remote"},
		{code, one(`{"command": "launcher", "env": {"PORT": 80}}`), "entry-invalid", "quotes"},
		{code, one(`{"command": "docker", "args": ["run", "--rm", "image"]}`), "stdin-closed", "-i"},
		{code, one(`{"command": "docker", "args": ["run", "-i", "image", "-e", "API_KEY"]}`), "option-after-image", "-e"},
		{code, one(`{"command": "docker", "args": ["run", "--rm", "-e", "API_KEY", "-i", "image", "-t", "stdio"]}`), "", ""},
		{code, "{\"mcpServers\": {\n\"a\": {\"command\": \"launcher\"},\n\"a\": {\"command\": \"launcher\"}}}", "name-repeated", "lines 2 and 3"},
		{vscode, one(`{"command": "launcher"}`), "entry-misplaced", `"servers"`},
		{".claude/settings.json", one(`{"command": "launcher"}`), "entry-misplaced", ".mcp.json"},
		{desktop, one(`{"command": "sh",}`), "config-unreadable", "comma"},
		{desktop, "\n", "config-unreadable", "empty"},
		{desktop, "\ufeff{}", "config-unreadable", "byte order mark"},
		{desktop, `{"mcpServers": {"a": {"command": "C:\Users"}}}`, "config-unreadable", ":1:"},
		{code, one(`{"command": "missing", "disabled": true}`), "", ""},
	} {
		t.Run(c.code, func(t *testing.T) {
			report := readConfigs(t, c.file, c.text)
			if root := report.Cause(); root != nil {
				expect(t, root, c.code, c.says)
			} else if c.code != "" || len(report.Findings) == 0 {
				t.Errorf("%s has no root cause: %+v", c.text, report.Findings)
			}
		})
	}
}

func TestAnEntryThatAnotherHidesGetsAWarningAndNoSecretIsShown(t *testing.T) {
	report := readConfigs(t, ".claude.json", one(`{"command": "launcher", "args": ["--token", "hunter2-hunter2"]}`),
		code, `{"mcpServers": {"a": {"type": "http", "url": "https://example.com/?api_key=hunter2-hunter2"}, "b": {"command": "launcher --password hunter2-hunter2"}}}`)
	var text strings.Builder
	_ = report.Write(&text, finding.JSON, finding.Options{})
	if !strings.Contains(text.String(), "name-hidden") || !strings.Contains(text.String(), "command-not-split") || strings.Contains(text.String(), "hunter2") {
		t.Error(text.String())
	}
}

func TestNoValueOfASecretVariableIsShown(t *testing.T) {
	t.Setenv("MY_API_KEY", "hunter2-hunter2")
	for _, entry := range []string{`{"command": "npx -y pkg ${MY_API_KEY}"}`, `{"command": "${MY_API_KEY}"}`,
		`{"type": "http", "url": "example.invalid/${MY_API_KEY}/mcp"}`, `{"command": "launcher", "env": {"DB_PASSWORD": "p@$HUNTER2!x"}}`} {
		report := readConfigs(t, code, one(entry))
		var text strings.Builder
		_ = report.Write(&text, finding.JSON, finding.Options{})
		if report.Overall == finding.Pass || strings.Contains(strings.ToLower(text.String()), "hunter2") {
			t.Error(text.String())
		}
	}
}

func TestAFileWithoutServersDoesNotPass(t *testing.T) {
	if report := readConfigs(t, code, "{}"); report.Overall != finding.Warn || report.Findings[0].Code != "no-entries" {
		t.Errorf("%+v", report)
	}
}

func TestAnyEntryGivesAReport(t *testing.T) {
	values := []string{`null`, `1`, `""`, `" "`, `"'"`, `[]`, `[null]`, `{}`, `{"a": {}}`, `"${"`, `"${}"`, `["run"]`}
	var entries []string
	for _, key := range []string{"command", "args", "env", "url", "type", "cwd", "headers"} {
		for _, value := range values {
			name := strings.Repeat("n", len(entries))
			entries = append(entries, `"`+name+`": {"`+key+`": `+value+`}`, `"`+name+`+": {"command": "docker", "`+key+`": `+value+`}`)
		}
	}
	text := `{"mcpServers": {` + strings.Join(entries, ",") + `}}`
	if report := readConfigs(t, code, text, cursor, text, desktop, text); len(report.Findings) < 3*len(entries) {
		t.Errorf("%d findings for %d entries in each of three files", len(report.Findings), len(entries))
	}
}
