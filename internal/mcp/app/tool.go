// Package app reads what a server declares for the extension MCP Apps: the link from a tool to its user interface,
// that interface's resource, and its content security policy.
package app

import (
	"slices"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Revision is the revision of the extension that this package reads.
const Revision = "2026-01-26"

// Spec returns the URL of a section of the extension's specification.
func Spec(section string) string {
	return "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/" + Revision + "/apps.mdx#" + section
}

// Scheme begins the URI of every app.
const Scheme = "ui://"

// DeprecatedKey is the member of a tool's _meta that named its app before _meta.ui did.
const DeprecatedKey = "ui/resourceUri"

// The values of a tool's visibility.
const (
	VisibleToModel = "model"
	VisibleToApp   = "app"
)

// Link is what a tool's _meta says about apps.
type Link struct {
	URI              string // of its app; "" if it has none that a host would run
	ForModel, ForApp bool   // who may call the tool
}

// LinkOf reads a tool's _meta, which may be absent.
func LinkOf(meta rawjson.Value) Link {
	ui := meta.Get("ui")
	link := Link{ForModel: true, ForApp: true}
	uri := ui.Get("resourceUri")
	if !uri.Exists() {
		uri = meta.Get(DeprecatedKey)
	}
	if strings.HasPrefix(uri.Text(), Scheme) {
		link.URI = uri.Text()
	}
	if visibility := ui.Get("visibility"); visibility.Exists() && !visibility.IsNull() {
		// A single word is a fault, but its author's intention is clear.
		names := append(visibility.Texts(), visibility.Text())
		link.ForModel, link.ForApp = slices.Contains(names, VisibleToModel), slices.Contains(names, VisibleToApp)
	}
	return link
}
