package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"mcpscope/internal/transcript"
)

// An entry's stderr is one part, which is replaced as a whole: its data has the lines, for the search, and its
// marks have their times. So a new line does not write the entry again, and cannot bring back one that was cleared.

// SetStderr queues the lines of an entry, in place of its earlier ones. If the entry is gone, they are dropped.
func (s *Store) SetStderr(entry string, lines []transcript.StderrLine) {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.awaitRoom() {
		return
	}
	growth := transcript.StderrBytes(lines) - transcript.StderrBytes(q.next.stderr[entry])
	q.next.stderr[entry] = lines
	notify(q.wake)
	q.grow(growth)
}

func replaceStderr(c *conn, entry string, lines []transcript.StderrLine) {
	var seq int64
	if !c.get("SELECT seq FROM entries WHERE id = ?", []any{entry}, &seq) {
		return
	}
	var p packer
	for _, l := range lines {
		p.int(int64(l.At))
		p.int(int64(l.Skipped))
		p.searchable(l.Text, "\n")
	}
	growth := int64(len(p.layout)+len(p.text)) - stderrSize(c, seq)
	c.exec("DELETE FROM parts WHERE entry = ? AND kind = ?", seq, stderrPart)
	c.exec("INSERT INTO parts (entry, kind, first, lead, marks, data) VALUES (?, ?, 0, 0, ?, ?)", seq, stderrPart, p.layout, p.text)
	c.exec("UPDATE entries SET parted = 1, size = size + ? WHERE seq = ?", growth, seq)
}

func stderrSize(c *conn, seq int64) (size int64) {
	c.get("SELECT coalesce(length(marks) + length(data), 0) FROM parts WHERE entry = ? AND kind = ?", []any{seq, stderrPart}, &size)
	return size
}

func readStderr(c *conn, seq int64) (lines []transcript.StderrLine) {
	var u unpacker
	c.get("SELECT marks, data FROM parts WHERE entry = ? AND kind = ?", []any{seq, stderrPart}, &u.layout, &u.text)
	for len(u.layout) > 0 && !u.bad {
		lines = append(lines, transcript.StderrLine{At: time.Duration(u.int()), Skipped: int(u.int()), Text: u.searchable(1)})
	}
	c.fail(u.err())
	return lines
}

// searchedParts returns the condition on the parts that a query may look into.
func (f Filter) searchedParts() string {
	if f.HideProcesses {
		return " AND (kind != " + strconv.Itoa(stderrPart) + " OR source = 'import')"
	}
	return ""
}

// Stderr returns the stderr of those entries that have some, by their ids, without reading their bodies. It goes
// through the lines in their order, and stops after the entry that uses up room, in bytes.
func (s *Store) Stderr(ctx context.Context, scope Scope, lines []Line, room int) (map[string][]transcript.StderrLine, error) {
	found := map[string][]transcript.StderrLine{}
	if !slices.ContainsFunc(lines, func(l Line) bool { return l.Transport == transcript.Stdio }) {
		return found, nil
	}
	err := s.read(ctx, func(c *conn) {
		mask := s.newMasker()
		mask.hideProcesses = scope.HideProcesses
		for _, l := range lines {
			e, seq := &transcript.Entry{}, int64(0)
			if room <= 0 || l.Transport != transcript.Stdio || !c.get("SELECT seq, source, connection FROM entries WHERE "+visible+" AND id = ? AND parted",
				scope.args(l.ID), &seq, (*string)(&e.Source), &e.Connection) {
				continue
			}
			e.Transport, e.Request.URL, e.Stderr = l.Transport, l.URL, readStderr(c, seq)
			mask.entry(c, e)
			if len(e.Stderr) > 0 {
				found[l.ID], room = e.Stderr, room-transcript.StderrBytes(e.Stderr)
			}
		}
	})
	return found, err
}
