package store

import (
	"context"
	"fmt"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// The settings under "limits" that cause a Trim.
const (
	BySize = "store_bytes"
	ByAge  = "store_age"
)

// Trim is the record of what one limit has removed from one source.
type Trim struct {
	Source  transcript.Source
	Setting string // BySize or ByAge
	Entries int
	Bytes   int64
	At      time.Time // the last time
}

func (t Trim) String() string {
	what, why := "entries were", "the store reached its size limit"
	if t.Entries == 1 {
		what = "entry was"
	}
	if t.Setting == ByAge {
		why = "of the age limit"
	}
	return fmt.Sprintf("%d old %s %s removed (%s) because %s (setting limits.%s).",
		t.Entries, t.Source, what, limit.Bytes(t.Bytes), why, t.Setting)
}

// Trims returns what retention has removed from a scope, latest first.
func (s *Store) Trims(ctx context.Context, scope Scope) ([]Trim, error) {
	return list(ctx, s, "SELECT source, setting, entries, bytes, at FROM trims WHERE "+visible+" ORDER BY at DESC", scope.args(),
		func(t *Trim) []any { return []any{&t.Source, &t.Setting, &t.Entries, &t.Bytes, unixNanos{&t.At}} })
}

// DismissTrims forgets what Trims returns.
func (s *Store) DismissTrims(ctx context.Context, scope Scope) error {
	return s.change(ctx, "DELETE FROM trims WHERE "+visible, scope.args()...)
}

// maintain runs the periodic clean-up. A job that fails is tried again at its next tick. A permanent
// fault also makes recording fail, and is reported there.
func (s *Store) maintain(ctx context.Context) {
	ticks := time.Tick(2 * time.Second)
	var measured int64
	for tick := 0; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		_ = s.failAbandoned(ctx)
		if tick%30 == 0 {
			s.self.removeStaleFiles()
			_ = s.Trim(ctx)
			continue
		}
		// Adding up the entries is slow, so it waits until the file is past the limit and has grown.
		if used, err := s.usedBytes(ctx); err == nil && s.limits.StoreBytes > 0 {
			measured = min(measured, used)
			if used > max(s.limits.StoreBytes, measured+s.limits.StoreBytes/100) && s.Trim(ctx) == nil {
				measured = used
			}
		}
	}
}

func (s *Store) usedBytes(ctx context.Context) (used int64, err error) {
	err = s.withWriter(ctx, func(c *conn) {
		c.get("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size", nil, &used)
	})
	return used, err
}

// Trim applies the limits now, and removes abandoned imports. The store also does so by itself.
// Running exchanges and saved calls stay.
func (s *Store) Trim(ctx context.Context) error {
	if err := s.removeAbandonedImports(ctx); err != nil {
		return err
	}
	old, err := s.trimByAge(ctx)
	if err != nil {
		return err
	}
	overSize, err := s.trimBySize(ctx)
	if err != nil || !old && !overSize {
		return err
	}
	return s.wipe(ctx)
}

// trimCandidate is an entry that retention may remove.
type trimCandidate struct {
	seq, size, stored int64
	owner, source     string
}

const selectCandidates = "SELECT seq, owner, source, size, stored FROM entries NOT INDEXED WHERE writer IS NULL AND " + shown

func (v *trimCandidate) fields() []any { return []any{&v.seq, &v.owner, &v.source, &v.size, &v.stored} }

func (s *Store) evict(ctx context.Context, all []trimCandidate, setting string) error {
	return s.inShortTransactions(ctx, func(c *conn) bool {
		if v := all[0]; remove(c, v.seq) { // another process may be trimming too
			c.exec(`INSERT INTO trims VALUES (?, ?, ?, 1, ?, ?) ON CONFLICT
				DO UPDATE SET entries = entries + 1, bytes = bytes + excluded.bytes, at = excluded.at`,
				v.owner, v.source, setting, v.size, time.Now().UnixNano())
		}
		all = all[1:]
		return len(all) == 0
	})
}

func (s *Store) trimByAge(ctx context.Context) (trimmed bool, err error) {
	if s.limits.StoreAge <= 0 {
		return false, nil
	}
	cutoff := time.Now().Add(-s.limits.StoreAge).UnixNano()
	for {
		// Cursors follow the time of storing, so only the first entries need a look.
		old, err := list(ctx, s, "SELECT * FROM ("+selectCandidates+" ORDER BY seq LIMIT 500) WHERE stored < ?", []any{cutoff}, (*trimCandidate).fields)
		if err == nil && len(old) > 0 {
			err = s.evict(ctx, old, ByAge)
		}
		if err != nil {
			return trimmed, err
		}
		if len(old) == 0 {
			return trimmed, s.forgetEmpty(ctx, cutoff)
		}
		trimmed = true
	}
}

// forgetEmpty removes old connections and sessions that hold nothing.
func (s *Store) forgetEmpty(ctx context.Context, cutoff int64) error {
	for _, rows := range [...]string{
		`connections WHERE writer IS NULL AND stored < ? AND NOT EXISTS (SELECT 1 FROM entries WHERE connection = connections.id)`,
		`sessions WHERE seen < ? AND NOT EXISTS (SELECT 1 FROM entries WHERE owner = sessions.id)
			AND id NOT IN (SELECT owner FROM connections UNION ALL SELECT owner FROM saved_calls)`,
		`trims WHERE at < ?`,
	} {
		found, err := list(ctx, s, "SELECT 1 FROM "+rows+" LIMIT 1", []any{cutoff}, oneColumn[int])
		if len(found) > 0 {
			err = s.change(ctx, "DELETE FROM "+rows, cutoff)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// trimBySize goes a tenth below the limit, so that it need not run again at once.
func (s *Store) trimBySize(ctx context.Context) (trimmed bool, err error) {
	most := s.limits.StoreBytes
	used, err := s.usedBytes(ctx)
	if err != nil || most <= 0 || used <= most {
		return false, err
	}
	sizes, total, err := s.sourceSizes(ctx)
	if err != nil || total <= most {
		return false, err
	}
	after := map[string]int64{}
	for goal := most - most/10; total > goal && len(sizes) > 0; {
		largest := ""
		for source, size := range sizes {
			if largest == "" || size > sizes[largest] {
				largest = source
			}
		}
		oldest, err := list(ctx, s, selectCandidates+" AND source = ? AND seq > ? ORDER BY seq LIMIT 500",
			[]any{largest, after[largest]}, (*trimCandidate).fields)
		if err != nil {
			return trimmed, err
		}
		if len(oldest) == 0 {
			delete(sizes, largest)
			continue
		}
		// Small steps let two sources of one size shrink together.
		n := 0
		for step := min(total-goal, most/50+1); n < len(oldest) && step > 0; n++ {
			size := oldest[n].size
			step, total, sizes[largest], after[largest] = step-size, total-size, sizes[largest]-size, oldest[n].seq
		}
		if err := s.evict(ctx, oldest[:n], BySize); err != nil {
			return trimmed, err
		}
		trimmed = true
	}
	return trimmed, nil
}

func (s *Store) sourceSizes(ctx context.Context) (sizes map[string]int64, total int64, err error) {
	sizes = map[string]int64{}
	err = s.read(ctx, func(c *conn) {
		var source string
		var size int64
		for range c.rows("SELECT source, size FROM entries INDEXED BY entries_owner WHERE "+shown, nil, &source, &size) {
			sizes[source] += size
			total += size
		}
	})
	return sizes, total, err
}
