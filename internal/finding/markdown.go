package finding

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/text/terminal"
)

// maxPerCode keeps the report on a large server within the 1 MiB of a job summary.
const maxPerCode = 50

func (r *Report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n**Overall: %s** (%s)\n\n", inline(cmp.Or(r.Title, "mcpscope report")), r.Verdict(), r.summary())
	required := ""
	if failures := r.requiredFailures(); failures != "" {
		required = fmt.Sprintf("**%s:** %s\n\n", requiredLabel, inline(failures))
	}
	b.WriteString(required)
	if r.RootCause != "" {
		fmt.Fprintf(&b, "**Root cause:** %s\n\n", inline(r.causeSentence()))
	}
	for _, f := range r.facts() {
		fmt.Fprintf(&b, "- **%s:** %s\n", f.label, inline(f.value))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "- **Note:** %s\n", inline(note))
	}
	if len(r.Clients) > 0 {
		b.WriteString("\n## Clients\n\n| Client | Verdict | Why | Fix |\n|---|---|---|---|\n")
		for _, v := range r.Clients {
			fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", inline(v.Name+" "+v.Version), inline(v.markedLabel(r.Required)), inline(v.Why()), inline(v.Fix))
		}
	}
	if len(r.Steps) > 0 {
		b.WriteString("\n## Steps\n\n| Status | Step | Detail |\n|---|---|---|\n")
		for _, step := range r.Steps {
			fmt.Fprintf(&b, "| %s | %s | %s |\n", step.Status.label(), inline(step.Title), inline(step.Detail))
		}
	}
	var sections [ranks][]Finding
	for _, f := range r.Findings {
		sections[rank(f)] = append(sections[rank(f)], f)
	}
	sections[warnedAndBreaks], sections[failedAndBreaks] = append(sections[failedAndBreaks], sections[warnedAndBreaks]...), nil
	for i, heading := range []string{"", BreakingHeading, "Failures", "Warnings", NotesHeading, SDKHeading, "Accepted", "Passed", "Skipped"} {
		markdownSection(&b, heading, sections[i], cmp.Or(r.FoldAfter, maxPerCode))
	}
	fmt.Fprintf(&b, "\n%sWritten by mcpscope %s.\n", required, buildinfo.Version)
	return b.String()
}

func markdownSection(b *strings.Builder, heading string, findings []Finding, most int) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintf(b, "\n## %s (%d)\n", heading, len(findings))
	if rank(findings[0]) == warnedBySDK {
		fmt.Fprintf(b, "\n%s\n", inline(SDKRemark(findings[0].SDK)))
	}
	inFull := rank(findings[0]) <= warnedBySDK
	if !inFull {
		b.WriteString("\n| Code | Finding | Detail |\n|---|---|---|\n")
	}
	seen := map[string]int{}
	var cut []string
	for _, f := range findings {
		seen[f.Code]++
		switch {
		case seen[f.Code] == most+1:
			cut = append(cut, f.Code)
		case seen[f.Code] > most:
		case inFull:
			markdownFinding(b, f)
		default:
			title := f.Title
			if f.place() != "" {
				title += " (" + f.place() + ")"
			}
			if f.Accepted != "" {
				title += " (" + f.Status.label() + ", " + f.Accepted + ")"
			}
			fmt.Fprintf(b, "| %s | %s | %s |\n", code(f.Code), inline(title), inline(f.Detail+" "+strings.Join(f.Notes, " ")))
		}
	}
	for _, c := range cut {
		fmt.Fprintf(b, "\nThe JSON report has %d more of %s.\n", seen[c]-most, code(c))
	}
}

func markdownFinding(b *strings.Builder, f Finding) {
	fmt.Fprintf(b, "\n### %s: %s\n\n", f.Label(), inline(f.Title))
	if text := paragraph(f.Detail); text != "" {
		b.WriteString(text + "\n\n")
	}
	for line := range strings.Lines(f.Excerpt) {
		b.WriteString("> " + code(strings.TrimSpace(line)) + "  \n")
	}
	if f.Excerpt != "" {
		b.WriteString("\n")
	}
	var comparison textWriter
	comparison.comparison(f, "")
	// A fence keeps the carets in line, but a value that looks like markup might break out of it.
	fenced := !strings.ContainsAny(comparison.String(), "`<") && !strings.Contains(comparison.String(), "](")
	if fenced && comparison.Len() > 0 {
		b.WriteString("```text\n" + comparison.String() + "```\n\n")
	}
	facts := []fact{{"Code", f.Code}, {"At", f.place()}}
	if !fenced {
		facts = append(facts, fact{"Expected", f.Expected}, fact{"Found", f.Found})
	}
	for _, fact := range nonEmpty(facts...) {
		fmt.Fprintf(b, "- **%s:** %s\n", fact.label, code(fact.value))
	}
	for _, fact := range f.advice() {
		fmt.Fprintf(b, "- **%s:** %s\n", fact.label, inline(fact.value))
	}
	if strings.HasPrefix(f.Spec, "https://") && !strings.ContainsFunc(f.Spec, endsWord) {
		fmt.Fprintf(b, "- **Spec:** <%s>\n", f.Spec)
	} else if f.Spec != "" {
		fmt.Fprintf(b, "- **Spec:** %s\n", inline(f.Spec))
	}
}

// paragraph is inline for text of several lines, none of which may start a block.
func paragraph(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = inline(line)
		if line == "" {
			continue
		}
		if rest := strings.TrimLeft(line, "0123456789"); rest != "" && strings.IndexByte("-+=:.)", rest[0]) >= 0 {
			line = line[:len(line)-len(rest)] + `\` + rest
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "  \n")
}

// code writes a value as a code span, or as plain text if it could end the span or a table's cell.
func code(text string) string {
	text = terminal.Visible(text)
	if text == "" || strings.ContainsAny(text, "`|<[") {
		return inline(text)
	}
	return "`" + text + "`"
}

var markdownEscaper = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;",
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`)

// inline writes text as one line that holds no markup. GitHub links URLs, addresses and @names
// however they are escaped, so each goes in a code span.
func inline(text string) string {
	var b strings.Builder
	for text = terminal.Line(text); text != ""; {
		end := strings.IndexFunc(text, endsWord)
		if end == 0 {
			end = strings.IndexFunc(text, func(r rune) bool { return !endsWord(r) })
		}
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		text = text[end:]
		if strings.Contains(word, "://") || strings.Contains(word, "@") || strings.Contains(strings.ToLower(word), "www.") {
			link := strings.TrimRight(word, ".,;:")
			b.WriteString("`" + link + "`" + word[len(link):])
			continue
		}
		b.WriteString(markdownEscaper.Replace(word))
	}
	return b.String()
}

func endsWord(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" `<>|[]()\"'\\", r) }
