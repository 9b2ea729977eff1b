package process

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Program is what a command leads to.
type Program struct {
	Path string // the executable file; "" if there is none
	Real string // Path with its symbolic links followed
	// Shebang is a script's #! line, without those two characters. Needs is the program that it names, which for
	// "/usr/bin/env node" is "node", and Interpreter is that program's real file, or "" if there is none.
	Shebang, Needs, Interpreter string
}

// Find returns the executable file for a command that is started in dir, or "". A bare name is searched for in
// the absolute folders of searched, which is a value of PATH, so none is taken from the current folder by accident.
func Find(command, dir, searched string) string {
	files := []string{command}
	if filepath.Base(command) == command {
		files = nil
		for _, folder := range filepath.SplitList(searched) {
			if filepath.IsAbs(folder) {
				files = append(files, filepath.Join(folder, command))
			}
		}
	}
	for _, file := range files {
		if found, err := exec.LookPath(In(dir, file)); err == nil {
			return found
		}
	}
	return ""
}

// In returns the absolute path that a file's name has for a process in dir, or with "" in the current folder.
func In(dir, file string) string {
	if !filepath.IsAbs(file) {
		file, _ = filepath.Abs(filepath.Join(dir, file))
	}
	return file
}

// Resolve follows a command as Find does, and then its links and its #! line. It starts nothing.
func Resolve(command, dir, searched string) Program {
	p := Program{Path: Find(command, dir, searched)}
	if p.Path == "" {
		return p
	}
	p.Real, p.Shebang = followLinks(p.Path), readShebang(p.Path)
	p.Needs = InterpreterOf(p.Shebang)
	if p.Needs != "" {
		p.Interpreter = followLinks(Find(p.Needs, dir, searched))
	}
	return p
}

func followLinks(file string) string {
	if followed, err := filepath.EvalSymlinks(file); err == nil && file != "" {
		return followed
	}
	return file
}

// maxShebang is as much of the line as Linux reads.
const maxShebang = 256

// ReadStart returns the first bytes of a script, or nil. It opens only a regular file, since a named pipe would block.
func ReadStart(file string, limit int64) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, limit))
	return start
}

func readShebang(file string) string {
	line, _, _ := bytes.Cut(ReadStart(file, maxShebang), []byte("\n"))
	rest, isScript := bytes.CutPrefix(line, []byte("#!"))
	if !isScript {
		return ""
	}
	return strings.Trim(string(rest), " \t") // a carriage return stays, since the system takes it for part of the name
}

// InterpreterOf returns the program that a Shebang names, or "".
func InterpreterOf(shebang string) string {
	words := strings.FieldsFunc(shebang, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return word
			}
		}
	}
	return words[0]
}
