package present

import (
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

// Tolerated warns, once for a connection, if a request was answered that most clients would not have sent: its
// capability is not declared, or the tools could not be listed.
func (s *Status) Tolerated(info mcp.Info, result mcp.Result) {
	if result.Sent == nil || result.Reply == nil {
		return
	}
	method := result.Sent.Method
	capability, _, _ := strings.Cut(method, "/")
	declared := info.Offers(capability)
	var warnings []finding.Finding
	if !declared && result.Reply.Error == nil && (method == "tools/call" || method == "resources/read" || method == "prompts/get") {
		warnings = append(warnings, finding.Finding{Code: "answered-" + method, Status: finding.Warn,
			Title: "The server answered " + method + ", but does not declare the " + capability + " capability.",
			Fix:   `Add "` + capability + `": {} to its capabilities. Most clients use only what is declared.`})
	}
	// A server that declares no tools need not list any.
	if declared && result.ListError != nil {
		warnings = append(warnings, finding.Finding{Code: "called-without-list", Status: finding.Warn,
			Title: "tools/list failed, so the call was sent without the tool's schema.", Detail: result.ListError.Error(),
			Fix: "Make tools/list succeed. Most clients stop at the list, and call no tool."})
	}
	s.NewFindings(warnings)
}
