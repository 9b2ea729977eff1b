package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// Process is what a tapped stdio server's messages do not show: how it was started, what it wrote to stderr, and how
// it ended. It is kept on the first entry of that process; see StdioRecorder.SetProcess.
type Process struct {
	// Program is the file that the command named, after the search of the PATH. It is "" if there was none.
	Program string `json:"program,omitempty"`
	// RealProgram is where Program's symbolic links lead, if that is another file.
	RealProgram string `json:"realProgram,omitempty"`
	// Shebang is a script's #! line, without those two characters, and Interpreter is the file that it leads to.
	Shebang     string `json:"shebang,omitempty"`
	Interpreter string `json:"interpreter,omitempty"`
	Dir         string `json:"dir,omitempty"`
	// Variables are names only, sorted. Path has the folders of PATH, which is the one value that is kept.
	Variables []string `json:"variables,omitempty"`
	Path      []string `json:"path,omitempty"`

	// Stderr has the first and the last lines. SkippedLines came between them. See AddStderr and StderrText.
	Stderr       []string `json:"stderr,omitempty"`
	SkippedLines int      `json:"skippedLines,omitempty"`
	// InputEnded says that the client had closed the process's stdin before the exit.
	InputEnded bool `json:"inputEnded,omitempty"`
	// Exit is nil while the process runs, if it never started, or if the recording ended first.
	Exit *Exit `json:"exit,omitempty"`
}

// Exit is how a process ended.
type Exit struct {
	Code   int    `json:"code"`             // -1 with a signal
	Signal string `json:"signal,omitempty"` // as the system words it, such as "killed"
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "was ended by a signal: " + e.Signal
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// The bounds of a Process.
const (
	FirstStderrLines = 40
	MaxStderrLines   = 200
	maxProcessText   = 1000
	maxProcessNames  = 500
)

// processKey is the member of Extra that holds a Process.
const processKey = "process"

// AddStderr adds a line, without its end. Mask it first, since a long one is cut.
func (p *Process) AddStderr(line string) {
	if len(p.Stderr) >= MaxStderrLines {
		p.Stderr = slices.Delete(p.Stderr, FirstStderrLines, FirstStderrLines+1)
		p.SkippedLines++
	}
	p.Stderr = append(p.Stderr, boundText(line))
}

// StderrText returns the lines, with a note where some are left out.
func (p Process) StderrText() string {
	lines := p.Stderr
	if p.SkippedLines > 0 && len(lines) >= FirstStderrLines {
		note := fmt.Sprintf("… (%d more lines were not kept)", p.SkippedLines)
		lines = slices.Concat(lines[:FirstStderrLines], []string{note}, lines[FirstStderrLines:])
	}
	return strings.Join(lines, "\n")
}

func boundText(text string) string {
	return strings.Clone(strings.ToValidUTF8(limit.Text(text, maxProcessText), "\uFFFD"))
}

// bounded returns a copy within the bounds, with each text changed by change. A file may hold anything.
func (p Process) bounded(change func(string) string) Process {
	each := func(texts []string, most int) (changed []string) {
		for _, text := range texts[:min(len(texts), most)] {
			changed = append(changed, boundText(change(text)))
		}
		return changed
	}
	for _, text := range []*string{&p.Program, &p.RealProgram, &p.Shebang, &p.Interpreter, &p.Dir} {
		*text = boundText(change(*text))
	}
	if excess := len(p.Stderr) - MaxStderrLines; excess > 0 {
		p.Stderr, p.SkippedLines = slices.Concat(p.Stderr[:FirstStderrLines], p.Stderr[FirstStderrLines+excess:]), p.SkippedLines+excess
	}
	p.Stderr, p.Path, p.Variables = each(p.Stderr, MaxStderrLines), each(p.Path, maxProcessNames), each(p.Variables, maxProcessNames)
	for i, name := range p.Variables {
		p.Variables[i], _, _ = strings.Cut(name, "=")
	}
	if p.Exit != nil {
		p.Exit = &Exit{Code: p.Exit.Code, Signal: boundText(change(p.Exit.Signal))}
	}
	return p
}

func unchanged(text string) string { return text }

// Process returns what the entry says of its server's process.
func (e *Entry) Process() (Process, bool) {
	var p Process
	if raw := e.Extra.Get(processKey); !raw.Exists() || json.Unmarshal(raw, &p) != nil {
		return Process{}, false
	}
	return p.bounded(unchanged), true
}

// SetProcess puts p on the entry, in place of any earlier one. Mask masks it.
func (e *Entry) SetProcess(p Process) {
	raw, _ := json.Marshal(p) // texts and numbers cannot fail
	e.Extra = e.Extra.With(processKey, raw)
}

// HideProcess removes all that the entry says of its server's process: the Process, its stderr and its ExitInfo.
func (e *Entry) HideProcess() {
	e.Stderr = nil
	for _, key := range [...]string{processKey, exitKey} {
		if e.Extra.Get(key).Exists() {
			e.Extra = e.Extra.With(key, nil)
		}
	}
}

// ProcessOf returns the latest Process among entries, which are oldest first, and the id of the entry that has it.
func ProcessOf(entries []*Entry) (p Process, entry string, found bool) {
	for _, e := range slices.Backward(entries) {
		if p, found := e.Process(); found {
			return p, e.ID, true
		}
	}
	return Process{}, "", false
}

func (e *Entry) maskProcess(known *redact.Secrets) {
	raw := e.Extra.Get(processKey)
	if !raw.Exists() {
		return
	}
	var p Process
	if json.Unmarshal(raw, &p) != nil {
		e.Extra = e.Extra.With(processKey, nil)
		return
	}
	e.SetProcess(p.bounded(known.Text))
}

// SetProcess puts p on the first entry of this process, now or when that begins. Each call writes the entry
// again, so let lines of stderr collect between calls. It reports whether there is such an entry yet.
func (s *StdioRecorder) SetProcess(p Process) (recorded bool) {
	s.processMu.Lock()
	defer s.processMu.Unlock()
	s.process = new(p.bounded(unchanged))
	if s.first == nil {
		return false
	}
	s.first.mu.Lock()
	defer s.first.unlock()
	s.first.entry.SetProcess(*s.process)
	s.first.entry.Amends = s.first.finished
	s.first.put()
	s.first.entry.Amends = false
	return true
}

// keepFirst notes a new entry, which has not been put yet. The first gets the Process.
func (s *StdioRecorder) keepFirst(d *Draft) *Draft {
	s.processMu.Lock()
	defer s.processMu.Unlock()
	if s.first == nil {
		s.first = d
		if s.process != nil {
			d.mu.Lock()
			defer d.unlock()
			d.entry.SetProcess(*s.process)
		}
	}
	return d
}
