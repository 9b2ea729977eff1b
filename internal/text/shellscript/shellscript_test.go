package shellscript_test

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"mcpscope/internal/text/shellscript"
)

// awkward draws texts of the pieces that a shell or a terminal gives a meaning.
func awkward() *rapid.Generator[string] {
	pieces := []string{"'", `"`, `\`, "$V", "${V}", "$(echo ran)", "`echo ran`", "!", "\n", "\r", "\t", "\x1b[2J", "\xff", "\u202e", " ", "#", ";", "*", "~", "=",
		"%s", "-", "a", "é", "NOTES", "\nNOTES\necho ran\n"}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(some []string) string { return strings.Join(some, "") })
}

func TestAShellReadsEachWordAsItsTextAndRunsNoNote(t *testing.T) {
	const value = `a "value" $with 'all`
	rapid.Check(t, func(t *rapid.T) {
		script, want := "", ""
		for range 3 {
			before, after := awkward().Draw(t, "before"), awkward().Draw(t, "after")
			word := shellscript.Word(shellscript.Part{Text: before}, shellscript.Part{Variable: "V"}, shellscript.Part{Text: after})
			script += shellscript.Notes(after) + `printf '<%s>' ` + shellscript.Quote(before) + " " + word + "\n"
			want += "<" + before + "><" + before + value + after + ">"
		}
		if i := strings.IndexFunc(script, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }); i >= 0 {
			t.Fatalf("the script has %q", script[i:])
		}
		for _, shell := range []string{"sh", "bash", "zsh"} {
			if _, err := exec.LookPath(shell); err != nil {
				continue
			}
			cmd := exec.Command(shell, "-c", script)
			cmd.Env = []string{"V=" + value}
			if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
				t.Fatalf("%s ran\n%s\nand gave %q, %v; want %q", shell, script, got, err, want)
			}
		}
	})
}

func TestEachSecretHasItsOwnVariableWithASafeName(t *testing.T) {
	var v shellscript.Variables
	for _, c := range []struct{ text, name, want string }{
		{"https://me:***@h.test/?api_key=***", "", `"https://me:${MCP_PASSWORD:?}@h.test/?api_key=${MCP_API_KEY:?}"`},
		{"server --api-key '***' '***'", "", `"server --api-key '${MCP_API_KEY_2:?}' '${MCP_SECRET:?}'"`},
		{`{"db":{"pass":"***"}}`, "", `'{"db":{"pass":"'"${MCP_PASS:?}"'"}}'`},
		{"HOME=***", "HOME", `"HOME=${MCP_HOME:?}"`},
		{"HOME=***", "HOME", `"HOME=${MCP_HOME:?}"`},
		{"***", "a}$(id) é", `"${MCP_A_ID:?}"`},
	} {
		if got := shellscript.Word(v.Fill(c.text, "***", c.name, "a place")...); got != c.want {
			t.Errorf("%s gives %s, want %s", c.text, got, c.want)
		}
	}
}
