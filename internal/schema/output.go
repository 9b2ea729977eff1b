package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// The codes of Output's findings.
const (
	CodeConforms      = "output-conforms"
	CodeMismatch      = "output-mismatch"
	CodeMissing       = "output-missing"
	CodeNotObject     = "output-not-object"
	CodeFormat        = "output-format"
	CodeTextDiffers   = "output-text-differs"
	CodeSkipped       = "output-skipped"
	CodeNotChecked    = "output-not-checked"
	CodeErrorMismatch = "output-error-mismatch"
	CodeSchemaInvalid = "output-schema-invalid"
	CodeValidator     = "output-validator-differs"
)

// OutputRules returns every finding that Output can give, without the details of a result.
// Spec is a page, as Revision.Spec takes it.
func OutputRules() []finding.Finding {
	const schema, content = "server/tools#output-schema", "server/tools#structured-content"
	row := func(code string, status finding.Status, spec, title, fix string) finding.Finding {
		return finding.Finding{Code: code, Status: status, Spec: spec, Title: title, Fix: fix}
	}
	return []finding.Finding{
		row(CodeConforms, finding.Pass, schema, "structuredContent conforms to the outputSchema", ""),
		row(CodeMismatch, finding.Fail, schema, "structuredContent breaks the outputSchema",
			"Return what the outputSchema describes, or correct the schema."),
		row(CodeMissing, finding.Fail, schema, "The tool has an outputSchema but returned no structuredContent",
			"Return structuredContent, or remove the outputSchema."),
		row(CodeNotObject, finding.Fail, content, "structuredContent must be an object before revision 2026-07-28",
			`Wrap the value in an object, such as {"result": …}.`),
		row(CodeFormat, finding.Warn, schema, "A value does not have its declared format; strict clients reject it",
			`Send the value in that format, or remove "format" from the schema.`),
		row(CodeTextDiffers, finding.Warn, content, "The JSON in the text block differs from structuredContent",
			"Serialize the same value into both, so that all clients see the same data."),
		row(CodeErrorMismatch, finding.Warn, schema, "An error result has structuredContent that breaks the outputSchema, and some clients check it",
			"Leave structuredContent out of a result with isError."),
		row(CodeSkipped, finding.Skip, schema, "The outputSchema does not apply to this result", ""),
		row(CodeNotChecked, finding.Skip, schema, "structuredContent was not checked", ""),
		row(CodeSchemaInvalid, finding.Warn, schema, "The tool's outputSchema is not a valid JSON Schema",
			"Correct the schema. Some clients refuse every result of such a tool."),
		row(CodeValidator, finding.Warn, schema, "structuredContent conforms, but some clients' validators refuse it",
			"Leave that keyword out of the outputSchema."),
	}
}

