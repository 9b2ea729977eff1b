package bugreport

import (
	"fmt"
	"strings"

	"mcpscope/internal/text/mdtext"
	"mcpscope/internal/transcript/redact"
)

// MaxMarkdown leaves room for a person's own words in a GitHub issue, which takes 65,536 characters.
const MaxMarkdown = 60_000

// Markdown returns the report for an issue tracker.
func (r *Report) Markdown() Document {
	return r.fit(MaxMarkdown, func(v *view) string {
		var b strings.Builder
		fmt.Fprintf(&b, "# %s\n\n", mdtext.Inline(v.Title))
		for _, f := range v.facts {
			fmt.Fprintf(&b, "- **%s:** %s\n", f.name, mdtext.Inline(f.value))
		}
		markdownBlock(&b, v.failure)
		if len(v.findings) > 0 {
			b.WriteString("\n## Findings\n")
		}
		for _, f := range v.findings {
			b.WriteString(f.Markdown())
		}
		v.markdownCommands(&b)
		if v.log.text != "" {
			fmt.Fprintf(&b, "\n## %s\n\n%s", v.log.label, mdtext.Fence(v.log.language, v.log.text))
		}
		for i, x := range v.exchanges {
			fmt.Fprintf(&b, "\n## %s\n\n%s\n", mdtext.Inline(v.heading(i)), x.when())
			for _, block := range x.blocks {
				markdownBlock(&b, block)
			}
		}
		markdownList(&b, "\n## Left out\n", v.leftOut)
		fmt.Fprintf(&b, "\n---\n\n%s\n", strings.Replace(maskNotice, redact.Masked, mdtext.Code(redact.Masked), 1))
		return b.String()
	})
}

// heading returns that of an exchange. That of the only one would repeat the title.
func (v *view) heading(i int) string {
	if len(v.Report.exchanges) == 1 {
		return "Exchange"
	}
	return fmt.Sprintf("%d. %s: %s", i+1, v.exchanges[i].label, v.exchanges[i].verdict)
}

// showsCommands reports whether the commands take at most a share of a document. They cannot be shortened.
func (v *view) showsCommands(size int) bool {
	n := len(v.Reproduction.Commands) + len(strings.Join(v.Reproduction.Advice(), ""))
	if n > size/4 {
		v.leftOut = append(v.leftOut, "The commands that reproduce it, which are too long. The shell script has them.")
	}
	return v.Reproduction.Commands != "" && n <= size/4
}

func (v *view) markdownCommands(b *strings.Builder) {
	if v.showsCommands(MaxMarkdown) {
		b.WriteString("\n## Reproduce\n")
		markdownList(b, "", v.Reproduction.advice(mdtext.Inline, mdtext.Code))
		b.WriteString("\n" + mdtext.Fence("sh", v.Reproduction.Commands))
	}
}

func markdownBlock(b *strings.Builder, block block) {
	if block.text != "" {
		fmt.Fprintf(b, "\n**%s**\n\n%s", block.label, mdtext.Fence(block.language, block.text))
	}
}

// markdownList takes sentences that are Markdown already.
func markdownList(b *strings.Builder, heading string, sentences []string) {
	if len(sentences) > 0 {
		b.WriteString(heading + "\n")
	}
	for _, sentence := range sentences {
		b.WriteString("- " + sentence + "\n")
	}
}
