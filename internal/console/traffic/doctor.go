package traffic

import (
	"context"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// Doctor returns the doctor's reading of the entries. It sends nothing. The report is nil if they hold no MCP exchange.
func (r Reader) Doctor(ctx context.Context) (*finding.Report, error) {
	return doctor.ReadStored(ctx, r.store, r.filter(store.Filter{}), clients.Selection{})
}

// readCause leaves a fault of the OAuth chain to the overview's own box for it.
func (r Reader) readCause(ctx context.Context, o *Overview) error {
	if o.Problems == 0 {
		return nil
	}
	report, err := r.Doctor(ctx)
	if report == nil || report.Cause() == nil {
		return err
	}
	if root := report.Cause(); o.Diagnosis == nil || root.Group != cause.Authorize {
		o.Cause, o.Diagnosis = root, nil
	}
	return nil
}

// firstEntries are enough to hold a tap's handshake and its process.
const firstEntries = 20

// Beginning returns the first entries, with their large messages shortened.
func (r Reader) Beginning(ctx context.Context) ([]*transcript.Entry, error) {
	return doctor.Collect(r.store.Export(ctx, r.filter(store.Filter{Limit: firstEntries})))
}
