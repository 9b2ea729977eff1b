package app

import (
	"mime"

	"mcpscope/internal/mcp/content"
	"mcpscope/internal/wire/rawjson"
)

// Resource is an app as resources/read returned it.
type Resource struct {
	content.Block     // the first of the contents; its Raw is absent if there is none
	Count         int // of the contents
	// UI is _meta.ui of the content, or else of the resource's entry in resources/list.
	UI rawjson.Value
}

// ReadResource reads the result of resources/read. listed is the resource's entry in resources/list, or absent.
func ReadResource(result, listed rawjson.Value) Resource {
	block, _ := content.At("resources/read", result, 0)
	r := Resource{Block: block, Count: result.Get("contents").Len(), UI: block.Raw.Get("_meta").Get("ui")}
	if !r.UI.IsObject() && listed.Get("_meta").Get("ui").IsObject() {
		r.UI = listed.Get("_meta").Get("ui")
	}
	return r
}

// Size returns the length of the HTML, without decoding a blob.
func (r Resource) Size() int {
	if r.Text.Exists() {
		return len(r.Text.TextBytes())
	}
	return r.DataSize()
}

// MeansAppType reports whether a MIME type is that of an app, in any spelling.
func MeansAppType(mimeType string) bool {
	name, parameters, err := mime.ParseMediaType(mimeType)
	return err == nil && name == "text/html" && parameters["profile"] == "mcp-app"
}

// Permission is something that an app can ask to use.
type Permission struct {
	Key     string // in _meta.ui.permissions
	Feature string // in a frame's allow attribute
	// Sensitive marks one that a browser, once the user has agreed, would give to every later app of the console.
	Sensitive bool
}

// Permissions returns those that the app asks for.
func (r Resource) Permissions() (asked []Permission) {
	for _, p := range []Permission{{"camera", "camera", true}, {"microphone", "microphone", true}, {"geolocation", "geolocation", true},
		{"clipboardWrite", "clipboard-write", false}} {
		if r.UI.Get("permissions").Get(p.Key).IsObject() {
			asked = append(asked, p)
		}
	}
	return asked
}
