package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/icon"
	"mcpscope/internal/console/lists"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

const (
	itemsPerPage = 100
	costlyTools  = 15
	earlierCalls = 8
)

// kindsOf returns the lists that a tab shows, by the tab's name.
func kindsOf(tab string) []mcp.Kind {
	return slices.DeleteFunc(mcp.Kinds(), func(k mcp.Kind) bool { return k.Capability != tab })
}

func (r *request) showWorkbench() error {
	if repeated, found := r.repeatedCall(r.param("list"), r.query("name")); found {
		return r.renderCall(http.StatusOK, repeated, nil)
	}
	// A script may ask right after POST /connect.
	if !r.conn.Loop.Status().Latest.Running {
		r.conn.Wait(r.ctx, 4*handshakeWait)
	}
	w := r.workbench(r.param("list"), r.query("name"))
	if w.Item != nil {
		last := r.lastCall(w)
		w.Editor = r.editor(*w.Item, last.Request.Params.Get("arguments"), last.Typed)
		w.Editor.Remembered = last.Started
	}
	return r.renderWorkbench(http.StatusOK, w)
}

// lastCall returns the call whose arguments the form of a tool or a prompt starts with, or the zero one.
func (r *request) lastCall(w views.Workbench) (last calls.Status) {
	switch {
	case r.query("blank") != "" || r.conn.Source != transcript.Live || w.Item.Key == "":
	case len(w.History) > 0:
		last = w.History[0]
	default:
		last, _ = r.conn.LastCallElsewhere(r.ctx, traffic.Earlier{Method: traffic.CallMethod(w.Kind.Capability), Key: w.Item.Key})
	}
	arguments := last.Request.Params.Get("arguments")
	if len(arguments) > maxRefilled || arguments.Len() == 0 && w.Kind == mcp.Tools || !arguments.Exists() && last.Typed == nil {
		return calls.Status{}
	}
	last.Typed = maps.Clone(last.Typed)
	delete(last.Typed, "warning")
	return last
}

func (r *request) renderWorkbench(status int, w views.Workbench) error {
	title := strings.ToUpper(w.Kind.Noun[:1]) + w.Kind.Noun[1:]
	if w.Item != nil {
		title = cmp.Or(w.Item.Key, title)
	}
	w.App = r.appOf(w)
	p := r.page(title, views.TabOf(w.Kind))
	p.Waiting, p.Stays = p.Waiting || w.List.Reading || w.Loop.Latest.Running && w.Loop.Latest.Stage != workspace.Asking, w.Item != nil
	if p.Allows(connect.ReadFiles) && w.Loop.Path == "" {
		w.SourceFolder = p.Connection.SourceFolder()
	}
	switch {
	case w.Call != nil:
		p.Address, p.Pane.Marked = r.in("/calls/"+w.Call.ID, "q", w.List.Query, "show", r.query("show")), w.Call.ID
		p.Waiting = p.Waiting || w.Call.Running && len(w.Call.Questions) == 0
		p.Asking, p.Wide = w.Call.Running, r.query("wide") != ""
	case r.req.Method == http.MethodPost:
		p.Address = r.in(p.Tab, "name", r.field("name"), "q", w.List.Query)
	}
	return r.render(status, views.WorkbenchPage(p, w))
}

