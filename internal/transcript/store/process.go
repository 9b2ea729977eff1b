package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"mcpscope/internal/transcript"
)

// processLock shows other processes that this one is running: it locks a file with a random name. The
// system releases the lock however the process ends, and unlike a process id the name is never reused.
type processLock struct {
	name   string
	folder string
	lock   *flock.Flock // nil in memory
}

func lockProcess(database string) (*processLock, error) {
	p := &processLock{name: transcript.NewID()}
	if database == "" {
		return p, nil
	}
	p.folder = database + "-writers"
	if err := os.MkdirAll(p.folder, 0o700); err != nil {
		return nil, err
	}
	p.lock = flock.New(filepath.Join(p.folder, p.name))
	return p, p.lock.Lock()
}

func (p *processLock) unlock() {
	if p != nil && p.lock != nil {
		_ = p.lock.Close()
		_ = os.Remove(p.lock.Path())
	}
}

// hasEnded reports whether the process of that name has ended.
func (p *processLock) hasEnded(name string) bool {
	if name == p.name {
		return false
	}
	lock := flock.New(filepath.Join(p.folder, filepath.Base(name)), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return free || errors.Is(err, fs.ErrNotExist)
}

// removeStaleFiles removes the files of killed processes. It skips new files, which may not be locked yet.
func (p *processLock) removeStaleFiles() {
	files, _ := os.ReadDir(p.folder)
	for _, file := range files {
		info, err := file.Info()
		if err == nil && time.Since(info.ModTime()) > time.Minute && p.hasEnded(file.Name()) {
			_ = os.Remove(filepath.Join(p.folder, file.Name()))
		}
	}
}

// failAbandoned closes the entries and connections that a process left open when it ended.
func (s *Store) failAbandoned(ctx context.Context) error {
	var writers []string
	err := s.withWriter(ctx, func(c *conn) {
		var writer string
		for range c.rows(`SELECT writer FROM entries WHERE writer IS NOT NULL
			UNION SELECT writer FROM connections WHERE writer IS NOT NULL`, nil, &writer) {
			writers = append(writers, writer)
		}
	})
	for _, writer := range writers {
		if err != nil || !s.self.hasEnded(writer) {
			continue
		}
		err = s.write(ctx, func(c *conn) {
			c.exec(markFailedWhere+"writer = ?", "mcpscope stopped while this was running", writer)
			c.exec(`UPDATE connections SET writer = NULL, ended = coalesce((SELECT stored FROM entries
				WHERE connection = connections.id AND owner = connections.owner ORDER BY seq DESC LIMIT 1), stored)
				WHERE writer = ?`, writer)
		})
	}
	return err
}
