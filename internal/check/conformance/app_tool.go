package conformance

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// JudgeAppTool returns the faults in what a tool says about its app. result is that of a call, or absent.
func JudgeAppTool(tool mcp.Item, result rawjson.Value) []finding.Finding {
	s := &ruleState{}
	if judgeAppTool(s, tool) == "" && len(s.found) == 0 && bytes.Contains(result, []byte("ui:")) {
		judgeAppInResult(s, result)
	}
	return s.found
}

// appFault reports a fault of the rule with a code. The result is valid until the next finding.
func (s *ruleState) appFault(code, pointer, format string, args ...any) *finding.Finding {
	s.rule = ruleOf(code)
	return s.faultAt(pointer, format, args...)
}

const openAITemplateKey = "openai/outputTemplate"

// judgeAppTool returns the URI of the tool's app, or "".
func judgeAppTool(s *ruleState, tool mcp.Item) string {
	s.subject = tool.Key
	meta := tool.Raw.Get("_meta")
	ui, link := meta.Get("ui"), app.LinkOf(meta)
	uri, pointer := ui.Get("resourceUri"), "/_meta/ui/resourceUri"
	if old := meta.Get(app.DeprecatedKey); !uri.Exists() && old.Exists() {
		uri, pointer = old, schema.Child("/_meta", app.DeprecatedKey)
		s.appFault(AppMetaDeprecated, pointer, "Hosts may stop reading _meta[%q].", app.DeprecatedKey)
	}
	switch {
	case link.URI != "":
	case uri.Exists() && !uri.IsNull():
		s.appFault(AppMetaInvalid, pointer, "resourceUri is %s; expected a URI that begins with %s. Hosts show no app.", s.show(uri), app.Scheme)
	case meta.Get(openAITemplateKey).IsString():
		s.appFault(AppOtherHost, schema.Child("/_meta", openAITemplateKey),
			"The tool names its app only in _meta[%q], which is ChatGPT's. Other hosts show no app.", openAITemplateKey).Status = finding.Warn
	case bytes.Contains(tool.Raw, []byte("ui:")):
		judgeStrayAppURI(s, tool.Raw)
	}
	judgeVisibility(s, ui.Get("visibility"))
	for _, key := range []string{"csp", "permissions", "domain", "prefersBorder"} {
		if value := ui.Get(key); value.Exists() && !value.IsNull() {
			s.appFault(AppMetaMisplaced, "/_meta/ui/"+key, "%s is on the tool, where hosts ignore it. It belongs to the app's resource.", key).Status = finding.Warn
		}
	}
	return link.URI
}

func judgeVisibility(s *ruleState, visibility rawjson.Value) {
	const pointer = "/_meta/ui/visibility"
	if !visibility.Exists() || visibility.IsNull() {
		return
	}
	known := []string{app.VisibleToModel, app.VisibleToApp}
	switch {
	case !visibility.IsArray():
		s.appFault(AppMetaInvalid, pointer, "visibility is %s; expected an array.", s.show(visibility))
	case visibility.Len() == 0:
		s.appFault(AppMetaInvalid, pointer, "visibility is empty, so neither the model nor an app may call the tool.")
	}
	for value := range visibility.Elements() {
		if !slices.Contains(known, value.Text()) {
			s.appFault(AppMetaInvalid, pointer, `visibility has %s, which is neither "model" nor "app"%s.`, s.show(value), strings.TrimSuffix(suggest.Hint(value.Text(), known), "?"))
			return
		}
	}
}

// judgeStrayAppURI looks for an app's URI in a tool that has none where hosts read it.
func judgeStrayAppURI(s *ruleState, tool rawjson.Value) {
	all := membersOf(tool)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if slices.Contains([]string{"name", "title", "description", "inputSchema", "outputSchema"}, key) {
			continue
		}
		if pointer, uri := findAppURI(all[key], schema.Child("", key), 3); uri != nil {
			s.appFault(AppMetaMisplaced, pointer, "The tool has %s at %s. Hosts read only /_meta/ui/resourceUri, so they show no app.", s.show(uri), s.truncate(pointer, valueLength))
			return
		}
	}
}

// findAppURI returns the first string in v, down to a depth, that is the URI of an app, or nil.
func findAppURI(v rawjson.Value, pointer string, depth int) (string, rawjson.Value) {
	if v.IsString() && strings.HasPrefix(v.Text(), app.Scheme) {
		return pointer, v
	}
	for key, member := range v.Members() {
		if depth == 0 {
			break
		}
		if at, uri := findAppURI(member, schema.Child(pointer, key), depth-1); uri != nil {
			return at, uri
		}
	}
	return "", nil
}

// judgeAppInResult looks for an app in the result of a tool that declares none.
func judgeAppInResult(s *ruleState, result rawjson.Value) {
	if pointer, uri := findAppURI(result.Get("_meta"), "/result/_meta", 2); uri != nil {
		s.appFault(AppMetaMisplaced, pointer, "The result names the app %s. Hosts look for it in the tool's entry of tools/list, before the call.", s.show(uri))
		return
	}
	blocks, _ := content.Of(transcript.MethodCallTool, result)
	for b := range blocks {
		if b.Type == "resource" && strings.HasPrefix(b.URI, app.Scheme) {
			s.appFault(AppOtherHost, "/result/content", "The result embeds %s, as MCP-UI did before MCP Apps. A host of MCP Apps runs only a resource that the tool names.",
				s.truncate(b.URI, valueLength)).Status = finding.Warn
			return
		}
	}
}
