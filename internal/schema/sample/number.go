package sample

import (
	"math"
	"math/big"
	"strconv"

	"mcpscope/internal/wire/rawjson"
)

// exact returns a number, or nil for another value and for one that a float64 cannot hold.
func exact(v rawjson.Value) *big.Rat {
	f, ok := v.Float()
	switch {
	case !ok || math.IsInf(f, 0) || len(v) > 400:
		return nil
	case f == 0:
		return new(big.Rat) // its exponent may be of any size
	}
	n, _ := new(big.Rat).SetString(v.String())
	return n
}

// written returns a number as JSON. One with many digits is rounded.
func written(n *big.Rat) rawjson.Value {
	if n == nil {
		return nil
	}
	digits, finite := n.FloatPrec()
	if text := n.FloatString(digits); finite && len(text) <= 25 {
		return rawjson.Value(text)
	}
	f, _ := n.Float64()
	if math.IsInf(f, 0) {
		return nil
	}
	return rawjson.Value(strconv.FormatFloat(f, 'g', -1, 64))
}

// scale is the numbers that a choice allows.
type scale struct {
	step            *big.Rat // nil if any fraction is allowed
	lowest, highest *big.Rat // nil without a bound
}

func scaleOf(c *choice) scale {
	var s scale
	if step := exact(c.node.Keywords["multipleOf"]); step != nil && step.Sign() > 0 {
		s.step = step
	}
	if c.kind == "integer" && s.step == nil {
		s.step = big.NewRat(1, 1)
	} else if c.kind == "integer" {
		s.step = new(big.Rat).SetInt(s.step.Num())
	}
	s.lowest, s.highest = s.bound(c, "minimum", "exclusiveMinimum", 1), s.bound(c, "maximum", "exclusiveMaximum", -1)
	return s
}

// bound returns the last number that is allowed at one end. inward is the sign of the way to the other end.
func (s scale) bound(c *choice, inclusive, exclusive string, inward int) (tightest *big.Rat) {
	for _, keyword := range []string{inclusive, exclusive} {
		for _, v := range c.node.All(keyword) {
			limit := exact(v)
			if limit == nil {
				continue
			}
			n := s.round(limit, inward)
			if keyword == exclusive && n.Cmp(limit) == 0 {
				n = s.next(n, inward)
			}
			if tightest == nil || n.Cmp(tightest) == inward {
				tightest = n
			}
		}
	}
	return tightest
}

// round returns the nearest multiple of the step in a direction.
func (s scale) round(n *big.Rat, direction int) *big.Rat {
	if s.step == nil {
		return n
	}
	steps := new(big.Rat).Quo(n, s.step)
	whole := new(big.Int).Div(steps.Num(), steps.Denom())
	if direction > 0 && !steps.IsInt() {
		whole.Add(whole, big.NewInt(1))
	}
	return steps.Mul(steps.SetInt(whole), s.step)
}

// next returns the neighbour of n in a direction, or nil for nil.
func (s scale) next(n *big.Rat, direction int) *big.Rat {
	if n == nil {
		return nil
	}
	step := s.step
	if step == nil {
		step = big.NewRat(1, 1000)
	}
	return new(big.Rat).Add(n, new(big.Rat).Mul(step, big.NewRat(int64(direction), 1)))
}

// nearest returns the allowed number that is closest to n.
func (s scale) nearest(n *big.Rat) *big.Rat {
	n = s.round(n, n.Sign())
	switch {
	case s.lowest != nil && n.Cmp(s.lowest) < 0:
		return s.lowest
	case s.highest != nil && n.Cmp(s.highest) > 0:
		return s.highest
	}
	return n
}

func numbers(c *choice) []rawjson.Value {
	if c.address() == processAddress {
		return absentProcesses()
	}
	s := scaleOf(c)
	plain := s.nearest(big.NewRat(1, 1))
	if c.delays() {
		plain = s.nearest(new(big.Rat))
	}
	all := []*big.Rat{plain, s.nearest(new(big.Rat)), s.lowest, s.highest, s.next(s.lowest, -1), s.next(s.highest, 1), new(big.Rat), big.NewRat(-1, 1)}
	// The large ones are just past an int32, the integers of a float64, and an int64.
	for _, text := range []string{"-1", "1", "2", "0.5", "1000", "2147483648", "9007199254740993", "9223372036854775808", "-2147483649", "1e308", "1e-308"} {
		if c.kind == "number" || text != "1e308" {
			all = append(all, s.nearest(exact(rawjson.Value(text))))
		}
	}
	if s.lowest != nil && s.highest != nil {
		middle := new(big.Rat).Add(s.lowest, s.highest)
		all = append(all, s.nearest(middle.Quo(middle, big.NewRat(2, 1))))
	}
	if s.step != nil {
		all = append(all, new(big.Rat).Add(plain, big.NewRat(1, 1)), new(big.Rat).Add(plain, new(big.Rat).Quo(s.step, big.NewRat(2, 1))))
	}
	var values []rawjson.Value
	// An example may be an id that exists.
	for example := range c.node.Keywords["examples"].Elements() {
		if len(values) < maxExamples && c.readOnly && !c.delays() && !c.named("port") {
			values = append(values, written(exact(example)))
		}
	}
	for _, n := range all {
		values = append(values, written(n))
	}
	for i, keyword := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if bound := exact(c.node.Keywords[keyword]); bound != nil && s.step == nil {
			values = append(values, written(bound.Add(bound, big.NewRat(int64(1-2*i), 1e9))))
		}
	}
	// A range that is narrower than the distance to a neighbour has only its middle.
	if low, high := exact(c.node.Keywords["exclusiveMinimum"]), exact(c.node.Keywords["exclusiveMaximum"]); low != nil && high != nil {
		values = append(values, written(low.Quo(low.Add(low, high), big.NewRat(2, 1))))
	}
	return values
}
