package setup

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// The codes of the findings about an entry that has no fault.
const (
	codeSound    = "entry-sound"
	codeDisabled = "entry-disabled"
)

// entry is one server in a file, as one client reads it.
type entry struct {
	file    *file
	client  *client
	name    string
	keys    []string // that lead to it
	value   rawjson.Value
	project string

	findings []finding.Finding
	secrets  *redact.Secrets // gets the secret values that are substituted; may be nil
	// unknown says that a value is not known until the client runs, so the files cannot be looked at.
	unknown bool
}

func (e *entry) subject() string { return e.file.subject(e.keys...) }

// report notes a finding about a key of the entry, or with "" about all of it.
func (e *entry) report(f finding.Finding, key string) {
	f.Subject = e.subject()
	if key != "" {
		f.Pointer = "/" + key
	}
	e.findings = append(e.findings, f)
}

func (e *entry) broken() bool {
	return slices.ContainsFunc(e.findings, func(f finding.Finding) bool { return f.Status == finding.Fail })
}

func (e *entry) learnSecrets(secrets *redact.Secrets) {
	e.secrets = secrets
	secrets.AddCommand(e.value.Get("command").Text())
	secrets.AddArguments(e.value.Get("args").Texts())
	secrets.AddURL(e.url())
	for _, key := range []string{"env", "headers", "http_headers"} {
		for name, value := range e.value.Get(key).Members() {
			if !strings.Contains(value.Text(), "${") && !e.isWhole(placeholders().FindString(value.Text()), key+"/"+name) {
				secrets.AddNamed(name, value.Text())
			}
		}
	}
}

var urlKeys = []string{"url", "httpUrl", "serverUrl", "uri", "baseUrl"}

func (e *entry) urlKey() string {
	i := slices.IndexFunc(urlKeys, func(key string) bool { return e.value.Get(key).Exists() })
	if i < 0 {
		return ""
	}
	return urlKeys[i]
}

func (e *entry) url() string { return e.value.Get(e.urlKey()).Text() }

// judge returns what the client will do with the entry. The first failure is the one that it meets first.
func (e *entry) judge() []finding.Finding {
	if e.value.Get("disabled").IsTrue() || e.value.Get("enabled").IsFalse() {
		e.report(finding.Finding{Code: codeDisabled, Status: finding.Skip, Title: e.subject(), Detail: "It is turned off."}, "")
		return e.findings
	}
	if lines := e.file.Lines(e.keys...); len(lines) > 1 {
		e.report(nameRepeated.Finding(nil, "It is on lines %s. Only the last counts.", series(lines)), "")
	}
	e.judgeForm()
	does := ""
	switch {
	case e.broken():
	case e.value.Get("command").Exists():
		does = "start " + redact.Command(target.Join(e.judgeProcess()))
	default:
		does = "connect to " + redact.URL(e.judgeAddress())
	}
	e.report(finding.Finding{Code: codeSound, Status: finding.Pass, Title: e.subject(), Detail: e.readerName() + " will " + does}, "")
	return e.findings
}

func (e *entry) readerName() string {
	if len(e.file.readers) > 1 {
		return "A client"
	}
	return e.client.title()
}

func (e *entry) invalid(key, fix, detail string, args ...any) {
	f := entryInvalid.Finding(nil, detail, args...)
	f.Fix = fix
	e.report(f, key)
}

