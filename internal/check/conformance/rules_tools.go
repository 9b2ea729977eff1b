package conformance

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

const toolPage = "server/tools#tool"

func toolRules() []Rule {
	return []Rule{{
		Code: "tool-name-missing", Level: finding.Fail, Page: toolPage,
		Holds: "Every tool has a name.", Broken: "A tool has no name.", Fix: "Give the tool a name.", claims: inItem(mcp.Tools, "/name"),
	}, {
		Code: "tool-name-format", Level: finding.Warn, Since: revision.V20251125, Page: "server/tools#tool-names",
		Holds: "Tool names are well-formed.", Broken: "A tool's name is too long or has special characters.",
		Fix: "Use A-Z, a-z, 0-9, _ and -, and keep it short. The specification also allows the dot and 128 characters, but not every client does.", item: judgeToolName,
	}, {
		Code: "tool-name-duplicate", Level: finding.Warn, Page: toolPage,
		Holds: "Tool names are unique.", Broken: "Two tools have the same name.", Fix: "Rename one, since only one of them can be called.", item: judgeUnique,
	}, {
		Code: "tool-description-missing", Level: finding.Warn, Page: toolPage,
		Holds: "Every tool has a description.", Broken: "A tool has no description.",
		Fix: "Say what the tool does and when to use it.",
		item: func(s *ruleState, it *item) {
			if d := it.members["description"]; !d.Exists() || d.IsString() && strings.TrimSpace(d.Text()) == "" {
				s.fault("A model must choose this tool by its name alone.")
			}
		},
	}, {
		Code: "tool-malformed", Level: finding.Fail, Page: toolPage,
		Holds: "The fields of tools have the right types.", Broken: "A field of a tool has the wrong type.", Fix: wrongTypeFix, claims: inItem(mcp.Tools, ""),
	}, {
		Code: "tool-hints-conflict", Level: finding.Warn, Since: revision.V20250326, Page: toolPage,
		Holds: "The hints of tools agree with each other.", Broken: "A tool says that it is both read-only and destructive.",
		Fix: "Correct the hint that is wrong. Leave destructiveHint out of a read-only tool.",
		item: func(s *ruleState, it *item) {
			if hints := it.members["annotations"]; hints.Get("readOnlyHint").IsTrue() && hints.Get("destructiveHint").IsTrue() {
				s.faultAt("/annotations", "A client that trusts readOnlyHint runs it without asking.")
			}
		},
	}, {
		Code: "tool-header-invalid", Level: finding.Fail, Since: revision.V20260728, Page: "server/tools#x-mcp-header",
		Holds: "The x-mcp-header annotations are valid.", Broken: "A tool has an invalid x-mcp-header, so HTTP clients drop it.",
		Fix: "Use each header name once, on a string, integer or boolean property. Only \"properties\" may lead to it from the root.",
		item: func(s *ruleState, it *item) {
			if _, err := mcp.HeaderParams(it.members["inputSchema"]); err != nil {
				s.faultAt("/inputSchema", "%v.", err)
			}
		},
	}, {
		Code: "tool-header-type", Level: finding.Warn, Since: revision.V20260728, Page: "server/tools#x-mcp-header",
		Holds:  "Each property with x-mcp-header has one plain type.",
		Broken: "A property with x-mcp-header has no single name as its type, so some SDKs drop the tool.",
		Fix:    `Write "type": "string", "integer" or "boolean" on the property. To make it optional, leave it out of required.`,
		item: func(s *ruleState, it *item) {
			params, _ := mcp.HeaderParams(it.members["inputSchema"])
			for _, param := range params {
				pointer := "/inputSchema"
				for _, name := range param.Path {
					pointer = schema.Child(pointer+"/properties", name)
				}
				if !param.PlainType {
					s.faultAt(pointer, "The spec allows a value that may be null. The Go SDK 1.9.1 and the TypeScript SDK 2.3.1 "+
						"accept only one name in type, and leave this tool out of their lists over HTTP.")
				}
			}
		},
	}, {
		Code: "tool-invisible-text", Level: finding.Warn, Page: "server/tools#security-considerations",
		Holds: "Descriptions have no invisible characters.", Broken: "A description has invisible characters, which a model reads but a person cannot see.",
		Fix: "Remove them, and find out how they got there.", item: judgeInvisible,
	}}
}

