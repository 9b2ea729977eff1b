package conformance

import (
	"bytes"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

const codeNotPortable = "tool-schema-not-portable"

func schemaRules() []Rule {
	return []Rule{{
		Code: "tool-input-schema", Level: finding.Fail, Page: toolPage,
		Holds: "Every inputSchema has the type object.", Broken: "A tool's inputSchema is missing, or is not an object schema as MCP defines it.",
		Fix:    `Give it "type": "object". For a tool with no parameters send {"type": "object", "properties": {}}.`,
		claims: inItem(mcp.Tools, "/inputSchema", "/inputSchema/properties/*"),
	}, {
		Code: "tool-output-schema", Level: finding.Fail, Since: revision.V20250618, Page: "server/tools#output-schema",
		Remark: "From 2026-07-28 an outputSchema may describe any value.",
		Holds:  "Every outputSchema has a type that the revision allows.", Broken: "A tool's outputSchema is not an object schema as MCP defines it.",
		Fix:    `Describe an object, with "type": "object", or leave outputSchema out.`,
		claims: inItem(mcp.Tools, "/outputSchema", "/outputSchema/properties/*"),
	}, {
		Code: "tool-schema-invalid", Level: finding.Fail, Page: toolPage, StatelessPage: "basic/index#schema-validation",
		Remark: "A warning for an unknown dialect, for a pattern that is not ECMAScript, and before 2025-11-25 for a schema with no $schema that an older draft allows.",
		Holds:  "The schemas of tools are valid.", Broken: "A tool's schema is not valid JSON Schema.",
		Fix: "Correct the keyword, or name the schema's dialect in $schema.", item: judgeValidity,
		claims: inItem(mcp.Tools, "/inputSchema/properties", "/inputSchema/required", "/inputSchema/$schema",
			"/outputSchema/properties", "/outputSchema/required", "/outputSchema/$schema"),
	}, {
		Code: "tool-schema-ref", Level: finding.Fail, Page: toolPage, StatelessPage: "basic/index#ref-resolution",
		Remark: "A warning for a reference to another document.",
		Holds:  "The references in schemas resolve.", Broken: "A reference in a tool's schema does not resolve.",
		Fix: "Put the definition in the schema's own $defs.", item: judgeReferences,
	}, {
		Code: "tool-schema-dialect", Level: finding.Warn, ClientOnly: true, Since: revision.V20250618, Page: toolPage, StatelessPage: "basic/index#schema-dialect",
		Holds: "Every outputSchema is in a dialect that clients know.", Broken: "An outputSchema is in a dialect that some clients do not know.",
		Fix: "Write it in JSON Schema 2020-12, and leave $schema out.",
		item: func(s *ruleState, it *item) {
			dialect := it.members["outputSchema"].Get("$schema")
			known := func(draft string) bool { return strings.Contains(dialect.Text(), "json-schema.org/"+draft+"/schema") }
			if dialect.IsString() && !slices.ContainsFunc([]string{"draft/2020-12", "draft/2019-09", "draft-07", "draft-06"}, known) {
				s.faultAt("/outputSchema/$schema", "$schema is %s.", s.show(dialect))
			}
		},
	}, {
		Code: codeNotPortable, Level: finding.Warn, ClientOnly: true, Since: revision.V20250618, Page: "server/tools#output-schema",
		Holds: "The validators of clients can read every outputSchema.", Broken: "The validators of some clients cannot read an outputSchema.",
		Fix: "Change that keyword, or leave it out. In a pattern, escape only ^$\\.*+?()[]{}|/ and put - last in a class.", item: judgePortability,
	}, {
		Code: "tool-schema-empty-enum", Level: finding.Warn, ClientOnly: true, Page: toolPage,
		Holds: "Every enum has a value.", Broken: "An enum has no values, so nothing is valid there.", Fix: "List the values, or leave enum out.",
		item: func(s *ruleState, it *item) {
			for _, t := range it.readSchemas() {
				for _, n := range t.subschemas() {
					if values := n.Get("enum"); values.IsArray() && values.Len() == 0 {
						t.fault(s, n.Pointer()+"/enum", "enum is [].")
					}
				}
			}
		},
	}, {
		Code: "tool-required-unknown", Level: finding.Warn, Page: toolPage,
		Holds: "required lists only properties that the schema describes.", Broken: "required lists a property that the schema does not describe.",
		Fix: "Describe the property, or remove it from required.", item: judgeRequired,
	}, {
		Code: "tool-schema-root-union", Level: finding.Warn, Page: toolPage, Source: "https://github.com/makenotion/notion-mcp-server/issues/340",
		Holds: "No inputSchema has oneOf, anyOf or allOf at its root.", Broken: "An inputSchema has oneOf, anyOf or allOf at its root.",
		Fix: "Move the choice into a property, or list all properties as optional and check them in the tool.",
		item: func(s *ruleState, it *item) {
			for keyword := range it.members["inputSchema"].Members() {
				if keyword == "oneOf" || keyword == "anyOf" || keyword == "allOf" {
					s.faultAt("/inputSchema/"+keyword, "The Anthropic and OpenAI APIs reject such a schema, unless the client rewrites it.")
				}
			}
		},
	}, {
		Code: "tool-schema-array-items", Level: finding.Warn, Page: toolPage, Source: "https://github.com/microsoft/vscode/issues/244467",
		Holds: "Every array in an inputSchema has items.", Broken: "An array in an inputSchema has no items.",
		Fix: `Describe the elements. "items": {} allows any.`,
		item: func(s *ruleState, it *item) {
			for _, n := range it.readSchemas()[0].subschemas() {
				if n.Get("type").Text() == "array" && !n.Get("items").Exists() && standsAlone(n) {
					f := s.faultAt("/inputSchema"+n.Pointer(), `VS Code refuses such a tool with "array type must have items".`)
					f.ClientOnly = n.Get("prefixItems").Exists()
				}
			}
		},
	}, {
		Code: "tool-property-name", Level: finding.Warn, Page: toolPage, Source: "https://github.com/twilio-labs/mcp/issues/56",
		Holds: "The names of parameters are portable.", Broken: "A parameter's name is too long or has special characters.",
		Fix: "Use 1 to 64 of the characters A-Z, a-z, 0-9, _, - and the dot.",
		item: func(s *ruleState, it *item) {
			for name := range it.members["inputSchema"].Get("properties").Members() {
				if _, invalid := invalidNameChar(name); invalid || name == "" || len(name) > 64 {
					s.faultAt(schema.Child("/inputSchema/properties", name), "The Anthropic API rejects a tool with this parameter.")
				}
			}
		},
	}}
}

// toolSchema is a tool's inputSchema or outputSchema. Several rules share its walk and its check.
type toolSchema struct {
	pointer string
	raw     rawjson.Value
	walked  []*schema.Subschema
	checked *schema.Result
}

// fault reports a fault at a pointer into the schema.
func (t *toolSchema) fault(s *ruleState, pointer, detail string) *finding.Finding {
	found := t.raw
	for _, key := range schema.Keys(pointer) {
		found = found.Get(key)
	}
	return s.faultWith(clients.Fault{Case: t.pointer[1:], Departure: shape.Departure{Pointer: t.pointer + pointer, Found: found}}, "%s", detail)
}

// standsAlone reports whether no other schema can supply what n lacks.
func standsAlone(n *schema.Subschema) bool {
	combining := []string{"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "patternProperties"}
	if slices.ContainsFunc(combining, func(keyword string) bool { return n.Get(keyword).Exists() }) {
		return false
	}
	for ; n.Parent != nil; n = n.Parent {
		switch n.Keyword {
		case "$defs", "definitions", "patternProperties":
			return true
		case "allOf", "not", "if", "then", "else", "dependentSchemas", "dependencies", "contains":
			return false
		case "oneOf", "anyOf":
			if n.Parent.Get("type").Exists() || n.Parent.Get("properties").Exists() {
				return false
			}
		}
	}
	return true
}

func (it *item) readSchemas() []*toolSchema {
	if it.schemas == nil {
		it.schemas = []*toolSchema{{pointer: "/inputSchema", raw: it.members["inputSchema"]},
			{pointer: "/outputSchema", raw: it.members["outputSchema"]}}
	}
	return it.schemas
}

// The bounds of a walk, in which each level reads again all that lies below it.
const (
	maxDepth = 32
	maxNodes = 5000
)

func (t *toolSchema) subschemas() []*schema.Subschema {
	if t.walked == nil {
		schema.Walk(t.raw, func(n *schema.Subschema) bool {
			if len(t.walked) == maxNodes {
				return false
			}
			t.walked = append(t.walked, n)
			return n.Depth < maxDepth
		})
	}
	return t.walked
}

// faultsShown bounds the findings about one schema.
const faultsShown = 10

func (t *toolSchema) check(s *ruleState) *schema.Result {
	if t.checked == nil {
		// Before outputSchema existed, the name was free for any use.
		t.checked = new(schema.Result)
		if t.raw.IsObject() && (t.pointer == "/inputSchema" || s.rev.AtLeast(revision.V20250618)) {
			*t.checked = schema.Check(t.raw)
			t.checked.Faults = t.checked.Faults[:min(len(t.checked.Faults), faultsShown)]
		}
	}
	return t.checked
}

func judgeValidity(s *ruleState, it *item) {
	for _, t := range it.readSchemas() {
		result := t.check(s)
		switch result.Obstacle {
		case schema.UnknownDialect:
			s.warn("The schema was not checked: %s. Clients are only required to support 2020-12.", result.NotChecked).Pointer = t.pointer + "/$schema"
		case schema.OverLimit:
			s.warn("The schema was not checked: %s. Clients may refuse it too.", result.NotChecked).Pointer = t.pointer
		}
		older := len(result.Faults) > 0 && !s.rev.AtLeast(revision.V20251125) && validInOlderDraft(t.raw)
		for _, fault := range result.Faults {
			if fault.Rule == "$ref" {
				continue
			}
			f := t.fault(s, fault.Pointer, sentence(fault.Message)+".")
			if older {
				f.Detail += " An older draft allows this, but clients assume 2020-12 where $schema is missing."
			}
			// JSON Schema asks for ECMAScript with a SHOULD.
			if older || fault.Warning || fault.BadPattern {
				f.Status = finding.Warn
			}
		}
	}
}

func validInOlderDraft(raw rawjson.Value) bool {
	return !raw.Get("$schema").Exists() && slices.ContainsFunc([]string{"07", "04"}, func(draft string) bool {
		return schema.Check(raw.With("$schema", rawjson.String("http://json-schema.org/draft-"+draft+"/schema#"))).Valid()
	})
}

func sentence(clause string) string {
	if clause == "" || clause[0] < 'a' || clause[0] > 'z' {
		return clause
	}
	return strings.ToUpper(clause[:1]) + clause[1:]
}

func judgeReferences(s *ruleState, it *item) {
	for _, t := range it.readSchemas() {
		result := t.check(s)
		if result.Obstacle == schema.ExternalRef {
			f := t.fault(s, "/$ref", sentence(result.NotChecked)+". Clients do not fetch it either.")
			f.Status, f.Pointer = finding.Warn, t.pointer
		}
		for _, fault := range result.Faults {
			if fault.Rule == "$ref" {
				t.fault(s, fault.Pointer, sentence(fault.Message)+".")
			}
		}
	}
}

func judgePortability(s *ruleState, it *item) {
	t := it.readSchemas()[1]
	for _, n := range t.subschemas() {
		for _, refusal := range n.Refusals() {
			var kind string
			switch byAjv := refusal.ByAjv && mayBeUsed(n, t.raw); {
			case byAjv && refusal.ByPython:
				kind = clients.NotInEither
			case byAjv:
				kind = clients.NotInAjv
			case refusal.ByPython:
				kind = clients.NotInPython
			default:
				continue
			}
			place := shape.Departure{Pointer: t.pointer + n.Pointer() + "/" + refusal.Keyword}
			s.faultWith(clients.Fault{Case: kind, Departure: place}, "%s.", sentence(refusal.Cause))
		}
	}
}

// mayBeUsed is false inside a definition that no reference names.
func mayBeUsed(n *schema.Subschema, root rawjson.Value) bool {
	for ; n.Parent != nil; n = n.Parent {
		if (n.Keyword == "$defs" || n.Keyword == "definitions") && !bytes.Contains(root, []byte(n.Keyword+"/"+n.Key)) {
			return false
		}
	}
	return true
}

func judgeRequired(s *ruleState, it *item) {
	for _, t := range it.readSchemas() {
		for _, n := range t.subschemas() {
			required, properties := n.Get("required"), n.Get("properties")
			inputRoot := n.Parent == nil && t.pointer == "/inputSchema"
			open := n.Get("additionalProperties").IsObject() || !properties.Exists() && !inputRoot
			if !required.Exists() || open || !standsAlone(n) {
				continue
			}
			described := membersOf(properties)
			unknown := slices.DeleteFunc(required.Texts(), func(name string) bool { return described[name].Exists() })
			if len(unknown) > 0 {
				s.faultAt(t.pointer+n.Pointer()+"/required", "required lists %s, which properties does not have.", s.show(rawjson.Strings(unknown)))
			}
		}
	}
}

// JudgeSchemas returns what a check would report about whether clients can read one tool's schemas.
func JudgeSchemas(tool mcp.Item, rev revision.Revision) []finding.Finding {
	s, it := &ruleState{rev: rev, method: mcp.Tools.Method, subject: tool.Key}, &item{kind: mcp.Tools, members: membersOf(tool.Raw)}
	for _, code := range []string{"tool-schema-invalid", "tool-schema-ref", "tool-schema-dialect", codeNotPortable, "tool-schema-empty-enum"} {
		if s.setRule(ruleOf(code)) {
			s.rule.item(s, it)
		}
	}
	return s.found
}

// JudgeOutputSchema returns those of JudgeSchemas' findings that are about the outputSchema and break a client.
// The traffic of a call does not show them.
func JudgeOutputSchema(tool mcp.Item, rev revision.Revision) []finding.Finding {
	tool.Raw = rawjson.Object(rawjson.M("outputSchema", tool.Raw.Get("outputSchema")))
	return slices.DeleteFunc(JudgeSchemas(tool, rev), func(f finding.Finding) bool { return len(f.Breaks) == 0 })
}
