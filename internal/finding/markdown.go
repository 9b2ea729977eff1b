package finding

import (
	"cmp"
	"fmt"
	"strings"

	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/text/mdtext"
)

// maxPerCode keeps the report on a large server within the 1 MiB of a job summary.
const maxPerCode = 50

func (r *Report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n**Overall: %s** (%s)\n\n", mdtext.Inline(cmp.Or(r.Title, "mcpscope report")), r.Verdict(), r.summary())
	required := ""
	if failures := r.requiredFailures(); failures != "" {
		required = fmt.Sprintf("**%s:** %s\n\n", requiredLabel, mdtext.Inline(failures))
	}
	b.WriteString(required)
	if r.RootCause != "" {
		fmt.Fprintf(&b, "**Root cause:** %s\n\n", mdtext.Inline(r.causeSentence()))
	}
	for _, f := range r.facts() {
		fmt.Fprintf(&b, "- **%s:** %s\n", f.label, mdtext.Inline(f.value))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "- **Note:** %s\n", mdtext.Inline(note))
	}
	if r.Figures.Chart != "" {
		b.WriteString("\n" + mdtext.Fence("text", r.Figures.Chart))
	}
	if len(r.Clients) > 0 {
		b.WriteString("\n## Clients\n\n| Client | Verdict | Why | Fix |\n|---|---|---|---|\n")
		for _, v := range r.Clients {
			fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", mdtext.Inline(v.Name+" "+v.Version), mdtext.Inline(v.markedLabel(r.Required)), mdtext.Inline(v.Why()), mdtext.Inline(v.Fix))
		}
	}
	if len(r.Steps) > 0 {
		b.WriteString("\n## Steps\n\n| Status | Step | Detail |\n|---|---|---|\n")
		for _, step := range r.Steps {
			fmt.Fprintf(&b, "| %s | %s | %s |\n", step.Status.label(), mdtext.Inline(step.Title), mdtext.Inline(step.Detail))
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
		fmt.Fprintf(b, "\n%s\n", mdtext.Inline(SDKRemark(findings[0].SDK)))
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
			fmt.Fprintf(b, "| %s | %s | %s |\n", mdtext.Code(f.Code), mdtext.Inline(title), mdtext.Inline(f.Detail+" "+strings.Join(f.Notes, " ")))
		}
	}
	for _, c := range cut {
		fmt.Fprintf(b, "\nThe JSON report has %d more of %s.\n", seen[c]-most, mdtext.Code(c))
	}
}

// Markdown returns the finding as a section of the third level.
func (f Finding) Markdown() string {
	var b strings.Builder
	markdownFinding(&b, f)
	return b.String()
}

func markdownFinding(b *strings.Builder, f Finding) {
	fmt.Fprintf(b, "\n### %s: %s\n\n", f.Label(), mdtext.Inline(f.Title))
	if text := mdtext.Paragraph(f.Detail); text != "" {
		b.WriteString(text + "\n\n")
	}
	for line := range strings.Lines(f.Excerpt) {
		b.WriteString("> " + mdtext.Code(strings.TrimSpace(line)) + "  \n")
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
		fmt.Fprintf(b, "- **%s:** %s\n", fact.label, mdtext.Code(fact.value))
	}
	for _, fact := range f.advice() {
		fmt.Fprintf(b, "- **%s:** %s\n", fact.label, mdtext.Inline(fact.value))
	}
	if strings.HasPrefix(f.Spec, "https://") && !strings.ContainsFunc(f.Spec, mdtext.EndsWord) {
		fmt.Fprintf(b, "- **Spec:** <%s>\n", f.Spec)
	} else if f.Spec != "" {
		fmt.Fprintf(b, "- **Spec:** %s\n", mdtext.Inline(f.Spec))
	}
	switch {
	case len(f.Test) > maxShownTest:
		b.WriteString("- **Test:** " + longTest + "\n")
	case f.Test != "":
		b.WriteString("\n" + mdtext.Fence("yaml", f.Test))
	}
}
