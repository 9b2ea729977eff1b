package serverlist

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/target"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/wire/rawjson"
)

// This file reads the commands with which Claude Code, Codex, Gemini CLI and VS Code add a server.

var (
	addCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t]*(?:[$>%] +)?` + "`?" + `((?:claude|codex|gemini) +mcp +add(?:-json)?|(?:code|code-insiders|cursor) +--add-mcp)\s`)
	})
	angleExample  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([A-Za-z][\w .-]*)>`) })
	shellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$([A-Z_][A-Z0-9_]*)\b`) })
)

// Characters for private use hide an example such as <API KEY> from the shell's syntax.
const hiddenOpen, hiddenClose, hiddenSpace = "\ue000", "\ue001", "\ue002"

func quoteExamples(line string) string {
	return angleExample().ReplaceAllStringFunc(line, strings.NewReplacer("<", hiddenOpen, ">", hiddenClose, " ", hiddenSpace).Replace)
}

func unquoteExamples(text string) string {
	return strings.NewReplacer(hiddenOpen, "<", hiddenClose, ">", hiddenSpace, " ").Replace(text)
}

// fromShell converts the texts of a command line, in which a shell would have expanded $NAME in any word.
func (d *Definition) fromShell() {
	d.Name = unquoteExamples(d.Name)
	d.change(func(_ slot, text string) string {
		return ownText(shellVariable().ReplaceAllString(unquoteExamples(text), "$${$1}"), nil)
	})
}

// readAddCommands returns nothing if the block has no such command.
func readAddCommands(block string) (all []Definition, err error) {
	block = strings.Map(func(r rune) rune {
		if pasted.IsOddSpace(r) {
			return ' '
		}
		return r
	}, block)
	starts := addCommand().FindAllStringSubmatchIndex(block, MaxSnippetServers+1)
	for _, at := range starts {
		words, fault := firstCommand(block[at[3]:])
		var servers []Definition
		if fault == nil {
			servers, fault = readAddCommand(words, block[at[2]:at[3]])
		}
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("line %d: %w", 1+strings.Count(block[:at[2]], "\n"), fault))
		}
		all = append(all, servers...)
	}
	return all, err
}

const maxCommandLines = 100

// firstCommand splits the command that a text starts with. It goes on after a backslash, and inside quotes.
func firstCommand(text string) (words []string, err error) {
	command, count := "", 0
	for line := range strings.Lines(text + "\n") {
		line, continues := strings.CutSuffix(strings.TrimRight(line, " \t\n"), `\`)
		command, count = command+line, count+1
		if continues && count < maxCommandLines {
			command += " "
			continue
		}
		var fault error
		words, fault = shellwords.Split(quoteExamples(strings.TrimSuffix(command, "`")))
		if fault == nil {
			return words, nil
		}
		if err == nil {
			err = fault
		}
		if count >= maxCommandLines {
			break
		}
		command += "\n"
	}
	return nil, err
}

// readAddCommand reads the words after a command such as "claude mcp add".
func readAddCommand(words []string, command string) ([]Definition, error) {
	d := Definition{Target: target.Target{Header: http.Header{}, Env: map[string]string{}}}
	rest, err := d.readAddFlags(words)
	switch {
	case err != nil:
		return nil, err
	case !strings.HasSuffix(command, "add"):
		return readAddedJSON(rest)
	case len(rest) == 0 || len(rest) == 1 && d.URL == "":
		return nil, fmt.Errorf("%q needs a name, and then a URL or a command", command)
	}
	d.Name, rest = rest[0], rest[1:]
	if len(rest) == 1 && (strings.Contains(rest[0], "://") || d.Transport == target.HTTP || d.Transport == target.SSE) {
		d.URL, rest = rest[0], nil
	}
	if d.URL == "" {
		d.Transport, d.Command = target.Stdio, rest
		if len(rest) == 1 {
			d.Command = Server{Command: rest[0], entry: rawjson.Object()}.Definition().Command // it may be a whole line in quotes
		}
	}
	d.fromShell()
	return []Definition{d}, nil
}

// readAddedJSON reads an entry that is given as one word, with or without a name before it.
func readAddedJSON(words []string) ([]Definition, error) {
	if len(words) == 0 || len(words) > 2 {
		return nil, errors.New("expected the server's entry as JSON, in quotes")
	}
	servers, err := readJSONPart([]byte(unquoteExamples(words[len(words)-1])))
	if err != nil {
		return nil, fmt.Errorf("in its JSON: %w", err)
	}
	if len(servers) == 1 && len(words) == 2 {
		servers[0].Name = unquoteExamples(words[0])
	}
	return servers, nil
}

// readAddFlags takes the client's own flags, and returns the other words. After the server's program, the
// flags are that program's, unless a -- follows. After a URL they are the client's.
func (d *Definition) readAddFlags(words []string) (rest []string, err error) {
	for i := 0; i < len(words); i++ {
		flag, value, attached := strings.Cut(words[i], "=")
		inProgram := len(rest) >= 2 && !strings.Contains(rest[1], "://") && !strings.HasPrefix(rest[1], "{") && !slices.Contains(words[i:], "--")
		switch {
		case words[i] == "--":
			return append(rest, words[i+1:]...), nil
		case inProgram || !strings.HasPrefix(flag, "-"):
			rest = append(rest, words[i])
			continue
		case flag == "--trust" || flag == "--client-secret":
			d.note("The flag %s is left out, since mcpscope has no use for it here.", flag)
			continue
		case !attached && i+1 == len(words):
			return nil, fmt.Errorf("%s needs a value", flag)
		case !attached:
			i++
			value = words[i]
		}
		if err := d.readAddFlag(flag, value); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		// Claude Code takes several variables after one flag.
		for (flag == "-e" || flag == "--env") && i+1 < len(words) && isAssignment(words[i+1]) {
			i++
			if err := d.readAddFlag(flag, words[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	return rest, nil
}

func isAssignment(word string) bool {
	n := nameLength(word)
	return n > 0 && strings.HasPrefix(word[n:], "=")
}

func (d *Definition) readAddFlag(flag, value string) (err error) {
	switch flag {
	case "-t", "--transport":
		d.Transport, err = target.ParseTransport(value)
	case "-e", "--env":
		var name string
		name, value, err = target.ParseVariable(value)
		d.Env[name] = value
	case "-H", "--header":
		var header http.Header
		header, err = target.ParseHeaders(value)
		maps.Copy(d.Header, header)
	case "--url":
		d.URL = value
	case "--bearer-token-env-var":
		d.Header.Set("Authorization", "Bearer ${"+value+"}")
	case "-s", "--scope":
	case "--timeout", "--description", "--include-tools", "--exclude-tools", "--client-id", "--callback-port":
		d.note("The flag %s is left out, since mcpscope has no use for it here.", flag)
	default:
		err = errors.New("this flag is not known. If it is the server's, put -- before the server's command")
	}
	return err
}
