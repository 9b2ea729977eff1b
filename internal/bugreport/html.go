package bugreport

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/text/terminal"
)

// MaxHTML is the most that the HTML file takes.
const MaxHTML = 2 << 20

//go:embed report.css
var style string

// StyleSource is the source expression that allows the file's style, and nothing else, in a content security policy.
func StyleSource() string {
	sum := sha256.Sum256([]byte(style))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// page writes HTML. Every argument of its markup is escaped.
type page struct{ strings.Builder }

func (p *page) add(markup string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(terminal.Safe(text))
	}
	fmt.Fprintf(p, markup+"\n", escaped...)
}

// HTML returns the report as one file that opens offline. It has no script, and its policy lets it load nothing.
func (r *Report) HTML() Document {
	return r.fit(MaxHTML, func(v *view) string {
		var p page
		p.add(`<!DOCTYPE html>` + "\n" + `<html lang="en">` + "\n" + `<head>` + "\n" + `<meta charset="utf-8">`)
		p.add(`<meta http-equiv="Content-Security-Policy" content="%s">`, "default-src 'none'; style-src "+StyleSource()+"; base-uri 'none'; form-action 'none'")
		p.add(`<meta name="referrer" content="no-referrer">` + "\n" + `<meta name="viewport" content="width=device-width, initial-scale=1">`)
		p.add(`<title>%s</title>`, v.Title)
		p.WriteString("<style>" + style + "</style>\n</head>\n<body>\n<main>\n")
		p.add(`<h1>%s</h1>`+"\n"+`<dl>`, v.Title)
		for _, f := range v.facts {
			p.add(`<dt>%s</dt><dd>%s</dd>`, f.name, f.value)
		}
		p.add(`</dl>`)
		p.block(v.failure)
		if len(v.findings) > 0 {
			p.add(`<h2>Findings</h2>`)
		}
		for _, f := range v.findings {
			p.finding(f)
		}
		if v.showsCommands(MaxHTML) {
			p.add(`<h2>Reproduce</h2>`)
			p.list(v.Reproduction.Advice())
			p.code(v.Reproduction.Commands)
		}
		if v.log.text != "" {
			p.add(`<h2>%s</h2>`, v.log.label)
			p.code(v.log.text)
		}
		p.exchanges(v)
		if len(v.leftOut) > 0 {
			p.add(`<h2>Left out</h2>`)
			p.list(v.leftOut)
		}
		p.add(`<p class="muted end">%s</p>`+"\n</main>\n</body>\n</html>", maskNotice)
		return p.String()
	})
}

// openExchanges is the number up to which all exchanges are unfolded. Of more, only those with a problem are.
const openExchanges = 3

func (p *page) exchanges(v *view) {
	if len(v.exchanges) > 0 {
		p.add(`<h2>Exchanges</h2>`)
	}
	for _, x := range v.exchanges {
		tone, open := "good", ""
		if x.problem {
			tone = "bad"
		}
		if x.problem || len(v.exchanges) <= openExchanges {
			open = " open"
		}
		p.add(`<details`+open+`><summary><span class="badge %s">%s</span> <code>%s</code> <span class="muted">%s</span></summary>`,
			tone, x.verdict, x.label, x.when())
		for _, b := range x.blocks {
			p.block(b)
		}
		p.add(`</details>`)
	}
}

func (p *page) finding(f finding.Finding) {
	tone := "warn"
	if f.Status == finding.Fail {
		tone = "bad"
	}
	p.add(`<section><h3><span class="badge %s">%s</span> %s</h3>`, tone, strings.ToLower(f.Label()), f.Title)
	if f.Detail != "" {
		p.add(`<p>%s</p>`, f.Detail)
	}
	if f.Excerpt != "" {
		p.code(f.Excerpt)
	}
	p.add(`<dl>`)
	for _, fact := range []fact{{"At", strings.TrimSpace(f.Subject + " " + f.Pointer)}, {"Expected", f.Expected}, {"Found", f.Found},
		{"Fix", f.Fix}, {"Breaks", f.BrokenClients()}, {"Code", f.Code}, {"Spec", f.Spec}} {
		if fact.value != "" {
			p.add(`<dt>%s</dt><dd>%s</dd>`, fact.name, fact.value)
		}
	}
	p.add(`</dl></section>`)
}

func (p *page) block(b block) {
	if b.text != "" {
		p.add(`<p class="label">%s</p>`, b.label)
		p.code(b.text)
	}
}

func (p *page) code(text string) { p.add(`<pre tabindex="0"><code>%s</code></pre>`, text) }

func (p *page) list(sentences []string) {
	if len(sentences) == 0 {
		return
	}
	p.add(`<ul>`)
	for _, sentence := range sentences {
		p.add(`<li>%s</li>`, sentence)
	}
	p.add(`</ul>`)
}
