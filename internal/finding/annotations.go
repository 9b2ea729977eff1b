package finding

import (
	"fmt"
	"path/filepath"
	"strings"

	"mcpscope/internal/text/terminal"
)

// Annotations returns a GitHub workflow command for each fault that is in a file. The runner shows it at that line.
func (r *Report) Annotations() string {
	// With these escapes a server's text can neither end its command nor begin another.
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", `##\[`)
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C", "##[", `##\[`)
	var b strings.Builder
	for _, f := range FailuresFirst(r.Findings) {
		if f.File == "" || !f.Faulty() || f.Accepted != "" {
			continue
		}
		level, file, line := "error", filepath.ToSlash(filepath.Clean(f.File)), max(f.Line, 1)
		if f.Status == Warn {
			level = "warning"
		}
		var body textWriter
		f.File, f.Subject = "", ""
		body.details(f, "")
		fmt.Fprintf(&b, "::%s file=%s,line=%d,title=%s::%s\n", level, property.Replace(terminal.Line(file)), line,
			property.Replace(terminal.Line(f.Title)), message.Replace(strings.TrimSpace(body.String())))
	}
	return b.String()
}
