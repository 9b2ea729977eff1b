package bugreport

import (
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/text/shellscript"
)

// maxNotes bounds what a script says before its commands.
const maxNotes = 16 << 10

// Script returns a shell script with the commands of the Reproduction. Its notes have the versions, the findings, and the
// failures and logs of the exchanges.
func (r *Report) Script() Document {
	notes := r.brief().fit(maxNotes, func(v *view) string { return shellscript.Notes(v.notes()) })
	var b strings.Builder
	b.WriteString("#!/bin/sh\n" + notes.Text + "\n")
	if len(r.Reproduction.Variables) > 0 {
		b.WriteString(requireAll(r.Reproduction.Variables) + "\n\n")
	}
	if r.Reproduction.Commands == "" {
		b.WriteString("echo 'This report has no request that can be sent again.' >&2\nexit 2\n")
	}
	return Document{b.String() + r.Reproduction.Commands, notes.LeftOut}
}

// brief returns the report without the messages, which a script's notes do not repeat.
func (r *Report) brief() *Report {
	short := *r
	short.exchanges = slices.Clone(r.exchanges)
	for i, x := range short.exchanges {
		short.exchanges[i].blocks = slices.DeleteFunc(slices.Clone(x.blocks), func(b block) bool { return !b.isLog && b.label != failureLabel })
	}
	return &short
}

func (v *view) notes() string {
	var b strings.Builder
	indented := func(text string) {
		for line := range strings.Lines(text) {
			b.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	section := func(heading string, texts ...string) {
		if text := strings.Join(texts, "\n"); text != "" {
			b.WriteString("\n" + heading + ":\n")
			indented(text)
		}
	}
	b.WriteString(v.Title + "\n\n")
	for _, f := range v.facts {
		fmt.Fprintf(&b, "%s: %s\n", f.name, f.value)
	}
	section("Before you run it", v.Reproduction.Advice()...)
	section(v.failure.label, v.failure.text)
	for _, f := range v.findings {
		section(f.Label()+" "+f.Code, slices.DeleteFunc([]string{f.Title, f.Detail, f.Excerpt, f.Fix}, func(text string) bool { return text == "" })...)
	}
	section(v.log.label, v.log.text)
	for i, x := range v.exchanges {
		fmt.Fprintf(&b, "\n%s, at %s\n", v.heading(i), x.when())
		for _, block := range x.blocks {
			indented(block.text)
		}
	}
	section("Left out", v.leftOut...)
	return b.String() + "\n" + maskNotice
}
