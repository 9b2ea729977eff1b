package sample

import (
	"iter"
	"math/big"
	"slices"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// maxSingles is how many characters or elements are tried alone, and left out, one by one.
const maxSingles = 16

// parts returns the places that arguments have values in, the outer ones first. It also returns the empty
// places in which the plain value has one.
func (g *Generator) parts(arguments rawjson.Value) []place {
	places := []place{g.rootPlace(arguments)}
	for i := 0; i < len(places) && len(places) < maxPlaces; i++ {
		p := places[i]
		c := g.match(p.slot, p.value)
		if c == nil || !c.isContainer() {
			continue
		}
		for name := range p.value.Members() {
			places = append(places, g.memberPlace(p, c, p.value, name))
		}
		for name := range g.plainChoice(c, 0).Members() {
			if !p.value.Get(name).Exists() {
				places = append(places, g.memberPlace(p, c, p.value, name))
			}
		}
		for index, element := range slices.Collect(p.value.Elements()) {
			places = append(places, g.elementPlace(p, c, p.value, index, element))
		}
	}
	return places
}

// Difference is one way in which arguments are not plain. In its pointer, * stands for any index.
type Difference struct {
	Pointer string
	// OnlyThere says that an optional property is there, whatever its value.
	OnlyThere bool
	branch    *choice
}

// Differences returns how arguments differ from the plain ones, the outer places first.
func (g *Generator) Differences(arguments rawjson.Value) (all []Difference) {
	add := func(d Difference) {
		if !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	for _, p := range g.parts(arguments) {
		if p.optional {
			add(Difference{Pointer: p.pointer(), OnlyThere: true})
		}
		c := g.match(p.slot, p.value)
		switch {
		case c == nil || !c.isContainer():
			if !p.value.Equal(g.plainOf(p.slot, 0)) {
				add(Difference{Pointer: p.pointer()})
			}
		case c.kind == "array" && p.value.Len() != g.plainChoice(c, 0).Len():
			add(Difference{Pointer: p.pointer()})
		case c != p.slot.choices[0]:
			add(Difference{Pointer: p.pointer(), branch: c})
		}
	}
	return all
}

// Smaller returns the arguments that are one step simpler than c, the largest steps first. A plain value counts as
// the simplest, so the parts that do not matter end as "x" and 1. If c is valid, so are they. If it is not, they are
// valid or break the same rule.
func (g *Generator) Smaller(c Case) iter.Seq[Case] {
	return func(yield func(Case) bool) {
		parts := g.parts(c.Value)
		seen := map[string]bool{c.Value.Digest(): true}
		for _, simpler := range []func(place) []rawjson.Value{g.resets, g.cuts} {
			for _, p := range parts {
				if !p.optional && p.value.Equal(g.plainOf(p.slot, 0)) {
					continue
				}
				for _, part := range simpler(p) {
					arguments := p.put(part)
					if !arguments.IsObject() {
						continue
					}
					digest := arguments.Digest()
					if seen[digest] {
						continue
					}
					if !g.CanShrink() {
						return
					}
					g.shrinkChecks++
					seen[digest] = true
					smaller, labelled := g.label(arguments)
					if labelled && (smaller.Valid() || !c.Valid() && smaller.Fault.Rule == c.Fault.Rule) && !yield(smaller) {
						return
					}
				}
			}
		}
	}
}

// CanShrink reports false once a bound keeps Smaller from giving all that there is.
func (g *Generator) CanShrink() bool { return g.shrinkChecks < g.maxChecks() && !g.ended() }

// resets returns the values that undo all that is unusual in a place, and for a container large parts of it.
func (g *Generator) resets(p place) (values []rawjson.Value) {
	if p.optional {
		values = append(values, nil)
	}
	plain := g.plainOf(p.slot, 0)
	if p.value.Equal(plain) {
		return values
	}
	simpler := []rawjson.Value{plain}
	c := g.match(p.slot, p.value)
	if c == nil || p.value.Equal(g.plainChoice(c, 0)) {
		return append(values, distinct(simpler)...)
	}
	simpler = append(simpler, g.plainChoice(c, 0))
	if p.value.IsArray() {
		for _, elements := range shorter(slices.Collect(p.value.Elements())) {
			simpler = append(simpler, rawjson.Array(elements...))
		}
	}
	// With many properties, trying each alone takes fewer failing calls than removing them one by one.
	if c.isContainer() && p.value.Len() > 2 {
		for name, member := range p.value.Members() {
			simpler = append(simpler, g.plainChoice(c, 0).With(name, member))
		}
	}
	return append(values, distinct(simpler)...)
}

// cuts returns the smaller forms of a string or a number.
func (g *Generator) cuts(p place) (values []rawjson.Value) {
	c := g.match(p.slot, p.value)
	if c == nil || len(c.node.Values) > 0 || c.address() == processAddress || p.value.Equal(g.plainChoice(c, 0)) {
		return nil
	}
	if n := exact(p.value); n != nil {
		return smallerNumbers(n)
	}
	// A part of a reserved name may be a real one.
	text := p.value.Text()
	if c.address() != "" || isReserved(text) {
		return nil
	}
	runes := []rune(text)
	for _, cut := range append(shorter(runes), []rune(strings.Repeat(plainText, len(runes)))) {
		if p.value.IsString() && (len(cut) > maxSingles || isHarmless(string(cut))) {
			values = append(values, rawjson.String(string(cut)))
		}
	}
	return values
}

// shorter returns parts of a sequence: nothing, each item alone, its starts and ends, and all but one item.
func shorter[T any](items []T) (parts [][]T) {
	if len(items) == 0 {
		return nil
	}
	parts = append(parts, nil)
	for i := 0; i < min(len(items), maxSingles) && len(items) > 1; i++ {
		parts = append(parts, items[i:i+1])
	}
	for _, n := range below(big.NewInt(int64(len(items)))) {
		length := int(n.Int64())
		parts = append(parts, items[:length], items[len(items)-length:])
	}
	for i := 0; i < len(items) && len(items) <= maxSingles; i++ {
		parts = append(parts, slices.Concat(items[:i], items[i+1:]))
	}
	return parts
}

// below returns numbers from 1 up to n-1, in rising order: the powers of two, and then ever closer to n. A call
// that fails may cost a restart or a time-out, and in this order few of them are needed to find a threshold.
func below(n *big.Int) (all []*big.Int) {
	// Past 2^64 the steps are larger, or 1e308 would have thousands.
	for bits := 0; bits < n.BitLen(); bits += 1 + bits/64*32 {
		all = append(all, new(big.Int).Lsh(big.NewInt(1), uint(bits)))
	}
	for bits := 1; bits <= n.BitLen() && n.BitLen() <= 64; bits++ {
		all = append(all, new(big.Int).Sub(n, new(big.Int).Rsh(n, uint(bits))))
	}
	slices.SortFunc(all, (*big.Int).Cmp)
	all = slices.CompactFunc(all, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })
	return slices.DeleteFunc(all, func(m *big.Int) bool { return m.Cmp(n) >= 0 })
}

func smallerNumbers(n *big.Rat) []rawjson.Value {
	if n.Sign() == 0 {
		return nil
	}
	values := []rawjson.Value{rawjson.Int(0)}
	whole := new(big.Int).Quo(n.Num(), n.Denom())
	for _, m := range below(new(big.Int).Abs(whole)) {
		values = append(values, written(new(big.Rat).SetInt(m.Mul(m, big.NewInt(int64(n.Sign()))))))
	}
	if !n.IsInt() {
		values = append(values, written(new(big.Rat).SetInt(whole)), written(big.NewRat(int64(n.Sign()), 2)))
	}
	return distinct(values)
}
