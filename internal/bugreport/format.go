package bugreport

// Format is one of the forms of a report.
type Format struct {
	Name, Extension, MediaType string
	Write                      func(*Report) Document
}

// The extensions of the formats.
const (
	AsMarkdown = "md"
	AsHTML     = "html"
	AsScript   = "sh"
)

// Formats returns them all, the usual one first.
func Formats() []Format {
	return []Format{
		{"Markdown", AsMarkdown, "text/markdown; charset=utf-8", (*Report).Markdown},
		{"HTML file", AsHTML, "text/html; charset=utf-8", (*Report).HTML},
		{"Command", AsScript, "text/x-shellscript; charset=utf-8", (*Report).Script},
	}
}
