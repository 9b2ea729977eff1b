package form

import (
	"bytes"
	"slices"
	"strconv"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// choice draws a select of a union's branches, and the fields of the one that is picked.
func (b *builder) choice(f *Field, s slot) bool {
	branches := b.alternatives(s.node)
	picked, from := b.get(s, pickSuffix), source{value: s.from.value}
	switch {
	case s.from.value.IsNull() && s.node.nullable:
		picked = stateNull
	case s.from.value.Exists():
		best := b.bestBranch(branches, s.from.value)
		if best < 0 {
			return false
		}
		picked = strconv.Itoa(best)
	case s.from.posted():
		from.name = s.from.name + branchSuffix
	}
	if len(branches) == 0 || !b.reserve(s, 1) {
		return false
	}
	null := picked == stateNull && s.node.nullable
	chosen := branchIndex(picked, branches)
	if chosen < 0 && !null && s.need != optional {
		chosen = 0
	}
	branch := func(i int, from source) *Field {
		child := s.child(branches[i], s.name+branchSuffix, from, max(s.need, required))
		child.open = true
		return b.field(child)
	}
	// The user has not yet seen the fields of a newly picked branch, so this post sends nothing.
	if shown := branchIndex(b.get(s, shownSuffix), branches); b.has(s, shownSuffix) && chosen >= 0 && shown != chosen {
		var kept rawjson.Value
		if shown >= 0 {
			kept = b.shared(branch(shown, from).value, branches[chosen])
		}
		from, b.acted, b.focus = source{value: kept}, true, f.ID
	}

	f.Kind = Choice
	f.offer(Switch, "Switch")
	f.Name = s.name + pickSuffix
	if s.need == optional {
		f.Options = []Option{unset(f, s, chosen < 0 && !null)}
	}
	for i, n := range branches {
		f.Options = append(f.Options, Option{strconv.Itoa(i), b.branchLabel(n, i), i == chosen})
	}
	if s.node.nullable {
		f.Options = append(f.Options, Option{stateNull, "null", null})
	}
	switch {
	case null:
		f.Value, f.value, f.touched = stateNull, rawjson.Value("null"), true
	case chosen >= 0:
		child := branch(chosen, from)
		f.Value, f.value, f.touched = strconv.Itoa(chosen), child.value, s.need == optional || chosen > 0
		f.adopt(child)
	}
	f.hide(s.name+shownSuffix, f.Value)
	return true
}

func branchIndex(text string, branches []*node) int {
	if i, err := strconv.Atoi(text); err == nil && i >= 0 && i < len(branches) {
		return i
	}
	return -1
}

// shared keeps the members that the new branch has too, but for its tag.
func (b *builder) shared(old rawjson.Value, branch *node) rawjson.Value {
	var members []rawjson.Member
	for key, value := range old.Members() {
		if parts := branch.properties[key]; parts != nil && len(b.resolve(parts...).options) != 1 {
			members = append(members, rawjson.M(key, value))
		}
	}
	if len(members) == 0 {
		return nil
	}
	return rawjson.Object(members...)
}

// bestBranch returns the branch that v most resembles, or -1. It does not validate: arguments that
// are wrong must show in the branch that they were meant for.
func (b *builder) bestBranch(branches []*node, v rawjson.Value) int {
	best, bestScore := -1, 0
	for i, n := range branches {
		if score, ok := b.resemblance(n, v); ok && (best < 0 || score > bestScore) {
			best, bestScore = i, score
		}
	}
	return best
}

func (b *builder) resemblance(n *node, v rawjson.Value) (score int, ok bool) {
	const decisive = 1000
	switch kind := n.kind(); {
	case len(n.options) > 0:
		return decisive, n.lists(v)
	case kind == "":
		return -decisive / 2, true
	case kind == "integer":
		return 1, v.Kind() == rawjson.NumberKind && !bytes.ContainsAny(v, ".eE")
	case kind != string(v.Kind()):
		return 0, false
	}
	score = -len(n.required)
	for key, member := range v.Members() {
		if n.required[key] {
			score++
		}
		if parts := n.properties[key]; parts != nil {
			score += 2
			if tag := b.resolve(parts...); len(tag.options) > 0 && !tag.lists(member) {
				score -= decisive
			}
		}
	}
	return score, true
}

func (n *node) lists(v rawjson.Value) bool {
	v = canonical(v)
	return slices.ContainsFunc(n.options, func(c constant) bool { return bytes.Equal(c.value, v) })
}

func (b *builder) branchLabel(n *node, i int) string {
	if title := n.keywords["title"].Text(); title != "" {
		return limit.Text(title, maxShown)
	}
	for _, key := range n.keys[:min(len(n.keys), 20)] {
		if tag := b.resolve(n.properties[key]...); len(tag.options) == 1 {
			return key + ": " + tag.options[0].label
		}
	}
	switch {
	case len(n.refs) > 0 && n.refs[0] != "":
		keys := schema.Keys(n.refs[0])
		return keys[len(keys)-1]
	case len(n.options) == 1:
		return n.options[0].label
	case len(n.options) > 1:
		return "one of " + n.options[0].label + ", " + n.options[1].label + ", …"
	case len(n.keys) > 0:
		return strconv.Itoa(i+1) + ": " + limit.Text(rawjson.Strings(n.keys[:min(len(n.keys), 20)]).String(), 60)
	}
	return b.typeName(n, true)
}
