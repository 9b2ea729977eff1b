package conformance

import (
	"fmt"
	"mime"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/yosida95/uritemplate/v3"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

func resourceRules() []Rule {
	const page = "server/resources#resource"
	return []Rule{{
		Code: "resource-uri-invalid", Level: finding.Fail, Page: page, Remark: "A warning if its only fault is letters outside ASCII.",
		Holds: "The URIs of resources are valid.", Broken: "A resource's URI is missing or invalid.",
		Fix: "Use an absolute URI as RFC 3986 defines it, and percent-encode spaces and other special characters.", item: judgeURI,
	}, {
		Code: "resource-template-invalid", Level: finding.Fail, Page: "server/resources#resource-templates", costly: true,
		Holds: "The resource templates are valid.", Broken: "A resource template is missing or invalid.",
		Fix: "Follow RFC 6570: close each brace, and name variables with letters, digits and _.", item: judgeTemplate,
	}, {
		Code: "resource-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every resource and template has a name.", Broken: "A resource or template has no name.", Fix: "Give it a name.",
		item: func(s *scene, it *item) { s.need("/name", it.get("name"), rawjson.StringKind) },
	}, {
		Code: "resource-duplicate", Level: finding.Warn, Page: page,
		Holds: "The URIs of resources are unique.", Broken: "Two resources have the same URI.", Fix: "List each resource once.", item: judgeUnique,
	}, {
		Code: "resource-mime-type", Level: finding.Warn, Page: page,
		Holds: "The MIME types of resources are valid.", Broken: "A resource's mimeType is no MIME type.",
		Fix: "Use type/subtype, such as text/plain, or leave mimeType out.",
		item: func(s *scene, it *item) {
			if v := it.get("mimeType"); v.IsString() && !isMIMEType(v.Text()) {
				s.faultAt("/mimeType", "It is %s.", s.show(v))
			}
		},
	}, {
		Code: "resource-malformed", Level: finding.Fail, Page: page,
		Holds: "The fields of resources have their types.", Broken: "A field of a resource has the wrong type.", Fix: wrongTypeFix,
		item: func(s *scene, it *item) {
			judgeLabels(s, it)
			s.allow("/mimeType", it.get("mimeType"), rawjson.StringKind)
			s.allow("/size", it.get("size"), rawjson.NumberKind)
			s.allow("/annotations", it.get("annotations"), rawjson.ObjectKind)
		},
	}}
}

func isMIMEType(text string) bool {
	name, _, err := mime.ParseMediaType(text)
	return err == nil && strings.Contains(name, "/")
}

func judgeURI(s *scene, it *item) {
	if it.kind != mcp.Resources || !s.need("/uri", it.get("uri"), rawjson.StringKind) {
		return
	}
	if fault := uriFault(it.key); fault != "" {
		s.faultAt("/uri", "%s", fault)
	} else if strings.ContainsFunc(it.key, func(r rune) bool { return r >= utf8.RuneSelf }) {
		s.risk("It has characters outside ASCII, which some clients encode before they ask for it.").Pointer = "/uri"
	}
}

// uriFault goes by RFC 3986. url.Parse lets spaces through, and rejects hosts that the RFC allows.
func uriFault(uri string) string {
	scheme, rest, found := strings.Cut(uri, ":")
	if u, err := url.Parse(scheme + ":"); !found || err != nil || u.Scheme == "" {
		return "It does not begin with a valid scheme, such as file: or https:."
	}
	for _, r := range rest {
		if r <= ' ' || r == 0x7f || strings.ContainsRune("\"<>\\^`{|}", r) {
			return fmt.Sprintf("It has the character %q.", r)
		}
	}
	if _, err := url.PathUnescape(rest); err != nil {
		return "It has a % that two hexadecimal digits do not follow."
	}
	return ""
}

func judgeTemplate(s *scene, it *item) {
	if it.kind != mcp.Templates || !s.need("/uriTemplate", it.get("uriTemplate"), rawjson.StringKind) {
		return
	}
	// The library rejects an apostrophe outside expressions, which a URI may have.
	if _, err := uritemplate.New(strings.ReplaceAll(it.key, "'", "%27")); err != nil {
		s.faultAt("/uriTemplate", "It does not parse: %v", err)
	}
}
