package store

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

const importBatchBytes = 4 << 20

// Import stores masked entries as one new connection of the given owner and label, all or none, and
// returns its record and their number. They stay hidden until the last is written, and other
// writers are not blocked meanwhile. An error from entries is returned as it is.
//
// Entries and calls get new ids, so that a file can be opened twice. An entry that names its
// connection keeps its old identity under "origin" in Extra. Import changes the entries.
//
// review, which may be nil, judges them as they pass.
func (s *Store) Import(ctx context.Context, record Connection, entries iter.Seq2[*transcript.Entry, error], review *transcript.Review) (Connection, int, error) {
	record.ID, record.Source, record.Started = transcript.NewID(), transcript.Import, time.Now()
	record.Ended = record.Started
	if err := s.change(ctx, "INSERT INTO imports VALUES (?, ?)", record.ID, s.self.name); err != nil {
		return Connection{}, 0, err
	}
	job := importJob{record: record, review: review, ids: map[string]string{}, taken: map[string]bool{}}
	err := s.writeImport(ctx, &job, entries)
	if err == nil {
		err = s.write(ctx, func(c *conn) {
			s.putConnection(c, job.record)
			c.exec("DELETE FROM imports WHERE connection = ?", record.ID)
		})
	}
	if err != nil {
		// If this fails too, the entries stay hidden until a later process removes them.
		_ = s.discardImport(context.WithoutCancel(ctx), record.ID)
		return Connection{}, 0, err
	}
	return job.record, job.count, nil
}

// writeImport writes each batch while the next is being read.
func (s *Store) writeImport(ctx context.Context, job *importJob, entries iter.Seq2[*transcript.Entry, error]) error {
	written := make(chan error, 1)
	written <- nil
	var batch importBatch
	for e, err := range entries {
		if err != nil {
			return cmp.Or(err, <-written)
		}
		job.relabel(e)
		batch.add(e)
		if job.review != nil {
			batch.amend(job.review.Add(e))
		}
		if batch.bytes >= importBatchBytes {
			if err := <-written; err != nil {
				return err
			}
			go func(batch importBatch) {
				err := s.insertAll(ctx, batch)
				time.Sleep(transactionLength / 8) // for other processes to get the lock
				written <- err
			}(batch)
			batch = importBatch{}
		}
	}
	if err := <-written; err != nil {
		return err
	}
	if job.review != nil {
		batch.amend(job.review.End())
	}
	return s.insertAll(ctx, batch)
}

// importBatch is one transaction's worth of an import.
type importBatch struct {
	entries  []*transcript.Entry
	byID     map[string]*transcript.Entry
	verdicts []transcript.Verdict // on the entries of earlier batches
	bytes    int
}

func (b *importBatch) add(e *transcript.Entry) {
	if b.byID == nil {
		b.byID = map[string]*transcript.Entry{}
	}
	b.entries, b.byID[e.ID], b.bytes = append(b.entries, e), e, b.bytes+wholeCost(e)
}

func (b *importBatch) amend(verdicts []transcript.Verdict) {
	for _, v := range verdicts {
		if e := b.byID[v.Entry]; e != nil {
			v.Apply(e)
		} else {
			b.verdicts = append(b.verdicts, v)
		}
		b.bytes += findingCost * len(v.Findings)
	}
}

func (s *Store) insertAll(ctx context.Context, batch importBatch) error {
	if err := s.makeRoom(ctx, batch.bytes); err != nil {
		return err
	}
	return s.withWriter(ctx, func(c *conn) {
		c.transact("BEGIN IMMEDIATE", func(c *conn) {
			w := entryWriter{c: c}
			w.amend(batch.verdicts)
			for _, e := range batch.entries {
				trimmed := min(e.TrimmedEvents, math.MaxInt32)
				w.write(row{events: trimmed, trimmed: trimmed}, e, e.Events)
			}
		})
	})
}

type importJob struct {
	record Connection
	review *transcript.Review
	count  int
	ids    map[string]string // from the file's to ours
	taken  map[string]bool   // the file's entry ids so far
	sawMCP bool
}

func (j *importJob) rename(id string) string {
	if id != "" && j.ids[id] == "" {
		j.ids[id] = transcript.NewID()
	}
	return j.ids[id]
}

func (j *importJob) relabel(e *transcript.Entry) {
	j.count++
	// The endpoint is that of the first MCP request, or else of the first entry.
	if first := !j.sawMCP && e.Method != "" && e.IsMCP(); j.count == 1 || first {
		j.record.Transport, j.record.Endpoint, j.sawMCP = e.Transport, truncate(e.Request.URL), first
	}
	id := transcript.NewID()
	if e.Connection != "" && !e.Extra.Get("origin").Exists() {
		e.Extra = e.Extra.With("origin", rawjson.Object(
			rawjson.M("id", rawjson.String(e.ID)), rawjson.M("source", rawjson.String(string(e.Source))),
			rawjson.M("connection", rawjson.String(e.Connection)), rawjson.M("call", rawjson.Optional(e.Call))))
	}
	// Findings name their entries by id.
	if (e.Connection != "" || len(e.Findings) > 0) && e.ID != "" && !j.taken[e.ID] {
		id, j.taken[e.ID] = j.rename(e.ID), true
	}
	e.ID, e.Call = id, j.rename(e.Call)
	if e.ReplyAt != nil {
		e.ReplyAt = &transcript.Place{Entry: j.rename(e.ReplyAt.Entry), Event: e.ReplyAt.Event}
	}
	e.Owner, e.Source, e.Connection = j.record.Owner, transcript.Import, j.record.ID
	e.Findings = slices.Clone(e.Findings)
	for i := range e.Findings {
		evidence := slices.Clone(e.Findings[i].Entries)
		for k := range evidence {
			evidence[k] = j.rename(evidence[k])
		}
		e.Findings[i].Entries = evidence
	}
	if e.Outcome == transcript.Pending {
		e.Outcome = transcript.Cancelled
		e.Failure = &transcript.Failure{Kind: transcript.CancelledKind, Message: "this was still running when the file was saved"}
	}
}

func (s *Store) discardImport(ctx context.Context, connection string) error {
	return s.removeAll(ctx, "connection", connection, "imports WHERE connection = ?")
}

// removeAbandonedImports removes the unfinished imports of processes that have ended.
func (s *Store) removeAbandonedImports(ctx context.Context) error {
	writers, err := list(ctx, s, "SELECT DISTINCT writer FROM imports", nil, oneColumn[string])
	for _, writer := range writers {
		if err != nil || !s.self.hasEnded(writer) {
			continue
		}
		// Its imports are read only now, since it may have finished one before it ended.
		var left []string
		left, err = list(ctx, s, "SELECT connection FROM imports WHERE writer = ?", []any{writer}, oneColumn[string])
		for _, connection := range left {
			err = cmp.Or(err, s.discardImport(ctx, connection))
		}
	}
	return err
}
