package views

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/lists"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/schema/form"
)

// Workbench is the page of tools, resources or prompts: the list, the chosen item's form, and a call's result.
type Workbench struct {
	Kind         mcp.Kind
	List         ItemList
	Item         *Row // nil if none is chosen
	Editor       Editor
	Call         *Call
	App          App
	History      []calls.Status // of this item, newest first
	Loop         workspace.LoopStatus
	SourceFolder string // the one to offer for watching
	Costly       []Row  // with no tool chosen, those that cost most
}

// ItemList is one page of a filtered list.
type ItemList struct {
	Rows           []Row
	Rejected       []Row // tools that cannot be called
	Query          string
	Page, Pages    int // from 1
	Matches, Total int
	Read           bool // false if the server does not declare it, or it was never read
	Reading        bool // its first reading has not ended
	Err            error
	Findings       []finding.Finding
	Changes        []lists.Change
	CacheHint      string
	Cost           mcp.Cost
}

// Row is an item with its place in its list.
type Row struct {
	mcp.Item
	Index   int
	HasIcon bool
	// Parameter is the parameter by which the filter found the item, if it did not by its name or description.
	Parameter string
	// Unlisted marks an item that the user named, and the server does not list.
	Unlisted bool
}

// Editor is the form that makes a call.
type Editor struct {
	Form         *form.Form // a tool's fields; nil while its arguments are edited as JSON
	SchemaDigest string     // of the schema that Form was made from
	Arguments    string     // as JSON, while Form is nil
	Inputs       []Input    // a prompt's arguments, or a template's variables
	Meta         string
	AsTask       bool
	Remembered   time.Time // when the call was made whose arguments the form was filled with, if it was

	Errors     []string // about Arguments or Meta
	Warnings   []string
	SendAnyway bool // the arguments were held back, and can be sent all the same
	Findings   []finding.Finding
	Subscribed bool
	Refusal    error // of the subscription
}

// hasForm reports whether the page has the form that it will keep, which no update may replace.
func (w Workbench) hasForm(p Page) bool {
	return w.Item != nil && p.Connection.Client != nil && (!w.Item.Unlisted || !w.List.Reading)
}

// Input is a prompt's argument or a template's variable.
type Input struct {
	Name, Label, Description, Value string
	Required                        bool
}

// InputPrefix starts the name of an Input's field.
const InputPrefix = "arg."

func (r Row) label() string { return clip(cmp.Or(r.Key, "(no "+r.Kind.KeyField+")"), 200) }

// heading is the item's name for people, which for a resource is not its key.
func (r Row) heading() string {
	if r.Kind == mcp.Tools || r.Kind == mcp.Prompts {
		return r.label()
	}
	return clip(cmp.Or(r.Title, r.Name, r.label()), 200)
}

func (r Row) summary() string {
	if r.Kind == mcp.Tools || r.Kind == mcp.Prompts {
		return clip(cmp.Or(r.Description, r.Title), 120)
	}
	return r.label()
}

func (r Row) iconLink(ctx context.Context, p Page) string {
	return p.In(ctx, "/icon", "list", r.Kind.Field, "at", strconv.Itoa(r.Index))
}

// link keeps the list's filter and page.
func (w Workbench) link(ctx context.Context, p Page, r Row) string {
	return p.In(ctx, p.Tab, "name", r.Key, "at", pick(r.Key == "", strconv.Itoa(r.Index), ""), "q", w.List.Query, "page", w.pageNumber(0))
}

func (w Workbench) pageNumber(offset int) string {
	return pick(w.List.Page+offset > 1, strconv.Itoa(w.List.Page+offset), "")
}

func (w Workbench) chosen() string {
	if w.Item == nil {
		return ""
	}
	return w.Item.Key
}

func (w Workbench) isChosen(r Row) bool {
	return w.Item != nil && !w.Item.Unlisted && w.Item.Kind == r.Kind && w.Item.Index == r.Index
}

// post returns the action of a form, which keeps the list's filter.
func (w Workbench) post(ctx context.Context, p Page, path string) string {
	return p.In(ctx, p.Tab+path, "q", w.List.Query)
}

// pill is a behaviour hint.
type pill struct {
	tone        Tone
	text, title string
}

func hintPills(item mcp.Item, all bool) []pill {
	h := item.Hints()
	var pills []pill
	add := func(when bool, tone Tone, text, title string) {
		if when {
			pills = append(pills, pill{tone, text, title})
		}
	}
	link := app.LinkOf(item.Raw.Get("_meta"))
	add(link.URI != "" && (all || link.ForModel), Busy, "app", "It has a user interface: "+clip(link.URI, 300))
	add(link.ForApp && !link.ForModel, Plain, "for apps", "Hosts hide it from the model. Only an app of this server calls it")
	add(all && link.ForModel && !link.ForApp, Plain, "not for apps", "Hosts refuse an app's call of it")
	add(h.Destructive && h.Declared, Bad, "destructive", "It may delete or overwrite something")
	add(h.ReadOnly, Good, "read-only", "It says that it changes nothing")
	add(all && !h.Declared, Warn, "no hints", "Clients must assume that it may be destructive")
	add(all && h.Declared && !h.ReadOnly && !h.Destructive, Plain, "additive", "It changes things, but destroys nothing")
	add(all && h.Idempotent, Plain, "idempotent", "Calling it again has no further effect")
	add(all && h.OpenWorld, Plain, "open world", "It reaches things outside the server")
	return pills
}

func (r Row) destructive() bool {
	return r.Kind == mcp.Tools && r.Hints().Destructive && r.Hints().Declared
}

func cost(c mcp.Cost) string { return size(c) + ", about " + count(c.Tokens(), "token") }

func share(part, whole mcp.Cost) string {
	percent := 100 * float64(part) / float64(max(1, whole))
	return strconv.FormatFloat(percent, 'f', pick(percent < 9.95, 1, 0), 64) + "%"
}

// awaitsList reports whether the list is not known at the moment, as during a restart. A live update then keeps what
// the page shows of the list before.
func (w Workbench) awaitsList(p Page) bool {
	return w.Loop.Latest.Number > 0 && (p.Connection.Client == nil || w.List.Reading)
}

func (w Workbench) questions() []Question {
	if w.Call == nil {
		return nil
	}
	return w.Call.Questions
}

// argumentsOf returns what a request was called with, on one line.
func argumentsOf(request mcp.Request) string {
	if arguments := request.Params.Get("arguments"); arguments.Exists() {
		return showOverrides(arguments.Excerpt(120))
	}
	return clip(calls.Status{Request: request}.Subject(), 120)
}

// compareLink returns the link that compares an earlier call with the page's own, or "".
func (w Workbench) compareLink(ctx context.Context, earlier calls.Status) string {
	if w.Call == nil || w.Call.Running || earlier.Running {
		return ""
	}
	return Link(ctx, "/compare", "entry", earlier.ID, "entry", w.Call.ID)
}
