package reading

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

const (
	sampledRows = 20 // decide whether a list's objects are alike
	listDepth   = 3  // is how far below the root a list is sought
	maxColumns  = 40
	maxCells    = 1200 // on one page, which a browser lays out at once
)

// List returns the largest list of like objects at or near the document's root.
func (d Document) List() (list Node, found bool) {
	var visit func(at string, value rawjson.Value, depth int)
	visit = func(at string, value rawjson.Value, depth int) {
		if len(value) > len(list.Value) && isListOfLikeObjects(value) {
			list, found = Node{At: at, Value: value}, true
		}
		if !value.IsObject() || depth == listDepth {
			return
		}
		index := 0
		for _, member := range children(value) {
			if len(member) > len(list.Value) && (member.IsObject() || member.IsArray()) {
				visit(childAddress(at, index), member, depth+1)
			}
			index++
		}
	}
	visit("", d.Value, 0)
	return list, found
}

// isListOfLikeObjects reports whether the first items are objects that fill half of their table or more.
func isListOfLikeObjects(value rawjson.Value) bool {
	keys, rows, cells := map[string]bool{}, 0, 0
	for item := range value.Elements() {
		if !item.IsObject() {
			return false
		}
		for key := range item.Members() {
			keys[key], cells = true, cells+1
		}
		rows++
		if rows == sampledRows {
			break
		}
	}
	return cells > 0 && 2*cells >= rows*len(keys)
}

// Table is one page of a list of objects.
type Table struct {
	Columns     []string // the keys that the page's rows have, in the order in which they first come
	MoreColumns bool
	Rows        []Row
	PerPage     int
	Total       int // of the rows that match
}

// Row is one item of a list.
type Row struct {
	At    string
	Index int
	Value rawjson.Value
	Cells []rawjson.Value // one for each column, absent where the item lacks it
}

// TableQuery selects a page of rows.
type TableQuery struct {
	Find       string // in the values, in any letter case
	Sort       string // a key; "" keeps the list's order
	Descending bool
	From       int
}

// TableOf returns a page of what List found.
func TableOf(list Node, q TableQuery) Table {
	var rows []sortedRow
	t, s, index := Table{}, search{text: []byte(strings.ToLower(q.Find))}, 0
	for item := range list.Value.Elements() {
		if q.Find == "" || s.hasInValues(item) {
			if q.Sort != "" || t.Total >= q.From && len(rows) < PageSize {
				rows = append(rows, newSortedRow(index, item, q.Sort))
			}
			t.Total++
		}
		index++
	}
	if q.Sort != "" {
		slices.SortFunc(rows, func(a, b sortedRow) int { return compareRows(a, b, q.Descending) })
		rows = rows[min(q.From, len(rows)):]
		rows = rows[:min(PageSize, len(rows))]
	}
	for _, row := range rows {
		t.addColumns(row.item)
	}
	t.PerPage = min(PageSize, maxCells/max(1, len(t.Columns)))
	for _, row := range rows[:min(len(rows), t.PerPage)] {
		cells := make([]rawjson.Value, len(t.Columns))
		for key, value := range row.item.Members() {
			if i := slices.Index(t.Columns, key); i >= 0 {
				cells[i] = value
			}
		}
		t.Rows = append(t.Rows, Row{childAddress(list.At, row.index), row.index, row.item, cells})
	}
	return t
}

func (t *Table) addColumns(item rawjson.Value) {
	for key := range item.Members() {
		switch {
		case slices.Contains(t.Columns, key):
		case len(t.Columns) == maxColumns:
			t.MoreColumns = true
		default:
			t.Columns = append(t.Columns, key)
		}
	}
}

// hasInValues leaves out an object's own keys, since every row has those.
func (s *search) hasInValues(item rawjson.Value) bool {
	for _, value := range children(item) {
		if s.has(value) {
			return true
		}
	}
	return !item.IsObject() && s.has(item)
}

type sortedRow struct {
	index      int
	item, cell rawjson.Value
	number     float64
	rank       int // numbers come first, then strings, then other values, and last what is absent or null
}

const blankRank = 3

func newSortedRow(index int, item rawjson.Value, key string) sortedRow {
	r := sortedRow{index: index, item: item, cell: item.Get(key), rank: 2}
	switch r.cell.Kind() {
	case rawjson.NumberKind:
		r.rank = 0
		r.number, _ = r.cell.Float()
	case rawjson.StringKind:
		r.rank, r.cell = 1, bytes.ToLower(r.cell.TextBytes())
	case rawjson.Absent, rawjson.NullKind:
		r.rank = blankRank
	}
	return r
}

func compareRows(a, b sortedRow, descending bool) int {
	order := cmp.Compare(a.number, b.number)
	switch {
	case a.rank != b.rank:
		return a.rank - b.rank
	case a.rank == blankRank:
	case a.rank > 0:
		order = bytes.Compare(a.cell, b.cell)
	case order == 0 && !bytes.Equal(a.cell, b.cell):
		order = compareIntegers(a.cell, b.cell)
	}
	if descending {
		order = -order
	}
	return cmp.Or(order, a.index-b.index)
}

// compareIntegers orders two numbers that a float64 cannot tell apart.
func compareIntegers(a, b rawjson.Value) int {
	const mostDigits = 400
	if max(len(a), len(b)) > mostDigits {
		return 0
	}
	x, isInteger := new(big.Int).SetString(a.String(), 10)
	y, isAlso := new(big.Int).SetString(b.String(), 10)
	if !isInteger || !isAlso {
		return 0
	}
	return x.Cmp(y)
}