func (e *entry) judgeForm() {
	c, v, urlKey := e.client, e.value, e.urlKey()
	kind, isProcess := v.Get("type").Text(), v.Get("command").Exists()
	switch {
	case !v.IsObject():
		e.invalid("", "Put its keys into an object under the server's name.", "It is not an object.")
	case !isProcess && urlKey == "":
		e.judgeEmpty()
	case !isProcess && c.urlKeys == nil:
		e.report(urlNotRead.Finding(nil, `It has %q and no "command", so %s skips it or reports an invalid config.`, urlKey, c.title()), urlKey)
	case !isProcess && !slices.Contains(c.urlKeys, urlKey):
		e.invalid(urlKey, `Name it "url".`, "%s does not know the key %q, which is another client's.", c.title(), urlKey)
	case !isProcess && c.urlNeedsType && kind == "":
		f := typeMissing.Finding(nil, `%s finds no "command" in it, and skips it.`, c.title())
		if strings.HasSuffix(strings.TrimSuffix(e.url(), "/"), "/sse") {
			f.Fix = `Add "type": "sse", or "type": "http" if the server has Streamable HTTP there.`
		}
		e.report(f, "type")
	case kind != "" && c.types != nil && !slices.Contains(c.types, kind):
		meant, _ := target.ParseTransport(kind)
		e.invalid("type", fmt.Sprintf(`Write "type": %q.`, cmp.Or(meant, map[bool]string{true: "stdio", false: "http"}[isProcess])), "%s does not know the type %q.", c.title(), kind)
	case c.types != nil && kind != "" && (kind == target.Stdio) != isProcess && (urlKey == "" || !isProcess):
		e.invalid("type", `Use "stdio" with a command, and "http" with a URL.`, "The type %q does not fit its other keys.", kind)
	case isProcess && !v.Get("command").IsString():
		e.invalid("command", `Give the program as "command", and the rest as "args".`, `"command" must be a string.`)
	case isProcess && strings.TrimSpace(v.Get("command").Text()) == "":
		e.invalid("command", "Name the program.", `"command" is empty.`)
	case isProcess && strings.Contains(v.Get("command").Text(), "://") && !strings.Contains(v.Get("command").Text(), " "):
		e.invalid("command", `Give it as "url", with "type": "http".`, `"command" is a URL, and the client tries to start it as a program.`)
	case v.Get("args").Exists() && !v.Get("args").IsArray():
		e.invalid("args", "Write an array with one string for each argument.", `"args" must be an array.`)
	}
	if !e.broken() {
		e.judgeValues()
	}
}

func (e *entry) judgeEmpty() {
	var keys []string
	for key, inner := range e.value.Members() {
		if looksLikeEntry(inner) || key == e.client.container || key == "mcpServers" {
			f := misplaced.Finding(nil, "It has no command and no URL of its own, and %q is inside it.", key)
			f.Fix = fmt.Sprintf("Put each server directly under the file's one %q.", e.client.container)
			e.report(f, key)
			return
		}
		keys = append(keys, key)
	}
	fix := `Add "command" or "url".`
	if near := cmp.Or(suggest.Nearest("command", keys), suggest.Nearest("url", keys)); near != "" {
		fix = fmt.Sprintf(`Check the spelling of %q: the keys are "command" and "url".`, near)
	}
	e.invalid("", fix, "It has neither a command nor a URL.")
}

var escapedPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z]:.*[\t\n\r\x08\f]`) })

// judgeValues finds values of the wrong type, and keys that another client reads.
func (e *entry) judgeValues() {
	c, v := e.client, e.value
	for _, key := range []string{"command", "args", "cwd"} {
		if slices.ContainsFunc(append(v.Get(key).Texts(), v.Get(key).Text()), escapedPath().MatchString) {
			e.invalid(key, `Write each backslash twice, or use /.`, `A Windows path in %q has a control character: \t, \n, \r, \b and \f are read as escapes.`, key)
		}
	}
	for arg := range v.Get("args").Elements() {
		if !arg.IsString() && !c.trailingCommas {
			e.invalid("args", "Put it in quotes.", "The argument %s is not a string.", arg.Compact())
			return
		}
	}
	if env := v.Get("env"); env.Exists() && !env.IsObject() {
		e.invalid("env", `Write an object, as in {"NAME": "value"}.`, `"env" must be an object.`)
	}
	for name, value := range v.Get("env").Members() {
		if !value.IsString() && !c.trailingCommas { // the editors convert it
			e.invalid("env/"+name, "Put it in quotes.", "The value of %s is not a string.", name)
		}
	}
	instead := map[string]string{"environment": "env", "arguments": "args", "headers": c.headerKey, "http_headers": c.headerKey}
	for key, value := range v.Members() {
		f := keyIgnored.Finding(nil, "%s does not read %q.", c.title(), key)
		switch isProcess := v.Get("command").Exists(); {
		case isProcess && slices.Contains(c.notWithCommand, key) || !isProcess && slices.Contains(c.notWithURL, key):
			f = entryInvalid.Finding(nil, "%s refuses %q in this kind of entry, and then loads none of the file.", c.title(), key)
			f.Fix = "Remove it."
			if !isProcess {
				f.Fix += " Give a token with bearer_token_env_var, and other headers with http_headers."
			}
		case key == "cwd" && !c.readsCwd:
			f.Fix = "Use full paths. With uv, --directory sets the folder."
		case instead[key] != "" && instead[key] != key:
			f.Fix = fmt.Sprintf("Name it %q.", instead[key])
		case looksLikeEntry(value) && key != "env":
			f = misplaced.Finding(nil, "The entry %q is inside it. A closing brace is probably in the wrong place.", key)
		default:
			continue
		}
		e.report(f, key)
	}
}

// judgeAddress returns the URL as the entry has it.
func (e *entry) judgeAddress() string {
	address := e.expand(e.url(), e.urlKey())
	for name, value := range e.value.Get(e.client.headerKey).Members() {
		e.expand(value.Text(), e.client.headerKey+"/"+name)
	}
	if e.unknown || e.broken() {
		return e.url()
	}
	parsed, err := target.ParseURL(address)
	switch {
	case err != nil:
		e.invalid(e.urlKey(), "Correct the URL.", "%v", err)
	case !strings.Contains(address, "://"):
		e.invalid(e.urlKey(), "Write "+redact.URL(parsed), "The URL has no scheme.")
	case e.client.name == "codex" && strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse"):
		f := entryInvalid.Finding(nil, "The URL looks like one for HTTP+SSE, which Codex does not have.")
		f.Status, f.Title, f.Fix = finding.Warn, "The client may not speak the server's transport.", "Use the server's Streamable HTTP endpoint, often /mcp, or a stdio bridge."
		e.report(f, e.urlKey())
	}
	return e.url()
}

// launch returns how the client starts the entry's process.
func (e *entry) launch() local.Launch {
	c := e.client
	path := func(text, key string) string {
		if c.expandsHome {
			text = shellwords.ExpandHome(text)
		}
		return e.expand(text, key)
	}
	l := local.Launch{Command: []string{path(e.value.Get("command").Text(), "command")}, Dir: c.startFolder(e.project)}
	if words, err := shellwords.Split(l.Command[0]); c.splits && err == nil && len(words) > 0 {
		l.Command = words
	}
	for arg := range e.value.Get("args").Elements() {
		l.Command = append(l.Command, path(textOf(arg), "args"))
	}
	if cwd := e.value.Get("cwd").Text(); cwd != "" && c.readsCwd {
		l.Dir = process.In(l.Dir, path(cwd, "cwd"))
	}
	env := map[string]string{}
	for name, value := range e.value.Get("env").Members() {
		env[name] = e.expand(textOf(value), "env/"+name)
	}
	l.Env = process.NewEnvironment(c.inherited(e.value.Get("env_vars").Texts())).With(env).Pairs
	return l
}

func textOf(v rawjson.Value) string {
	if v.IsString() {
		return v.Text()
	}
	return v.String()
}

// judgeProcess returns the command as the entry has it.
func (e *entry) judgeProcess() []string {
	written := append([]string{e.value.Get("command").Text()}, e.value.Get("args").Texts()...)
	l := e.launch()
	if e.unknown || e.broken() {
		return written
	}
	if f, found := local.Foresee(l); found {
		inCwd := l
		inCwd.Dir = process.In(l.Dir, e.value.Get("cwd").Text())
		if _, stillFails := local.Foresee(inCwd); !stillFails {
			f = local.WrongFolder.Finding(nil, `%s The path is right for the entry's "cwd", but %s does not read that key.`, f.Detail, e.client.title())
			f.Fix = "Use a full path, which begins with " + inCwd.Dir + "."
		}
		e.report(inWordsOf(e.client, f), "")
		return written
	}
	if name := strings.ToLower(l.Command[0]); runtime.GOOS == "windows" && e.client.directSpawn && (name == "npx" || name == "npm") {
		e.invalid("command", `Write "command": "cmd", and begin "args" with "/c", "`+name+`".`, "On Windows %s is a batch file, which %s cannot start by itself.", name, e.client.title())
	}
	e.judgeOtherPaths(l)
	return written
}

