package inspect

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

// windowsProgram lays out a PE file whose one section holds a version resource with these strings.
func windowsProgram(pairs ...string) []byte {
	var block, file bytes.Buffer
	put := func(b *bytes.Buffer, values ...any) {
		for _, v := range values {
			_ = binary.Write(b, binary.LittleEndian, v)
		}
	}
	wide := func(text string) {
		put(&block, utf16.Encode([]rune(text+"\x00")))
		block.Write(make([]byte, -block.Len()&3))
	}
	put(&block, []uint32{0xfeef04bd, 0x10000, 7<<16 | 1, 2<<16 | 3})
	for ; len(pairs) > 0; pairs = pairs[2:] {
		put(&block, []uint16{0, uint16(len(pairs[1]) + 1), 1})
		wide(pairs[0])
		wide(pairs[1])
	}
	const start, address, tree = 128, 0x1000, 88
	put(&file, []byte("MZ"), make([]byte, 58), uint32(64), []byte("PE\x00\x00"), pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_ARM64, NumberOfSections: 1},
		pe.SectionHeader32{Name: [8]byte{'.', 'r', 's', 'r', 'c'}, VirtualAddress: address, SizeOfRawData: uint32(tree + block.Len()), PointerToRawData: start},
		[]uint32{0, 0, 0, 1 << 16, 16, 1<<31 | 24}, []uint32{0, 0, 0, 1 << 16, 1, 1<<31 | 48}, []uint32{0, 0, 0, 1 << 16, 1033, 72},
		[]uint32{address + tree, uint32(block.Len()), 0, 0}, block.Bytes())
	return file.Bytes()
}

func headers() map[string]Header {
	return map[string]Header{
		"\x7fELF\x02\x01" + strings.Repeat("\x00", 12) + "\xb7\x00": {Format: "elf", Architecture: "arm64"},
		"\x7fELF\x02\x02" + strings.Repeat("\x00", 12) + "\x00\x16": {Format: "elf", Architecture: "s390"},
		"\x7fELF":                          {Format: "elf"},
		"\xcf\xfa\xed\xfe\x0c\x00\x00\x01": {Format: "mach-o", Architecture: "arm64"},
		"\xca\xfe\xba\xbe\x00\x00\x00\x02\x01\x00\x00\x07" + strings.Repeat("\x00", 16) + "\x01\x00\x00\x0c": {Format: "mach-o", Architecture: "amd64+arm64"},
		"\xca\xfe\xba\xbe\x00\x00\x00\x34":    {},
		string(windowsProgram()):              {Format: "pe", Architecture: "arm64"},
		"MZ is only text":                     {},
		"#! /bin/sh -e\r\n":                   {Format: "script", Interpreter: "/bin/sh"},
		"#!/usr/bin/env -S A=1 python3 -u\nx": {Format: "script", Interpreter: "python3"},
		"":                                    {},
	}
}

func TestHeadersGiveFormatAndArchitecture(t *testing.T) {
	for file, want := range headers() {
		if got := header(strings.NewReader(file)); got != want {
			t.Errorf("%.30q gave %+v", file, got)
		}
	}
}

func TestTheVersionResourceIsRead(t *testing.T) {
	got := resource(bytes.NewReader(windowsProgram("FileDescription", "Sägewerk", "ProductVersion", "7.1-beta")))
	if got != (Resource{"7.1-beta", "Sägewerk"}) {
		t.Error(got)
	}
	got = resource(bytes.NewReader(windowsProgram()))
	if got != (Resource{Version: "7.1.2.3"}) {
		t.Error(got)
	}
}

func FuzzAnyFileCanBeInspected(f *testing.F) {
	for file := range headers() {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if h := header(bytes.NewReader(file)); h.Format == "" && h != (Header{}) {
			t.Error(h)
		}
		resource(bytes.NewReader(file))
	})
}
