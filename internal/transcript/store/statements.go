package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// connector opens connections that prepare each statement once. The other way to reuse a statement,
// sql.Tx.Stmt, starts a goroutine for each query: recording took 45% more CPU time.
type connector struct{ name string }

func (c connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	plain, err := sqlite.NewConnector(c.name)
	if err := cmp.Or(err, registerSearch()); err != nil {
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
