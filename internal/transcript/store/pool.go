package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
)

// busyMilliseconds is how long a write waits for another process.
const busyMilliseconds = "15000"

// With WAL, synchronous=NORMAL loses nothing when a process dies, and stays consistent when the
// power fails. None of these settings touches the file.
const settings = "?_pragma=busy_timeout(" + busyMilliseconds + ")&_pragma=synchronous(NORMAL)&_pragma=secure_delete(ON)" +
	"&_pragma=cache_size(-1024)&_pragma=journal_size_limit(16777216)&_pragma=temp_store(MEMORY)"

// pool is database/sql's pool of connections.
type pool struct {
	db *sql.DB

	inUse  sync.RWMutex // read-locked while a connection is in use, since DB.Close does not wait for it
	closed bool
}

// newPool opens its connections when they are first needed. An empty path is a database in memory.
func newPool(path string, size int) *pool {
	name := ":memory:"
	if path != "" {
		// A Windows path begins with its drive.
		name = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	}
	db := sql.OpenDB(connector{name + settings})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{db: db}
}

// use runs f on one connection, and returns the connection's error. ctx bounds only the wait for it.
func (p *pool) use(ctx context.Context, f func(*conn)) error {
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if p.closed {
		return ErrClosed
	}
	raw, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer raw.Close()
	c := conn{raw: raw}
	f(&c)
	return c.err
}

func (p *pool) close() error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	p.closed = true
	return p.db.Close()
}

// connector opens connections that prepare each statement once. The other way to reuse a statement,
// sql.Tx.Stmt, starts a goroutine for each query: recording took 45% more CPU time.
type connector struct{ name string }

func (c connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	plain, err := sqlite.NewConnector(c.name)
	if err := cmp.Or(err, registerSearch(), registerNames()); err != nil {
		return nil, err
	}
	opened, err := plain.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &cachingConn{Conn: opened, statements: map[string]driver.Stmt{}}, nil
}

// cachingConn needs no lock: database/sql gives a connection to one goroutine at a time.
type cachingConn struct {
	driver.Conn
	statements map[string]driver.Stmt
}

func (c *cachingConn) statement(query string) (driver.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	statement, err := c.Prepare(query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (c *cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (c *cachingConn) Close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.Conn.Close())
}
