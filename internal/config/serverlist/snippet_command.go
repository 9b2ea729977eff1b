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
	setVariable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t]*(?:[$>%] +)?(?:export |set |\$env:)(\w+) ?=`)
	})
	// lineGoesOn matches the end of a line that goes on, in sh, cmd and PowerShell.
	lineGoesOn    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\\| \^| ` + "`" + `)$`) })
	angleExample  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([A-Za-z][\w .-]*)>`) })
	shellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$([A-Z_][A-Z0-9_]*)\b`) })
)

// Characters for private use hide an example such as <API KEY> from the shell's syntax, and a $ that is quoted from fromShell.
const hiddenOpen, hiddenClose, hiddenSpace, hiddenDollar = "\ue000", "\ue001", "\ue002", "\ue003"

func quoteExamples(line string) string {
	return angleExample().ReplaceAllStringFunc(line, strings.NewReplacer("<", hiddenOpen, ">", hiddenClose, " ", hiddenSpace).Replace)
}

func unquoteExamples(text string) string {
	return strings.NewReplacer(hiddenOpen, "<", hiddenClose, ">", hiddenSpace, " ", hiddenDollar, "$").Replace(text)
}

// shellPart returns a command without its comment, and hides each $NAME in single quotes. If the command is inline
// code of Markdown, it ends at the backtick. A ${NAME} stays, since the client expands that.
func shellPart(line string, inline bool) string {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(line):
			i++
			if line[i] == '$' {
				out.WriteString(hiddenDollar)
				continue
			}
			out.WriteByte(c)
		case c == quote:
			quote = 0
		case c == '$' && quote == '\'' && nameLength(line[i+1:]) > 0:
			out.WriteString(hiddenDollar)
			continue
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '`' && inline, c == '#' && i > 0 && (line[i-1] == ' ' || line[i-1] == '\t'):
			return out.String()
		}
		out.WriteByte(line[i])
	}
	return out.String()
}

// fromShell converts the texts of a command line, in which a shell would have expanded $NAME in any word.
func (d *Definition) fromShell() {
	d.Name = unquoteExamples(d.Name)
	d.change(func(at slot, text string) string {
		if strings.Contains(text, "$(") || strings.Count(text, "`") > 1 {
			d.note("No shell runs the $(…) or `…` in %s: write its output in its place.", at)
		}
		text = ownText(shellVariable().ReplaceAllString(text, "$${$1}"), nil)
		return unquoteExamples(strings.ReplaceAll(text, hiddenDollar, "$$"))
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
		words, fault := firstCommand(block[at[3]:], strings.HasSuffix(block[:at[2]], "`"))
		var servers []Definition
		if fault == nil {
			servers, fault = readAddCommand(words, block[at[2]:at[3]])
		}
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("line %d: %w", 1+strings.Count(block[:at[2]], "\n"), fault))
		}
		for _, d := range servers {
			for _, set := range setVariable().FindAllStringSubmatch(block[:at[2]], MaxSnippetServers) {
				if _, given := d.Env[set[1]]; !given && !strings.Contains(d.entry().String(), "${"+set[1]) {
					d.note("The text also sets %s, outside the command. Add it as a variable if the server needs it.", set[1])
				}
			}
			all = append(all, d)
		}
	}
	return all, err
}

const maxCommandLines = 100

// firstCommand splits the command that a text starts with. It goes on after lineGoesOn, and inside quotes.
func firstCommand(text string, inline bool) (words []string, err error) {
	command, count := "", 0
	for line := range strings.Lines(text + "\n") {
		line = strings.TrimRight(line, " \t\n")
		command, count = command+line, count+1
		if lineGoesOn().MatchString(line) && count < maxCommandLines {
			command = command[:len(command)-1] + " "
			continue
		}
		var fault error
		words, fault = shellwords.Split(quoteExamples(shellPart(command, inline)))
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
		for i+1 < len(words) && isFurtherValue(flag, words[i+1]) {
			i++
			if err := d.readAddFlag(flag, words[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	return rest, nil
}

// isFurtherValue is for Claude Code, which takes several variables or headers after one flag.
func isFurtherValue(flag, word string) bool {
	if flag == "-H" || flag == "--header" {
		name, _, found := strings.Cut(word, ": ")
		return found && !strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
	}
	n := nameLength(word)
	return (flag == "-e" || flag == "--env") && n > 0 && strings.HasPrefix(word[n:], "=")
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
