package conformance

import (
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/revision"
)

// Section is a group of findings as a reader meets it.
type Section struct{ Group, Title, About string }

// Sections returns the groups in the order of a report.
func Sections() []Section {
	return []Section{
		{Health, "Health", ""},
		{Authorization, "Authorization", "A check that is locked out adds the [OAuth diagnosis](oauth-findings.md)."},
		{Handshake, "Handshake", ""},
		{Tools, "Tools", "A rule with a source warns of what the specification allows and a widely used client rejects."},
		{Resources, "Resources", ""},
		{Prompts, "Prompts", ""},
		{Probes, "Probes", ""},
		{Transport, "Transport", ""},
		{Messages, "Messages", "A check applies these to the replies that it gets."},
		{Session, "Results and notifications", "A check calls no tool, so it reports these only if it happens to see the fault."},
		{Connection, "Connection", "The client gets past these, and warns of them. A check reports those that happen to it."},
	}
}

// Reference returns the page that lists every rule, as Markdown.
func Reference() string {
	const head = "\n| Code | Level | Applies to | Finding | Fix |\n|---|---|---|---|---|\n"
	var b strings.Builder
	b.WriteString(`<!-- Written by "go generate ./internal/check/conformance". Do not edit. -->

# Conformance rules

These are the rules of [mcpscope check](conformance.md). A code names the fault, and links to its
section in the newest revision that the rule applies to; a report links to the revision in use.
A rule marked † is also applied to ordinary sessions, and shows on the transcript's line.
`)
	for _, section := range Sections() {
		fmt.Fprintf(&b, "\n## %s\n", section.Title)
		if section.About != "" {
			fmt.Fprintf(&b, "\n%s\n", section.About)
		}
		rules := slices.DeleteFunc(slices.Clone(table()), func(r *Rule) bool { return r.Group != section.Group })
		if len(rules) > 0 {
			b.WriteString(head)
		}
		for _, r := range rules {
			b.WriteString(r.row())
		}
	}
	b.WriteString("\n## Structured results\n\nEach call of a tool is held to its `outputSchema`, from any face.\n" + head)
	for _, f := range schema.OutputRules() {
		fmt.Fprintf(&b, "| [`%s`](%s) | %s | all | %s. | %s |\n", f.Code, revision.Latest().Spec(f.Spec), f.Status, cell(f.Title), cell(f.Fix))
	}
	return b.String()
}

func (r *Rule) row() string {
	mark, level, about := "", string(r.Level), strings.TrimSpace(r.Broken+" "+r.Remark)
	if r.message != nil || r.exchange != nil || r.greeting != nil || r.item != nil && !r.costly && r.Level == finding.Fail {
		mark = " †"
	}
	if r.MustFrom != "" {
		level += "; warn before " + r.MustFrom
	}
	if about = cell(about); r.Source != "" {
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
		scope = append(scope, transportName(over))
	}
	if scope == nil {
		scope = []string{"all"}
	}
	return fmt.Sprintf("| [`%s`](%s)%s | %s | %s | %s | %s |\n", r.Code, r.link(revision.Latest(), ""), mark, level, strings.Join(scope, ", "), about, cell(r.Fix))
}

func cell(text string) string {
	return strings.NewReplacer("_", `\_`, "$", `\$`, "|", `\|`).Replace(text)
}