const wrongTypeFix = "Correct the value. Leave an optional field out instead of sending null: strict clients reject the whole list."

func judgeUnique(s *ruleState, it *item) {
	if it.repeated {
		s.fault("It is listed more than once.")
	}
}

// invalidNameChar returns the first character that is none of A-Z, a-z, 0-9, _, - and the dot.
func invalidNameChar(name string) (rune, bool) {
	for _, r := range name {
		if r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r) {
			return r, true
		}
	}
	return 0, false
}

const longestToolName = 128

func judgeToolName(s *ruleState, it *item) {
	if r, found := invalidNameChar(it.key); found {
		s.faultWith(s.nameFault(it, clients.NameCharacters), "The name has the character %q.", r)
	} else if len(it.key) > longestToolName {
		s.faultWith(s.nameFault(it, clients.NameLength), "The name has %d characters; expected at most %d.", len(it.key), longestToolName)
	}
}

func (s *ruleState) nameFault(it *item, kind string) clients.Fault {
	return clients.Fault{Case: kind, Size: len(it.key), Server: s.server, Departure: shape.Departure{Pointer: "/name"}}
}

// reportedName reports whether the specification's rule for names has found a fault of this kind in the current tool.
func (s *ruleState) reportedName(kind string) bool {
	for _, f := range slices.Backward(s.found) {
		if f.Subject != s.truncate(s.subject, valueLength) {
			break
		}
		if f.Code == "tool-name-format" && f.Case == kind {
			return true
		}
	}
	return false
}

func judgeInvisible(s *ruleState, it *item) {
	for _, name := range []string{"title", "description"} {
		if found := invisible(it.members[name].Text()); len(found) > 0 {
			s.faultAt("/"+name, "%s", describeInvisible(found))
		}
	}
	for _, t := range it.readSchemas() {
		for _, n := range t.subschemas() {
			for _, name := range []string{"title", "description"} {
				if found := invisible(n.Get(name).Text()); len(found) > 0 {
					s.faultAt(t.pointer+n.Pointer()+"/"+name, "%s", describeInvisible(found))
				}
			}
		}
	}
}

// The tag characters mirror ASCII, and have one visible use: the flags of regions.
const (
	firstTag, lastTag = 0xE0000, 0xE007F
	blackFlag         = 0x1F3F4
	longestFlag       = 7
)

// invisible returns the characters that show as nothing. Joiners, direction marks and variation
// selectors are part of many scripts and of emoji, so one counts only where it has no such neighbour.
func invisible(text string) (found []rune) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
		return nil
	}
	runes := []rune(text)
	blank := func(r rune) bool { return unicode.In(r, unicode.Cf, unicode.Variation_Selector) }
	shapes := func(i int) bool { return i >= 0 && i < len(runes) && runes[i] >= utf8.RuneSelf && !blank(runes[i]) }
	for i, r := range runes {
		switch {
		case r == '\t' || r == '\n' || r == '\r' || r == '\u00ad':
		case r >= firstTag && r <= lastTag:
			if !slices.Contains(runes[max(0, i-longestFlag):i], blackFlag) {
				found = append(found, r)
			}
		case unicode.IsControl(r) || r == '\u202d' || r == '\u202e':
			found = append(found, r)
		case blank(r) && !shapes(i-1) && !shapes(i+1):
			found = append(found, r)
		}
	}
	return found
}

func describeInvisible(found []rune) string {
	var names []string
	var spelled strings.Builder
	for _, r := range found {
		if name := fmt.Sprintf("%U", r); len(names) < 5 && !slices.Contains(names, name) {
			names = append(names, name)
		}
		if r >= firstTag+' ' && r < lastTag {
			spelled.WriteRune(r - firstTag)
		}
	}
	text := fmt.Sprintf("The text has %d invisible characters, such as %s.", len(found), strings.Join(names, ", "))
	if spelled.Len() > 0 {
		text += fmt.Sprintf(" They spell %q.", spelled.String())
	}
	return text
}
