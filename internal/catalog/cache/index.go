package cache

import (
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
type Document struct{ Name, Summary, Detail string }

// Corpus is the documents that one process searches. Other processes may keep others in the same file.
type Corpus struct {
	IDs      []int64                      // sorted; an id changes whenever its command does
	Describe func(ids []int64) []Document // called for those that are missing or old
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
		documents := corpus.Describe(outdated) // slow, so not while other processes are locked out
		err = transact(db, func(tx *sql.Tx) error { return store(tx, outdated, documents) })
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

// store writes many rows a statement, since FTS5 writes out a segment for each statement.
func store(tx *sql.Tx, ids []int64, documents []Document) error {
	now := time.Now().Unix()
	for start := 0; start < len(ids); start += batch {
		var texts, times []any
		for i := start; i < min(start+batch, len(ids)); i++ {
			texts = append(texts, ids[i], documents[i].Name, documents[i].Summary, documents[i].Detail)
			times = append(times, ids[i], now)
		}
		more := len(times)/2 - 1
		if _, err := tx.Exec(`INSERT OR REPLACE INTO search (rowid, name, summary, detail) VALUES (?,?,?,?)`+strings.Repeat(",(?,?,?,?)", more), texts...); err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT OR REPLACE INTO documents VALUES (?,?)`+strings.Repeat(",(?,?)", more), times...); err != nil {
			return err
		}
	}
	return nil
}
