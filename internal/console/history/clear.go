package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"mcpscope/internal/console/feed"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// Clearing is the entries that Clear would delete.
type Clearing struct{ store.Selection }

// clearFilter leaves out the recordings that a query does not ask for. Every browser sees a tap, so
// only its own id selects it. Imported files are selected by their source too.
func (h *History) clearFilter(q Query) store.Filter {
	f := h.filter(q)
	if q.Connection == "" {
		f.Taps, f.WithoutImports = false, q.Source == ""
	}
	return f
}

// PlanClear returns what may be deleted of all that a query selects. If through is not zero, it leaves
// out the entries after that cursor.
func (h *History) PlanClear(ctx context.Context, q Query, through int) (Clearing, error) {
	f := h.clearFilter(q)
	if through > 0 {
		f.Before = store.Cursor(through) + 1
	}
	selected, err := h.store.Select(ctx, f)
	return Clearing{selected}, err
}

// Clear deletes exactly what was planned.
func (h *History) Clear(ctx context.Context, plan Clearing) error {
	defer h.feed.Changed(feed.Transcript | feed.Calls | feed.Connections)
	return h.store.Remove(ctx, plan.Selection)
}

// Count returns how many entries a query selects.
func (h *History) Count(ctx context.Context, q Query) (int, error) {
	h.flush(ctx)
	return h.store.Count(ctx, h.filter(q))
}

// Share is how many of a query's entries one connection has.
type Share struct {
	store.Connection // only its ID, if the entries have outlived its record
	Entries          int
}

// Shares divides all that a query selects by connection, largest first: what a plan deletes, and the
// recordings that it leaves.
func (h *History) Shares(ctx context.Context, q Query, plan Clearing) (deleted, left []Share, err error) {
	deleted, err = h.shares(ctx, plan.Connections)
	if err != nil || q.Connection != "" {
		return deleted, nil, err
	}
	for _, source := range []transcript.Source{transcript.Tap, transcript.Import} {
		if q.Source != "" && (q.Source != transcript.Tap || source != transcript.Tap) {
			continue
		}
		f := h.filter(q)
		f.Source = source
		selected, selectErr := h.store.Select(ctx, f)
		shares, err := h.shares(ctx, selected.Connections)
		if err := cmp.Or(selectErr, err); err != nil {
			return nil, nil, err
		}
		left = append(left, shares...)
	}
	return deleted, left, nil
}

func (h *History) shares(ctx context.Context, entries map[string]int) (shares []Share, err error) {
	for id, n := range entries {
		record, err := h.Connection(ctx, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		record.ID = id
		shares = append(shares, Share{record, n})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(b.Entries-a.Entries, cmp.Compare(b.ID, a.ID)) })
	return shares, nil
}
