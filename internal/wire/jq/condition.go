package jq

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"mcpscope/internal/wire/rawjson"
)

// Miss says why a condition was not true.
type Miss struct {
	Subject string        // the expression for the value that was tested
	Met     rawjson.Value // that value; absent if the subject gives none
	Wanted  rawjson.Value // what it should equal, if the condition is a comparison with ==
}

// Explain finds the value on which a condition failed: for `.days | length == 7`, the length. It reports false if it
// cannot tell. values are as for Run.
func (s *Session) Explain(ctx context.Context, f *Filter, input rawjson.Value, values ...rawjson.Value) (Miss, bool) {
	query, err := gojq.Parse(f.expr)
	if err != nil {
		return Miss{}, false
	}
	for _, c := range conditionsOf(query, nil) {
		probe := *f
		probe.expr = c.probe()
		for found, err := range s.Run(ctx, &probe, input, values...) {
			if err != nil {
				return Miss{}, false
			}
			return c.miss(found), true
		}
	}
	return Miss{}, false
}

// condition is one part of an expression that must be true.
type condition struct {
	before        []stage // the pipeline that gives its input
	test, subject string
	wanted        string // "" unless it compares with ==
}

// stage is a part of a pipeline, with the text that leads to the next.
type stage struct {
	text    string
	changes bool // its output is the next one's input; a definition or a binding passes its own on
}

func conditionsOf(q *gojq.Query, before []stage) []condition {
	before = slices.Clip(before)
	for _, definition := range q.FuncDefs {
		before = append(before, stage{text: definition.String() + " "})
	}
	bare := *q
	bare.FuncDefs = nil
	c := condition{before: before, test: bare.String(), subject: "."}
	switch {
	case q.Op == gojq.OpPipe && q.Right.String() == "not":
		// The opposite of a condition is about the same value.
		if inner := conditionsOf(q.Left, before); len(inner) == 1 {
			c = inner[0]
			c.test, c.wanted = "("+c.test+") | not", ""
		}
	case q.Op == gojq.OpPipe:
		bare.Right = &gojq.Query{}
		return conditionsOf(q.Right, append(before, stage{bare.String(), len(q.Patterns) == 0}))
	case q.Op == gojq.OpAnd || q.Op == gojq.OpComma:
		return append(conditionsOf(q.Left, before), conditionsOf(q.Right, before)...)
	case q.Op == gojq.OpEq && isConstant(q.Left):
		c.subject, c.wanted = q.Right.String(), q.Left.String()
	case q.Op == gojq.OpEq:
		c.subject, c.wanted = q.Left.String(), q.Right.String()
	case slices.Contains([]gojq.Operator{gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe}, q.Op):
		c.subject = q.Left.String()
		if isConstant(q.Left) {
			c.subject = q.Right.String()
		}
	case q.Term == nil:
	case q.Term.Type == gojq.TermTypeQuery && len(q.Term.SuffixList) == 0:
		return conditionsOf(q.Term.Query, before)
	case q.Term.Type == gojq.TermTypeIndex:
		c.subject = c.test
	}
	return []condition{c}
}

func isConstant(q *gojq.Query) bool {
	_, err := rawjson.Parse([]byte(q.String()), 0)
	return err == nil
}

// probe returns the expression that gives, for the first input on which the condition fails, all that miss needs.
func (c condition) probe() string {
	var b strings.Builder
	for _, s := range c.before {
		b.WriteString(s.text)
	}
	wanted := c.wanted
	if wanted == "" {
		wanted = "empty"
	}
	return fmt.Sprintf(`first(%s{gave: [try (%s) catch null], met: [try (%s)], wanted: [try (%s)]} | select(.gave == [] or any(.gave[]; . != true)))`,
		b.String(), c.test, c.subject, wanted)
}

func (c condition) miss(found rawjson.Value) (m Miss) {
	for _, s := range c.before {
		if s.changes {
			m.Subject += s.text
		}
	}
	m.Subject = strings.TrimSuffix(m.Subject+c.subject, " | .")
	gave, met := slices.Collect(found.Get("gave").Elements()), slices.Collect(found.Get("met").Elements())
	switch {
	case len(met) == 0:
	case len(met) == 1:
		m.Met = met[0]
	case len(met) == len(gave):
		m.Met = met[slices.IndexFunc(gave, func(v rawjson.Value) bool { return !v.IsTrue() })]
	default:
		m.Subject, m.Met = "["+m.Subject+"]", found.Get("met")
	}
	if wanted := slices.Collect(found.Get("wanted").Elements()); len(wanted) == 1 {
		m.Wanted = wanted[0]
	}
	return m
}
