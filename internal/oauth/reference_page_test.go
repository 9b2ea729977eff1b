package oauth

import (
	"fmt"
	"strings"
)

// Reference returns the page that lists every code, as Markdown.
func Reference() string {
	var page strings.Builder
	page.WriteString(`<!-- Generated from internal/oauth/codes.go by "make generate". -->

# OAuth findings

Look up the code that ` + "`mcpscope diagnose`" + ` or a failed sign-in shows in brackets. [oauth.md](oauth.md) describes both.
The status applies to a client that follows 2025-11-25 or later and does not run in a browser.
A failure that does not stop such a client is reported as a warning.
`)
	for _, step := range Steps() {
		fmt.Fprintf(&page, "\n## %s\n\n| Code | Status | Means | Fix |\n|---|---|---|---|\n", step.Title)
		for _, c := range Codes() {
			if c.Step == step.ID {
				fmt.Fprintf(&page, "| [`%s`](%s) | %s | %s | %s |\n", c.ID, c.Spec, c.Status, c.Title, c.Fix)
			}
		}
	}
	page.WriteString("\n## Providers\n\nA finding gets a note when the issuer's URL, or the provider's error text, shows one of these.\n\n| Codes | Note |\n|---|---|\n")
	for _, h := range providerNotes() {
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(h.codes, " ", "`, `"), h.note)
	}
	return page.String()
}
