package access

import (
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
)

// Read returns the root cause of the refusals among recorded entries, oldest first. It sends nothing.
func Read(entries []*transcript.Entry) (root finding.Finding, found bool) {
	if !endsRefused(entries) {
		return root, false
	}
	report := oauth.DiagnoseRecorded(entries)
	if report == nil || report.Cause() == nil {
		return root, false
	}
	return *causeOfRefusal(report), true
}

// endsRefused reports whether the client never got past its last refusal.
func endsRefused(entries []*transcript.Entry) bool {
	var later []*transcript.Entry
	for _, e := range slices.Backward(entries) {
		if e.Outcome == transcript.NotAuthorized {
			return !slices.ContainsFunc(later, func(again *transcript.Entry) bool {
				return again.Method == e.Method && again.Name == e.Name || transcript.IsHandshake(e.Method) && transcript.IsHandshake(again.Method)
			})
		}
		if e.IsMCP() && e.Response != nil && e.Response.Status/100 == 2 {
			later = append(later, e)
		}
	}
	return false
}
