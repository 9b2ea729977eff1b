package app

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
)

// Load is something that a tag of a page, or one of the imports with which a module begins, makes the browser fetch.
type Load struct {
	Directive string // that the browser checks it against
	Address   string // as written
	IsPackage bool   // it is imported by a name alone, and the page has no import map
}

// Page is what an app's HTML shows without being run.
type Page struct {
	HasTags bool
	Base    string // the address in its base element, or ""
	Loads   []Load
	// HasScript is false if nothing in the page can run. LoadsScript is true if a part of its script is elsewhere.
	HasScript, LoadsScript bool

	hasImportMap, inModule bool
}

const maxLoads = 200

// ReadPage reads an app's HTML.
func ReadPage(text []byte) (p Page) {
	inert := 0 // the depth inside templates, whose tags load nothing
	for tokens := html.NewTokenizer(bytes.NewReader(text)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return p
		case html.TextToken:
			if p.inModule {
				p.addImports(tokens.Raw())
			}
		case html.EndTagToken:
			p.inModule = false
			if name, _ := tokens.TagName(); string(name) == "template" {
				inert = max(0, inert-1)
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			p.HasTags = true
			if tag := tokens.Token(); tag.Data == "template" {
				inert++
			} else if inert == 0 {
				p.addTag(tag)
			}
		}
	}
}

func (p *Page) add(l Load) {
	if l.Address != "" && l.Address[0] != '#' && len(p.Loads) < maxLoads {
		p.Loads = append(p.Loads, l)
	}
}

// firstImport matches an import that only white space and comments come before. A later one could be in a string.
var firstImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[\s;]|//.*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*import\s*(?:[\w$\s{},*]+from\s*)?["']([^"'\n]+)["']`)
})

func (p *Page) addImports(module []byte) {
	for match := firstImport().FindSubmatch(module); match != nil; match = firstImport().FindSubmatch(module) {
		module = module[len(match[0]):]
		address := string(match[1])
		isPackage := !strings.ContainsAny(address[:1], "./") && !strings.Contains(address, ":")
		// An import map can put any address in the place of any other.
		if !p.hasImportMap {
			p.add(Load{"script-src", address, isPackage})
		}
	}
}

func (p *Page) addTag(tag html.Token) {
	attribute := func(name string) string {
		if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
			return strings.TrimSpace(tag.Attr[i].Val)
		}
		return ""
	}
	load := func(directive, address string) { p.add(Load{Directive: directive, Address: address}) }
	p.HasScript = p.HasScript || slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return strings.HasPrefix(a.Key, "on") })
	switch tag.Data {
	case "script":
		kind := strings.ToLower(attribute("type"))
		p.hasImportMap, p.inModule = p.hasImportMap || kind == "importmap", kind == "module"
		forOldBrowsers := slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == "nomodule" })
		if kind == "module" || !forOldBrowsers && (kind == "" || strings.Contains(kind, "javascript")) {
			p.HasScript, p.LoadsScript = true, p.LoadsScript || attribute("src") != ""
			load("script-src", attribute("src"))
		}
	case "link":
		if slices.Contains(strings.Fields(strings.ToLower(attribute("rel"))), "stylesheet") {
			load("style-src", attribute("href"))
		}
	case "img":
		load("img-src", attribute("src"))
	case "audio", "video":
		load("media-src", attribute("src"))
	case "iframe":
		load("frame-src", attribute("src"))
	case "base":
		if p.Base == "" {
			p.Base = attribute("href")
			load("base-uri", p.Base)
		}
	}
}

// WithScript returns a page that runs the script at an address before its own. The doctype stays first, so the
// page keeps its rendering mode, and no line is added, so its errors keep their line numbers.
func WithScript(page []byte, address string) []byte {
	page = bytes.TrimPrefix(page, []byte("\xef\xbb\xbf"))
	at, read := 0, 0
	for tokens := html.NewTokenizer(bytes.NewReader(page)); at == 0; {
		kind := tokens.Next()
		read += len(tokens.Raw())
		if kind == html.DoctypeToken && page[read-1] == '>' {
			at = read
		} else if kind != html.CommentToken && (kind != html.TextToken || len(bytes.TrimSpace(tokens.Raw())) > 0) {
			break
		}
	}
	return slices.Concat(page[:at], []byte(`<script src="`+html.EscapeString(address)+`"></script>`), page[at:])
}
