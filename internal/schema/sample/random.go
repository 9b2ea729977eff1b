package sample

import (
	"hash/fnv"
	"iter"
	"math/big"
	"math/rand/v2"
	"slices"

	"mcpscope/internal/wire/rawjson"
)

const (
	// maxMisses is how many repeated or unusable values in a row show that a schema has no more.
	maxMisses = 100
	// A random value has few optional parts past these.
	randomDepth = 5
	randomParts = 200
)

// Random returns combinations of values without repeats, until it finds no new one. About one in five has a fault.
// name gives each tool its own sequence for one seed.
func (g *Generator) Random(seed uint64, name string) iter.Seq[Case] {
	return func(yield func(Case) bool) {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(name)) // it never fails
		r := randomizer{g: g, random: rand.New(rand.NewPCG(seed, hash.Sum64()))}
		seen := map[string]bool{}
		for misses := 0; misses < min(maxMisses, g.maxChecks()) && !g.ended(); misses++ {
			arguments := r.whole(g.root, 0)
			if arguments.Exists() && r.random.IntN(5) == 0 {
				arguments = r.changed(arguments)
			}
			if !arguments.IsObject() {
				continue
			}
			digest := arguments.Digest()
			if seen[digest] {
				continue
			}
			seen[digest] = true
			c, labelled := g.label(arguments)
			if !labelled {
				continue
			}
			if !yield(c) {
				return
			}
			misses = -1
		}
	}
}

type randomizer struct {
	g      *Generator
	random *rand.Rand
	parts  int // of the value that is being made
}

func pick[T any](random *rand.Rand, all []T) (one T) {
	if len(all) > 0 {
		one = all[random.IntN(len(all))]
	}
	return one
}

// whole returns a value that is probably valid, or an absent one.
func (r *randomizer) whole(s *slot, depth int) rawjson.Value {
	r.parts = 0
	return r.value(s, depth)
}

func (r *randomizer) value(s *slot, depth int) rawjson.Value {
	c := pick(r.random, s.choices)
	r.parts++
	var value rawjson.Value
	switch {
	case c == nil || depth > randomDepth || r.parts > randomParts:
	case c.hasNoPlain && depth > 0:
	case !c.isContainer():
		value = r.leaf(c)
	case c.kind == "object":
		value = r.object(c, depth)
	default:
		value = r.array(c, depth)
	}
	if !value.Exists() || len(value) > maxValueBytes {
		return r.g.plainOf(s, depth)
	}
	return value
}

// leaf often gives the plain value, so that one odd value does not hide what the others would show.
func (r *randomizer) leaf(c *choice) rawjson.Value {
	switch n := r.random.IntN(10); {
	case c.delays() || n < 3 && len(c.node.Values) == 0 && c.kind != "boolean":
		return r.g.plainChoice(c, 0)
	case n < 6:
		if value := r.fresh(c); value.Exists() && r.g.fits(c, value) {
			return value
		}
	}
	value := pick(r.random, r.g.validLeaves(c))
	if len(value) > maxMatchBytes {
		return r.g.plainChoice(c, 0)
	}
	return value
}

// fresh returns a string or a number that is no edge, or an absent value for other choices.
func (r *randomizer) fresh(c *choice) rawjson.Value {
	switch {
	case c.address() == processAddress:
		return nil
	case c.kind == "integer" || c.kind == "number":
		s := scaleOf(c)
		n := big.NewRat(int64(r.random.IntN(400)-100), 4)
		return written(s.nearest(n.Add(n, s.nearest(new(big.Rat)))))
	case c.kind != "string" || c.address() != "":
		return nil
	}
	if pattern := c.node.Keywords["pattern"]; pattern.IsString() {
		text := oneMatch(pattern.Text(), r.random)
		if !c.mayHold(text) {
			return nil
		}
		return rawjson.String(text)
	}
	least, most := c.counts("Length")
	text := make([]rune, 1+r.random.IntN(12))
	for i := range text {
		text[i] = pick(r.random, []rune("xxqzXQZ_ é東🙂"))
	}
	return rawjson.String(fitLength(string(text), least, most))
}

func (r *randomizer) object(c *choice, depth int) rawjson.Value {
	const optionals = 10 // about the most that one object gets
	object, names := rawjson.Object(), r.g.names(c)
	chance := max(2, len(names)/optionals)
	for _, name := range names {
		if len(object) <= maxValueBytes && (r.g.usual(c, name) || r.random.IntN(chance) == 0) {
			object = r.g.set(c, object, name, r.value(r.g.member(c, name), depth+1), depth)
		}
	}
	least, _ := c.counts("Properties")
	return r.g.filled(c, object, least, depth)
}

func (r *randomizer) array(c *choice, depth int) rawjson.Value {
	least, most := c.counts("Items")
	length := least + r.random.IntN(4)
	if most >= 0 {
		length = min(length, most)
	}
	var elements []rawjson.Value
	for i := range min(length, longArray) {
		element := r.value(r.g.element(c, i), depth+1)
		if element.Exists() && (!c.unique() || !slices.ContainsFunc(elements, element.Equal)) {
			elements = append(elements, element)
		}
	}
	if len(elements) < least {
		return nil
	}
	return rawjson.Array(elements...)
}

// changed gives one place a value that is probably not allowed there.
func (r *randomizer) changed(arguments rawjson.Value) rawjson.Value {
	p := pick(r.random, r.g.parts(arguments))
	wrong := append(otherTypes(p.slot), nil)
	if c := r.g.match(p.slot, p.value); c != nil && !c.isContainer() {
		valid := r.g.validLeaves(c)
		for _, v := range r.g.leaves(c) {
			if len(v) <= maxMatchBytes && !slices.ContainsFunc(valid, v.Equal) {
				wrong = append(wrong, v)
			}
		}
	}
	return p.put(pick(r.random, wrong))
}
