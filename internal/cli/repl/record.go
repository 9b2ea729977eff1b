package repl

import (
	"context"
	"strings"

	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
)

const maskFlag = "--mask-messages"

func (s *shell) saveHAR(_ context.Context, rest string) error {
	path, before := strings.CutPrefix(rest, maskFlag)
	path, after := strings.CutSuffix(path, maskFlag)
	path = unquote(strings.TrimSpace(path))
	if path == "" {
		return errUsage
	}
	return s.writeHAR(s.Path(shellwords.ExpandHome(path)), before || after || s.MaskMessages)
}

func (s *shell) writeHAR(path string, mask bool) error {
	entries, export := s.record.Entries(), &transcript.Export{Mask: mask, Known: s.Secrets}
	if err := har.Save(path, entries, export); err != nil {
		return err
	}
	if cause := s.record.Err(); cause != nil {
		s.Status.Warn("the later traffic is missing: %v", cause)
	}
	s.Status.Say("Saved %d exchanges to %s. Credentials are masked; MCP messages are as they were sent.", s.record.Len(), path)
	s.Status.Exported(path, export, "type: har "+maskFlag+" FILE")
	return nil
}
