package traffic

import (
	"context"
	"net/http"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// diagnosisEntries bounds the entries that a diagnosis reads, from the start.
const diagnosisEntries = 2000

func (r Reader) readRefusals(ctx context.Context, o *Overview) error {
	for _, outcome := range []transcript.Outcome{transcript.HTTPError, transcript.RPCError} {
		lines, err := r.store.Lines(ctx, r.filter(store.Filter{Outcome: outcome, Limit: diagnosisEntries}))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(lines, func(l store.Line) bool {
			return l.Status == http.StatusUnauthorized || l.Status == http.StatusForbidden
		}) {
			o.Diagnosis, err = r.Diagnose(ctx)
			return err
		}
	}
	return nil
}

// Diagnose judges the OAuth chain as far as it was recorded. It sends nothing. The report is nil if no
// request was refused.
func (r Reader) Diagnose(ctx context.Context) (*finding.Report, error) {
	var entries []*transcript.Entry
	for e, err := range r.store.Entries(ctx, r.filter(store.Filter{})) {
		if err != nil {
			return nil, err
		}
		e.Events = nil
		if e.Method != "" && e.Response != nil {
			// Of an MCP response only the status and the header count, and the body may be huge.
			e.Response.Body = nil
		}
		entries = append(entries, e)
		if len(entries) == diagnosisEntries {
			break
		}
	}
	return oauth.DiagnoseRecorded(entries), nil
}
