package views

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcpscope/internal/console/reading"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Reading is how the user has chosen to read one part of a result. A call's page has it in its query.
type Reading struct {
	Part       string // as package reading names it; "" if nothing was chosen
	View       string
	Find, JQ   string
	At         string // the node at which the tree starts
	From       int    // the first child, match or row
	Sort       string
	Descending bool
	Unfolded   bool // the tree shows as many rows as a page can hold
}

// The views of a part.
const (
	treeView     = "tree"
	tableView    = "table"
	markdownView = "markdown"
	textView     = "text"
)

func (r Reading) link(to string) string {
	return WithQuery(to, "part", r.Part, "view", r.View, "find", r.Find, "jq", r.JQ, "at", r.At, "from", pick(r.From > 0, strconv.Itoa(r.From), ""),
		"sort", r.Sort, "descending", pick(r.Descending, "true", ""), "unfolded", pick(r.Unfolded, "true", ""))
}

// viewer shows one part of a result in the way that the user has chosen.
type viewer struct {
	Reading
	label string
	call  string // the link to the call's page
	text  Code   // the part as it came
	rows  int    // of its tree

	isJSON   bool
	document reading.Document
	err      error // of the filter
	list     *reading.Node
	views    []string // that it offers; the first is the default
}

// The rows of a tree that are drawn at once: of the first parts, of later ones, and after "Unfold".
const (
	treeRows     = 200
	fewTreeRows  = 20
	unfoldedRows = 800
)

var markdownSigns = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)^ {0,3}(#{1,6} |[-*>] |\\d+\\. |```|\\|.*\\||===)|\\*\\*\\S|`\\S[^`\n]*`|\\]\\(")
})

// viewerOf returns nil for a text that can be read in only one way.
func (k Call) viewerOf(ctx context.Context, p Page, part string, json rawjson.Value, text Code, mediaType string) *viewer {
	v := &viewer{Reading: Reading{Part: part}, label: "structuredContent", call: k.link(ctx, p, ""), text: text, rows: treeRows,
		isJSON: json.Exists(), document: reading.Whole(json)}
	if index, isBlock := reading.BlockIndex(part); isBlock {
		v.label, v.rows = "block "+number(index+1), pick(index < 3, treeRows, fewTreeRows)
	}
	if k.Reading.Part == part {
		v.Reading = k.Reading
	}
	if v.JQ != "" {
		v.document, v.err = k.Filtered, k.FilterErr
	}
	switch list, hasList := v.document.List(); {
	case v.isJSON && hasList:
		v.list, v.views = &list, []string{treeView, tableView, textView}
	case v.isJSON:
		v.views = []string{treeView, textView}
	case strings.Contains(mediaType, "markdown"):
		v.views = []string{markdownView, textView}
	case markdownSigns().Match(text.start()):
		v.views = []string{textView, markdownView}
	default:
		return nil
	}
	v.text.ID, v.text.Exact, v.text.Pretty = part+"-text", true, false
	if v.text.More != "" {
		v.text.More = Reading{Part: part, View: v.view(), JQ: v.JQ}.link(v.text.More)
	}
	return v
}

// view returns the chosen view if it is offered. The choice stays, for a later filter or result that offers it.
func (v viewer) view() string {
	return pick(slices.Contains(v.views, v.View), v.View, v.views[0])
}

func (v viewer) viewLabel(view string) string {
	if view == textView && v.isJSON && v.JQ == "" {
		return "Exact text"
	}
	return strings.ToUpper(view[:1]) + view[1:]
}

// with returns the link to this part, read in another way.
func (v viewer) with(change func(*Reading)) string {
	r := v.Reading
	change(&r)
	return r.link(v.call)
}

func (v viewer) pageLink(from int) string { return v.with(func(r *Reading) { r.From = max(0, from) }) }

func (v viewer) nodeLink(at string, from int) string {
	return v.with(func(r *Reading) { r.At, r.From, r.Find, r.View = at, from, "", treeView })
}

func (v viewer) sortLink(key string) string {
	return v.with(func(r *Reading) { r.Sort, r.Descending, r.From = key, v.Sort == key && !v.Descending, 0 })
}

