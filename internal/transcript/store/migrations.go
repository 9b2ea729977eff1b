package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// applicationID marks the file as ours: "MCPS".
const applicationID = 0x4d435053

// migrations is append-only: a database's version is the number of them that it has had. Times are
// Unix nanoseconds. The packed columns (see codec.go) are part of the version.
var migrations = [...]string{`
CREATE TABLE entries (
	seq         INTEGER PRIMARY KEY AUTOINCREMENT, -- the cursor, so never reused
	id          TEXT NOT NULL UNIQUE,
	owner       TEXT NOT NULL,
	source      TEXT NOT NULL,
	connection  TEXT NOT NULL,
	call        TEXT NOT NULL,
	method      TEXT NOT NULL,
	outcome     TEXT NOT NULL,
	problem     INTEGER NOT NULL,
	writer      TEXT,             -- the process that records it, while it is pending
	broken      TEXT,             -- why its end was never recorded
	stored      INTEGER NOT NULL,
	size        INTEGER NOT NULL,
	events      INTEGER NOT NULL,
	event_bytes INTEGER NOT NULL,
	request_sum INTEGER NOT NULL, -- of a request body that is in parts
	parted      INTEGER NOT NULL, -- whether it may have parts
	line        BLOB NOT NULL,
	text        BLOB NOT NULL,
	tail        BLOB,             -- the last events, until they fill a part
	marks       BLOB,
	layout      BLOB NOT NULL
);
CREATE INDEX entries_owner ON entries (owner, seq, source, connection, method, outcome, problem, size);
CREATE INDEX entries_connection ON entries (connection, owner, seq, source, method, outcome, problem);
CREATE INDEX entries_call ON entries (call, seq) WHERE call != '';
CREATE INDEX entries_writer ON entries (writer) WHERE writer IS NOT NULL;

CREATE TABLE parts (
	id    INTEGER PRIMARY KEY,
	entry INTEGER NOT NULL,
	kind  INTEGER NOT NULL,
	first INTEGER NOT NULL, -- the number of its first event
	lead  INTEGER NOT NULL, -- how many bytes repeat the end of the part before
	marks BLOB,
	data  BLOB
);
CREATE INDEX parts_entry ON parts (entry, kind, first);

CREATE TABLE sessions (
	id      TEXT PRIMARY KEY,
	label   TEXT NOT NULL,
	created INTEGER NOT NULL,
	seen    INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE connections (
	id        TEXT PRIMARY KEY,
	owner     TEXT NOT NULL,
	source    TEXT NOT NULL,
	label     TEXT NOT NULL,
	transport TEXT NOT NULL,
	endpoint  TEXT NOT NULL,
	started   INTEGER NOT NULL,
	ended     INTEGER NOT NULL,
	stored    INTEGER NOT NULL,
	writer    TEXT, -- the process that holds it, while it is open
	spec      BLOB
);
CREATE INDEX connections_owner ON connections (owner, started);

-- Imports under way, whose entries are hidden.
CREATE TABLE imports (connection TEXT PRIMARY KEY, writer TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE saved_calls (
	id      TEXT PRIMARY KEY,
	owner   TEXT NOT NULL,
	name    TEXT NOT NULL,
	method  TEXT NOT NULL,
	created INTEGER NOT NULL,
	spec    BLOB,
	params  BLOB,
	request BLOB,
	reply   BLOB
);

CREATE TABLE trims (
	owner   TEXT NOT NULL,
	source  TEXT NOT NULL,
	setting TEXT NOT NULL,
	entries INTEGER NOT NULL,
	bytes   INTEGER NOT NULL,
	at      INTEGER NOT NULL,
	PRIMARY KEY (owner, source, setting)
) WITHOUT ROWID;
`, `
ALTER TABLE entries ADD trimmed_events INTEGER NOT NULL DEFAULT 0; -- events still counts them; event_bytes does not
ALTER TABLE trims ADD events INTEGER NOT NULL DEFAULT 0;

CREATE TABLE results (
	owner      TEXT NOT NULL,
	kind       TEXT NOT NULL,
	subject    TEXT NOT NULL,
	connection TEXT NOT NULL,
	stored     INTEGER NOT NULL,
	data       BLOB NOT NULL,
	UNIQUE (subject, kind, owner)
);
CREATE INDEX results_connection ON results (connection);

-- Sessions whose cookies are no longer accepted.
CREATE TABLE sign_outs (session TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- No page outlives the entries that it is about.
CREATE TRIGGER last_entry_removed AFTER DELETE ON entries
WHEN old.connection != '' AND NOT EXISTS (SELECT 1 FROM entries WHERE connection = old.connection) BEGIN
	DELETE FROM results WHERE connection = old.connection;
	DELETE FROM connections WHERE id = old.connection AND source != 'live' AND writer IS NULL;
END;
CREATE TRIGGER connection_removed AFTER DELETE ON connections BEGIN
	DELETE FROM results WHERE connection = old.id;
END;
CREATE TRIGGER saved_call_removed AFTER DELETE ON saved_calls BEGIN
	DELETE FROM results WHERE subject = old.id;
END;
`, `
-- An entry's layout may end with ReplyAt, and its outcome may depend on other entries. See review.go.
CREATE TABLE unreviewed (connection TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO unreviewed SELECT DISTINCT connection FROM entries WHERE connection != '';
`}

// prepare brings the database up to this version.
func (s *Store) prepare() error {
	// Where two processes switch a new file to WAL at once, SQLite fails one without waiting.
	for tries := 0; ; tries++ {
		start := time.Now()
		err := s.writer.use(context.Background(), func(c *conn) {
			migrate(c)
			c.get("PRAGMA data_version", nil, &s.watch.version)
		})
		if !errors.Is(cause(err), ErrBusy) || tries == 1000 || time.Since(start) > 10*time.Second {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func migrate(c *conn) {
	had := version(c)
	c.fail(c.raw.Raw(checkWritable))
	if had == 0 {
		c.exec("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL")
	}
	c.exec("PRAGMA journal_mode = WAL")
	if had == len(migrations) {
		return
	}
	c.transact("BEGIN IMMEDIATE", func(c *conn) {
		for _, migration := range migrations[version(c):] { // another process may have been first
			c.exec(migration)
		}
		c.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
	})
}

// version is 0 for a new database, and after an error.
func version(c *conn) int {
	var had, application, tables int
	c.get(`SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`, nil, &had, &application, &tables)
	switch {
	case had == 0 && tables == 0:
	case application != applicationID || had < 1:
		c.fail(damaged("it contains another program's data"))
	case had > len(migrations):
		c.fail(&Error{Cause: ErrNewer, Err: fmt.Errorf("its version is %d, and ours %d", had, len(migrations))})
	default:
		return had
	}
	return 0
}

// checkWritable detects a file that SQLite has opened read-only, which it does without an error.
func checkWritable(raw any) error {
	readOnly, _ := raw.(*cachingConn).Conn.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
	if readOnly {
		return &Error{Cause: ErrReadOnly, Err: errors.New("the file is read-only")}
	}
	return nil
}
