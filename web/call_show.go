package web

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/wire/limit"
	"mcpscope/views"
)

func (r *request) startCall(sent mcp.Request, typed url.Values) error {
	call, err := r.conn.StartCall(r.ctx, sent, typed)
	if err != nil {
		return err
	}
	return r.followCall(call)
}

// followCall leads to the page of a call that has just begun.
func (r *request) followCall(call *calls.Call) error {
	call.Wait(r.ctx, jobWait)
	return r.redirect(r.in("/calls/"+call.ID, append(r.readingOfReferrer(), "q", r.query("q"))...))
}

// withCall makes a handler of one that needs the route's call.
func withCall(h func(*request, calls.Status) error) func(*request) error {
	return func(r *request) error {
		s, err := r.conn.Call(r.ctx, r.param("call"))
		if err != nil {
			return err
		}
		return h(r, s)
	}
}

func (r *request) showCall() error {
	return r.renderCall(http.StatusOK, r.param("call"), nil)
}

// maxRefilled is the size up to which a call's arguments are put in the form beside it.
const maxRefilled = 4 << 20

// renderCall shows a call beside its form. posted is a question whose answer had faults, or nil.
func (r *request) renderCall(status int, id string, posted *views.Question) error {
	s, err := r.conn.Call(r.ctx, id)
	if err != nil {
		return err
	}
	if len(kindsOf(tabOf(s))) == 0 || itemOf(s) == "" {
		return errNoPage
	}
	if repeated, found := r.repeatedCall(tabOf(s), itemOf(s)); found && repeated != id {
		return r.renderCall(status, repeated, nil)
	}
	r.shownCall = id
	w := r.workbench(tabOf(s), itemOf(s))
	arguments := s.Request.Params.Get("arguments")
	if w.Kind == mcp.Tools && len(arguments) > maxRefilled {
		w.Editor = r.editor(*w.Item, nil, url.Values{"meta": s.Typed["meta"], "task": s.Typed["task"], "warning": {
			"this call's arguments are not in the form: they are larger than its limit of " + limit.Bytes(maxRefilled) + ". The call's request has them"}})
	} else {
		w.Editor = r.editor(*w.Item, arguments, s.Typed)
	}
	w.Call = &views.Call{Status: s, OnScreen: true}
	if r.req.Header.Get(shownHeader) != id {
		w.Call = r.read(s)
	}
	w.Call.Log = r.logOf(s)
	if s.Running {
		w.Call.Questions = r.questions(id, posted)
	}
	if c := r.conn.Status(); w.Kind == mcp.Tools && len(arguments) <= views.DefaultShown/2 && (c.Client != nil || len(c.Profile.Target.Command) > 0 || c.Profile.Target.URL != "") {
		w.Call.Command = r.ws.Policy().WithSecrets(c.Profile).CallCommand(w.Item.Key, arguments)
		if w.Item.Raw.Get("_meta").Get("ui").Exists() {
			w.Call.Command += " --apps" // the server may list the tool only for a host of apps
		}
	}
	return r.renderWorkbench(status, w)
}

func (r *request) cancelCall() error {
	if call := r.conn.Calls.Get(r.param("call")); call != nil {
		call.Stop()
	}
	return r.redirect(r.in("/calls/" + url.PathEscape(r.param("call"))))
}

func (r *request) repeatCall(s calls.Status) error { return r.startCall(s.Request, s.Typed) }

func (r *request) downloadMessage(s calls.Status) error {
	message := s.Result.Reply
	if r.param("part") == "request" {
		message = s.Result.Sent
	}
	if message == nil {
		return errNoPage
	}
	r.attachment(r.param("part")+".json", "application/json")
	return r.sendBytes(message.Raw)
}

// serveContent serves a block's bytes. Only what is an image or a sound by its own bytes is shown;
// all else is a download.
func (r *request) serveContent(s calls.Status) error {
	index, err := strconv.Atoi(r.param("index"))
	if err != nil {
		return errNoPage
	}
	block, found := content.At(s.Request.Method, s.Result.Value, index)
	if !found {
		return errNoPage
	}
	data, err := block.Bytes()
	if err != nil {
		return err
	}
	if media := content.Media(data); media != "" && block.Data.Exists() && r.query("download") == "" {
		r.w.Header().Set("Content-Type", media)
	} else {
		r.attachment(fileName(block, media), "application/octet-stream")
	}
	return r.sendBytes(data)
}

func fileName(b content.Block, media string) string {
	if u, err := url.Parse(b.URI); err == nil && len(path.Ext(u.Path)) > 1 {
		return path.Base(u.Path)
	}
	if b.Text.Exists() {
		return "content.txt"
	}
	_, subtype, _ := strings.Cut(media, "/")
	return "content." + cmp.Or(subtype, "bin")
}
