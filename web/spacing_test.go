package web_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// gapClasses are those of the elements that CSS gives a gap between their children.
var gapClasses = []string{"row", "actions", "title", "stack", "two-lines", "finding-links", "code-foot", "pills", "chip", "button", "items-foot", "change-head"}

// missingSpaces returns each place in a sentence where a word touches a link, code or the like. templ drops the
// white space beside a component, and at the start of a branch.
func missingSpaces(page string) (found []string) {
	root, _ := html.Parse(strings.NewReader(page))
	for n := range root.Descendants() {
		next := n.NextSibling
		if next == nil || !isInSentence(n) || !isInSentence(next) || !isSentence(n.Parent) {
			continue
		}
		before, after := textOf(n), textOf(next)
		last, _ := utf8.DecodeLastRuneInString(before)
		first, _ := utf8.DecodeRuneInString(after)
		isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
		endsWord := isWord(last) || strings.ContainsRune(".,:;?!)", last) || n.Type == html.ElementNode && before != "" && !unicode.IsSpace(last)
		if endsWord && (isWord(first) || next.Type == html.ElementNode && after != "" && !unicode.IsSpace(first)) {
			found = append(found, before[max(0, len(before)-30):]+"|"+after[:min(len(after), 30)])
		}
	}
	return found
}

func isInSentence(n *html.Node) bool {
	return n.Type == html.TextNode || slices.Contains([]string{"a", "code", "strong", "kbd", "em"}, n.Data) ||
		n.Data == "span" && hasClass(n, "mono", "muted", "badge")
}

func isSentence(n *html.Node) bool {
	hasText := false
	for child := range n.ChildNodes() {
		hasText = hasText || child.Type == html.TextNode && strings.TrimSpace(child.Data) != ""
	}
	return (n.Data == "p" || hasText && slices.Contains([]string{"span", "li", "dd", "td", "div", "h1", "h2"}, n.Data)) && !hasClass(n, gapClasses...)
}

func hasClass(n *html.Node, classes ...string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "class" && slices.ContainsFunc(strings.Fields(a.Val), func(class string) bool { return slices.Contains(classes, class) })
	})
}

func textOf(n *html.Node) string {
	if n.Type == html.TextNode {
		return n.Data
	}
	var text strings.Builder
	for child := range n.ChildNodes() {
		text.WriteString(textOf(child))
	}
	return text.String()
}

// checkSpacing is applied to each page that any test loads, unless that is very large.
func (p page) checkSpacing() page {
	p.t.Helper()
	if strings.HasPrefix(p.Header.Get("Content-Type"), "text/html") && len(p.html) < 100<<10 {
		for _, place := range missingSpaces(p.html) {
			p.t.Errorf("%s lacks a space at %q", p.path, place)
		}
	}
	return p
}

func TestAMissingSpaceIsFound(t *testing.T) {
	for page, want := range map[string]int{
		`<p>See<a>this</a>and <code>that</code>.</p>`:     2,
		`<p><strong>It failed.</strong><a>Why</a></p>`:    1,
		`<p>See <a>this</a>, (<code>that</code>) too</p>`: 0,
		`<p class="row">Open<a>this</a></p>`:              0,
	} {
		if got := missingSpaces(page); len(got) != want {
			t.Errorf("%s: got %q", page, got)
		}
	}
}

func TestEachKindOfPageHasItsSpaces(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.post(b.call(connection, "echo", `{"message":"hi"}`).path + "/save")
	b.post("/connect", "target", "no-such-program")
	b.post("/connect", "demo", "oauth:as-issuer-trailing-slash")
	b.post("/servers", "0.name", "a", "0.target", "run --token s3cret-value")
	links, ids := regexp.MustCompile(`<a [^>]*href="(/[^"#]*)`), regexp.MustCompile(`\w{16}|=[^&]*`)
	visits, queue := map[string]int{}, []string{"/"}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, match := range links.FindAllStringSubmatch(b.get(queue[0]).html, -1) {
			link := html.UnescapeString(match[1])
			kind := ids.ReplaceAllString(link, "")
			if visits[link] == 0 && visits[kind] < 4 {
				visits[link], visits[kind], queue = 1, visits[kind]+1, append(queue, link)
			}
		}
	}
	if len(visits) < 50 {
		t.Errorf("only %d links were followed", len(visits))
	}
}
