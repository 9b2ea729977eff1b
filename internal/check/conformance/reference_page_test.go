package conformance

import (
	"fmt"
	"strings"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/revision"
)

// Reference returns the page that lists every rule, as Markdown.
func Reference() string {
	const head = "\n| Code | Level | Applies to | Finding | Fix |\n|---|---|---|---|---|\n"
	var b strings.Builder
	b.WriteString(`<!-- Written by "go generate ./internal/check/conformance". Do not edit. -->

# Conformance rules

Look up the code that a report of [mcpscope check](conformance.md) shows in brackets. Each code links to the
specification, in the newest revision that the rule applies to; a report links to the revision in use.
A rule marked † is also applied to ordinary sessions, and its findings show in the transcript.
`)
	for _, section := range Sections() {
		fmt.Fprintf(&b, "\n## %s\n", section.Title)
		if section.About != "" {
			fmt.Fprintf(&b, "\n%s\n", section.About)
		}
		if len(section.rules) > 0 {
			b.WriteString(head)
		}
		for _, r := range section.rules {
			b.WriteString(r.row())
		}
	}
	b.WriteString("\n## Structured results\n\nThe console, the commands and the REPL check each tool result against the tool's `outputSchema`.\n" + head)
	for _, f := range schema.OutputRules() {
		fmt.Fprintf(&b, "| [`%s`](%s) | %s | all | %s. | %s |\n", f.Code, revision.Latest().Spec(f.Spec), f.Status, cell(f.Title), cell(f.Fix))
	}
	return b.String()
}

func (r *Rule) row() string {
	mark, level, about := "", string(r.Level), strings.TrimSpace(r.Broken+" "+r.Remark)
	if r.message != nil || r.exchange != nil || r.order != nil || r.handshake != nil || r.claims != nil {
		mark = " †"
	}
	if r.MustFrom != "" {
		level += "; warn before " + r.MustFrom
	}
	about = cell(about)
	if r.Source != "" {
		about += " [Source](" + r.Source + ")"
	}
	var scope []string
	if r.Since != "" {
		scope = append(scope, "from "+r.Since)
	}
	if r.Before != "" {
		scope = append(scope, "before "+r.Before)
	}
	for _, over := range r.Over {
		scope = append(scope, over.Name())
	}
	if scope == nil {
		scope = []string{"all"}
	}
	return fmt.Sprintf("| [`%s`](%s)%s | %s | %s | %s | %s |\n", r.Code, r.link(revision.Latest(), ""), mark, level, strings.Join(scope, ", "), about, cell(r.Fix))
}

func cell(text string) string {
	return strings.NewReplacer("_", `\_`, "$", `\$`, "|", `\|`).Replace(text)
}
