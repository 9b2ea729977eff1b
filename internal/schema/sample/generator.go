// Package sample makes arguments from a tool's inputSchema: the edges of each field, random combinations, and
// smaller forms of given arguments. It proposes values by what schema.Reader says, and schema.Validate alone
// decides whether one is valid. All work is bounded, and the same input gives the same values.
package sample

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The bounds of a Generator.
const (
	maxSchemaBytes = 512 << 10 // each case is validated, which reads the whole schema
	maxValueBytes  = 256 << 10
	maxDepth       = 12
	maxSteps       = 200_000 // choices that are read or tried
	maxUnchecked   = 3       // validations that reach a limit, each of which may take a second
	// maxCheckedBytes bounds the schema text that is read for one sequence of edges, and for all shrinking.
	maxCheckedBytes = 64 << 20
	plainAttempts   = 300
)

// Case is arguments with a label that has been checked.
type Case struct {
	Value rawjson.Value
	// Fault is the one rule that the value breaks, or nil. With Fault.Warning that is a format, which a server need not check.
	Fault *schema.Fault

	// An edge differs from its base in one place.
	at   []string
	part rawjson.Value
}

// Valid reports whether the value breaks no rule.
func (c Case) Valid() bool { return c.Fault == nil }

// Generator makes the values of one schema. It is not safe for concurrent use.
type Generator struct {
	ctx      context.Context
	schema   rawjson.Value
	limits   limit.Limits
	readOnly bool
	reader   *schema.Reader
	root     *slot
	plain    Case

	slots        map[string]*slot
	steps        int
	unchecked    int
	reason       string // of the latest validation that was not made
	cut          bool
	cycles       int // how often a plain value was given up because of the values around it
	shrinkChecks int
}

// New returns the generator for a tool's schema, or says why no valid arguments can be made. Its sequences end with ctx.
// A tool that is not readOnly gets none of the schema's examples, and more of its names count as addresses.
func New(ctx context.Context, inputSchema rawjson.Value, readOnly bool, limits limit.Limits) (*Generator, error) {
	if !inputSchema.Exists() || inputSchema.IsNull() {
		inputSchema = rawjson.Value(`{"type":"object"}`)
	}
	if len(inputSchema) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema is larger than the limit of %s", limit.Bytes(maxSchemaBytes))
	}
	probe := schema.Validate(inputSchema, rawjson.Object(), limits)
	if probe.NotChecked != "" {
		return nil, errors.New(probe.NotChecked)
	}
	g := &Generator{ctx: ctx, schema: inputSchema, readOnly: readOnly, limits: limits, reader: schema.NewReader(inputSchema), slots: map[string]*slot{}}
	g.root = &slot{}
	for _, c := range g.slot("", inputSchema).choices {
		if c.kind == "object" {
			g.root.choices = append(g.root.choices, c)
		}
	}
	if len(g.root.choices) == 0 {
		return nil, errors.New("the schema allows no object")
	}
	if len(g.root.choices[0].required) > maxMembers {
		return nil, fmt.Errorf("the schema requires more properties than the limit of %d", maxMembers)
	}
	return g, g.findPlain()
}

// findPlain looks further than the plain value, which knows nothing of not, if and the like.
func (g *Generator) findPlain() error {
	first := g.plainOf(g.root, 0)
	if !first.Exists() {
		first = rawjson.Object()
	}
	for _, candidates := range []iter.Seq[Case]{g.Edges(Case{Value: first}), g.Random(0, "")} {
		attempts := 0
		for c := range candidates {
			if c.Valid() {
				g.plain = Case{Value: c.Value}
				return nil
			}
			attempts++
			if attempts == plainAttempts {
				break
			}
		}
	}
	if g.reason != "" {
		return errors.New(g.reason)
	}
	if faults := schema.Validate(g.schema, first, g.limits).Faults; len(faults) > 0 {
		return fmt.Errorf("no harmless value was found that the schema allows (%s)", g.describe(first, faults[0]))
	}
	return errors.New("no harmless value was found that the schema allows")
}

// describe names a property for which there is no value, and does not call it missing.
func (g *Generator) describe(value rawjson.Value, fault schema.Fault) string {
	if fault.Rule != "required" {
		return fault.String()
	}
	for _, c := range g.root.choices {
		for _, name := range c.required {
			if !value.Get(name).Exists() && !g.plainOf(g.member(c, name), 0).Exists() {
				return "for " + schema.Child("", name)
			}
		}
	}
	return fault.String()
}

// Plain returns the most ordinary valid arguments: the required properties, with values such as "x" and 1.
func (g *Generator) Plain() Case { return g.plain }

// Incomplete reports whether a bound has kept the generator from a part of the schema.
func (g *Generator) Incomplete() bool { return g.cut || g.unchecked > 0 || g.reader.OverLimit() }

// label reports false for a value that is no object, has several faults, or cannot be checked.
func (g *Generator) label(value rawjson.Value) (Case, bool) {
	if !value.IsObject() || len(value) > maxValueBytes {
		return Case{}, false
	}
	faults, checked := g.validate(g.schema, value)
	switch {
	case !checked || len(faults) > 1:
		return Case{}, false
	case len(faults) == 1:
		return Case{Value: value, Fault: &faults[0]}, true
	}
	return Case{Value: value}, true
}

func (g *Generator) validate(rules, value rawjson.Value) (faults []schema.Fault, checked bool) {
	if g.ended() {
		return nil, false
	}
	result := schema.Validate(rules, value, g.limits)
	if result.Obstacle == schema.OverLimit {
		g.unchecked++
		g.reason = result.NotChecked
	}
	return result.Faults, result.NotChecked == ""
}

func (g *Generator) ended() bool { return g.unchecked >= maxUnchecked || g.ctx.Err() != nil }

// maxChecks returns how many values one sequence may validate.
func (g *Generator) maxChecks() int { return maxCheckedBytes / len(g.schema) }

// step counts work, and reports whether the budget allows it.
func (g *Generator) step() bool {
	g.steps++
	g.cut = g.cut || g.steps > maxSteps
	return g.steps <= maxSteps && !g.ended()
}