// judgeOtherPaths warns of the paths that the server itself gets. It may or may not cope with them.
func (e *entry) judgeOtherPaths(l local.Launch) {
	if e.usesShell() {
		return
	}
	for _, arg := range l.Command[1:] {
		path := arg
		if flag, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(flag, "-") {
			path = value
		}
		var f finding.Finding
		switch {
		case strings.HasPrefix(path, "~/") || path == "~":
			f = local.NotExpanded.Finding(nil, "The server gets %s as it is. That works only if it expands ~ itself.", path)
			f.Fix = "Write the full path: " + shellwords.ExpandHome(path)
		case (strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") || path == ".") && e.client.folder != projectFolder && l.Dir == e.client.startFolder(""):
			f = local.WrongFolder.Finding(nil, "%s is relative, and %s starts the server in %s.", path, e.client.title(), l.Dir)
		case len(arg) > 2 && (arg[0] == '"' || arg[0] == '\'') && arg[len(arg)-1] == arg[0]:
			f = entryInvalid.Finding(nil, "No shell removes the quotes around an argument, so the server gets them too.")
			f.Title, f.Fix = "An argument has a shell's quotes.", "Remove the inner quotes."
		default:
			continue
		}
		f.Status = finding.Warn
		e.report(f, "args")
	}
}

func (e *entry) usesShell() bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "fish", "cmd", "powershell", "pwsh", "wsl", "ssh"}, strings.TrimSuffix(filepath.Base(e.value.Get("command").Text()), ".exe"))
}

// inWordsOf words a finding about a start for a client's config.
func inWordsOf(c *client, f finding.Finding) finding.Finding {
	words, _ := shellwords.Split(f.Remedy.Value)
	switch {
	case f.Code == local.CommandUnsplit.Code && len(words) > 0:
		f.Detail += " " + c.title() + " does not split it, although mcpscope and a shell do."
		f.Fix = fmt.Sprintf(`Split it into "command" and "args": "command": %s, "args": %s`, rawjson.String(words[0]), rawjson.Strings(words[1:]))
	case f.Code == local.CommandOffPath.Code && c.path != nil && len(words) > 0:
		f.Title = c.title() + " does not find the command, since a desktop application has another PATH than your shell."
		f.Fix = fmt.Sprintf(`Give the full path: "command": %s`, rawjson.String(words[0]))
	case f.Code == local.WrongFolder.Code && !c.readsCwd:
		f.Fix, _, _ = strings.Cut(f.Fix, ", or start the server in")
	}
	return f
}

var examples = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:Bearer )?(?:<[\w -]+>|your[_-][\w-]+|[\w-]+[_-]here)$|/(?:absolute/)?path/to/`)
})

func (e *entry) judgeExample(text, key string) {
	if examples().MatchString(text) {
		e.report(exampleValue.Finding(nil, "The value at %s looks like one.", key), key)
	}
}
