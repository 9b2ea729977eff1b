// Package views renders the console's pages from typed models. It does no I/O. All text is escaped
// by templ; only code.go, markdown.go and the marking of differences and matches write markup themselves.
package views

import (
	"context"
	"net/url"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/static"
)

// Page is the frame around every page.
type Page struct {
	Title   string
	Section string // the path of the top bar's current link, such as "/settings"
	Tab     string // the path of the connection's current tab, such as "/tools"
	Address string // this page's own link, if a POST drew it
	Version uint64 // the workspace's, from before anything was read
	connect.Policy
	// Waiting makes a browser without script reload the page soon.
	Waiting bool
	Asking  bool // the page shows the server's questions itself
	Wide    bool // the result has the window's width
	Stays   bool // Reconnect does not leave the page, since it may hold typed arguments

	Open       []workspace.Status // the connections in the top bar
	Connection *workspace.Status
	Pane       *Pane // nil leaves the transcript pane out

	Notice, Problem string
	StoreProblem    string
}

// Pane is the newest lines of the transcript, beside the work area.
type Pane struct {
	Connection string // "" for all
	Lines      []store.Line
	Dividers   history.Dividers
	Marked     string // the id of an entry, or of a call, to highlight
}

type baseKey struct{}

// WithBase gives the links that are made under ctx the sub-path of public_url.
func WithBase(ctx context.Context, base string) context.Context {
	return context.WithValue(ctx, baseKey{}, base)
}

// Link returns the link to a path of the console. query is names and values in turn; a name with
// an empty value is left out.
func Link(ctx context.Context, path string, query ...string) string {
	base, _ := ctx.Value(baseKey{}).(string)
	return WithQuery(base+path, query...)
}

// WithQuery adds names and values to a link, as Link does.
func WithQuery(link string, query ...string) string {
	for i := 0; i+1 < len(query); i += 2 {
		if query[i+1] == "" {
			continue
		}
		separator := "?"
		if strings.Contains(link, "?") {
			separator = "&"
		}
		link += separator + url.QueryEscape(query[i]) + "=" + url.QueryEscape(query[i+1])
	}
	return link
}

func asset(ctx context.Context, name string) string { return Link(ctx, static.Path()+"/"+name) }

// In returns the link to a path under the page's connection.
func (p Page) In(ctx context.Context, path string, query ...string) string {
	return Link(ctx, "/c/"+p.Connection.ID+path, query...)
}

func entryLink(ctx context.Context, id string) string {
	return Link(ctx, "/transcript/"+url.PathEscape(id))
}

// info returns what the page's connection has established, if anything.
func (p Page) info() mcp.Info {
	if p.Connection == nil || p.Connection.Client == nil {
		return mcp.Info{}
	}
	return p.Connection.Client.Info()
}

// listed returns how many items a tab of the connection lists, if that is known.
func (p Page) listed(tab Tab) (n int, known bool) {
	for _, kind := range mcp.Kinds() {
		if p.Connection.Client == nil || TabOf(kind) != tab.Path {
			continue
		}
		if list := p.Connection.Client.Cached(kind); list != nil {
			n, known = n+len(list.Items), true
		}
	}
	return n, known
}

func (p Page) isOpen() bool { return p.Connection != nil && p.Connection.State == workspace.Open }

// Tab is one of a connection's pages.
type Tab struct{ Path, Label, Key string }

// Tabs returns the pages that a connection has. Key follows "g" in the shortcut.
func Tabs(c workspace.Status) []Tab {
	if c.Source != transcript.Live {
		return recordingTabs(c)
	}
	tabs := []Tab{{"", "Overview", "o"}, {"/tools", "Tools", "t"}, {"/resources", "Resources", "r"}, {"/prompts", "Prompts", "p"},
		{"/logs", "Logs", "l"}}
	if !c.Restricted {
		tabs = append(tabs, Tab{"/raw", "Raw", "w"})
	}
	if c.Transport != transcript.Stdio {
		tabs = append(tabs, Tab{"/auth", "Auth", "a"})
	}
	return append(tabs, Tab{"/doctor", "Doctor", "d"}, Tab{"/conformance", "Conformance", "c"},
		Tab{"/tests", "Tests", "k"}, Tab{"/load", "Load", "b"}, Tab{"/fuzz", "Fuzz", "f"})
}

// Sections returns the pages of the top bar.
func Sections() []Tab {
	return []Tab{{"/transcript", "Transcript", "x"}, {"/recordings", "Recordings", "e"}, {"/saved", "Saved", "v"}, {"/settings", "Settings", "s"}}
}

// TabOf returns the path of the tab that shows a list.
func TabOf(kind mcp.Kind) string { return "/" + kind.Capability }
