package store

import (
	"database/sql"
	"iter"
	"time"

	"mcpscope/internal/transcript"
)

// Large bodies, and all but the last events, are stored in parts, so that SQLite never holds much
// at once and appending rewrites little.
const (
	partSize = 256 << 10
	tailSize = 4 << 10
	// Each part of a long text repeats the end of the one before, so that a search finds a match
	// that spans two parts. The column "lead" has the length of this overlap.
	overlapSize = 1 << 10
)

const (
	requestPart = iota
	responsePart
	eventsPart
	stderrPart
)

// writeParts stores data. The first part carries the marks.
func writeParts(c *conn, entry int64, kind, first int, marks, data []byte) {
	for start := 0; start == 0 || start < len(data); start, marks = start+partSize, nil {
		lead := min(start, overlapSize)
		c.exec("INSERT INTO parts (entry, kind, first, lead, marks, data) VALUES (?, ?, ?, ?, ?, ?)",
			entry, kind, first, lead, marks, data[start-lead:min(len(data), start+partSize)])
	}
}

// allocate makes room for a size read from the file, which may be huge if the file is damaged.
func allocate(size int64) []byte { return make([]byte, 0, max(0, min(size, 512<<20))) }

func readBody(c *conn, entry int64, kind int, size int64) []byte {
	body := allocate(size)
	var lead uint
	var data sql.RawBytes
	for range c.rows("SELECT lead, data FROM parts WHERE entry = ? AND kind = ? ORDER BY first, id", []any{entry, kind}, &lead, &data) {
		body = append(body, data[min(lead, uint(len(data))):]...)
	}
	if int64(len(body)) != size {
		c.fail(damaged("a part of a body is missing"))
	}
	return body
}

// run is a series of events: their bytes, joined, and a mark for each with its time and length.
type run struct {
	marks, data []byte
}

func (r *run) mark(event transcript.Event) {
	p := packer{layout: r.marks}
	p.int(int64(event.At))
	p.int(int64(len(event.Raw)))
	r.marks = p.layout
}

// measure returns how many events and bytes the marks stand for.
func (r *run) measure() (events int, size int64) {
	for u := (unpacker{layout: r.marks}); len(u.layout) > 0 && !u.bad; events++ {
		u.int()
		size += u.int()
	}
	return events, size
}

// sealedRun is a full run, ready to be stored as a part.
type sealedRun struct {
	run
	first int
}

// extend adds events to the tail of an entry that has count events, and returns the runs that leave it.
func (r *run) extend(count int, events []transcript.Event) (sealed []sealedRun) {
	held, _ := r.measure()
	seal := func() {
		if held > 0 {
			sealed = append(sealed, sealedRun{*r, count - held})
			*r, held = run{}, 0
		}
	}
	for _, event := range events {
		if len(r.data)+len(r.marks)+len(event.Raw) > partSize {
			seal()
		}
		r.mark(event)
		count, held = count+1, held+1
		if len(event.Raw) > partSize {
			r.data = event.Raw // alone in its run, so it needs no copy
			seal()
		} else {
			r.data = append(r.data, event.Raw...)
		}
	}
	if len(r.data)+len(r.marks) > tailSize {
		seal()
	}
	return sealed
}

// each yields the events numbered from up to to, of a run that begins with number first. It reports
// whether to go on.
func (r *run) each(c *conn, first, from, to int, yield func(transcript.Event) bool) bool {
	u := unpacker{layout: r.marks, text: r.data}
	for n := first; len(u.layout) > 0 && n < to; n++ {
		event := transcript.Event{At: time.Duration(u.int()), Raw: u.cut(&u.text, u.int(), 0)}
		if u.bad {
			c.fail(u.err())
			return false
		}
		if n >= from && !yield(event) {
			return false
		}
	}
	return true
}

// eventsInParts iterates over the events numbered from up to to that are in parts. It holds one run at a time.
func eventsInParts(c *conn, entry int64, from, to int) iter.Seq[transcript.Event] {
	const query = `SELECT first, lead, marks, data FROM parts WHERE entry = ?1 AND kind = ?2 AND first < ?4
		AND first >= (SELECT max(first) FROM parts WHERE entry = ?1 AND kind = ?2 AND first <= ?3) ORDER BY first, id`
	return func(yield func(transcript.Event) bool) {
		var current, next sealedRun
		var lead uint
		var data sql.RawBytes
		for range c.rows(query, []any{entry, eventsPart, from, to}, &next.first, &lead, &next.marks, &data) {
			if lead == 0 {
				if !current.each(c, current.first, from, to, yield) {
					return
				}
				current = next
				_, size := current.measure()
				current.data = allocate(size)
			}
			current.data = append(current.data, data[min(lead, uint(len(data))):]...)
		}
		current.each(c, current.first, from, to, yield)
	}
}