// Output judges the final result of a tools/call, after its rounds and its task. anyValue says that
// structuredContent may be any JSON value, as from revision 2026-07-28. Without an outputSchema only the
// rules that need none apply, and there may be no finding. The caller fills in Subject and Entries.
func Output(outputSchema, callResult rawjson.Value, anyValue bool, limits limit.Limits) []finding.Finding {
	rev := revision.LatestWithHandshake()
	if anyValue {
		rev = revision.Latest()
	}
	var findings []finding.Finding
	add := func(code, detail string) *finding.Finding {
		rules := OutputRules()
		f := rules[slices.IndexFunc(rules, func(f finding.Finding) bool { return f.Code == code })]
		f.Detail, f.Spec = detail, rev.Spec(f.Spec)
		findings = append(findings, f)
		return &findings[len(findings)-1]
	}

	hasSchema := outputSchema.Exists() && !outputSchema.IsNull()
	members := maps.Collect(callResult.Members())
	if members["isError"].IsTrue() {
		if !hasSchema {
			return nil
		}
		add(CodeSkipped, "The tool reported an error (isError is true).")
		if structured := members["structuredContent"]; structured.IsObject() {
			for _, fault := range Validate(outputSchema, structured, limits).Faults {
				add(CodeErrorMismatch, fault.String()).ClientOnly = true
				break
			}
		}
		return findings
	}
	structured := members["structuredContent"]
	if !structured.Exists() || structured.IsNull() && !anyValue {
		if hasSchema {
			f := add(CodeMissing, "A tool that declares an outputSchema must return structured results that conform to it.")
			if firstTextIsObject(members["content"]) {
				f.Case = TextIsObject
			}
		}
		return findings
	}
	if !anyValue && !structured.IsObject() {
		add(CodeNotObject, fmt.Sprintf("Its type is %s.", structured.Kind())).Found = limit.Text(string(structured), shownBytes)
	}
	if hasSchema {
		r := newRun(limits)
		r.likeClients = true
		result, has := r.result(outputSchema, structured), featuresOf(outputSchema)
		inDraft07 := result
		if has.afterDraft07 && result.NotChecked == "" {
			inDraft07 = Validate(outputSchema.With("$schema", rawjson.String("http://json-schema.org/draft-07/schema#")), structured, limits)
		}
		switch {
		case result.Obstacle == InvalidSchema:
			add(CodeSchemaInvalid, "Not checked: "+result.NotChecked+".")
		case result.NotChecked != "":
			add(CodeNotChecked, "Not checked: "+result.NotChecked+".")
		case !result.Failed() && inDraft07.Failed():
			fault := inDraft07.Faults[0]
			f := add(CodeValidator, fmt.Sprintf("They read the schema as draft-07, in which items applies to every element: %s.", fault))
			f.Pointer, f.Case, f.ClientOnly, f.Fix = fault.Pointer, AsDraft07, true, "Leave items out where there is prefixItems. maxItems can bound the length."
		case len(result.Faults) == 0 && len(findings) == 0:
			add(CodeConforms, "")
		}
		for i, fault := range result.Faults {
			var f *finding.Finding
			switch detail := fmt.Sprintf("%s (rule: %s)", fault, fault.Rule); {
			case !fault.Warning:
				f = add(CodeMismatch, detail)
				f.Case = has.caseOf(fault, inDraft07)
			case fault.Rule == "multipleOf":
				f = add(CodeValidator, "They divide in floating point, which leaves a remainder: "+detail)
				f.Case, f.ClientOnly = FloatDivision, true
			default:
				f = add(CodeFormat, detail)
			}
			f.Pointer, f.Expected, f.Found = fault.Pointer, fault.Expected, fault.Found
			if result.Omitted > 0 && i == len(result.Faults)-1 {
				f.Notes = []string{fmt.Sprintf("%d more faults are not listed.", result.Omitted)}
			}
		}
	}
	if text := differingText(members["content"], structured); text != nil {
		f := add(CodeTextDiffers, "Clients that read only the text get different data than those that read structuredContent.")
		f.Expected, f.Found = limit.Text(string(structured), shownBytes), limit.Text(string(text), shownBytes)
	}
	return findings
}

// The values of Case in Output's findings.
const (
	TextIsObject  = "text is an object" // structuredContent is missing, and the first block has a JSON object as its text
	Nullable      = "nullable"          // the value is null, and the schema has OpenAPI's nullable
	EmptyEnum     = "empty enum"        // the schema has one
	AsDraft07     = "draft-07"          // the verdict is another if the schema is read in that dialect
	FloatDivision = "floating point"    // the number is a multiple, but not when divided so
)

// caseOf returns the Case of a mismatch.
func (has features) caseOf(fault Fault, inDraft07 Result) string {
	switch {
	case has.emptyEnum:
		return EmptyEnum
	case has.nullable && fault.Rule == "type" && fault.Found == "null":
		return Nullable
	case inDraft07.Valid():
		return AsDraft07
	}
	return ""
}

func firstTextIsObject(content rawjson.Value) bool {
	for block := range content.Elements() {
		text, err := rawjson.Parse(block.Get("text").TextBytes(), 0)
		return err == nil && text.IsObject()
	}
	return false
}

// differingText returns the first text block that holds a JSON object or array, unless some block
// agrees with structured. Prose, or text that is only a number, does not count as a copy.
func differingText(content, structured rawjson.Value) rawjson.Value {
	var texts []rawjson.Value
	for block := range content.Elements() {
		if block.Get("type").Text() != "text" {
			continue
		}
		text, err := rawjson.Parse(block.Get("text").TextBytes(), 0)
		if bytes.Equal(text, structured) {
			return nil
		}
		if err == nil && (text.IsObject() || text.IsArray()) {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	whole, _, err := decode(structured, "", maxValues)
	if err != nil {
		return nil
	}
	// Python servers wrap a value that is no object in {"result": …}, and send as text the bare
	// value, or a block for each of its items.
	copies := []any{whole}
	if object, _ := whole.(map[string]any); len(object) == 1 && object["result"] != nil {
		copies = append(copies, object["result"])
		if items, _ := object["result"].([]any); len(items) > 0 {
			copies = append(copies, items[0])
		}
	}
	for _, text := range texts {
		value, _, err := decode(text, "", maxValues)
		if err != nil || slices.ContainsFunc(copies, func(c any) bool { return equal(c, value) || c == any(string(text)) }) {
			return nil
		}
	}
	return texts[0]
}

// equal compares decoded values. rawjson's Equal reads a value again at each level, and decode's bounds would not apply.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || exact(a).Cmp(exact(b)) == 0)
	}
	return a == b
}
