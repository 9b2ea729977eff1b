package views

import (
	"io"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

const (
	maxMarkdown     = 128 << 10 // of text that is rendered
	maxMarkdownHTML = 2 << 20
	// maxMarkdownWork is about half a second of parsing.
	maxMarkdownWork = 6e8
)

// markdownRenderer has no parsers for HTML, which therefore stays text.
var markdownRenderer = sync.OnceValue(func() goldmark.Markdown {
	blocks := []util.PrioritizedValue{}
	for _, p := range parser.DefaultBlockParsers() {
		if p.Value != parser.NewHTMLBlockParser() {
			blocks = append(blocks, p)
		}
	}
	inlines := []util.PrioritizedValue{}
	for _, p := range parser.DefaultInlineParsers() {
		if p.Value != parser.NewRawHTMLParser() {
			inlines = append(inlines, p)
		}
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(extension.Strikethrough, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(safeLinks{}, 1))))
})

// markdown renders a server's text as HTML that runs nothing and loads nothing. It reports false if that takes too much.
func markdown(text []byte) (string, bool) {
	var html boundedHTML
	if isTooCostly(string(text)) || markdownRenderer().Convert([]byte(showOverrides(string(text))), &html) != nil {
		return "", false
	}
	return html.text.String(), true
}

// isTooCostly looks for the two ways in which a short text costs the parser much. It may read a paragraph again for
// each mark in it, and it fills each short row of a table up with cells.
func isTooCostly(text string) bool {
	var work, marks, length, cells, columns int64
	for line := range strings.Lines(text) {
		if strings.Trim(line, " \t\r\n") == "" {
			work, marks, length, columns = work+marks*length, 0, 0, 0
			continue
		}
		for _, mark := range []string{"[", ">", "*", "_", "~", "`", "- ", "+ ", ". "} {
			marks += int64(strings.Count(line, mark))
		}
		length, cells = length+int64(len(line)), cells+columns
		if isDelimiterRow := strings.Trim(line, "|-:> \t\r\n") == ""; isDelimiterRow {
			columns = max(columns, int64(strings.Count(line, "|")))
		}
	}
	return work+marks*length > maxMarkdownWork || cells > max(int64(len(text)), 5000)
}

// boundedHTML fails past maxMarkdownHTML.
type boundedHTML struct{ text strings.Builder }

func (b *boundedHTML) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxMarkdownHTML {
		return 0, io.ErrShortWrite
	}
	return b.text.Write(p)
}

// safeLinks makes a link live only for http and https, and shows an image as a link to it.
type safeLinks struct{}

func (safeLinks) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeLink(w, n, n.(*ast.Link).Destination, "", entering)
	})
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return writeLink(w, n, n.(*ast.Image).Destination, "Image, not loaded: ", entering)
	})
	r.Register(ast.KindAutoLink, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		link := n.(*ast.AutoLink)
		return writeLink(w, n, link.URL(source), string(link.Label(source)), entering)
	})
}

func writeLink(w util.BufWriter, n ast.Node, destination []byte, label string, entering bool) (ast.WalkStatus, error) {
	// A reference can repeat one long destination thousands of times.
	const longest = 2000
	address := string(util.URLEscape(destination[:min(len(destination), longest)], true))
	escaped := templ.EscapeString(address)
	start, end := `<span class="dead-link" title="`+escaped+`">`, "</span>"
	if _, inLink := n.Parent().(*ast.Link); IsWebLink(address) && len(destination) <= longest && !inLink {
		start, end = `<a href="`+escaped+`" title="`+escaped+`" target="_blank" rel="noopener noreferrer">`, "</a>"
	}
	_, err := w.WriteString(pick(entering, start+templ.EscapeString(label), end))
	return ast.WalkContinue, err
}
