package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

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
	Events  int // of entries that are still there
	Bytes   int64
	At      time.Time // the last time
}

func (t Trim) String() string {
	var what []string
	if t.Entries > 0 {
		what = append(what, english.Plural(t.Entries, "old "+string(t.Source)+" entry", "old "+string(t.Source)+" entries"))
	}
	if t.Events > 0 {
		what = append(what, english.Plural(t.Events, "old event", "")+" of long "+string(t.Source)+" streams")
	}
	why := "the store reached its size limit"
	if t.Setting == ByAge {
		why = "of the age limit"
	}
	return fmt.Sprintf("%s %s removed (%s) because %s (setting limits.%s).",
		strings.Join(what, " and "), english.PluralWord(t.Entries+t.Events, "was", "were"), limit.Bytes(t.Bytes), why, t.Setting)
}

// Trims returns what retention has removed from a scope, latest first.
func (s *Store) Trims(ctx context.Context, scope Scope) ([]Trim, error) {
	return list(ctx, s, "SELECT source, setting, entries, events, bytes, at FROM trims WHERE "+visible+" ORDER BY at DESC", scope.args(),
		func(t *Trim) []any {
			return []any{&t.Source, &t.Setting, &t.Entries, &t.Events, &t.Bytes, unixNanos{&t.At}}
		})
}

// DismissTrims forgets what Trims returns.
func (s *Store) DismissTrims(ctx context.Context, scope Scope) error {
	return s.change(ctx, "DELETE FROM trims WHERE "+visible, scope.args()...)
}

// maintain runs the periodic clean-up. A job that fails is tried again at its next tick. A permanent
// fault also makes recording fail, and is reported there.
func (s *Store) maintain(ctx context.Context) {
	ticks := time.Tick(2 * time.Second)
	var afterTrim int64
	for tick := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.grown:
		case <-ticks:
			_ = s.failAbandoned(ctx)
			if tick%30 == 0 {
				s.self.removeStaleFiles()
				_ = s.Trim(ctx)
			}
			tick++
		}
		// Adding up the entries is slow, so it waits until the file is past the limit and has grown.
		most := s.limits.Load().StoreBytes
		if used, err := s.usedBytes(ctx); err == nil && most > 0 {
			afterTrim = min(afterTrim, used)
			if used <= max(most, afterTrim+most/100) {
				continue
			}
			if loss, err := s.trim(ctx); err == nil {
				afterTrim = used - loss.Bytes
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
	_, err := s.trim(ctx)
	return err
}

func (s *Store) trim(ctx context.Context) (Loss, error) {
	s.trimming.Lock()
	defer s.trimming.Unlock()
	if err := s.removeAbandonedImports(ctx); err != nil {
		return Loss{}, err
	}
	t := s.newTrimmer(*s.limits.Load())
	err := t.run(ctx)
	if s.onTrim != nil && len(t.removed.Connections) > 0 {
		s.onTrim(ctx, t.removed)
	}
	if err != nil {
		return t.loss, err
	}
	if err := s.forgetEmpty(ctx, t.cutoff); err != nil || !t.loss.Any() {
		return t.loss, err
	}
	return t.loss, s.wipe(ctx)
}

// OnTrim sets what is called each time that the limits have made this process remove entries. f may be nil.
func (s *Store) OnTrim(f func(context.Context, Affected)) {
	s.trimming.Lock()
	defer s.trimming.Unlock()
	s.onTrim = f
}

// LossUnder returns what Trim would remove now under other limits, from all owners. It removes nothing.
func (s *Store) LossUnder(ctx context.Context, limits limit.Limits) (Loss, error) {
	s.flushBeforeRemoval(ctx)
	t := s.newTrimmer(s.withinMemory(limits))
	t.dryRun = true
	err := t.run(ctx)
	return t.loss, err
}

// SetLimits replaces Options.Limits, from the next Trim on.
func (s *Store) SetLimits(limits limit.Limits) { s.limits.Store(new(s.withinMemory(limits))) }

// memoryBytes is the most that a store in memory holds.
const memoryBytes = 64 << 20

func (s *Store) withinMemory(limits limit.Limits) limit.Limits {
	if s.path == "" && (limits.StoreBytes <= 0 || limits.StoreBytes > memoryBytes) {
		limits.StoreBytes = memoryBytes
	}
	return limits
}

// forgetEmpty removes old connections and sessions that hold nothing.
func (s *Store) forgetEmpty(ctx context.Context, cutoff int64) error {
	for _, rows := range [...]string{
		`connections WHERE writer IS NULL AND stored < ? AND NOT EXISTS (SELECT 1 FROM entries WHERE connection = connections.id)`,
		`sessions WHERE seen < ? AND NOT EXISTS (SELECT 1 FROM entries WHERE owner = sessions.id)
			AND id NOT IN (SELECT owner FROM connections UNION ALL SELECT owner FROM saved_calls
				UNION ALL SELECT owner FROM results WHERE kind = '` + TestFileResult + `')`,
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
