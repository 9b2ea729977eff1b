// Package inspect reads what a program's file says about itself. It runs nothing.
package inspect

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"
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

// Facts take longer to read than a Header.
type Facts struct {
	SHA256              string // in hex
	GoModule, GoVersion string
	Resource            Resource
}

// ReadFacts reads a file whose header is h. After an error the facts are those found so far.
func ReadFacts(path string, h Header) (facts Facts, err error) {
	f, err := Open(path)
	if err != nil {
		return facts, err
	}
	defer f.Close()
	if h.Architecture != "" {
		facts.GoModule, facts.GoVersion = goBuild(f)
	}
	if h.Format == "pe" {
		facts.Resource = resource(f)
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, f); err != nil {
		return facts, err
	}
	facts.SHA256 = hex.EncodeToString(digest.Sum(nil))
	return facts, nil
}

// goBuild returns the main module of a Go program, and its version if the build recorded one.
func goBuild(r io.ReaderAt) (module, version string) {
	info, err := buildinfo.Read(r)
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

func elfArchitecture(start []byte) string {
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(start[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	switch machine := elf.Machine(order.Uint16(start[18:])); {
	case machine == elf.EM_NONE:
		return ""
	case machine == elf.EM_X86_64:
		return "amd64"
	case machine == elf.EM_AARCH64:
		return "arm64"
	case machine == elf.EM_RISCV && elf.Class(start[elf.EI_CLASS]) == elf.ELFCLASS64:
		return "riscv64"
	case machine == elf.EM_PPC64 && order == binary.LittleEndian:
		return "ppc64le"
	default:
		return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
	}
}

func machOHeader(start []byte) Header {
	name := func(cpu uint32) string { return strings.ToLower(strings.TrimPrefix(macho.Cpu(cpu).String(), "Cpu")) }
	if magic := binary.LittleEndian.Uint32(start); magic == macho.Magic32 || magic == macho.Magic64 {
		return Header{Format: "mach-o", Architecture: name(binary.LittleEndian.Uint32(start[4:]))}
	}
	// A Java class has the same magic, and a version of 45 or more where the count would be.
	count := binary.BigEndian.Uint32(start[4:])
	if binary.BigEndian.Uint32(start) != macho.MagicFat || count == 0 || count > 10 {
		return Header{}
	}
	var names []string
	for i := range count {
		names = append(names, name(binary.BigEndian.Uint32(start[8+20*i:])))
	}
	return Header{Format: "mach-o", Architecture: strings.Join(names, "+")}
}

func peHeader(r io.ReaderAt, start []byte) Header {
	var signature [6]byte
	_, err := r.ReadAt(signature[:], int64(binary.LittleEndian.Uint32(start[0x3c:])))
	if err != nil || string(signature[:4]) != "PE\x00\x00" {
		return Header{}
	}
	return Header{Format: "pe", Architecture: map[uint16]string{
		pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_I386: "386",
		pe.IMAGE_FILE_MACHINE_ARM64: "arm64", pe.IMAGE_FILE_MACHINE_ARMNT: "arm",
	}[binary.LittleEndian.Uint16(signature[4:])]}
}

// Resource is the version resource of a Windows program.
type Resource struct{ Version, Description string }

// ReadResource gives the zero Resource for a file that has none.
func ReadResource(path string) Resource {
	f, err := Open(path)
	if err != nil {
		return Resource{}
	}
	defer f.Close()
	return resource(f)
}

func resource(r io.ReaderAt) (found Resource) {
	defer func() { _ = recover() }() // debug/pe is not hardened against damaged files
	block := versionBlock(r)
	found = Resource{Version: resourceString(block, "ProductVersion"), Description: resourceString(block, "FileDescription")}
	if _, fixed, ok := bytes.Cut(block, []byte{0xbd, 0x04, 0xef, 0xfe}); ok && found.Version == "" && len(fixed) >= 12 {
		high, low := binary.LittleEndian.Uint32(fixed[4:]), binary.LittleEndian.Uint32(fixed[8:])
		found.Version = fmt.Sprintf("%d.%d.%d.%d", high>>16, high&0xffff, low>>16, low&0xffff)
	}
	return found
}

// versionBlock descends the resource tree: the version type, then its first name and first language.
func versionBlock(r io.ReaderAt) []byte {
	const versionType, subdirectory = 16, 1 << 31
	file, err := pe.NewFile(r)
	if err != nil {
		return nil
	}
	section := file.Section(".rsrc")
	if section == nil {
		return nil
	}
	word := func(offset uint32) uint32 {
		var b [4]byte
		_, _ = section.ReadAt(b[:], int64(offset)) // past the end is zero, which leads nowhere
		return binary.LittleEndian.Uint32(b[:])
	}
	counts := word(12)
	for i := range counts&0xffff + counts>>16 {
		if word(16+8*i) != versionType {
			continue
		}
		names := word(20+8*i) &^ subdirectory
		languages := word(names+20) &^ subdirectory
		leaf := word(languages + 20)
		block := make([]byte, min(word(leaf+4), 1<<16))
		n, _ := section.ReadAt(block, int64(word(leaf)-section.VirtualAddress))
		return block[:n]
	}
	return nil
}

// resourceString reads the value after a key. Both are UTF-16, and the value starts on a multiple of four.
func resourceString(block []byte, key string) string {
	var wide []byte
	for _, c := range []byte(key + "\x00") {
		wide = append(wide, c, 0)
	}
	at := bytes.Index(block, wide)
	if at < 4 || binary.LittleEndian.Uint16(block[at-4:]) == 0 { // the value's length
		return ""
	}
	var units []uint16
	for i := (at + len(wide) + 3) &^ 3; i+1 < len(block) && block[i]|block[i+1] != 0; i += 2 {
		units = append(units, binary.LittleEndian.Uint16(block[i:]))
	}
	return strings.TrimSpace(string(utf16.Decode(units)))
}
