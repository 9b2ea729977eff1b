// Package inspect reads what a program's file says about itself. It runs nothing.
package inspect

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Header is what the start of a file tells. Its fields are empty where it tells nothing.
type Header struct {
	Format       string // elf, mach-o, pe or script
	Architecture string // as Go names it; several are joined by "+"
	Interpreter  string // from the shebang
}

// Open opens a regular file only: opening a pipe or a device could block.
func Open(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // O_NONBLOCK also saves package os four system calls
}

// ReadStart returns at most n bytes of a regular file, and none if it cannot be read.
func ReadStart(path string, n int64) []byte {
	f, err := Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, n))
	return start
}

// ReadHeader gives the zero Header for a file that it cannot read.
func ReadHeader(path string) Header {
	f, err := Open(path)
	if err != nil {
		return Header{}
	}
	defer f.Close()
	h := header(f)
	if h.Format == "" && slices.Contains([]string{".bat", ".cmd", ".ps1", ".vbs"}, strings.ToLower(filepath.Ext(path))) {
		h.Format = "script"
	}
	return h
}

func header(r io.ReaderAt) Header {
	start := make([]byte, 256) // short files read as if padded with zeros
	n, _ := r.ReadAt(start, 0)
	switch {
	case bytes.HasPrefix(start, []byte("#!")):
		line, _, _ := bytes.Cut(start[2:n], []byte("\n"))
		return Header{Format: "script", Interpreter: interpreter(string(line))}
	case bytes.HasPrefix(start, []byte("\x7fELF")):
		return Header{Format: "elf", Architecture: elfArchitecture(start)}
	case bytes.HasPrefix(start, []byte("MZ")):
		return peHeader(r, start)
	}
	return machOHeader(start)
}

// interpreter looks through env, its options and its variables.
func interpreter(shebang string) string {
	for i, word := range strings.Fields(shebang) {
		if i == 0 && filepath.Base(word) != "env" || i > 0 && word[0] != '-' && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

// SHA256 returns the digest of a file in hex.
func SHA256(path string) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// GoBuild returns the main module of a Go program, and its version if the build recorded one.
func GoBuild(path string) (module, version string) {
	f, err := Open(path)
	if err != nil {
		return "", ""
	}
	defer f.Close()
	info, err := buildinfo.Read(f)
	switch {
	case err != nil:
		return "", ""
	case info.Main.Path == "" && strings.HasPrefix(info.Path, "cmd/"): // part of Go itself
		return info.Path, strings.TrimPrefix(info.GoVersion, "go")
	case info.Main.Version == "(devel)":
		return info.Main.Path, ""
	}
	return info.Main.Path, strings.TrimPrefix(info.Main.Version, "v")
}
