package serverlist

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// Document is a list's file as it is written, for judging how other clients will read it. Read forgives much
// that they do not.
type Document struct {
	Path string
	// Root is the content as JSON, with a TOML file's own types. It is absent if there is a Fault.
	Root rawjson.Value
	// Fault says why not even we can read the file. It starts with the path, and with line and column if they are known.
	Fault      error
	TOML, YAML bool
	// ByteOrderMark says that the file starts with one, and UTF16 that it then is not UTF-8.
	ByteOrderMark, UTF16 bool
	// CommentLine and TrailingCommaLine are where JSON has the first of each, or 0.
	CommentLine, TrailingCommaLine int

	text  []byte
	lines map[string][]int // by joined keys
}

// ReadDocument reads a file. The error says why it cannot be opened.
func ReadDocument(path string) (*Document, error) {
	data, err := textfile.ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return ParseDocument(path, data), nil
}

// ParseDocument is ReadDocument for a file's bytes.
func ParseDocument(path string, data []byte) *Document {
	d := &Document{Path: path, lines: map[string][]int{}}
	d.UTF16 = bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	d.ByteOrderMark = d.UTF16 || bytes.HasPrefix(data, []byte("\uFEFF"))
	text, _, err := textfile.Decode(data)
	if err != nil {
		d.Fault = fmt.Errorf("%s: %w", path, err)
		return d
	}
	d.text, d.TOML = text, isTOML(path, text)
	d.YAML = !d.TOML && isYAML(path, text)
	d.Root, d.Fault = document(path, text)
	switch {
	case d.Fault != nil || d.YAML:
	case d.TOML:
		d.indexTOML()
	default:
		d.indexJSON()
	}
	return d
}

// Blank reports whether the file has nothing but white space.
func (d *Document) Blank() bool { return len(bytes.TrimSpace(d.text)) == 0 }

// maxIndexedDepth reaches the variables of an entry in one of Claude Code's projects.
const maxIndexedDepth = 6

func joinKeys(keys []string) string { return strings.Join(keys, "\x00") }

// lineCounter turns offsets, which must not fall, into lines.
type lineCounter struct {
	text           []byte
	offset, passed int
}

func (c *lineCounter) at(offset int) int {
	if offset > c.offset {
		c.passed += bytes.Count(c.text[c.offset:offset], []byte("\n"))
		c.offset = offset
	}
	return c.passed + 1
}

func (d *Document) indexJSON() {
	standard := standardize(d.text)
	changes := lineCounter{text: d.text}
	for i := 0; i < len(standard); i++ {
		switch {
		case standard[i] == d.text[i]:
		case d.text[i] == ',' && d.TrailingCommaLine == 0:
			d.TrailingCommaLine = changes.at(i)
		case d.text[i] == '/':
			if d.CommentLine == 0 {
				d.CommentLine = changes.at(i)
			}
			i += max(commentLength(d.text[i:])-1, 0)
		}
	}
	root, err := hujson.Parse(standard)
	if err != nil {
		return
	}
	lines := lineCounter{text: standard}
	var visit func(keys []string, v hujson.Value)
	visit = func(keys []string, v hujson.Value) {
		object, _ := v.Value.(*hujson.Object)
		if object == nil || len(keys) == maxIndexedDepth {
			return
		}
		for _, m := range object.Members {
			name, _ := m.Name.Value.(hujson.Literal)
			inner := append(slices.Clip(keys), name.String())
			d.lines[joinKeys(inner)] = append(d.lines[joinKeys(inner)], lines.at(m.Name.StartOffset))
			visit(inner, m.Value)
		}
	}
	visit(nil, root)
}

func (d *Document) indexTOML() {
	var all map[string]any
	if toml.Unmarshal(d.text, &all) == nil {
		if root, err := rawjson.Marshal(all); err == nil && root.IsObject() {
			d.Root = root
		}
	}
	lines := lineCounter{text: d.text}
	var table []string
	var parser unstable.Parser
	for parser.Reset(d.text); parser.NextExpression(); {
		node, keys := parser.Expression(), slices.Clip(table)
		if node.Kind != unstable.KeyValue {
			keys = nil
		}
		for parts := node.Key(); parts.Next(); {
			keys = append(keys, string(parts.Node().Data))
			if len(keys) <= maxIndexedDepth && d.lines[joinKeys(keys)] == nil {
				d.lines[joinKeys(keys)] = []int{lines.at(int(parts.Node().Raw.Offset))}
			}
		}
		if node.Kind != unstable.KeyValue {
			table = keys
		}
	}
}

// Lines returns each line on which a member is, by the keys that lead to it. There are several if JSON repeats a key.
func (d *Document) Lines(keys ...string) []int { return d.lines[joinKeys(keys)] }

// Line returns the line of the member that counts, or else of the nearest one around it, or 0.
func (d *Document) Line(keys ...string) int {
	for ; len(keys) > 0; keys = keys[:len(keys)-1] {
		if lines := d.Lines(keys...); len(lines) > 0 {
			return lines[len(lines)-1]
		}
	}
	return 0
}

// Mentions reports whether the text has a server's name as a key might, even if the file cannot be read.
func (d *Document) Mentions(name string) bool {
	return bytes.Contains(d.text, rawjson.String(name)) || bytes.Contains(d.text, []byte("."+name+"]"))
}

// ProjectKey returns the member of Claude Code's "projects" that applies in a folder, or "".
func (d *Document) ProjectKey(dir string) string {
	key, _ := claudeCodeProject(d.Root, realPath(dir))
	return key
}

// Repository returns the root of the Git repository that dir is in, or else dir.
func Repository(dir string) string { return repositoryOf(dir) }

// HasKnownOwner reports whether the file's name or place shows that it is ours, or some one client's. Several
// clients use the name mcp.json.
func (d *Document) HasKnownOwner() bool {
	name, dir := filepath.Base(d.Path), filepath.Dir(absolute(d.Path))
	byPlace := ownerOf(d.Path, rawjson.Object())
	isSaved := name == SavedFileName && d.Root.Get("version").Exists()
	return isSaved || d.YAML || byPlace == foreign || byPlace == ours && (name != "mcp.json" || filepath.Base(dir) == "mcpscope")
}

// Servers returns all that Read would, usable or not.
func (d *Document) Servers() ([]Server, error) {
	list, err := parse(d.Path, d.text)
	if err != nil {
		return nil, err
	}
	return list.all(), nil
}

// Find returns a server even if it cannot be used.
func (l *List) Find(name string) (Server, bool) {
	all := l.all()
	if i := slices.Index(names(all), name); i >= 0 {
		return all[i], true
	}
	return Server{}, false
}