// workbench reads a tab's lists, and picks the item with a key.
func (r *request) workbench(tab, key string) views.Workbench {
	kinds := kindsOf(tab)
	w := views.Workbench{Kind: kinds[0], List: views.ItemList{Query: r.query("q")}, Loop: r.conn.Loop.Status()}
	status := r.conn.Status()
	w.List.Reading = status.State == workspace.Connecting
	var matches []place
	var chosen place
	words := strings.Fields(strings.ToLower(w.List.Query))
	for _, kind := range kinds {
		list := r.readList(kind, &w.List)
		if list == nil {
			continue
		}
		for i, item := range list.Items {
			here := place{list: list, index: i}
			if chosen.list == nil && (key != "" && item.Key == key || key == "" && item.Key == "" && r.number("at", -1) == i) {
				chosen = here
			}
			isMatch := true
			if len(words) > 0 {
				here.parameter, isMatch = matchItem(item, words)
			}
			switch {
			case !isMatch:
			case item.Rejected == "":
				matches = append(matches, here)
			case len(w.List.Rejected) < itemsPerPage:
				w.List.Rejected = append(w.List.Rejected, here.row(status.Icons))
			}
		}
		if kind == mcp.Tools && w.List.Err == nil {
			costs := status.Lists.Costs(list)
			w.List.Cost = costs.Total
			for _, i := range costs.Costliest[:min(costlyTools, len(costs.Costliest))] {
				w.Costly = append(w.Costly, views.Row{Item: list.Items[i], Index: i})
			}
		}
	}
	w.List.Matches, w.List.Pages = len(matches)+len(w.List.Rejected), (len(matches)+itemsPerPage-1)/itemsPerPage
	w.List.Page = max(1, min(w.List.Pages, r.number("page", max(0, slices.IndexFunc(matches, chosen.is))/itemsPerPage+1)))
	for _, at := range matches[(w.List.Page-1)*itemsPerPage : min(len(matches), w.List.Page*itemsPerPage)] {
		w.List.Rows = append(w.List.Rows, at.row(status.Icons))
	}

	switch {
	case chosen.list != nil:
		w.Item = new(chosen.row(status.Icons))
	case key != "" && (!w.List.Reading || r.req.Method == http.MethodPost || r.shownCall != ""):
		w.Item = &views.Row{Item: mcp.Item{Kind: w.Kind, Key: key}, Unlisted: true}
	}
	if key != "" {
		earlier := traffic.Earlier{Method: traffic.CallMethod(tab), Key: key, Except: []string{r.shownCall}, Limit: earlierCalls}
		w.History = r.conn.EarlierCalls(r.ctx, earlier, func(s calls.Status) bool { return itemOf(s) == key && tabOf(s) == tab })
	}
	return w
}

// place is where an item is.
type place struct {
	list      *mcp.List
	index     int
	parameter string // by which the filter found it
}

func (at place) is(other place) bool { return at.list == other.list && at.index == other.index }

func (at place) row(icons *icon.Cache) views.Row {
	item := at.list.Items[at.index]
	return views.Row{Item: item, Index: at.index, Parameter: at.parameter, HasIcon: icons.Has(item.Raw)}
}

// readList notes on the page what there is to say about a list.
func (r *request) readList(kind mcp.Kind, shown *views.ItemList) *mcp.List {
	list, err := r.conn.List(r.ctx, kind)
	if errors.Is(err, lists.ErrReading) {
		shown.Reading = true
	} else {
		shown.Err = cmp.Or(shown.Err, err)
	}
	if list == nil {
		return nil
	}
	shown.Read, shown.Total = true, shown.Total+len(list.Items)
	shown.Findings = append(shown.Findings, list.Findings...)
	shown.CacheHint = cmp.Or(shown.CacheHint, list.CacheHint)
	if change := r.conn.Status().Lists.Change(kind); change != nil {
		shown.Changes = append(shown.Changes, *change)
	}
	return list
}

// itemOf returns the key of the item that a call was made from: for a read, that may be a template.
func itemOf(s calls.Status) string { return cmp.Or(s.Typed.Get("name"), s.Subject()) }

func tabOf(s calls.Status) string {
	tab, _, _ := strings.Cut(s.Request.Method, "/")
	return tab
}

// editor returns an item's form, filled with a call's arguments and what was typed for it.
func (r *request) editor(item views.Row, arguments rawjson.Value, typed url.Values) views.Editor {
	if item.Kind == mcp.Tools {
		return r.toolEditor(item, arguments, typed)
	}
	inputs, omitted := inputsOf(item.Item, arguments, typed)
	e := views.Editor{Inputs: inputs, Meta: typed.Get("meta")}
	if omitted > 0 {
		e.Warnings = []string{fmt.Sprintf("this form shows at most %d fields, and leaves out %d. The Raw page can send any request", maxInputs, omitted)}
	}
	if client := r.conn.Status().Client; client != nil {
		e.Subscribed, e.Refusal = slices.Contains(client.Subscriptions(), item.Key), client.SubscriptionRefusal(item.Key)
	}
	return e
}

func (r *request) refreshList() error {
	err := r.conn.Refresh(kindsOf(r.param("list"))...)
	return r.report(r.in("/"+r.param("list"), "name", r.query("name"), "q", r.query("q")), err, "")
}
