package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	quiet       = 60 * time.Millisecond // without a write, which ends a save
	longestWait = 2 * time.Second       // for writes that never stop
	maxFiles    = 100                   // in a Change
	maxPending  = 10_000                // files that are remembered of one save
)

// write is one event that counts, or an error.
type write struct {
	file string
	// created is the full path if the write made the file. If that is gone when the save ends, it was a temporary file.
	created string
	err     error
}

// settle gathers writes into changes until writes is closed. It never waits for the reader.
func settle(writes <-chan write, changes chan<- Change) {
	defer close(changes)
	var (
		pending     = map[string]write{} // the first write to each file of the save that is going on
		first, last time.Time
		ready       Change
		timer       = time.NewTimer(quiet)
	)
	timer.Stop()
	defer timer.Stop()
	for {
		var reader chan<- Change
		if len(ready.Files) > 0 || ready.Err != nil {
			reader = changes
		}
		select {
		case w, open := <-writes:
			if !open {
				return
			}
			last = time.Now()
			if len(pending) == 0 {
				first = last
			}
			if _, seen := pending[w.file]; !seen && (len(pending) < maxPending || w.err != nil) {
				pending[w.file] = w
			}
			timer.Reset(min(quiet, longestWait-last.Sub(first)))
		case <-timer.C:
			ready = merge(ready, pending, last)
			clear(pending)
		case reader <- ready:
			ready = Change{}
		}
	}
}

func merge(c Change, save map[string]write, at time.Time) Change {
	for w := range maps.Values(save) {
		c.Err = cmp.Or(c.Err, w.err)
		if w.err == nil && (w.created == "" || exists(w.created)) {
			c.Files, c.At = append(c.Files, w.file), at
		}
	}
	slices.Sort(c.Files)
	c.Files = slices.Compact(c.Files)
	c.Files = c.Files[:min(len(c.Files), maxFiles)]
	return c
}
