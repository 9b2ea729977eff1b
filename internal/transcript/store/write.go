package store

import (
	"context"
	"hash/crc32"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

// rowOverhead is about what an entry costs in its columns and indexes, beyond its content.
const rowOverhead = 350

// leastGrowth is how much may be written before the size limit is checked ahead of time.
const leastGrowth = 16 << 20

// writeQueue commits batches until the queue closes.
func (s *Store) writeQueue() {
	running := map[string]bool{} // entries that are stored as pending
	var endNotRecorded []string  // those of them whose end was in a batch that failed
	var written int64            // since grown was signalled
	for {
		b, gaps, final := s.queue.take()
		if b != nil {
			err := s.makeRoom(context.Background(), b.bytes)
			if err == nil {
				err = s.write(context.Background(), func(c *conn) { s.writeBatch(c, b, gaps, endNotRecorded) })
			}
			if err == nil {
				endNotRecorded, written = nil, written+int64(b.bytes)
			}
			if written > leastGrowth {
				written = 0
				notify(s.grown)
			}
			for _, u := range b.updates {
				switch id := u.entry.ID; {
				case u.entry.Outcome != transcript.Pending:
					if err != nil && running[id] {
						endNotRecorded = append(endNotRecorded, id)
					}
					delete(running, id)
				case err == nil:
					running[id] = true
				}
			}
			// Writing only a gap takes little space, so it does not show that recording works again.
			s.mu.Lock()
			if err != nil || len(b.updates) > 0 {
				s.health = err
			}
			health := s.health
			s.mu.Unlock()
			s.queue.finish(b, gaps, err, health)
		}
		if final {
			return
		}
	}
}

// markFailedWhere is the start of a statement that fails pending entries; its argument says why.
const markFailedWhere = "UPDATE entries SET outcome = 'failed', problem = 1, writer = NULL, broken = ? WHERE "

func (s *Store) writeBatch(c *conn, b *batch, gaps []*gap, endNotRecorded []string) {
	for _, id := range endNotRecorded {
		c.exec(markFailedWhere+"id = ?", "the end of this exchange could not be recorded", id)
	}
	w := entryWriter{c: c, self: s.self.name}
	for _, u := range b.updates {
		if u.inserts || c.get("SELECT 1 FROM entries WHERE id = ?", []any{u.entry.ID}, new(int)) {
			w.put(u.entry, u.events)
		}
	}
	for entry, lines := range b.stderr {
		replaceStderr(c, entry, lines)
	}
	for _, g := range gaps {
		w.put(g.entry, nil)
	}
}

// entryWriter writes entries within one transaction, reusing its buffers.
type entryWriter struct {
	c           *conn
	self        string
	entry, line packer
}

// row is what an update needs to know of a stored entry.
type row struct {
	seq        int64 // 0 for a new one
	events     int   // with those that were trimmed
	trimmed    int
	eventBytes int64
	requestSum int64
	parted     bool
	tail       run
}

// put stores e in place of the entry with its id, and adds events to that one's.
func (w *entryWriter) put(e *transcript.Entry, events []transcript.Event) {
	var r row
	w.c.get("SELECT seq, events, trimmed_events, event_bytes, request_sum, parted, marks, tail FROM entries WHERE id = ?", []any{e.ID},
		&r.seq, &r.events, &r.trimmed, &r.eventBytes, &r.requestSum, &r.parted, &r.tail.marks, &r.tail.data)
	w.write(r, e, events)
}

// amend gives stored entries their verdicts.
func (w *entryWriter) amend(verdicts []transcript.Verdict) {
	for _, v := range verdicts {
		var seq int64
		if !w.c.get("SELECT seq FROM entries WHERE id = ?", []any{v.Entry}, &seq) {
			continue
		}
		e, _ := loadBare(w.c, seq)
		if e != nil && v.Apply(e) {
			w.put(e, nil)
		}
	}
}

func (w *entryWriter) write(old row, e *transcript.Entry, events []transcript.Event) {
	r := old
	sealed := r.tail.extend(r.events, events)
	r.events += len(events)
	for _, event := range events {
		r.eventBytes += int64(len(event.Raw))
	}
	var request, response []byte // where they go into parts
	r.requestSum = 0
	if len(e.Request.Body) > inlineBody {
		request = e.Request.Body
		r.requestSum = int64(len(request))<<32 | int64(crc32.ChecksumIEEE(request))
	}
	if e.Response != nil && len(e.Response.Body) > inlineBody {
		response = e.Response.Body
	}
	r.parted = r.parted || len(sealed)+len(request)+len(response) > 0
	inParts := len(request) + len(response)
	if old.parted && e.Transport == transcript.Stdio {
		inParts += int(stderrSize(w.c, r.seq))
	}
	w.writeRow(&r, e, inParts)
	if len(e.Stderr) > 0 {
		replaceStderr(w.c, e.ID, e.Stderr)
	}
	if r.requestSum != old.requestSum {
		w.replaceBody(r.seq, old.parted, requestPart, request)
	}
	w.replaceBody(r.seq, old.parted, responsePart, response)
	for _, s := range sealed {
		writeParts(w.c, r.seq, eventsPart, s.first, s.marks, s.data)
	}
	if old.seq == 0 || old.events < transcript.MaxEventsBeforeEndpoint {
		if opening := (transcript.Entry{Request: e.Request, Events: events}); opening.PostURL() != nil {
			w.excuseFallback(r.seq, e)
		}
	}
}

// fallbackWindow is how many entries before an HTTP+SSE stream may hold the handshake that led to it.
const fallbackWindow = 10

// excuseFallback takes the refused handshakes before an HTTP+SSE stream off the problems. A 4xx to the POST is
// how such a server tells a client to open the stream, but only the stream shows that it was meant so.
func (w *entryWriter) excuseFallback(seq int64, stream *transcript.Entry) {
	var refused []int64
	var earlier int64
	for range w.c.rows(`SELECT seq FROM (SELECT seq, method, problem FROM entries INDEXED BY entries_connection
		WHERE connection = ? AND owner = (SELECT owner FROM entries WHERE seq = ?) AND seq < ? ORDER BY seq DESC LIMIT ? + 0)
		WHERE problem AND method IN (?, ?)`,
		[]any{stream.Connection, seq, seq, int64(fallbackWindow), transcript.MethodInitialize, transcript.MethodDiscover}, &earlier) {
		refused = append(refused, earlier)
	}
	for _, earlier := range refused {
		e, _ := loadBare(w.c, earlier)
		if e != nil && e.Request.URL == stream.Request.URL && asksForFallback(e) {
			w.c.exec("UPDATE entries SET problem = 0 WHERE seq = ?", earlier)
		}
	}
}

func asksForFallback(e *transcript.Entry) bool {
	return e.Response != nil && e.Response.Status/100 == 4 && e.Outcome != transcript.NotAuthorized &&
		!slices.ContainsFunc(e.Findings, finding.Finding.Faulty)
}

// declinesOptional reports whether a server of Streamable HTTP says that it has no GET stream or no DELETE, as it may.
func declinesOptional(e *transcript.Entry) bool {
	optional := e.Request.Method == http.MethodGet || e.Request.Method == http.MethodDelete
	return optional && e.Response != nil && e.Response.Status == http.StatusMethodNotAllowed && e.Transport == transcript.HTTP && e.IsMCP()
}

func (w *entryWriter) replaceBody(seq int64, hadParts bool, kind int, body []byte) {
	if hadParts {
		w.c.exec("DELETE FROM parts WHERE entry = ? AND kind = ?", seq, kind)
	}
	if body != nil {
		writeParts(w.c, seq, kind, 0, nil, body)
	}
}

func (w *entryWriter) writeRow(r *row, e *transcript.Entry, inParts int) {
	w.entry = packer{w.entry.layout[:0], w.entry.text[:0]}
	w.line = packer{layout: w.line.layout[:0]}
	w.entry.entry(e)
	w.line.line(e)
	size := r.eventBytes + int64(rowOverhead+inParts+eventSize*(r.events-r.trimmed)+len(w.entry.layout)+len(w.entry.text)+len(w.line.layout))
	var writer any
	if e.Outcome == transcript.Pending {
		writer = w.self
	}
	args := append(make([]any, 0, 21), e.Call, methodColumn(e), string(e.Outcome), isProblem(e), writer, size,
		int64(r.events), r.eventBytes, r.requestSum, r.parted, w.line.layout, w.entry.text, r.tail.data, r.tail.marks, w.entry.layout)
	if r.seq != 0 {
		// The owner stays: the session may have been taken over meanwhile.
		w.c.exec(`UPDATE entries SET call = ?, method = ?, outcome = ?, problem = ?, writer = ?, size = ?, events = ?,
			event_bytes = ?, request_sum = ?, parted = ?, line = ?, text = ?, tail = ?, marks = ?, layout = ?, broken = NULL
			WHERE seq = ?`, append(args, r.seq)...)
		return
	}
	r.seq = w.c.exec(`INSERT INTO entries (call, method, outcome, problem, writer, size, events, event_bytes,
		request_sum, parted, line, text, tail, marks, layout, id, owner, source, connection, stored, trimmed_events)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		append(args, e.ID, e.Owner, string(e.Source), e.Connection, time.Now().UnixNano(), r.trimmed)...).insertID
}

// isProblem reports whether Filter.Problems shows an entry.
func isProblem(e *transcript.Entry) bool {
	if slices.ContainsFunc(e.Findings, finding.Finding.Faulty) {
		return true
	}
	switch e.Outcome {
	case transcript.OK, transcript.Pending, transcript.Cancelled:
		return false
	}
	// An app answers its teardown with an error if it has nothing to do.
	if declinesOptional(e) || e.Transport == transcript.PostMessage && e.FromServer && e.Outcome == transcript.RPCError {
		return false
	}
	if e.Outcome == transcript.NoReply && e.Partial() {
		return false // the file lacks the reply, which the server may well have sent
	}
	// For probes and checks, a refusal or silence is an expected answer.
	timedOut := e.Failure != nil && e.Failure.Kind == transcript.TimeoutKind
	return e.Purpose != transcript.Probe && e.Purpose != transcript.Check || e.Outcome == transcript.Failed || timedOut
}
