// Package cache keeps in SQLite what is slow to find out: the search index, digests and the answers
// of programs. Several processes can share one file. All of it can be computed again, so the caller
// never gets an error about the file: a damaged one is rebuilt, and memory replaces an unusable one.
package cache

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	applicationID = 0x434c4943 // "CLIC"
	formatVersion = 1
	// retention is far longer than anything is trusted, so that no process removes what another relies on.
	retention = 7 * 24 * time.Hour
)

const schema = `
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL, made INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE documents (id INTEGER PRIMARY KEY, made INTEGER NOT NULL);
CREATE VIRTUAL TABLE search USING fts5(name, summary, detail, tokenize = 'porter unicode61');`

var errNotOurs = errors.New("it was written by another program or a newer version")

// Cache is safe for concurrent use. It opens its file at first use.
type Cache struct {
	mu             sync.Mutex
	path           string // "" for memory
	db             *sql.DB
	fallbackReason string
	indexed        indexState
}

// New returns a cache in a file, or with "" in memory.
func New(path string) *Cache { return &Cache{path: path} }

// FallbackReason says why memory is used in place of the file, or "" if it is not.
func (c *Cache) FallbackReason() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fallbackReason
}

func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.close()
}

func (c *Cache) close() {
	if c.db != nil {
		c.db.Close()
	}
	c.db, c.indexed = nil, indexState{}
}

// use runs f until it succeeds: on the file opened anew (another process may have replaced it),
// then on a new file if this one is damaged, and last in memory.
func (c *Cache) use(f func(*sql.DB) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for attempt := 1; ; attempt++ {
		if attempt == 2 && c.path != "" {
			defer lockRepair(c.path)()
		}
		err := c.open()
		if err == nil {
			err = f(c.db)
		}
		if err == nil || c.path == "" {
			return err
		}
		c.close()
		switch {
		case attempt == 1:
		case attempt <= 3 && isDamage(err):
			// Moved, not removed: the path may have named some other file by mistake.
			_ = os.Rename(c.path, c.path+".damaged")
			_ = os.Remove(c.path + "-journal")
		default:
			c.fallbackReason, c.path = fmt.Sprintf("The cache is kept in memory, since %s cannot be used: %v", c.path, err), ""
		}
	}
}

// lockRepair lets one process at a time repair a damaged file, so that none moves away the new one.
// That is the only risk, so after a time-out it goes on without the lock.
func lockRepair(path string) (unlock func()) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	_, _ = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }
}

func isDamage(err error) bool {
	fault, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	code := fault.Code() & 0xff
	return code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB || code == codes.SQLITE_ERROR // a missing table
}

func (c *Cache) open() error {
	if c.db != nil {
		return nil
	}
	name := ":memory:"
	if c.path != "" {
		path, err := filepath.Abs(c.path)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err != nil {
			return err
		}
		name = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	}
	db, err := sql.Open("sqlite", name+"?_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	c.db = db
	return transact(db, prepare)
}

func prepare(tx *sql.Tx) error {
	var version, application, tables int
	err := tx.QueryRow(`SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`).Scan(&version, &application, &tables)
	switch {
	case err != nil:
	case tables == 0:
		_, err = tx.Exec(schema + fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, formatVersion))
	case application != applicationID || version != formatVersion:
		err = errNotOurs
	default:
		_, err = tx.Exec(fmt.Sprintf(`DELETE FROM facts WHERE made < %[1]d;
			DELETE FROM search WHERE rowid IN (SELECT id FROM documents WHERE made < %[1]d);
			DELETE FROM documents WHERE made < %[1]d`, time.Now().Add(-retention).Unix()))
	}
	return err
}

func transact(db *sql.DB, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	if err := f(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// Memoize returns the value stored under key if it is younger than maxAge. Otherwise it calls
// find, and stores the result unless that fails.
func Memoize[T any](c *Cache, key string, maxAge time.Duration, find func() (T, error)) (T, error) {
	var stored []byte
	_ = c.use(func(db *sql.DB) error {
		err := db.QueryRow(`SELECT value FROM facts WHERE key = ? AND made > ?`, key, time.Now().Add(-maxAge).Unix()).Scan(&stored)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	var value T
	if json.Unmarshal(stored, &value) == nil {
		return value, nil
	}
	value, err := find()
	if err != nil {
		return value, err
	}
	stored, err = json.Marshal(value)
	if err != nil {
		return value, fmt.Errorf("encoding for the cache: %w", err)
	}
	_ = c.use(func(db *sql.DB) error {
		_, err := db.Exec(`INSERT OR REPLACE INTO facts VALUES (?, ?, ?)`, key, string(stored), time.Now().Unix())
		return err
	})
	return value, nil
}
