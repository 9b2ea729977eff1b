package views

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"

	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/limit"
)

// How much of a text a page shows at first, and at most.
const (
	DefaultShown = 16 << 10
	MaxShown     = 1 << 20
)

// Code is a text to show in a fixed-width font, or the start of it.
type Code struct {
	ID    string // makes the copy button; must be unique in the page
	Text  []byte
	Size  int // of the whole, if Text is only its start
	Shown int // how many bytes to show; DefaultShown if zero
	// JSON colours the text, and Pretty also lays it out. Only white space changes.
	JSON, Pretty bool
	// Exact makes carriage returns visible too.
	Exact          bool
	More, Download string // links; may be empty
}

func PrettyJSON(id string, text []byte) Code {
	return Code{ID: id, Text: text, JSON: true, Pretty: true}
}

func (c Code) start() []byte { return limit.Start(c.Text, cmp.Or(c.Shown, DefaultShown)) }

func (c Code) total() int { return max(c.Size, len(c.Text)) }

func (c Code) cut() bool { return len(c.start()) < c.total() }

// MoreShown returns the value of ?show= for the next "show more", or "" if there is none.
func MoreShown(shown int) string {
	if shown >= MaxShown {
		return ""
	}
	return strconv.Itoa(min(8*shown, MaxShown))
}

func looksLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text[:min(len(text), 256)], " \t\r\n")
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[{")) || bytes.HasPrefix(text, []byte(`["`)) || bytes.HasPrefix(text, []byte("[\n"))
}

// Colour stops after maxSpans tokens, which keeps a page's elements in bounds, and indenting at maxIndent.
const (
	maxSpans     = 400
	maxLineSpans = 40
	maxIndent    = 24
)

func (c Code) markup() templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		h := highlighter{exact: c.Exact}
		// The code element keeps a first line break, which pre alone would drop.
		h.out.WriteString(`<pre tabindex="0"` + pick(c.ID == "", "", ` id="`+templ.EscapeString(c.ID)+`"`) + "><code>")
		if c.JSON {
			h.json(c.start(), c.Pretty)
		} else {
			h.text(c.start())
		}
		h.out.WriteString("</code></pre>")
		_, err := w.Write(h.out.Bytes())
		return err
	})
}

// visibleText is a server's text, with a visible form for each control character.
func visibleText(text []byte) templ.Component {
	var h highlighter
	h.text(text)
	return templ.Raw(h.out.String())
}

// terminalText is visibleText for a line that was written for a terminal, with its ANSI colours drawn.
func terminalText(line string) templ.Component {
	var h highlighter
	for piece, look := range terminal.Looks(line) {
		class := pick(look.Colour == "", "", " ansi-"+look.Colour) + pick(look.Bold, " ansi-bold", "") + pick(look.Dim, " ansi-dim", "") +
			pick(look.Italic, " ansi-italic", "") + pick(look.Underline, " ansi-underline", "")
		if class == "" || h.spans >= maxLineSpans {
			h.text([]byte(piece))
		} else {
			h.token(class[1:], []byte(piece))
		}
	}
	return templ.Raw(h.out.String())
}

type highlighter struct {
	out   bytes.Buffer
	exact bool
	spans int
}

// text escapes, and gives a visible form to the characters that a browser would drop or obey.
func (h *highlighter) text(text []byte) {
	for len(text) > 0 {
		r, width := utf8.DecodeRune(text)
		switch {
		case r == '<':
			h.out.WriteString("&lt;")
		case r == '>':
			h.out.WriteString("&gt;")
		case r == '&':
			h.out.WriteString("&amp;")
		case r == '\r' && !h.exact && bytes.HasPrefix(text, []byte("\r\n")):
		case r < ' ' && r != '\n' && r != '\t':
			h.out.WriteRune('\u2400' + r)
		case r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069':
			fmt.Fprintf(&h.out, "⟨%U⟩", r)
		default:
			h.out.WriteRune(r)
		}
		text = text[width:]
	}
}

func (h *highlighter) token(class string, text []byte) {
	h.spans++
	if h.spans > maxSpans {
		h.text(text)
		return
	}
	h.out.WriteString(`<span class="` + class + `">`)
	h.text(text)
	h.out.WriteString("</span>")
}

// json takes any text: it may be cut short, or not be JSON at all.
func (h *highlighter) json(text []byte, pretty bool) {
	depth := 0
	newline := func() {
		if pretty {
			h.out.WriteString("\n" + strings.Repeat("  ", max(0, min(depth, maxIndent))))
		}
	}
	const space = " \t\r\n"
	for len(text) > 0 {
		n := 1
		switch b := text[0]; b {
		case '"':
			n = stringEnd(text)
			h.token(pick(bytes.HasPrefix(bytes.TrimLeft(text[n:], space), []byte(":")), "k", "s"), text[:n])
		case '{', '[':
			h.out.WriteByte(b)
			if rest := bytes.TrimLeft(text[1:], space); pretty && len(rest) > 0 && rest[0] == b+2 {
				h.out.WriteByte(rest[0])
				n = len(text) - len(rest) + 1
				break
			}
			depth++
			newline()
		case '}', ']':
			depth--
			newline()
			h.out.WriteByte(b)
		case ',':
			h.out.WriteByte(b)
			newline()
		case ':':
			h.out.WriteString(pick(pretty, ": ", ":"))
		case ' ', '\t', '\r', '\n':
			if !pretty && b != '\r' {
				h.out.WriteByte(b)
			}
		default:
			n = bytes.IndexAny(text, `"{}[],:`+space)
			if n < 0 {
				n = len(text)
			}
			h.token("n", text[:n])
		}
		text = text[n:]
	}
}

func stringEnd(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}
