package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/finding"
)

// placeholders matches a variable in any client's syntax. Without braces it must begin a word and be in capitals,
// since a password can have a $ too.
var placeholders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[^{}]+\}|(?:^|\B)\$[A-Z][A-Z0-9_]{2,}\b|%[A-Z][A-Z_]{3,}%`)
})

// readPlaceholder returns a placeholder's syntax, its name and its default.
func readPlaceholder(text string) (form syntax, name string, fallback *string) {
	inner, hasBraces := strings.CutPrefix(strings.TrimSuffix(text, "}"), "${")
	kind, rest, _ := strings.Cut(inner, ":")
	switch {
	case text[0] == '%':
		return percent, strings.Trim(text, "%"), nil
	case !hasBraces:
		return bare, text[1:], nil
	case kind == "env":
		return prefixed, rest, nil
	case kind == "input":
		return input, rest, nil
	case strings.HasPrefix(rest, "-"):
		return braced, kind, new(rest[1:])
	case rest != "" || kind == "/" || kind == "cwd" || kind == "userHome" || kind == "pathSeparator" || strings.HasPrefix(kind, "workspace"):
		return editor, kind, nil
	}
	return braced, kind, nil
}

// expand returns a value as the client passes it on, and reports the variables that it leaves in it.
func (e *entry) expand(text, key string) string {
	e.judgeExample(text, key)
	return placeholders().ReplaceAllStringFunc(text, func(written string) string {
		form, name, fallback := readPlaceholder(written)
		value, set := os.LookupEnv(name)
		switch {
		case e.client.substitutes&form == 0 && (form != percent || runtime.GOOS != "windows" || !e.usesShell()):
			e.reportLiteral(written, form, name, key)
		case form == editor:
			return e.editorValue(written, name)
		case form == input:
			e.unknown = true
			e.checkInput(name, key)
		case value == "" && fallback != nil:
			return *fallback
		case set:
			if e.secrets != nil {
				e.secrets.AddNamed(name, value)
			}
			return value
		case !strings.HasPrefix(name, "CLAUDE_"): // that client sets these itself
			e.report(variableUnset.Finding(nil, "%s is not set here. If the client lacks it too, the server gets no value for it.", name), key)
			fallthrough
		default:
			e.unknown = true
		}
		return written
	})
}

func (e *entry) editorValue(written, name string) string {
	home, _ := os.UserHomeDir()
	here, _ := os.Getwd()
	project, separator := cmp.Or(e.project, here), string(filepath.Separator)
	value := map[string]string{"userHome": home, "/": separator, "pathSeparator": separator, "workspaceFolder": project, "workspaceFolderBasename": filepath.Base(project)}[name]
	// Which project is open is not known for the user's own file.
	e.unknown = e.unknown || value == "" || e.project == "" && strings.HasPrefix(name, "workspace")
	return cmp.Or(value, written)
}

func (e *entry) checkInput(id, key string) {
	for declared := range e.file.Root.Get("inputs").Elements() {
		if declared.Get("id").Text() == id {
			return
		}
	}
	e.invalid(key, `Add it to "inputs", or correct its id.`, `The file's "inputs" has no input with the id %q.`, id)
}

// reportLiteral takes a placeholder that the client leaves as it is. A shell does not, and mcp-remote expands its own headers.
func (e *entry) reportLiteral(written string, form syntax, name, key string) {
	c := e.client
	if key == "args" && form&(braced|bare) != 0 && (e.usesShell() || form == braced && strings.Contains(e.value.Get("args").String(), "mcp-remote")) {
		e.unknown = e.unknown || e.usesShell()
		return
	}
	f := notSubstituted.Finding(nil, "%s leaves %s as it is.", c.title(), written)
	switch {
	case form == editor || form == input:
		f.Detail += " That form is an editor's."
	case c.example != "":
		f.Fix = "Write it as " + strings.Replace(c.example, "NAME", name, 1) + "."
	case c.name == "codex" && strings.HasPrefix(key, "env/"):
		f.Fix = `Remove it from "env", and pass it on with env_vars = ["` + name + `"].`
	case c.name == "codex" && strings.HasPrefix(key, c.headerKey):
		f.Fix = `Use bearer_token_env_var = "` + name + `" for a token, or env_http_headers for another header.`
	}
	if isPath := key == "command" || key == "cwd" || key == "args"; isPath && (name == "HOME" || form == percent) {
		f.Code, f.Title = local.NotExpanded.Code, local.NotExpanded.Title
	}
	if form == bare && key != "command" && key != "args" && !e.isWhole(written, key) {
		// It may be a part of a password, so it is not quoted.
		f = notSubstituted.Finding(nil, "The value at %s has a $ before a word in capitals. If that is meant as a variable, %s leaves it as it is.", key, c.title())
		f.Status = finding.Warn
	}
	e.report(f, key)
}

// isWhole reports whether a placeholder without braces is so placed in a value that it can hardly be part of a password.
func (e *entry) isWhole(written, key string) bool {
	outer, inner, _ := strings.Cut(key, "/")
	value := e.value.Get(outer)
	if inner != "" {
		value = value.Get(inner)
	}
	text := strings.TrimPrefix(value.Text(), "Bearer ")
	return written != "" && (text == written || strings.HasPrefix(text, written+"/") || written == "$PATH")
}
