package conformance

import (
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/revision"
)

// JudgeSchemas returns what a check would report about the validity and the references of one tool's schemas.
func JudgeSchemas(tool mcp.Item, rev revision.Revision, limits limit.Limits) []finding.Finding {
	s, it := &ruleState{rev: rev, limits: limits}, &item{kind: mcp.Tools, members: membersOf(tool.Raw)}
	for _, code := range []string{"tool-schema-invalid", "tool-schema-ref"} {
		s.rule = ruleOf(code)
		s.rule.item(s, it)
	}
	return s.found
}
