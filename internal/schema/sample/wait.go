package sample

import (
	"slices"
	"time"

	"mcpscope/internal/wire/rawjson"
)

// unit returns the time that one of a number stands for, if its name or description says that it is a time. Else it is 0.
func (c *choice) unit() time.Duration {
	if c.kind != "integer" && c.kind != "number" {
		return 0
	}
	described := choice{words: wordsOf(c.node.Keywords["description"].Text())}
	says := func(words ...string) bool { return c.named(words...) || described.named(words...) }
	switch {
	case says("ms", "millis", "milliseconds"):
		return time.Millisecond
	case says("minutes"):
		return time.Minute
	case says("seconds", "secs", "sleep", "delay", "wait") || c.named("sec", "duration", "timeout", "interval"):
		return time.Second
	}
	return 0
}

// delays reports whether a number may make each call slow. A time-out only does so when something else is slow.
func (c *choice) delays() bool { return c.unit() > 0 && !c.named("timeout") }

// delaysByDefault reports whether leaving a property out may make a call slow. Such a property is in the plain value.
func (s *slot) delaysByDefault() bool {
	return slices.ContainsFunc(s.choices, func(c *choice) bool {
		n, _ := c.node.Keywords["default"].Float()
		return n > 0 && c.delays()
	})
}

// Wait returns the longest time that arguments seem to ask for, and the pointer to that number. It goes by
// names such as "seconds", so it is a guess. A property that is no number counts with its default.
func (g *Generator) Wait(arguments rawjson.Value) (longest time.Duration, pointer string) {
	const ceiling = float64(1000 * time.Hour)
	for _, p := range g.parts(arguments) {
		for _, c := range p.slot.choices {
			n, isNumber := p.value.Float()
			if !isNumber {
				n, _ = c.node.Keywords["default"].Float()
			}
			if wait := time.Duration(max(0, min(n*float64(c.unit()), ceiling))); wait > longest {
				longest, pointer = wait, p.pointer()
			}
		}
	}
	return longest, pointer
}
