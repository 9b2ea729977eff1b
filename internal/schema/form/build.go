package form

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Past these bounds a value gets a JSON box.
const (
	maxFields   = 3000   // with three inputs each, within the 10,000 values that net/url reads
	maxOptions  = 20_000 // of all dropdowns and checkboxes
	maxDepth    = 24
	maxBranches = 64
)

// source is where a field's content comes from: the posted inputs of that name, or else a value.
// The name is not the field's own once rows have moved.
type source struct {
	name  string
	value rawjson.Value
}

func (s source) posted() bool { return s.name != "" }

// need says what a blank field stands for.
type need int

const (
	optional need = iota // nothing
	required             // nothing, but for false and an object of blanks
	present              // an empty object or array: the root, or a row that was added
)

// slot is a place to be filled with a field.
type slot struct {
	node   *schema.Node
	name   string
	from   source
	need   need
	depth  int
	above  []string       // the references followed on the way here
	open   bool           // it is drawn even if the schema recurs here
	branch bool           // it is the branch of a union that is picked
	others []*schema.Node // the branches that are not
}

func (s slot) child(n *schema.Node, name string, from source, need need) slot {
	return slot{node: n, name: name, from: from, need: need, depth: s.depth + 1, above: slices.Concat(s.above, s.node.Refs)}
}

type builder struct {
	Options
	reader    *schema.Reader
	root      rawjson.Value
	values    url.Values
	verb      Verb
	target    string
	acted     bool
	focus     string
	untouched bool // the form is new, with no arguments

	fields, options int

	// One schema can stand behind a thousand fields, so these are worked out once.
	constantsOf map[*schema.Node][]schema.Constant
	titles      map[*byte]string
}

func newBuilder(root rawjson.Value, values url.Values, options Options) *builder {
	return &builder{Options: options, reader: schema.NewReader(root), root: root, values: values,
		constantsOf: map[*schema.Node][]schema.Constant{}, titles: map[*byte]string{}}
}

func (b *builder) form(from source) *Form {
	s := slot{node: b.reader.Fold(b.root), name: rootName, from: from, need: present, above: []string{""}, open: true}
	root := b.field(s)
	if b.OfferJSON {
		root = b.offerJSON(root, s)
	}
	root.Label = ""
	return &Form{Root: root, Acted: b.acted, Focus: cmp.Or(root.firstInput(b.focus, false), b.focus)}
}

// offerJSON gives the root the action that turns it into a JSON box or back, and applies that action.
func (b *builder) offerJSON(root *Field, s slot) *Field {
	// A key that was removed from the JSON does not get its default again.
	fields := func(value rawjson.Value) *Field {
		s.from = source{value: value}
		return newBuilder(b.root, nil, Options{IDPrefix: b.IDPrefix}).field(s)
	}
	switch {
	case root.invalid:
	case b.pressed(AsJSON, rootName):
		leftOut := root.leftOut(nil, "", false)
		s.from, b.focus = source{value: root.value}, root.ID
		root = &Field{ID: root.ID}
		b.jsonBox(root, s)
		if len(leftOut) > 0 {
			root.Note = "this was not being sent, so it is not in the JSON:\n" + strings.Join(leftOut, "\n")
		}
	case b.pressed(AsForm, rootName):
		root, b.focus = fields(root.value), root.ID
		if root.Kind == JSON {
			root.Note = cmp.Or(root.Note, "the form cannot show this value, so it stays JSON")
		}
	}
	if root.Kind != JSON {
		root.Actions = append(root.Actions, Action{AsJSON, "Edit as JSON", string(AsJSON) + " " + rootName})
	} else if fields(nil).Kind != JSON {
		root.Actions = append(root.Actions, Action{AsForm, "Edit in the form", string(AsForm) + " " + rootName})
	}
	return root
}

// firstInput returns the ID of the first input in the field with an ID. A group takes no focus itself.
func (f *Field) firstInput(id string, inside bool) string {
	if inside && f.KeyInput != nil {
		return f.KeyInput.ID
	}
	inside = inside || f.ID == id
	if inside && !slices.Contains([]Kind{Object, List, Map, Checkboxes, Collapsed}, f.Kind) {
		return f.ID
	}
	for _, child := range f.Children {
		if found := child.firstInput(id, inside); found != "" {
			return found
		}
	}
	return ""
}

func (b *builder) id(name string) string {
	return b.IDPrefix + strings.ReplaceAll(strings.ReplaceAll(name, ".", "--"), "~", "-z")
}

func (b *builder) has(s slot, suffix string) bool {
	return s.from.posted() && b.values.Has(s.from.name+suffix)
}

func (b *builder) get(s slot, suffix string) string {
	if !s.from.posted() {
		return ""
	}
	return b.values.Get(s.from.name + suffix)
}

func (b *builder) pressed(verb Verb, name string) bool { return b.verb == verb && b.target == name }

// reserve takes room for n fields. A group that the browser has already shown gets more room,
// since a JSON box in its place would lose what was typed.
func (b *builder) reserve(f *Field, s slot, n int) bool {
	most := maxFields
	if b.has(s, rowsSuffix) || b.has(s, shownSuffix) {
		most *= 3
	}
	if b.fields+n > most {
		return f.overBound(maxFields, "fields")
	}
	b.fields += n
	return true
}

// reserveOptions takes room for n options. A control that the browser has already shown always gets it.
func (b *builder) reserveOptions(f *Field, shown bool, n int) bool {
	if b.options+n > maxOptions && !shown {
		return f.overBound(maxOptions, "options in all")
	}
	b.options += n
	return true
}

