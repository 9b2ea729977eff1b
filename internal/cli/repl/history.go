package repl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/transcript/redact"
)

const (
	// historyHeader is the file's first line, with the version of its format.
	historyHeader   = "# mcpscope history 1\n"
	historyLength   = 1000
	maxHistoryBytes = 16 << 10 // of one line
)

// history is the commands of this run, after those of earlier ones. Only masked lines reach the file.
type history struct {
	typed    []string
	path     string // "" if it is not kept
	repeated bool   // the latest line was the same as the one before
	secrets  *redact.Secrets
	status   *present.Status
}

func loadHistory(locate func() (string, error), secrets *redact.Secrets, status *present.Status) *history {
	h := &history{secrets: secrets, status: status}
	path, err := locate()
	if err == nil {
		h.typed, err = readHistory(path)
	}
	if err != nil {
		status.Warn("the history will not be kept: %v", err)
		return h
	}
	// An earlier version may have taken less for a secret.
	for i, line := range h.typed {
		h.typed[i] = h.mask(line)
	}
	h.path = path
	return h
}

func readHistory(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = atomicfile.Create(path, []byte(historyHeader), 0o600)
		if errors.Is(err, fs.ErrExist) {
			err = nil // another shell was quicker
		}
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, atomicfile.Write(path, []byte(historyHeader), 0o600)
	}
	text, known := strings.CutPrefix(string(data), historyHeader)
	if !known {
		return nil, fmt.Errorf("%s is in a format that this version does not know", path)
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	// Shells append side by side, so the file is rewritten only rarely.
	if len(lines) > 2*historyLength {
		lines = lines[len(lines)-historyLength:]
		err = atomicfile.Write(path, []byte(historyHeader+strings.Join(lines, "\n")+"\n"), 0o600)
	}
	return lines[max(0, len(lines)-historyLength):], err
}

func (h *history) add(line string) {
	h.learn(line)
	n := len(h.typed)
	h.repeated = n > 0 && h.typed[n-1] == line
	if !h.repeated {
		h.typed = append(h.typed[max(0, n-historyLength):], line)
	}
}

// save writes the line that was added last to the file.
func (h *history) save() {
	line := h.typed[len(h.typed)-1]
	if h.repeated || h.path == "" || len(line) > maxHistoryBytes {
		return
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = file.WriteString(h.mask(line) + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.status.Warn("the history is no longer kept: %v", err)
		h.path = ""
	}
}

var headerFlag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\s(?:-H|--header)[\s=]+)(?:(")([^:"]*):[^"]*"?|(')([^:']*):[^']*'?|()([^:\s]*):\S*)`)
})

// variableOf returns what a line of set-env sets. A mistyped one holds a secret as well.
func variableOf(line string) (name, value string, isSetEnv bool) {
	command, rest := cutWord(line)
	command = strings.ToLower(command)
	name, value, _ = cutVariable(rest)
	return name, value, strings.HasPrefix(command, "set") && strings.HasSuffix(command, "env") && rest != ""
}

// learn makes the secrets in a line known, so that they are masked in later lines whatever their names there.
func (h *history) learn(line string) {
	name, value, isSetEnv := variableOf(line)
	switch {
	case isSetEnv:
		h.secrets.AddNamed(name, value)
	case strings.HasPrefix(line, "connect"):
		h.secrets.AddCommand(line)
	}
}

// mask masks the secrets in a line, and the values of all variables and headers.
func (h *history) mask(line string) string {
	command, rest := cutWord(line)
	if name, _, isSetEnv := variableOf(line); isSetEnv {
		return command + " " + h.secrets.Text(name) + " " + redact.Masked
	}
	if !strings.HasPrefix(command, "connect") {
		return h.secrets.Typed(line)
	}
	// A URL may be typed without its scheme.
	address, _ := cutWord(rest)
	if !strings.Contains(address, "://") && strings.ContainsAny(address, "?@") {
		line = strings.Replace(line, address, strings.TrimPrefix(h.secrets.URL("x://"+address), "x://"), 1)
	}
	return headerFlag().ReplaceAllString(h.secrets.Command(line), "${1}'${3}${5}${7}: "+redact.Masked+"'")
}

func (s *shell) showHistory(context.Context, string) error {
	lines := make([]string, len(s.history.typed))
	for i, line := range s.history.typed {
		lines[i] = s.history.mask(line)
		if !s.JSON {
			lines[i] = fmt.Sprintf("%4d  %s", i+1, lines[i])
		}
	}
	if s.JSON {
		return s.Out.Value(lines)
	}
	return s.say("%s", strings.Join(lines, "\n"))
}
