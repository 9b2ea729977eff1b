package load

import (
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/text/shellscript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// maxCommandArguments is the size of arguments from which a command names a file in their place.
const maxCommandArguments = 8 << 10

// Command returns the shell command for the same run, with the secrets masked. yes adds --yes.
func Command(profile connect.Profile, secrets *redact.Secrets, tool string, all []Arguments, choices Choices, yes bool) string {
	var lines []byte
	for _, arguments := range all {
		if len(lines) <= maxCommandArguments {
			lines = append(append(lines, secrets.Message(arguments.Value)...), '\n')
		}
	}
	var single rawjson.Value
	if len(all) == 1 && len(lines) <= maxCommandArguments {
		single = rawjson.Container(lines)
	}
	words := []string{profile.ToolCommand("load", tool, single)}
	for _, choice := range AllChoices() {
		if value, given := choices[choice]; given {
			words = append(words, "--"+string(choice), shellscript.Quote(value))
		}
	}
	if yes {
		words = append(words, "--yes")
	}
	switch {
	case len(lines) > maxCommandArguments:
		words = append(words, "--args @arguments.jsonl")
	case len(all) > 0 && !single.Exists():
		// Each line starts with a brace, so none ends the text early.
		words = append(words, "--args - <<'END'\n"+string(lines)+"END")
	}
	return strings.Join(words, " ")
}