// root returns the tree, and the path of the node at which it starts.
func (v viewer) root() (root reading.Node, path string) {
	root, path, found := v.document.Find(v.At)
	if !found {
		root, path = v.document.Root(), "."
	}
	root.Unfold(v.From, pick(v.Unfolded, unfoldedRows, v.rows), v.Unfolded)
	return root, path
}

// filteredText returns the filter's values as jq -r prints them.
func (v viewer) filteredText() Code {
	c := Code{ID: v.text.ID, Shown: v.text.Shown, More: v.text.More, JSON: true, Download: Reading{Part: v.Part, JQ: v.JQ}.link(v.call + "/value")}
	outputs := pick(v.document.Outputs == 1, slices.Values([]rawjson.Value{v.document.Value}), v.document.Value.Elements())
	for output := range outputs {
		pieces := output.Layout()
		if output.IsString() {
			pieces, c.JSON = slices.Values([][]byte{output.TextBytes()}), false
		}
		for piece := range pieces {
			c.Size += len(piece)
			if room := cmp.Or(c.Shown, DefaultShown) + 1 - len(c.Text); room > 0 {
				c.Text = append(c.Text, piece[:min(len(piece), room)]...)
			}
		}
		c.Text, c.Size = append(c.Text, pick(c.Size == len(c.Text), "\n", "")...), c.Size+1
	}
	return c
}

// The lengths up to which a value is shown in its row, in a table's cell, and as the summary of what is folded.
const (
	rowText     = 200
	cellText    = 100
	summaryText = 140
)

// isLongText reports whether a string is too long for its row, or has several lines, and so unfolds.
func isLongText(n reading.Node) bool {
	text, cut := n.Value.TextStart(rowText)
	return !n.InText() && (cut || bytes.ContainsRune(text, '\n'))
}

// valueText returns a value as JSON text, with a string's own characters in place of its \u escapes.
func valueText(value rawjson.Value, most int) string {
	if !value.IsString() {
		return clip(string(value[:min(len(value), most+1)]), most)
	}
	text, cut := value.TextStart(most)
	quoted := rawjson.String(string(text)).String()
	return showOverrides(pick(cut, quoted[:len(quoted)-1]+"…", quoted))
}

// summaryOf returns the start of an object or array on one line.
func summaryOf(container rawjson.Value, most int) string {
	var line []byte
	for piece := range container.Layout() {
		switch {
		case len(line) > most:
			return showOverrides(limit.Text(string(line), most))
		case piece[0] == '\n' && bytes.HasSuffix(line, []byte(",")):
			line = append(line, ' ')
		case piece[0] != '\n':
			line = append(line, valueText(piece, most)...)
		}
	}
	return string(line)
}

// excerptAround returns the part of a string in which a text was found.
func excerptAround(value rawjson.Value, found string) string {
	if _, cut := value.TextStart(rowText); !cut || found == "" {
		return valueText(value, rowText)
	}
	text := value.TextBytes()
	at := bytes.Index(bytes.ToLower(text), []byte(strings.ToLower(found)))
	if at < rowText/2 {
		return valueText(value, rowText)
	}
	start := min(at-rowText/4, len(text))
	return "…" + valueText(rawjson.String(strings.ToValidUTF8(string(text[start:min(len(text), start+2*rowText)]), "")), rowText)[1:]
}

func valueClass(value rawjson.Value) string { return pick(value.IsString(), "s", "n") }

func childCount(n reading.Node) string { return count(n.Len, pick(n.Inner.IsObject(), "key", "item")) }

// keyOf returns a node's index or key. It quotes a key only if that could otherwise be misread.
func keyOf(n reading.Node) string {
	if !n.Key.Exists() {
		return strconv.Itoa(n.Index)
	}
	quoted := valueText(n.Key, rowText)
	bare := strings.TrimSuffix(quoted[1:], `"`)
	return pick(bare == "" || bare != strings.TrimSpace(bare) || strings.Contains(bare, `\`), quoted, bare)
}
