package manual

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/catalog/inspect"
)

const maxPage = 1 << 20

// Reader finds and reads man pages. It remembers which folders exist and reuses its buffers, so it
// suits one batch of commands on one goroutine.
type Reader struct {
	ManPath []string // looked in after a command's own prefix

	sections map[string][]string // by the folder of a command
	file     *bufio.Reader
	unzip    gzip.Reader
	text     bytes.Buffer
}

// Read returns what the page of a command says. links are the steps from the command to its real
// file. Only pages installed with it count, since those of another copy may describe another version.
func (r *Reader) Read(links []string) Manual {
	page, name := r.find(links)
	m, _ := parsePage(name, r.source(page, maxPage), false)
	return m
}

// Description returns the same as Read's Description, but mostly unpacks only the start of the page.
func (r *Reader) Description(links []string) string {
	page, name := r.find(links)
	for _, size := range []int64{640, 2560} {
		if m, complete := parsePage(name, r.source(page, size), true); complete {
			return m.Description
		}
	}
	m, _ := parsePage(name, r.source(page, maxPage), true)
	return m.Description
}

func (r *Reader) find(links []string) (page, name string) {
	for _, path := range links {
		for _, name := range slices.Compact([]string{filepath.Base(links[0]), filepath.Base(path)}) {
			if page := r.pageFor(filepath.Dir(path), name); page != "" {
				return page, name
			}
		}
	}
	return "", ""
}

func (r *Reader) pageFor(folder, name string) string {
	for _, section := range r.sectionsFor(folder) {
		for _, suffix := range []string{".gz", "", "p.gz", "ssl.gz"} {
			page := section + string(filepath.Separator) + name + "." + section[len(section)-1:] + suffix
			if _, err := os.Stat(page); err == nil {
				return page
			}
		}
	}
	return ""
}

func (r *Reader) sectionsFor(folder string) []string {
	sections, ok := r.sections[folder]
	if ok {
		return sections
	}
	prefix := filepath.Dir(folder)
	if prefix == "/" {
		prefix = "/usr"
	}
	for _, root := range slices.Concat([]string{filepath.Join(prefix, "share", "man"), filepath.Join(prefix, "man")}, r.ManPath) {
		for _, section := range []string{"man1", "man8", "man6"} {
			if _, err := os.Stat(filepath.Join(root, section)); err == nil {
				sections = append(sections, filepath.Join(root, section))
			}
		}
	}
	if r.sections == nil {
		r.sections = map[string][]string{}
	}
	r.sections[folder] = sections
	return sections
}

// source returns what the first size bytes of a page hold, following one ".so" to another page.
func (r *Reader) source(page string, size int64) string {
	text := r.unpack(page, size)
	if other, ok := strings.CutPrefix(text, ".so "); ok {
		other, _, _ = strings.Cut(other, "\n")
		other = strings.TrimSpace(other)
		if filepath.IsLocal(other) {
			other = filepath.Join(filepath.Dir(filepath.Dir(page)), other)
			return r.unpack(other, size) + r.unpack(other+".gz", size)
		}
	}
	return text
}

func (r *Reader) unpack(page string, size int64) string {
	if page == "" {
		return ""
	}
	f, err := inspect.Open(page)
	if err != nil {
		return ""
	}
	defer f.Close()
	if r.file == nil {
		r.file = bufio.NewReader(nil)
	}
	r.file.Reset(io.LimitReader(f, size))
	var source io.Reader = r.file
	if strings.HasSuffix(page, ".gz") {
		if r.unzip.Reset(r.file) != nil {
			return ""
		}
		source = &r.unzip
	}
	r.text.Reset()
	_, _ = r.text.ReadFrom(io.LimitReader(source, maxPage)) // a page cut short still gives its start
	return r.text.String()
}
