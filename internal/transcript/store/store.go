// Package store keeps transcripts, sessions, connections and saved calls in one SQLite file that
// several processes share. A Store is a transcript.Sink, and is safe for concurrent use.
package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// FileName is the database's name in the data folder.
const FileName = "mcpscope.db"

// Options configure a Store. The zero value suits the console and trims nothing.
type Options struct {
	// Limits gives StoreBytes and StoreAge. Zero means no bound.
	Limits limit.Limits
	// QueueBytes bounds what waits to be written; one entry may exceed it. When it is full, Put and Append
	// wait for room. The default is 8 MiB.
	QueueBytes int
	// NewInspector makes the Inspector for each connection that an older version has stored. It may be nil.
	NewInspector func() transcript.Inspector
}

type Store struct {
	path    string // "" in memory
	limits  atomic.Pointer[limit.Limits]
	marks   atomic.Pointer[redact.Secrets]
	writer  *pool
	readers *pool
	exports *pool // for readings that last as long as a download
	reserve reserveFile
	self    *processLock
	queue   *queue
	watch   watchers
	grown   chan struct{} // much was written, so the size limit cannot wait for its next look
	close   func() error

	trimming  sync.Mutex
	onTrim    func(context.Context, Affected) // guarded by trimming
	lockedOut atomic.Bool                     // another process held its lock for all of the last wait

	mu     sync.Mutex
	health error
	damage error
}

// Open opens the database at path, creating it and its folder if need be. The error is an *Error.
func Open(path string, options Options) (*Store, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = create(path)
	}
	if err != nil {
		return nil, explain(path, err)
	}
	return open(path, options)
}

// OpenMemory opens a store that ends with the process, for when Open fails. It holds 64 MiB at most.
func OpenMemory(options Options) (*Store, error) { return open("", options) }

// create makes the file, since SQLite would make it readable by all. SQLite gives the files beside
// it the same mode.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Closing any descriptor of a database drops the process's locks on it, so never open an old one.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func open(path string, options Options) (*Store, error) {
	// The writer's connection never expires: SQLite counts data_version for each connection, and in
	// memory the connection is the database.
	s := &Store{path: path, writer: newPool(path, 1), queue: newQueue(options), reserve: reserveFile{database: path}}
	s.SetLimits(options.Limits)
	s.SetSecretNames(nil)
	s.readers, s.exports = s.writer, s.writer
	if path != "" {
		s.readers, s.exports = newPool(path, 4), newPool(path, 16)
		s.exports.db.SetMaxIdleConns(0)
		s.readers.db.SetConnMaxIdleTime(time.Minute)
	}
	s.watch.started, s.grown = make(chan struct{}, 1), make(chan struct{}, 1)
	err := s.prepare()
	if errors.Is(cause(err), ErrFull) {
		// Opening takes a little space too, and only an open store can free more.
		s.reserve.release()()
		err = s.prepare()
	}
	if err == nil {
		s.self, err = lockProcess(path)
	}
	if err == nil {
		// A full disk must not keep anyone from reading what is there.
		err = s.failAbandoned(context.Background())
		if errors.Is(err, ErrFull) {
			err = nil
		}
	}
	if err != nil {
		_ = s.release()
		return nil, explain(path, err)
	}
	_ = s.reserve.cover(0) // as far as there is room
	ctx, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	s.close = sync.OnceValue(func() error {
		s.queue.close()
		stop()
		workers.Wait()
		defer s.reserve.shrink()
		return errors.Join(s.queue.flush(context.Background()), s.release())
	})
	workers.Go(s.writeQueue)
	workers.Go(func() { s.maintain(ctx) })
	workers.Go(func() { s.poll(ctx) })
	reviewed := make(chan struct{})
	workers.Go(func() {
		defer close(reviewed)
		s.reviewOld(ctx, options.NewInspector)
	})
	select {
	case <-reviewed:
	case <-time.After(reviewWait):
	}
	return s, nil
}

// Close writes what is queued and closes the database. Later entries are discarded.
func (s *Store) Close() error { return s.close() }

func (s *Store) release() error {
	err := errors.Join(s.exports.close(), s.readers.close(), s.writer.close())
	s.self.unlock()
	return err
}

// Health returns why recording last failed, or nil if it has worked since. ErrDamaged is never cleared.
func (s *Store) Health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.damage, s.health)
}

// Flush returns once all that was enqueued before it is committed, and so outlives the process.
func (s *Store) Flush(ctx context.Context) error { return s.queue.flush(ctx) }

// read runs f on one snapshot of the database.
func (s *Store) read(ctx context.Context, f func(*conn)) error {
	return s.recordDamage(s.readers.use(ctx, func(c *conn) { c.transact("BEGIN", f) }))
}

// write runs f as one transaction and tells the watchers.
func (s *Store) write(ctx context.Context, f func(*conn)) error {
	err := s.withWriter(ctx, func(c *conn) {
		c.transact("BEGIN IMMEDIATE", f)
		if busy := errors.Is(cause(c.err), ErrBusy); s.lockedOut.Swap(busy) != busy {
			c.cleanUp("PRAGMA busy_timeout = " + s.busyTimeout())
		}
	})
	if err == nil {
		s.watch.signal()
	}
	return err
}

// busyTimeout returns how long a write waits for another process. Calls wait for their entries to be
// written, so after one wait in vain the next are short, until the lock is free again.
func (s *Store) busyTimeout() string {
	if s.lockedOut.Load() {
		return "20"
	}
	return busyMilliseconds
}

// withWriter runs f on the writing connection, unless the file is damaged: writing would make it worse.
func (s *Store) withWriter(ctx context.Context, f func(*conn)) error {
	if err := s.Health(); errors.Is(err, ErrDamaged) {
		return err
	}
	return s.recordDamage(s.writer.use(ctx, f))
}

// change runs one statement as a transaction.
func (s *Store) change(ctx context.Context, query string, args ...any) error {
	return s.write(ctx, func(c *conn) { c.exec(query, args...) })
}

func (s *Store) recordDamage(err error) error {
	err = explain(s.path, err)
	if errors.Is(err, ErrDamaged) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.damage = err
	}
	return err
}
