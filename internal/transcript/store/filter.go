package store

import (
	"cmp"
	"math"
	"strings"

	"mcpscope/internal/transcript"
)

// Scope is what one viewer may see.
type Scope struct {
	Owner string
	Taps  bool // also what taps recorded, which has no owner
	// HideProcesses leaves out what was recorded of this machine's processes: paths, variables and stderr.
	HideProcesses bool
}

// visible is the condition for a Scope on a table with an owner and a source; args gives its arguments.
const visible = "(owner = ? AND (owner != '' OR source != 'tap') OR ? AND owner = '' AND source = 'tap')"

func (s Scope) args(more ...any) []any { return append([]any{s.Owner, s.Taps}, more...) }

// Cursor is an entry's place in the order of storing. It is above zero.
type Cursor int64

// Filter selects entries. Owner, Taps and HideProcesses are as in Scope; any other zero field selects all.
type Filter struct {
	Owner         string
	Taps          bool
	HideProcesses bool

	ID         string // one entry's
	Source     transcript.Source
	Connection string
	Call       string
	Method     string // JSON-RPC's
	Tool       string // the one that a tools/call names
	Outcome    transcript.Outcome
	// Problems keeps errors, failures and entries with a failed or warning finding. A probe that
	// was refused is not one, nor a 405 to an optional GET or DELETE, nor the 4xx that led to HTTP+SSE.
	Problems bool
	// WithoutImports leaves out the entries of imported files.
	WithoutImports bool
	// WithoutApps leaves out the messages between an MCP App and its host.
	WithoutApps bool
	// Streams keeps the event streams that are not the response to a JSON-RPC request.
	Streams bool
	// Query is plain text to find, in any letter case, in the method, name, URL, headers, bodies,
	// events, stderr or failure. It is also found where JSON has escaped it.
	Query string

	Before, After Cursor // exclusive
	AfterEntry    string // like After, by an entry's id
	Limit         int
	// Replies has Lines fill in each Line.Reply, for which it reads more of each entry.
	Replies bool
}

// appMethod begins the column "method" of a message between an app and its host. An app's tools/call is then not
// taken for the server's, even after an import has given both the same source.
const appMethod = "postmessage "

func methodColumn(e *transcript.Entry) string {
	if e.Transport == transcript.PostMessage {
		return appMethod + truncate(e.Method)
	}
	return truncate(e.Method)
}

// shown hides the entries of imports that are under way.
const shown = "(source != 'import' OR connection NOT IN (SELECT connection FROM imports))"

// selects returns a query for the columns of the matching entries, with one SELECT for the owner and
// one for taps. Each follows an index in cursor order, which a condition with OR would not.
func (f Filter) selects(columns string) (queries []string, args []any) {
	index := "entries_owner"
	where := " AND seq > ? AND seq < ?"
	shared := []any{int64(f.After), int64(f.Before)}
	if f.Before <= 0 {
		shared[1] = int64(math.MaxInt64)
	}
	equal := func(column, value string) {
		if value != "" {
			where, shared = where+" AND "+column+" = ?", append(shared, value)
		}
	}
	equal("id", f.ID)
	equal("source", string(f.Source))
	equal("connection", f.Connection)
	equal("call", f.Call)
	switch method := truncate(f.Method); {
	case f.WithoutApps && method == "":
		where += " AND method NOT GLOB '" + appMethod + "*'"
	case f.WithoutApps:
		equal("method", method)
	case method != "":
		where, shared = where+" AND method IN (?, ?)", append(shared, method, appMethod+method)
	}
	equal("outcome", string(f.Outcome))
	if f.Connection != "" {
		index = "entries_connection"
	}
	if f.Call != "" {
		index, where = "entries_call", where+" AND call != ''"
	}
	if f.ID != "" {
		index = "sqlite_autoindex_entries_1"
	}
	if f.AfterEntry != "" {
		where, shared = where+" AND seq > (SELECT seq FROM entries WHERE id = ?)", append(shared, f.AfterEntry)
	}
	if f.Tool != "" {
		where, shared = where+" AND method = 'tools/call' AND mcpscope_names(?, line)", append(shared, []byte(f.Tool))
	}
	if f.WithoutImports {
		where += " AND source != 'import'"
	}
	if f.Streams {
		where += " AND method = '' AND events > 0"
	}
	if f.Problems {
		where += " AND problem"
	}
	if f.Query != "" {
		needle := fold(nil, []byte(f.Query))
		where += ` AND (mcpscope_has(?, text, tail)
			OR parted AND EXISTS (SELECT 1 FROM parts WHERE entry = seq` + f.searchedParts() + ` AND mcpscope_has(?, data)))`
		shared = append(shared, needle, needle)
	}
	from := "SELECT " + columns + " FROM entries INDEXED BY " + index + " WHERE "
	own := "owner = ? AND " + shown
	if f.Owner == "" {
		own += " AND source != 'tap'"
	}
	queries, args = []string{from + own + where}, append([]any{f.Owner}, shared...)
	if f.Taps {
		queries, args = append(queries, from+"owner = '' AND source = 'tap'"+where), append(args, shared...)
	}
	return queries, args
}

// ordered returns a query whose first column is seq.
func (f Filter) ordered(columns, direction string) (string, []any) {
	queries, args := f.selects(columns)
	// A bare parameter as the limit would have SQLite plan the statement anew at each run.
	return joinAll(queries) + " ORDER BY 1 " + direction + " LIMIT ? + 0", append(args, sqlLimit(f.Limit))
}

func joinAll(queries []string) string { return strings.Join(queries, " UNION ALL ") }

// sqlLimit turns 0 into a negative number, which to SQLite means no limit.
func sqlLimit(n int) int { return cmp.Or(n, -1) }
