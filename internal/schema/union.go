package schema

import (
	"slices"

	"mcpscope/internal/wire/rawjson"
)

// Fold returns what a value may be that all the given schemas apply to. It folds in $ref, allOf, a
// union of one schema and null, and a union of constants. It drops a union whose branches only add
// rules, such as "a or b is required". Any other union is left for Branches.
func (r *Reader) Fold(schemas ...rawjson.Value) *Node { return r.fold(r.readAll(schemas)) }

func (r *Reader) fold(n *Node) *Node {
	if len(n.unions) == 0 {
		return n
	}
	if n.folded == nil {
		parts := []*Node{n.withUnions(nil)}
		for _, u := range n.unions {
			parts = append(parts, r.foldUnion(u, n.types))
		}
		n.folded = r.combine(parts...)
	}
	return n.folded
}

// withUnions returns a shallow copy of n that has other unions.
func (n *Node) withUnions(unions []*union) *Node {
	c := *n
	c.unions, c.folded, c.branches, c.alternatives = unions, nil, nil, nil
	return &c
}

// foldUnion returns one node for a union in a schema that allows the given types.
func (r *Reader) foldUnion(u *union, allowed []string) *Node {
	var types []string
	var values []Constant
	var rest []*Node // the branches that allow more than null
	for _, branch := range u.branches {
		if !r.spend(1 + len(types)) {
			return incomplete()
		}
		branch = r.fold(branch)
		r.spend(len(branch.Values))
		possible := commonTypes(allowed, branch.types)
		if len(possible) == 0 {
			continue
		}
		types, values = appendNew(types, possible...), append(values, branch.Values...)
		if len(withoutNull(possible)) > 0 {
			rest = append(rest, branch)
		}
		if len(branch.Values) == 1 && branch.Keywords["title"].Text() != "" {
			values[len(values)-1].Title = branch.Keywords["title"].Text()
		}
	}
	if slices.Contains(types, Any) {
		types = slices.DeleteFunc(types, func(t string) bool { return t != Any && t != "null" })
	}
	if slices.ContainsFunc(rest, func(branch *Node) bool { return len(branch.Values) == 0 }) {
		values = nil
	}
	n := &Node{Values: values}
	switch {
	case len(rest) == 1:
		n = rest[0].withUnions(rest[0].unions)
	case len(values) == 0 && slices.ContainsFunc(rest, (*Node).hasShape):
		n.unions = []*union{{rest}}
	}
	n.types = types
	return n
}

func (n *Node) hasShape() bool {
	return n.Incomplete || n.IsUnion() || !slices.Contains(n.Types(), Any)
}

// Branches takes a node from Fold or Branches, and returns what a person can choose from: a node for
// each branch of its first union, or else for each of its types if it has several. A branch includes
// all that n demands, but has its own title, description, default and Refs. Null is not a branch, and
// no branch is nullable: ask n.
func (r *Reader) Branches(n *Node) []*Node {
	if n.branches != nil {
		return n.branches
	}
	var options []*Node
	shared := n.withUnions(nil)
	shared.types, shared.Refs = withoutNull(n.types), nil
	if n.IsUnion() {
		options, shared.unions = n.unions[0].branches, n.unions[1:]
	} else if len(shared.types) > 1 {
		for _, name := range shared.types {
			options = append(options, newNode(name))
		}
	}
	var branches []*Node
	for _, option := range options {
		branch := r.combine(shared, option)
		if r.steps > maxReadSteps {
			return nil
		}
		for _, own := range []string{"title", "description", "default"} {
			branch.Keywords[own] = option.Keywords[own]
		}
		if len(branch.types) > 0 {
			branches = append(branches, branch)
		}
	}
	n.branches = branches
	return branches
}

// Alternatives multiplies out all unions, and returns nodes that have none. A value that all the given
// schemas apply to must match one of them, so there is none if nothing is allowed.
func (r *Reader) Alternatives(schemas ...rawjson.Value) []*Node {
	n := r.readAll(schemas)
	if n.alternatives == nil {
		n.alternatives = r.expand(nil, n)
	}
	return n.alternatives
}

func (r *Reader) expand(found []*Node, n *Node) []*Node {
	if len(n.types) == 0 {
		return found
	}
	if !n.IsUnion() {
		return append(found, n)
	}
	shared := n.withUnions(n.unions[1:])
	for _, branch := range n.unions[0].branches {
		combined := r.combine(shared, branch)
		if r.steps > maxReadSteps {
			return []*Node{incomplete()}
		}
		found = r.expand(found, combined)
	}
	return found
}
