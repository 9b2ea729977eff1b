package store

import (
	"context"
	"errors"
	"time"

	"mcpscope/internal/transcript"
)

// An older version decided each entry's outcome by that entry alone. The migration lists its connections in
// the table "unreviewed", and each is then judged again, as an import is.

const (
	// reviewWait is how long Open waits for that. The rest of a large database follows in the background.
	reviewWait = 3 * time.Second
	// verdictsPerWrite keeps a transaction short.
	verdictsPerWrite = 200
)

// reviewOld judges the connections that are listed, newest first. What it does not finish, because of an
// error or because an older tap still records, stays listed for the next start.
func (s *Store) reviewOld(ctx context.Context, newInspector func() transcript.Inspector) {
	connections, _ := list(ctx, s, `SELECT connection FROM unreviewed
		WHERE connection NOT IN (SELECT id FROM connections WHERE writer IS NOT NULL UNION SELECT connection FROM imports)
		ORDER BY connection DESC`, nil, oneColumn[string])
	for _, connection := range connections {
		opts := transcript.RecorderOptions{Limits: *s.limits.Load(), Secrets: s.Secrets()}
		if newInspector != nil {
			opts.Inspector = newInspector()
		}
		if err := s.reviewConnection(ctx, connection, opts); err != nil && ctx.Err() != nil {
			return
		}
	}
}

func (s *Store) reviewConnection(ctx context.Context, connection string, opts transcript.RecorderOptions) error {
	var owner string
	err := s.get(ctx, "SELECT owner FROM entries WHERE connection = ? LIMIT 1", []any{connection}, &owner)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	review := transcript.NewReview(opts)
	var verdicts []transcript.Verdict
	for e, err := range s.Export(ctx, Filter{Owner: owner, Taps: true, Connection: connection}) {
		if err != nil {
			return err
		}
		e.TeachMessageSecrets(opts.Secrets)
		for _, v := range review.Add(e) {
			if v.Entry != e.ID || v.Apply(e) {
				verdicts = append(verdicts, v)
			}
		}
		if len(verdicts) < verdictsPerWrite {
			continue
		}
		if err := s.write(ctx, func(c *conn) { (&entryWriter{c: c}).amend(verdicts) }); err != nil {
			return err
		}
		verdicts = nil
	}
	verdicts = append(verdicts, review.End()...)
	return s.write(ctx, func(c *conn) {
		(&entryWriter{c: c}).amend(verdicts)
		c.exec("DELETE FROM unreviewed WHERE connection = ?", connection)
	})
}