// overBound says why f gets a JSON box. It returns false, as draw does for such a field.
func (f *Field) overBound(most int, what string) bool {
	f.Note = "a form shows at most " + humanize.Comma(int64(most)) + " " + what + ", so this value is edited as JSON"
	return false
}

func (b *builder) field(s slot) *Field {
	f := &Field{Name: s.name, ID: b.id(s.name)}
	b.describe(f, s.node)
	if !s.from.posted() && !s.from.value.Exists() && (b.SendDefaults || b.untouched && s.need == required && s.depth == 1) {
		s.from.value = s.node.Keywords["default"]
	}
	switch {
	case s.node.Incomplete && b.reader.OverLimit():
		f.Note = b.reader.Err().Error() + ", so this value is edited as JSON"
	case s.depth > maxDepth:
		f.overBound(maxDepth, "levels")
	case len(s.node.Types()) == 0:
		f.Note = "the schema allows no value here"
	case !b.has(s, jsonSuffix) && !s.node.Incomplete && b.draw(f, s):
		return f
	}
	b.jsonBox(f, s)
	return f
}

// draw fills f with the control for its schema. It is false, with at most a Note in f, if there is none or
// the value does not fit it.
func (b *builder) draw(f *Field, s slot) bool {
	n := s.node
	switch {
	case b.collapsed(f, s):
		return true
	case len(n.Values) > 0:
		return s.depth > 0 && b.dropdown(f, s, b.constants(n))
	case n.IsUnion() || len(b.reader.Branches(n)) > 0:
		return b.choice(f, s)
	case n.Type() == "object":
		return b.object(f, s)
	case s.depth == 0:
		return false
	}
	switch n.Type() {
	case "string":
		return b.text(f, s)
	case "number", "integer":
		return b.number(f, s)
	case "boolean":
		return b.boolean(f, s)
	case "array":
		return b.array(f, s)
	}
	return false
}

// collapsed stops a schema that refers to itself until the user opens the next level.
func (b *builder) collapsed(f *Field, s slot) bool {
	if s.open || s.from.value.Exists() || b.has(s, rowsSuffix) || b.has(s, shownSuffix) || b.has(s, stateSuffix) ||
		!slices.ContainsFunc(s.node.Refs, func(ref string) bool { return slices.Contains(s.above, ref) }) {
		return false
	}
	if b.pressed(Open, s.from.name) {
		b.focus = f.ID
		return false
	}
	f.Kind = Collapsed
	f.addAction(Open, "Fill in")
	return true
}

// The values of a state select. With none, a field sends what it holds, and nothing when blank.
const (
	stateEmpty = "empty"
	stateNull  = "null"
	stateOmit  = "omit"
)

// fits reports whether a field for values of one kind can show the slot's value.
func (s slot) fits(kind rawjson.Kind) bool {
	v := s.from.value
	return !v.Exists() || v.Kind() == kind || v.IsNull() && s.node.Nullable()
}

// applyState gives a filled field its state select and decides what it sends. blank is its value when
// the user has entered nothing; numbers have none.
func (b *builder) applyState(f *Field, s slot, blank rawjson.Value) {
	implied := blank.Exists() && (s.need == present && !blank.IsString() || s.need == required && f.Kind == Object)
	options := []Option{{Label: "omit if blank"}}
	// A required field that is blank sends nothing either, but that is a fault, which Call shows.
	if implied || s.need != optional {
		options[0].Label = "as filled in"
	}
	if !implied && blank.Exists() {
		options = append(options, Option{Value: stateEmpty, Label: "send " + limit.Text(blank.String(), 24) + " if blank"})
	}
	if s.node.Nullable() {
		options = append(options, Option{Value: stateNull, Label: "send null"})
	}
	if s.need == optional && (f.Kind == Object || f.Kind == List || f.Kind == Map) {
		options = append(options, Option{Value: stateOmit, Label: "leave out"})
	}

	state := b.get(s, stateSuffix)
	switch {
	case s.from.value.IsNull():
		state = stateNull
	case s.from.value.Exists() && !f.touched:
		state = stateEmpty
	case f.touched && (state == stateEmpty || b.get(s, blankSuffix) == state):
		state = "" // typing into a blank field overrules the state that it was shown with
	}
	chosen := max(slices.IndexFunc(options, func(o Option) bool { return o.Value == state }), 0)
	options[chosen].Selected, state = true, options[chosen].Value
	if len(options) > 1 {
		f.State = &Input{Name: s.name + stateSuffix, ID: b.id(s.name + stateSuffix), Value: state, Options: options}
	}

	switch {
	case state == stateNull || state == stateOmit:
		if !f.touched {
			f.hide(s.name+blankSuffix, state)
		} else {
			f.unsent = "what is entered here is not sent, since " + strconv.Quote(options[chosen].Label) + " is chosen"
		}
		f.value, f.touched, f.invalid = nil, state == stateNull, false
		if state == stateNull {
			f.value = rawjson.Value("null")
		}
	case f.touched:
	case state == stateEmpty || implied:
		f.value, f.touched = blank, state == stateEmpty
	default:
		f.value = nil
	}
}

// keepOrder returns the keys in the order that the arguments had them, new ones last, and carries
// that order through the browser.
func (b *builder) keepOrder(f *Field, s slot, keys, order []string) []string {
	if posted, err := rawjson.Parse([]byte(b.get(s, orderSuffix)), 0); err == nil {
		order = posted.Texts()
	}
	rank := map[string]int{}
	for i, key := range order {
		rank[key] = i - len(order)
	}
	sorted := slices.Clone(keys)
	slices.SortStableFunc(sorted, func(x, y string) int { return rank[x] - rank[y] })
	if !slices.Equal(sorted, keys) {
		f.hide(s.name+orderSuffix, rawjson.Strings(sorted).String())
	}
	return sorted
}
