package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const maxSubschemas = 20_000

// document is a schema that has been walked once: its faults are known, and so is every place
// where a key is a keyword rather than a property's name or part of an example.
type document struct {
	root    any
	shapes  map[string]shape          // the keywords of its dialect
	nodes   map[string]map[string]any // the subschemas, by pointer
	inPlace map[string][]string       // which subschemas each applies to the same value
	refs    []reference
	faults  []Fault

	needsResolver bool // it has references that are no plain pointers from the root
	nestedID      bool
}

type reference struct{ from, to, text string }

func readDocument(schema rawjson.Value) (*document, error) {
	root, _, err := decode(schema, "the schema", maxSchemaValues)
	if err != nil {
		return nil, err
	}
	d := &document{root: root, shapes: shapes()[2020], nodes: map[string]map[string]any{}, inPlace: map[string][]string{}}
	object, _ := root.(map[string]any)
	if name, ok := object["$schema"].(string); ok {
		dialect := dialectOf(name)
		if dialect == 0 {
			return nil, &stopError{UnknownDialect, fmt.Sprintf(
				"$schema names %s, but only draft-04, draft-06, draft-07, 2019-09 and 2020-12 are supported", show(name))}
		}
		d.shapes = shapes()[dialect]
	}
	d.walk(root, "")
	d.followRefs()
	if len(d.nodes) > maxSubschemas {
		return nil, overLimit("the schema has more subschemas than the limit of %d", maxSubschemas)
	}
	return d, nil
}

// dialectOf returns 0 for a dialect that is not supported.
func dialectOf(uri string) int {
	_, name, _ := strings.Cut(strings.TrimSuffix(uri, "#"), "://json-schema.org/")
	return dialects[name]
}

var dialects = map[string]int{
	"draft-04/schema": 4, "draft-06/schema": 6, "draft-07/schema": 7,
	"draft/2019-09/schema": 2019, "draft/2020-12/schema": 2020, "schema": 2020,
}

// walk finds subschemas by the same table as Walk, but in the tree that the library needs anyway, and
// only those of the dialect. Walk reads the text again at each level, and takes twice as long.
func (d *document) walk(node any, pointer string) {
	m, ok := node.(map[string]any)
	if !ok {
		if _, ok := node.(bool); !ok {
			d.faults = append(d.faults, mismatch(pointer, "type", "a schema (an object, true or false)", node))
		}
		return
	}
	if _, seen := d.nodes[pointer]; seen || len(d.nodes) > maxSubschemas {
		return
	}
	d.nodes[pointer] = m
	for keyword, value := range m {
		d.keyword(pointer, keyword, value)
	}
}

func (d *document) keyword(parent, keyword string, value any) {
	s := d.shapes[keyword]
	ok, expected := s.check(value)
	if ok && s != text && s < subschema {
		return // it holds no schema, pattern or reference
	}
	at := parent + "/" + keyword
	if !ok {
		d.faults = append(d.faults, mismatch(at, keyword, expected, value))
		return
	}
	descend := func(sub any, pointer string) {
		if slices.Contains(inPlace, keyword) {
			d.inPlace[parent] = append(d.inPlace[parent], pointer)
		}
		d.walk(sub, pointer)
	}
	list, isList := value.([]any)
	switch {
	case s == subschemaList || s == subschemaOrList && isList:
		for i, sub := range list {
			descend(sub, at+"/"+strconv.Itoa(i))
		}
	case s == subschema || s == subschemaOrList:
		descend(value, at)
	case s == subschemaMap || s == dependencyMap:
		for name, sub := range value.(map[string]any) {
			if keyword == "patternProperties" {
				d.pattern(Child(at, name), keyword, name)
			}
			if s == subschemaMap || !isNameList(sub) {
				descend(sub, Child(at, name))
			}
		}
	case keyword == "pattern":
		d.pattern(at, keyword, value.(string))
	case keyword == "$id" || keyword == "id":
		d.nestedID = d.nestedID || parent != ""
	case keyword == "$ref":
		if to, ok := refPointer(value.(string)); ok {
			d.refs = append(d.refs, reference{parent, to, value.(string)})
		} else {
			d.needsResolver = true
		}
	case keyword == "$dynamicRef" || keyword == "$recursiveRef":
		d.needsResolver = true
	}
}

func (d *document) pattern(pointer, rule, pattern string) {
	if err := checkPattern(pattern); err != nil {
		d.faults = append(d.faults, Fault{
			Pointer: pointer, Rule: rule, Expected: "an ECMAScript regular expression", Found: show(pattern), BadPattern: true,
			Message: "not an ECMAScript regular expression: " + limit.Text(err.Error(), 200),
		})
	}
}

func (d *document) followRefs() {
	// Walking a target outside the usual places, such as #/components/schemas, adds references.
	for i := 0; i < len(d.refs); i++ {
		ref := d.refs[i]
		target, found := lookup(d.root, ref.to)
		switch {
		case d.nestedID:
			d.needsResolver = true
			if _, ok := target.(map[string]any); ok {
				d.walk(target, ref.to)
			}
		case found:
			d.inPlace[ref.from] = append(d.inPlace[ref.from], ref.to)
			d.walk(target, ref.to)
		default:
			d.faults = append(d.faults, Fault{
				Pointer: ref.from + "/$ref", Rule: "$ref", Expected: "a reference that resolves", Found: show(ref.text),
				Message: "the reference " + show(ref.text) + " points to nothing in the schema",
			})
		}
	}
	open := map[string]bool{}
	for _, ref := range d.refs {
		if d.loops(ref.from, open) {
			d.faults = append(d.faults, Fault{
				Pointer: ref.from + "/$ref", Rule: "$ref", Found: show(ref.text),
				Message: "the reference " + show(ref.text) + " leads into a loop that never reaches a value",
			})
			return
		}
	}
}

// loops searches depth first; open is true for the subschemas on the path and false for finished ones.
func (d *document) loops(pointer string, open map[string]bool) bool {
	if onPath, seen := open[pointer]; seen {
		return onPath
	}
	open[pointer] = true
	for _, next := range d.inPlace[pointer] {
		if d.loops(next, open) {
			return true
		}
	}
	open[pointer] = false
	return false
}
