package conformance

import (
	"mime"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/uritemplate"
)

func resourceRules() []Rule {
	const page = "server/resources#resource"
	return []Rule{{
		Code: "resource-uri-invalid", Level: finding.Fail, Page: page, Remark: "A warning if its only fault is letters outside ASCII.",
		Holds: "The URIs of resources are valid.", Broken: "A resource's URI is missing or invalid.",
		Fix: "Use an absolute URI as RFC 3986 defines it, and percent-encode spaces and other special characters.", claims: inItem(mcp.Resources, "/uri"), item: judgeURI,
	}, {
		Code: "resource-template-invalid", Level: finding.Fail, Page: "server/resources#resource-templates", claims: inItem(mcp.Templates, "/uriTemplate"),
		Holds: "The resource templates are valid.", Broken: "A resource template is missing or invalid.",
		Fix: "Follow RFC 6570: close each brace, and name variables with letters, digits and _.", item: judgeTemplate,
	}, {
		Code: "resource-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every resource and template has a name.", Broken: "A resource or template has no name.", Fix: "Give it a name.",
		claims: append(inItem(mcp.Resources, "/name"), inItem(mcp.Templates, "/name")...),
	}, {
		Code: "resource-duplicate", Level: finding.Warn, Page: page,
		Holds: "The URIs of resources are unique.", Broken: "Two resources have the same URI.", Fix: "List each resource once.", item: judgeUnique,
	}, {
		Code: "resource-mime-type", Level: finding.Warn, Page: page,
		Holds: "The MIME types of resources are valid.", Broken: "A resource's mimeType is not a MIME type.",
		Fix: "Use type/subtype, such as text/plain, or leave mimeType out.",
		item: func(s *ruleState, it *item) {
			if v := it.members["mimeType"]; v.IsString() && !isMIMEType(v.Text()) {
				s.faultAt("/mimeType", "mimeType is %s; expected type/subtype.", s.show(v))
			}
		},
	}, {
		Code: "resource-malformed", Level: finding.Fail, Page: page,
		Holds: "The fields of resources have the right types.", Broken: "A field of a resource has the wrong type.", Fix: wrongTypeFix,
		claims: append(inItem(mcp.Resources, ""), inItem(mcp.Templates, "")...),
	}}
}

func isMIMEType(text string) bool {
	name, _, err := mime.ParseMediaType(text)
	return err == nil && strings.Contains(name, "/")
}

func judgeURI(s *ruleState, it *item) {
	if it.kind == mcp.Resources && strings.ContainsFunc(it.key, func(r rune) bool { return r >= utf8.RuneSelf }) {
		s.warn("The URI has characters outside ASCII. Some clients percent-encode them, and so ask for a different URI.").Pointer = "/uri"
	}
}

func judgeTemplate(s *ruleState, it *item) {
	if it.kind != mcp.Templates || !it.members["uriTemplate"].IsString() {
		return
	}
	if _, err := uritemplate.Parse(it.key); err != nil {
		s.faultAt("/uriTemplate", "The template does not parse: %v", err)
	}
}
