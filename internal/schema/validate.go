// Package schema is the one reading of a server's JSON Schema. Reader says what a schema allows, Walk
// finds its subschemas, Check says whether it is valid, and Validate checks a value against it.
//
// Nothing is fetched or read from a file, and all work is bounded. Past a bound, Check and Validate
// answer "not checked", with the reason.
package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// maxFaults bounds a result's list; Result.Omitted counts the rest.
const maxFaults = 1000

// Fault is one broken rule.
type Fault struct {
	Pointer    string // JSON pointer to the value; for a missing property, to where it belongs
	Rule       string // the keyword: "type", "required"
	Expected   string // what the rule asks for: "a number"
	Found      string // the value, shortened; "" for a missing one
	Message    string // `expected a number, found "12.50"`
	Warning    bool   // a format mismatch, or something else that only some validators reject
	BadPattern bool   // the schema has a pattern that is not ECMAScript
}

// String returns the message with its place.
func (f Fault) String() string {
	if f.Pointer == "" {
		return f.Message
	}
	return f.Pointer + ": " + f.Message
}

// Obstacle is why a check could not be made.
type Obstacle string

const (
	InvalidSchema  Obstacle = "invalid-schema"
	ExternalRef    Obstacle = "external-ref"
	UnknownDialect Obstacle = "unknown-dialect"
	OverLimit      Obstacle = "over-limit"
)

// Result is a verdict: faults, none, or the reason that there is no verdict.
type Result struct {
	Faults     []Fault  // errors, then warnings, each by pointer
	Omitted    int      // faults beyond those listed
	NotChecked string   // the reason, as a clause; "" when the check was made
	Obstacle   Obstacle // set with NotChecked
}

// Failed reports whether a fault is more than a warning.
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Faults, func(f Fault) bool { return !f.Warning })
}

// Valid reports whether the check was made and found warnings at most.
func (r Result) Valid() bool { return r.NotChecked == "" && !r.Failed() }

// Validate checks instance against schema, in the dialect that $schema names or else in 2020-12.
func Validate(schema, instance rawjson.Value, limits limit.Limits) Result {
	return newRun(limits).result(schema, instance)
}

func (r *run) result(schema, instance rawjson.Value) Result {
	faults, stop := guarded(func() ([]Fault, error) { return validate(schema, instance, r) })
	switch {
	case stop == nil:
		return listed(faults)
	case stop.obstacle == InvalidSchema:
		return Result{Obstacle: InvalidSchema, NotChecked: "the schema is invalid: " + stop.reason}
	}
	return Result{Obstacle: stop.obstacle, NotChecked: stop.reason}
}

func validate(schema, instance rawjson.Value, r *run) ([]Fault, error) {
	doc, err := readDocument(schema)
	if err != nil {
		return nil, err
	}
	if len(doc.faults) > 0 {
		return nil, invalid(listed(doc.faults).Faults[0].String())
	}
	r.document = doc
	compiled := r.compile(doc.parts[""], newScope(nil))
	value, size, err := decode(instance, "the value", maxValues)
	if err != nil {
		return nil, err
	}
	// A schema that does not multiply itself applies each of its parts to each value once at most.
	r.budget = int(min(baseSteps+2*int64(size)*int64(len(doc.parts)), maxSteps))

	e := explainer{schema: doc.root, instance: value, run: r}
	faults, err := e.faultsOf(compiled)
	if err != nil || !r.formatMismatch {
		return faults, err
	}
	// Formats must not decide which anyOf branch matches, so they get a pass of their own.
	r.assertFormats, r.steps = true, 0
	strict, stopped := guarded(func() ([]Fault, error) { return e.faultsOf(compiled) })
	if stopped != nil {
		faults = append(faults, Fault{Rule: "format", Warning: true,
			Message: "a string may not match its format, but the check stopped before it was found: " + stopped.Error()})
	}
	exact := !slices.ContainsFunc(faults, func(f Fault) bool { return f.Rule == "multipleOf" })
	for _, f := range strict {
		f.Warning = f.Warning || f.Rule == "multipleOf" && exact
		if f.Warning {
			faults = append(faults, f)
		}
	}
	return faults, nil
}

// Check says whether schema is itself valid and its references resolve. The faults point into the
// schema. A reference to another document, or an unknown dialect, gives "not checked".
func Check(schema rawjson.Value) Result {
	faults, stop := guarded(func() ([]Fault, error) {
		doc, err := readDocument(schema)
		if err != nil {
			return nil, err
		}
		return doc.faults, nil
	})
	if stop == nil {
		return listed(faults)
	}
	return Result{Obstacle: stop.obstacle, NotChecked: stop.reason}
}

// stopError ends a check without a verdict.
type stopError struct {
	obstacle Obstacle
	reason   string
}

func (e *stopError) Error() string { return e.reason }

func invalid(reason string) *stopError { return &stopError{InvalidSchema, reason} }

func overLimit(format string, args ...any) *stopError {
	return &stopError{OverLimit, fmt.Sprintf(format, args...)}
}

// guarded runs a check, and turns its error or panic into the reason that it stopped. The library has no
// way to stop a validation, so run panics to leave one; and the library panics by itself on some odd schemas.
func guarded(check func() ([]Fault, error)) (faults []Fault, stop *stopError) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *stopError:
			stop = p
		default:
			stop = overLimit("the validator cannot handle this schema: %s", limit.Text(fmt.Sprint(p), 200))
		}
	}()
	faults, err := check()
	if err == nil {
		return faults, nil
	}
	if stop, ok := errors.AsType[*stopError](err); ok {
		return nil, stop
	}
	if _, ok := errors.AsType[jsonschema.InfiniteLoopError](err); ok {
		return nil, invalid("its references form a loop that never reaches a value")
	}
	return nil, invalid(limit.Text(err.Error(), 300))
}

func listed(faults []Fault) Result {
	slices.SortFunc(faults, compareFaults)
	faults = slices.Compact(faults)
	n := min(len(faults), maxFaults)
	return Result{Faults: slices.Clone(faults[:n]), Omitted: len(faults) - n}
}
