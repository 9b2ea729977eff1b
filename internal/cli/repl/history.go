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
	typed  []string
	path   string // "" if it is not kept
	status *present.Status
}

func loadHistory(locate func() (string, error), status *present.Status) *history {
	h := &history{status: status}
	path, err := locate()
	if err == nil {
		h.typed, err = readHistory(path)
	}
	if err != nil {
		status.Warn("the history will not be kept: %v", err)
		return h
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
	if n := len(h.typed); n > 0 && h.typed[n-1] == line {
		return
	}
	h.typed = append(h.typed[max(0, len(h.typed)-historyLength):], line)
	if h.path == "" || len(line) > maxHistoryBytes {
		return
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = file.WriteString(maskLine(line) + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.status.Warn("the history is no longer kept: %v", err)
		h.path = ""
	}
}

const quotedText = `"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?`

var (
	headerFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\s(?:-H|--header)[\s=]+)(?:(")([^:"]*):[^"]*"?|(')([^:']*):[^']*'?|()([^:\s]*):\S*)`)
	})
	bearerFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\s--bearer[\s=]+)(?:` + quotedText + `|\S+)`)
	})
	member = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(["']?([\w-]+)["']?\s*:\s*)(?:` + quotedText + `)`)
	})
)

// maskLine masks the values of variables and headers, and whatever has a secret's name.
func maskLine(line string) string {
	name, rest := cutWord(line)
	// A mistyped set-env holds a secret as well.
	lower := strings.ToLower(name)
	if strings.HasPrefix(lower, "set") && strings.HasSuffix(lower, "env") && rest != "" {
		key, _ := cutWord(rest)
		key, _, _ = strings.Cut(key, "=")
		return name + " " + key + " " + redact.Masked
	}
	line = member().ReplaceAllStringFunc(line, func(pair string) string {
		parts := member().FindStringSubmatch(pair)
		if redact.IsSecretName(parts[2]) {
			return parts[1] + `"` + redact.Masked + `"`
		}
		return pair
	})
	line = redact.Command(bearerFlag().ReplaceAllString(line, "${1}"+redact.Masked))
	line = headerFlag().ReplaceAllString(line, "${1}'${3}${5}${7}: "+redact.Masked+"'")
	// A URL may be typed without its scheme.
	address, _ := cutWord(rest)
	if strings.HasPrefix(name, "connect") && !strings.Contains(address, "://") && strings.ContainsAny(address, "?@") {
		line = strings.Replace(line, address, strings.TrimPrefix(redact.URL("x://"+address), "x://"), 1)
	}
	return line
}

func (s *shell) showHistory(context.Context, string) error {
	lines := make([]string, len(s.history.typed))
	for i, line := range s.history.typed {
		lines[i] = fmt.Sprintf("%4d  %s", i+1, maskLine(line))
	}
	return s.say("%s", strings.Join(lines, "\n"))
}
