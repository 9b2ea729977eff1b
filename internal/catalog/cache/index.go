package cache

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"
	"time"
)

const (
	// documentLife is how long a document is used before its command is described again.
	documentLife = 24 * time.Hour
	batch        = 250
)

// Document is the text that a command is found by, with the most important field first.
type Document struct {
	ID                    int64
	Name, Summary, Detail string
}

// Corpus is the documents that one process searches. Other processes may keep others in the same file.
type Corpus struct {
	IDs []int64 // sorted; an id changes whenever its command does
	// Describe is called for those that are missing or old. It sends them in any order, and then closes the channel,
	// which has room for all.
	Describe func(ids []int64) <-chan Document
}

// indexState says for which corpus, and which state of the file, the index was last found complete.
type indexState struct {
	corpus      *Corpus
	dataVersion int64
}

// Search looks for each term, which is a list of phrases that mean the same, and returns for each
// the BM25 score of the documents that have it. Phrases are plain text, never search syntax.
func (c *Cache) Search(corpus *Corpus, terms [][]string) (scores []map[int64]float64, err error) {
	err = c.use(func(db *sql.DB) error {
		err := c.index(db, corpus)
		scores = make([]map[int64]float64, len(terms))
		for i, phrases := range terms {
			if err == nil && len(phrases) > 0 {
				scores[i], err = match(db, corpus, phrases)
			}
		}
		return err
	})
	return scores, err
}

func match(db *sql.DB, corpus *Corpus, phrases []string) (map[int64]float64, error) {
	var quoted []string
	for _, phrase := range phrases {
		quoted = append(quoted, `"`+strings.NewReplacer(`"`, " ", "\x00", " ").Replace(phrase)+`"`)
	}
	rows, err := db.Query(`SELECT rowid, -bm25(search, 2, 2, 1) FROM search WHERE search MATCH ?`, strings.Join(quoted, " OR "))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := map[int64]float64{}
	for rows.Next() {
		var id int64
		var score float64
		if err := rows.Scan(&id, &score); err != nil {
			return nil, err
		}
		if _, ours := slices.BinarySearch(corpus.IDs, id); ours {
			found[id] = score
		}
	}
	return found, rows.Err()
}

func (c *Cache) index(db *sql.DB, corpus *Corpus) error {
	state := indexState{corpus: corpus}
	err := db.QueryRow(`PRAGMA data_version`).Scan(&state.dataVersion)
	if err != nil || state == c.indexed {
		return err
	}
	outdated, err := missing(db, corpus.IDs)
	if err == nil && len(outdated) > 0 {
		err = storeAll(db, corpus.Describe(outdated))
	}
	if err == nil {
		c.indexed = state
	}
	return err
}

func missing(db *sql.DB, ids []int64) ([]int64, error) {
	rows, err := db.Query(`SELECT id FROM documents WHERE made > ?`, time.Now().Add(-documentLife).Unix())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	present := make(map[int64]bool, len(ids))
	for rows.Next() {
		var id int64
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		present[id] = true
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return present[id] }), rows.Err()
}

// storeAll writes each batch while the next is being described. That is slow, so other processes are not locked out meanwhile.
func storeAll(db *sql.DB, documents <-chan Document) error {
	var waiting []Document
	for more := true; more; {
		var d Document
		d, more = <-documents
		if more {
			waiting = append(waiting, d)
		}
		if len(waiting) == batch || !more && len(waiting) > 0 {
			if err := transact(db, func(tx *sql.Tx) error { return store(tx, waiting) }); err != nil {
				return err
			}
			waiting = waiting[:0]
		}
	}
	return nil
}

// store writes many rows a statement, since FTS5 writes out a segment for each statement, and for each id that is out of order.
func store(tx *sql.Tx, documents []Document) error {
	slices.SortFunc(documents, func(a, b Document) int { return cmp.Compare(a.ID, b.ID) })
	now, more := time.Now().Unix(), len(documents)-1
	var texts, times []any
	for _, d := range documents {
		texts, times = append(texts, d.ID, d.Name, d.Summary, d.Detail), append(times, d.ID, now)
	}
	_, err := tx.Exec(`INSERT OR REPLACE INTO search (rowid, name, summary, detail) VALUES (?,?,?,?)`+strings.Repeat(",(?,?,?,?)", more), texts...)
	if err == nil {
		_, err = tx.Exec(`INSERT OR REPLACE INTO documents VALUES (?,?)`+strings.Repeat(",(?,?)", more), times...)
	}
	return err
}
