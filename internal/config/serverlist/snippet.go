package serverlist

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/target"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	maxSnippetBytes = 256 << 10
	// MaxSnippetServers bounds the servers that are added at once.
	MaxSnippetServers = 50
)

// Snippet is the servers in a text that was copied from a README.
type Snippet struct {
	Servers []Offered
	Skipped []string // why other parts of the text give no server
}

// Offered is one server of a Snippet.
type Offered struct {
	Definition
	// Alternative says that an earlier one has the same name in the text, as with a README's commands for npx and Docker.
	Alternative bool
	given       string // that name
}

var errNoServer = errors.New(`no server was found: expected JSON with a "command" or a "url", a [mcp_servers.NAME] table, or a "claude mcp add" line`)

// IsSnippet reports whether a line is JSON or a client's command to add a server, and so no URL or command of a server.
func IsSnippet(line string) bool {
	return jsonStart().MatchString(pasted.Trim(line)) && strings.Contains(line, `":`) || addCommand().MatchString(line)
}

// ParseSnippet reads what Read does, and also parts of such a file, the Markdown around it, and the
// commands with which clients add a server. Example values become references.
func ParseSnippet(text string) (Snippet, error) {
	if len(text) > maxSnippetBytes {
		return Snippet{}, &limit.Error{What: "the text is larger", Limit: limit.Bytes(maxSnippetBytes)}
	}
	blocks := pasted.Blocks(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text))
	var snippet Snippet
	var faults []error
	for _, block := range blocks {
		servers, err := readBlock(block, len(blocks) == 1)
		if err != nil {
			faults = append(faults, err)
		}
		for _, d := range servers {
			snippet.add(d)
		}
	}
	if len(snippet.Servers) == 0 {
		return Snippet{}, cmp.Or(errors.Join(faults...), errNoServer)
	}
	if len(snippet.Servers) > MaxSnippetServers {
		return Snippet{}, &limit.Error{What: "the text has more servers", Limit: fmt.Sprint(MaxSnippetServers)}
	}
	for _, err := range faults {
		snippet.Skipped = append(snippet.Skipped, strings.Split(err.Error(), "\n")...)
	}
	return snippet, nil
}

// add leaves out a repetition, since a README often has the same entry for each client.
func (s *Snippet) add(d Definition) {
	if len(s.Servers) > MaxSnippetServers {
		return
	}
	given := d.Name
	d.Name = GuessName(d.Target)
	if given != "" {
		d.Name = NameFrom(given)
	}
	if given == "" {
		d.note("The text gives the server no name, so %q is a guess.", d.Name)
	} else if CheckName(given) == nil {
		d.Name = given
	} else {
		d.note("The name %q is changed, so that it can be typed in a call.", given)
	}
	d.referToExamples()
	offered := Offered{Definition: d, given: d.Name}
	var taken []string
	for _, other := range s.Servers {
		sameName := strings.EqualFold(other.given, offered.given)
		if other.entry().Equal(d.entry()) && (sameName || given == "") {
			return
		}
		offered.Alternative, taken = offered.Alternative || sameName, append(taken, other.Name)
	}
	if offered.Alternative {
		offered.note("The text has several servers named %q. They may be alternatives, of which you need only one.", d.Name)
	}
	offered.Name = FreeName(d.Name, taken)
	s.Servers = append(s.Servers, offered)
}

// readBlock returns the servers in one code block, whose lines have their numbers in the whole text. With an
// error there may be some too. A plain command counts only if it stands alone, since others install or build.
func readBlock(block string, alone bool) ([]Definition, error) {
	if servers, err := readAddCommands(block); servers != nil || err != nil {
		return servers, err
	}
	text := []byte(pasted.Unquote(block))
	start := bytes.TrimSpace(standardize(pasted.JSON(string(text))))
	plain := []byte(pasted.Dedent(string(text)))
	switch {
	case isTOML("", plain) || isYAML("", plain):
		root, err := document("", plain)
		if err != nil {
			return nil, withLine(err)
		}
		return definitionsIn(root, nil)
	case jsonStart().Match(start):
		return readJSONPart(text)
	case !alone || len(start) == 0:
		return nil, nil
	}
	line := pasted.Trim(strings.ReplaceAll(string(text), "\\\n", " "))
	if strings.Contains(line, "\n") {
		if at := jsonLine().FindStringIndex(block); at != nil {
			return nil, fmt.Errorf("line %d: there is other text before this JSON: paste only the JSON", 1+strings.Count(block[:at[0]], "\n"))
		}
		return nil, nil
	}
	t, err := ParseTarget(quoteExamples(shellPart(line, false)), "")
	if err != nil {
		return nil, err
	}
	d := Definition{Target: t}
	d.fromShell()
	if t.URL == "" {
		d.note("The text is no config entry, so it is taken as the command that starts the server.")
	}
	return []Definition{d}, nil
}

