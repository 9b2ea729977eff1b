package inspect

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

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
