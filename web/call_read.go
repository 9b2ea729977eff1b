package web

import (
	"errors"
	"math"
	"net/http"
	"net/url"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/reading"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

// readingState is the part of a call's query that also suits the next call of its tool.
var readingState = []string{"part", "view", "find", "jq", "sort", "descending", "wide"}

// readingOfReferrer returns the names and values of readingState on the page whose form was posted.
func (r *request) readingOfReferrer() (query []string) {
	from, err := url.Parse(r.req.Referer())
	if err != nil {
		return nil
	}
	for _, name := range readingState {
		query = append(query, name, from.Query().Get(name))
	}
	return query
}

// read returns a call, to be read in the way that the query says.
func (r *request) read(s calls.Status) *views.Call {
	k := &views.Call{Status: s, Shown: r.shown(), Reading: views.Reading{Part: r.query("part"), Find: r.query("find"), JQ: r.query("jq"),
		At: r.query("at"), From: min(r.number("from", 0), math.MaxInt32), Sort: r.query("sort"), Descending: r.query("descending") != "", Unfolded: r.query("unfolded") != ""}}
	// Without script, the button that was pressed comes after the view that was shown.
	if chosen := r.req.URL.Query()["view"]; len(chosen) > 0 {
		k.Reading.View = chosen[len(chosen)-1]
	}
	if k.Reading.JQ != "" {
		k.Filtered, k.FilterErr = r.document(s)
	}
	return k
}

// document returns the JSON of the part that the query names, after its filter.
func (r *request) document(s calls.Status) (reading.Document, error) {
	json := reading.JSONOf(s.Request.Method, s.Result.Value, r.query("part"))
	if !json.Exists() {
		return reading.Document{}, statusError{http.StatusNotFound, errors.New("this part of the result is not JSON")}
	}
	return reading.Filter(r.ctx, json, r.query("jq"))
}

// fragmentPage is as much of a page as the links in a fragment need.
func (r *request) fragmentPage() views.Page {
	return views.Page{Connection: new(r.conn.Status()), Policy: r.ws.Policy()}
}

func (r *request) showViewer(s calls.Status) error {
	return r.show(views.ViewerUpdate(r.fragmentPage(), *r.read(s)))
}

func (r *request) showTreeChildren(s calls.Status) error {
	return r.show(views.TreeChildren(r.fragmentPage(), *r.read(s)))
}

// downloadValue sends a node of a tree as the server wrote it, but a string without its quotes and escapes.
// With ?path= it sends the node's jq path instead.
func (r *request) downloadValue(s calls.Status) error {
	document, err := r.document(s)
	if err != nil {
		return err
	}
	node, path, found := document.Find(r.query("at"))
	switch {
	case !found:
		return errNoPage
	case r.query("path") != "":
		r.attachment("path.txt", "text/plain; charset=utf-8")
		return r.sendBytes([]byte(path))
	case node.Value.Kind() == rawjson.StringKind:
		r.attachment("value.txt", "text/plain; charset=utf-8")
		return r.sendBytes(node.Value.TextBytes())
	}
	r.attachment("value.json", "application/json")
	return r.sendBytes(node.Value)
}

const linesBesideCall = 200

func (r *request) logOf(s calls.Status) (log views.CallLog) {
	log.Lines, log.Total = r.conn.LinesDuring(r.ctx, s, linesBesideCall)
	return log
}

func (r *request) showCallLog(s calls.Status) error {
	return r.show(views.LogBeside(r.fragmentPage(), &views.Call{Status: s, Log: r.logOf(s)}))
}