var (
	jsonStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[{\[]|["“'][^"”'\n]*["”']\s*:|(?:\.\.\.|…),?\s)`)
	})
	jsonLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(?:\{|"[^"\n]*"\s*:)`) })
	// ellipsis matches a line that stands for the reader's other entries.
	ellipsis = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(?:\.\.\.|…)[^"{}\[\]\n]*$`) })
	position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?::(\d+):(\d+))?: `) })
)

// withLine words the position in an error of document, for a text that has no path.
func withLine(err error) error {
	if at := position().FindStringSubmatch(err.Error()); at != nil && at[1] != "" {
		return fmt.Errorf("line %s, column %s: %s", at[1], at[2], err.Error()[len(at[0]):])
	}
	return errors.New(strings.TrimPrefix(err.Error(), ": "))
}

// readJSONPart reads an object, or members without the braces around them.
func readJSONPart(text []byte) ([]Definition, error) {
	text = standardize(ellipsis().ReplaceAll(pasted.JSON(string(text)), nil))
	text = bytes.TrimSuffix(bytes.TrimRight(text, " \t\n"), []byte(","))
	added := 0
	if start := bytes.TrimSpace(text); !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("[")) {
		text, added = slices.Concat([]byte("{\n"), text, []byte("}")), 1
	}
	root, err := rawjson.Parse(text, 0)
	if e, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d, column %d: %s", e.Line-added, e.Column, e.Cause)
	}
	if err != nil {
		return nil, err
	}
	if root.IsArray() {
		root = rawjson.Object(rawjson.M("mcpServers", root))
	}
	return definitionsIn(root, root.Get("inputs"))
}

func isEntry(v rawjson.Value) bool {
	command := v.Get("command")
	return command.IsString() || command.IsArray() || command.Get("path").IsString() ||
		slices.ContainsFunc([]string{"url", "serverUrl", "httpUrl"}, func(key string) bool { return v.Get(key).IsString() || v.Get("transport").Get(key).IsString() })
}

// definitionsIn finds the servers in a whole list, in an object of entries, or in one entry.
func definitionsIn(root, inputs rawjson.Value) ([]Definition, error) {
	bare := &listReader{owner: foreign, inputs: inputs, index: map[string]int{}}
	put := func(name string, entry rawjson.Value) {
		if isOpencodeEntry(entry) {
			bare.readOpencodeEntry(name, entry)
		} else {
			bare.put(bare.server(name, entry))
		}
	}
	rest := root
	if isEntry(root) {
		put(root.Get("name").Text(), root.With("name", nil).With("inputs", nil))
		rest = rawjson.Object()
	}
	for name, entry := range rest.Members() {
		// A registry's server.json has a "repository" with a "url".
		if isEntry(entry) && name != "repository" {
			put(name, entry)
			rest = rest.With(name, nil)
		}
		// Some editors keep the list among their settings, under a key of their own.
		if inner := entry.Get("mcpServers"); inner.Exists() && !root.Get("mcpServers").Exists() {
			rest = rest.With("mcpServers", inner)
		} else if strings.HasSuffix(name, ".mcpServers") {
			rest = rest.With("mcpServers", entry)
		}
	}
	listed := &listReader{root: rest, owner: foreign, index: map[string]int{}}
	if err := listed.readAll(); err != nil {
		return nil, withLine(err)
	}
	var all []Definition
	var faults []error
	for _, s := range slices.Concat(listed.servers, bare.servers) {
		if s.Problem != nil {
			faults = append(faults, errors.New(strings.Replace(withLine(s.Problem).Error(), `server "": `, "", 1)))
			continue
		}
		d := s.Definition()
		if slices.ContainsFunc(slices.Concat(listed.Warnings, bare.Warnings), func(w string) bool { return strings.Contains(w, fmt.Sprintf("%q", s.Name)) }) {
			d.note("The text defines %q twice. The last one is used.", s.Name)
		}
		all = append(all, d)
	}
	return all, errors.Join(faults...)
}

// GuessName makes a name of the host, or of the package or script that is run.
func GuessName(t target.Target) string { return NameFrom(guessName(t)) }

func guessName(t target.Target) string {
	if u, err := url.Parse(substitute(t.URL, true, func(placeholder) string { return "1" })); err == nil && u.Hostname() != "" {
		labels := strings.Split(u.Hostname(), ".")
		if target.IsLoopback(u.Hostname()) || !strings.ContainsFunc(u.Hostname(), func(r rune) bool { return r > '9' }) {
			return "local"
		}
		return labels[max(0, len(labels)-2)]
	}
	runners := []string{"npx", "bunx", "pnpm", "dlx", "uvx", "uv", "pipx", "run", "node", "deno", "bun", "python", "python3", "docker", "podman", "cmd", "c", "go", "java", "dotnet", "fastmcp"}
	withValue := []string{"-e", "--env", "-v", "--volume", "--mount", "--name", "--directory", "--from", "--with", "--python", "--project", "--env-file", "--network", "-p"}
	for i, word := range new(redact.Secrets).Arguments(t.Command) {
		name := path.Base(strings.ReplaceAll(word, `\`, "/"))
		name = name[:len(name)-len(path.Ext(name))]
		if strings.HasPrefix(word, "-") || slices.Contains(runners, name) || i > 0 && slices.Contains(withValue, t.Command[i-1]) {
			continue
		}
		name, _, _ = strings.Cut(name, "@")
		name, _, _ = strings.Cut(name, ":")
		if scope, _, _ := strings.Cut(word, "/"); name == "mcp" && strings.HasPrefix(scope, "@") {
			return scope
		}
		return strings.TrimPrefix(strings.TrimPrefix(name, "mcp-"), "server-")
	}
	return ""
}
