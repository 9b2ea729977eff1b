package reading

import (
	"iter"
	"strconv"
	"strings"

	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// Node is one value of a Document.
type Node struct {
	// At is its address: the position of each step from the root, with dots between them. Positions, unlike keys,
	// are short, and tell apart two members that have one key.
	At    string
	Key   rawjson.Value // a string if it is a member of an object
	Index int           // its position in its parent
	Value rawjson.Value
	// Inner is the object or array that it folds: Value, or the JSON that a string holds. Len counts its children.
	Inner rawjson.Value
	Len   int
	// Overridden says that a later member has the same key. Most parsers, and jq, keep only that one.
	Overridden bool
	// Children is some of them in a row, or nil while it is folded.
	Children []Node
}

// InText reports whether the node is a string that holds JSON.
func (n Node) InText() bool { return n.Inner.Exists() && n.Value.IsString() }

// Rest returns the position after Children, and how many children there are from there on.
func (n Node) Rest() (from, count int) {
	if len(n.Children) > 0 {
		from = n.Children[len(n.Children)-1].Index + 1
	}
	return from, n.Len - from
}

func newNode(at string, key rawjson.Value, index int, value rawjson.Value) Node {
	n := Node{At: at, Key: key, Index: index, Value: value, Inner: value}
	if !value.IsObject() && !value.IsArray() {
		n.Inner = value.Embedded()
	}
	n.Len = n.Inner.Len()
	return n
}

func childAddress(parent string, index int) string {
	return strings.TrimPrefix(parent+"."+strconv.Itoa(index), ".")
}

// children yields each key and value of an object, or each element of an array with no key.
func children(container rawjson.Value) iter.Seq2[rawjson.Value, rawjson.Value] {
	return func(yield func(key, value rawjson.Value) bool) {
		if !container.IsObject() && !container.IsArray() {
			return
		}
		for c := rawjson.NewCursor(container); c.Next(); {
			var key rawjson.Value
			if container.IsObject() {
				key = c.Key()
			}
			if !yield(key, c.Take()) {
				return
			}
		}
	}
}

func (n Node) slice(from, most int) (nodes []Node) {
	index, byKey := 0, map[string]int{}
	for key, value := range children(n.Inner) {
		if len(nodes) == most && !key.Exists() {
			break
		}
		if earlier, found := byKey[string(key.TextBytes())]; found {
			nodes[earlier].Overridden = true
		}
		if index >= from && len(nodes) < most {
			if key.Exists() {
				byKey[key.Text()] = len(nodes)
			}
			nodes = append(nodes, newNode(childAddress(n.At, index), key, index, value))
		}
		index++
	}
	return nodes
}

// PageSize is how many children of one node, matches or rows of a table are given at once.
const PageSize = 100

// Unfold gives a node its children from a position on. Then it unfolds those, level by level, while the tree stays
// within a number of rows. The children of one node are unfolded all together or not at all, unless eager is set.
func (n *Node) Unfold(from, rows int, eager bool) {
	n.Children = n.slice(from, PageSize)
	rows -= len(n.Children)
	for queue := []*Node{n}; len(queue) > 0; queue = queue[1:] {
		siblings, needed := queue[0].Children, 0
		for _, s := range siblings {
			needed += min(s.Len, PageSize)
		}
		for i := range siblings {
			// Of a long list of like items, the first shows what they are like.
			s, isWanted := &siblings[i], needed <= rows || eager || i == 0 || queue[0].Inner.IsObject()
			if s.Len > 0 && isWanted && min(s.Len, PageSize) <= rows {
				s.Children = s.slice(0, PageSize)
				rows, needed, queue = rows-len(s.Children), needed-len(s.Children), append(queue, s)
			}
		}
	}
}

// Root returns the whole document as a folded node.
func (d Document) Root() Node { return newNode("", nil, 0, d.Value) }

// Find returns the node with an address, and the jq expression that selects it.
func (d Document) Find(at string) (n Node, path string, found bool) {
	n = d.Root()
	var steps jq.Path
	for position := range strings.FieldsFuncSeq(at, func(r rune) bool { return r == '.' }) {
		index, err := strconv.Atoi(position)
		if err != nil || index < 0 || index >= n.Len {
			return Node{}, "", false
		}
		child := n.slice(index, 1)[0]
		steps = append(steps, jq.Step{Key: child.Key, Index: index, InText: n.InText()})
		n = child
	}
	switch {
	case d.filter == "":
		return n, steps.String(), true
	case len(steps) == 0:
		return n, d.filter, true
	}
	return n, d.filter + " | " + steps.String(), true
}
