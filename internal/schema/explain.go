package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"mcpscope/internal/wire/limit"
)

// notAllowed is the library's message for a false schema, which has no keyword that identifies it.
const notAllowed = "not allowed"

// explainer turns the library's tree of errors into a flat list that a person can read.
type explainer struct {
	schema, instance any
	run              *run
}

func (x explainer) faultsOf(compiled *jsonschema.Schema) ([]Fault, error) {
	err := compiled.Validate(x.instance)
	if root, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return x.all(root.Causes), nil
	}
	return nil, err
}

func (x explainer) all(errs []*jsonschema.ValidationError) []Fault {
	var faults []Fault
	for _, e := range errs {
		faults = append(faults, x.explain(e)...)
	}
	return faults
}

func (x explainer) explain(e *jsonschema.ValidationError) []Fault {
	document, location, _ := strings.Cut(e.AbsoluteKeywordLocation, "#")
	slash := strings.LastIndexByte(location, '/')
	keyword := location[slash+1:]
	rule := strings.TrimPrefix(keyword, hiddenPrefix)
	union := e.Message != "" && (rule == "anyOf" || rule == "oneOf")
	if len(e.Causes) > 0 && !union && (rule != "minContains" || e.Message == "") {
		return x.all(e.Causes)
	}

	pointer := unescaped(e.InstanceLocation)
	value, _ := lookup(x.instance, pointer)
	if e.Message == notAllowed {
		return []Fault{{Pointer: pointer, Rule: "false", Expected: "nothing", Found: show(value), Message: "no value is allowed here"}}
	}
	if union && len(e.Causes) > 0 {
		return x.union(e, pointer, rule, value)
	}
	if strings.Contains(e.KeywordLocation, "/propertyNames/") && !strings.Contains(e.KeywordLocation, "/properties/propertyNames/") && pointer != "" {
		keys := Keys(pointer)
		value = keys[len(keys)-1]
	}
	parent, _ := lookup(x.schema, unescaped(location[:max(slash, 0)]))
	node, _ := parent.(map[string]any)
	if dialectOf(document) == 0 {
		if faults := memberFaults(pointer, rule, node, value); len(faults) > 0 {
			return faults
		}
		if expected := expectation(rule, node[keyword], node); expected != "" {
			f := mismatch(pointer, rule, expected, value)
			f.Warning = rule == "format"
			if rule == "uniqueItems" {
				f.Message = e.Message
			}
			return []Fault{f}
		}
	}
	if _, err := strconv.Atoi(rule); err == nil {
		rule = "dependentRequired"
	}
	return []Fault{{Pointer: pointer, Rule: rule, Found: show(value), Message: limit.Text(e.Message, 300)}}
}

// memberFaults gives each missing or surplus property a fault of its own, so that it can be shown
// by its field.
func memberFaults(pointer, rule string, node map[string]any, value any) []Fault {
	object, _ := value.(map[string]any)
	var faults []Fault
	switch rule {
	case "required":
		for _, name := range names(node[rule]) {
			if _, ok := object[name]; !ok {
				faults = append(faults, Fault{
					Pointer: Child(pointer, name), Rule: rule, Expected: "a value",
					Message: "the required property " + show(name) + " is missing",
				})
			}
		}
	case "additionalProperties":
		declared, _ := node["properties"].(map[string]any)
		byPattern, _ := node["patternProperties"].(map[string]any)
		var patterns []*regexp.Regexp
		for pattern := range byPattern {
			patterns = append(patterns, regexp.MustCompile(pattern)) // hideKeywords has compiled it
		}
		for name, member := range object {
			_, known := declared[name]
			if !known && !slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(name) }) {
				faults = append(faults, Fault{
					Pointer: Child(pointer, name), Rule: rule, Expected: "nothing", Found: show(member),
					Message: "the schema allows no property " + show(name),
				})
			}
		}
	}
	return faults
}

// union reports the faults of the branch that the value was evidently meant for. If there is no
// such branch, it reports once what the branches would take.
func (x explainer) union(e *jsonschema.ValidationError, pointer, rule string, value any) []Fault {
	var candidates [][]Fault
	var ruledOut []Fault
	for _, cause := range e.Causes {
		x.run.checkTime()
		faults := listed(x.explain(cause)).Faults
		if !(Result{Faults: faults}).Failed() {
			return faults
		}
		if i := slices.IndexFunc(faults, func(f Fault) bool { return rulesOut(f, pointer) }); i >= 0 {
			ruledOut = append(ruledOut, faults[i])
		} else {
			candidates = append(candidates, faults)
		}
	}
	if len(candidates) == 0 {
		// A wrong tag says more than the wrong type that the null branch complains of.
		at := slices.MaxFunc(ruledOut, func(a, b Fault) int { return len(a.Pointer) - len(b.Pointer) }).Pointer
		var options []string
		for _, f := range ruledOut {
			if f.Pointer == at && len(options) <= maxOptions && !slices.Contains(options, f.Expected) {
				options = append(options, f.Expected)
			}
		}
		value, _ = lookup(x.instance, at)
		return []Fault{mismatch(at, rule, either(options), value)}
	}
	slices.SortStableFunc(candidates, func(a, b []Fault) int { return len(a) - len(b) })
	if len(candidates) == 1 || len(candidates[0]) < len(candidates[1]) {
		return candidates[0]
	}
	var reasons []string
	for _, faults := range candidates[:min(len(candidates), 4)] {
		first := faults[0]
		if first.Pointer == pointer || first.Rule == "required" {
			first.Pointer = ""
		}
		reasons = append(reasons, limit.Text(first.String(), 160))
	}
	return []Fault{{
		Pointer: pointer, Rule: rule, Expected: "a match for one alternative", Found: show(value),
		Message: fmt.Sprintf("matches none of the %d alternatives: %s", len(e.Causes), strings.Join(reasons, "; or ")),
	}}
}

// rulesOut reports whether f shows that its branch is for another type, constant or tag.
func rulesOut(f Fault, pointer string) bool {
	if f.Pointer == pointer {
		return f.Rule == "type" || f.Rule == "const" || f.Rule == "false"
	}
	return f.Rule == "const" && strings.Count(f.Pointer, "/") == strings.Count(pointer, "/")+1
}
