package shape

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Problem is a way in which a value departs from its type.
type Problem string

const (
	Missing    Problem = "missing"
	Null       Problem = "null"
	WrongType  Problem = "wrong type"
	Fraction   Problem = "not an integer"
	Notation   Problem = "notation" // an integer with a point or an exponent, which the schema allows
	WrongValue Problem = "wrong value"
	Unexpected Problem = "unexpected" // a member of a closed object
	TooNew     Problem = "too new"    // a variant that the revision does not have yet
)

// Departure is one place at which a message is not as its schema says.
type Departure struct {
	Problem Problem
	Pointer string // from the value that was checked
	// Path is Pointer with * for each index, and for each key that is the server's own choice.
	Path string
	// Field names the place by the nearest named object: "Tool.inputSchema.required.*".
	Field    string
	Found    rawjson.Value
	Expected *Type  // nil for Unexpected
	Cause    string // a clause on why a string does not have its Format
	Optional bool   // the field may be left out
	Since    string // as in Field, also for what lies inside such a field
	// Item is the element of the outermost array on the way, as in Cursor.Rest, or absent.
	Item rawjson.Value
}

// Check calls found for each departure of v from t, in the order of the text, until that returns false.
// It reads v once.
func Check(t *Type, v rawjson.Value, found func(Departure) bool) {
	w := walker{cursor: rawjson.NewCursor(v), found: found}
	w.value(t)
}

// fits reports whether Check would find nothing. It allocates nothing, since it keeps no path.
func fits(t *Type, v rawjson.Value) bool {
	w := walker{cursor: rawjson.NewCursor(v)}
	w.value(t)
	return !w.done
}

// step leads from a container to one of its values.
type step struct {
	in    *Type
	field *Field        // nil unless the type names the value
	key   rawjson.Value // of any other member
	index int           // of an element
	rest  rawjson.Value // the text from an element
}

type walker struct {
	cursor rawjson.Cursor
	path   []step
	found  func(Departure) bool // if it is nil, the walk ends at the first departure
	done   bool
}

func (w *walker) value(t *Type) {
	rest := w.cursor.Rest()
	if !rest.Exists() {
		w.report(Departure{Problem: Missing, Expected: t})
		return
	}
	if t.pick != nil {
		t = t.pick(rest)
	}
	if t.Since != "" {
		w.report(Departure{Problem: TooNew, Found: rest.First("type"), Expected: t})
	}
	switch kind := rest.Kind(); {
	case w.done:
	case kind == rawjson.NullKind && !t.Allows(kind):
		w.report(Departure{Problem: Null, Found: w.cursor.Take(), Expected: t})
	case !t.Allows(kind):
		w.report(Departure{Problem: WrongType, Found: w.cursor.Take(), Expected: t})
	case kind == rawjson.ObjectKind && (t.Fields != nil || t.Each != nil || t.Closed):
		w.object(t)
	case kind == rawjson.ArrayKind && t.Each != nil:
		w.array(t, rest)
	case kind == rawjson.StringKind:
		w.text(t, w.cursor.Take())
	case kind == rawjson.NumberKind:
		w.number(t, w.cursor.Take())
	default:
		w.cursor.Take()
	}
}

// enter makes a step the last of the path, after depth others.
func (w *walker) enter(depth int, s step) {
	if w.found != nil {
		w.path = append(w.path[:depth], s)
	}
}

func (w *walker) object(t *Type) {
	var seen uint64
	depth := len(w.path)
	for !w.done && w.cursor.Next() {
		key := w.cursor.Key()
		i := t.fieldIndex(key)
		switch {
		case i >= 0:
			seen |= 1 << i
			w.enter(depth, step{in: t, field: &t.Fields[i]})
			w.value(t.Fields[i].Type)
		case t.Each != nil:
			w.enter(depth, step{in: t, key: key})
			w.value(t.Each)
		case t.Closed:
			w.enter(depth, step{in: t, key: key})
			w.report(Departure{Problem: Unexpected, Found: w.cursor.Take()})
		default:
			w.cursor.Take()
		}
	}
	for i := range t.Fields {
		if t.Fields[i].Required && seen&(1<<i) == 0 {
			w.enter(depth, step{in: t, field: &t.Fields[i]})
			w.report(Departure{Problem: Missing, Expected: t.Fields[i].Type})
		}
	}
	w.path = w.path[:depth]
}

// fieldIndex returns -1 for a key that is not among the Fields.
func (t *Type) fieldIndex(key rawjson.Value) int {
	if len(t.Fields) == 0 {
		return -1
	}
	name := key[1 : len(key)-1]
	for range 2 {
		for i := range t.Fields {
			if t.Fields[i].Name == string(name) {
				return i
			}
		}
		if bytes.IndexByte(name, '\\') < 0 {
			break
		}
		name = key.TextBytes()
	}
	return -1
}

func (w *walker) array(t *Type, rest rawjson.Value) {
	depth, n := len(w.path), 0
	for ; !w.done && w.cursor.Next(); n++ {
		w.enter(depth, step{in: t, index: n, rest: w.cursor.Rest()})
		w.value(t.Each)
	}
	w.path = w.path[:depth]
	if t.MaxItems > 0 && n > t.MaxItems {
		start := rawjson.NewCursor(rest)
		w.report(Departure{Problem: WrongValue, Found: start.Take(), Expected: t, Cause: "it has " + strconv.Itoa(n)})
	}
}

func (w *walker) text(t *Type, v rawjson.Value) {
	cause := t.Format.fault(v)
	if cause != "" || t.NotEmpty && len(v) == len(`""`) || t.Values != nil && !isOneOf(v, t.Values) {
		w.report(Departure{Problem: WrongValue, Found: v, Expected: t, Cause: cause})
	}
}

func isOneOf(v rawjson.Value, values []string) bool {
	return slices.Contains(values, string(v[1:len(v)-1])) || slices.Contains(values, v.Text())
}

func (w *walker) number(t *Type, v rawjson.Value) {
	if t.Range == nil && (!t.Integer || !bytes.ContainsAny(v, ".eE")) {
		return
	}
	n, _ := v.Float()
	switch {
	case t.Integer && n != math.Trunc(n):
		w.report(Departure{Problem: Fraction, Found: v, Expected: t})
	case t.Range != nil && (n < t.Range.Min || n > t.Range.Max):
		w.report(Departure{Problem: WrongValue, Found: v, Expected: t})
	case t.Integer && bytes.ContainsAny(v, ".eE"):
		w.report(Departure{Problem: Notation, Found: v, Expected: t})
	}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// report adds to d where the walker is.
func (w *walker) report(d Departure) {
	if w.done || w.found == nil {
		w.done = true
		return
	}
	for _, s := range w.path {
		token, general := strconv.Itoa(s.index), "*"
		d.Optional = s.field != nil && !s.field.Required
		switch {
		case s.field != nil:
			token, general = pointerEscaper.Replace(s.field.Name), s.field.Name
			d.Since = max(d.Since, s.field.Since)
		case s.key != nil:
			token = pointerEscaper.Replace(s.key.Text())
		case d.Item == nil:
			d.Item = s.rest
		}
		if s.in.Name != "" {
			d.Field = s.in.Name
		}
		d.Pointer, d.Path, d.Field = d.Pointer+"/"+token, d.Path+"/"+pointerEscaper.Replace(general), d.Field+"."+general
	}
	w.done = !w.found(d)
}
