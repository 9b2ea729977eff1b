package web

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/views"
)

// callPatience is how long a POST waits for the result before it shows the page that follows it live.
const callPatience = time.Second

func (v *visit) startCall(request mcp.Request, typed url.Values) error {
	k, err := v.conn.Start(v.ctx, request, typed)
	if err != nil {
		return err
	}
	k.Await(v.ctx, callPatience)
	return v.redirect(v.in("/calls/"+k.Status().ID, "q", v.query("q")))
}

func (v *visit) call() (workspace.CallStatus, error) {
	return v.conn.CallStatus(v.ctx, v.param("call"))
}

func (v *visit) showCall() error {
	return v.renderCall(http.StatusOK, v.param("call"), nil)
}

// renderCall shows a call beside its form. posted is a question whose answer had faults, or nil.
func (v *visit) renderCall(status int, id string, posted *views.Question) error {
	s, err := v.conn.CallStatus(v.ctx, id)
	if err != nil {
		return err
	}
	if len(kindsOf(tabOf(s))) == 0 || itemOf(s) == "" {
		return errNoPage
	}
	w := v.workbench(tabOf(s), itemOf(s))
	arguments := s.Request.Params.Get("arguments")
	w.Editor = v.editor(*w.Item, arguments, s.Typed)
	w.Call = &views.Call{CallStatus: s, Shown: v.shown()}
	if s.Running {
		w.Call.Questions = v.questions(id, posted)
	}
	if c := v.conn.Status(); w.Kind == mcp.Tools && len(arguments) <= views.DefaultShown/2 && (c.Client != nil || len(c.Profile.Target.Command) > 0 || c.Profile.Target.URL != "") {
		w.Call.Command = c.Profile.CallCommand(w.Item.Key, arguments)
	}
	return v.renderWorkbench(status, w)
}

func (v *visit) cancelCall() error {
	if k := v.conn.Call(v.param("call")); k != nil {
		k.Cancel()
	}
	return v.redirect(v.in("/calls/" + url.PathEscape(v.param("call"))))
}

func (v *visit) repeatCall() error {
	s, err := v.call()
	if err != nil {
		return err
	}
	return v.startCall(s.Request, s.Typed)
}

func (v *visit) downloadMessage() error {
	s, err := v.call()
	if err != nil {
		return err
	}
	message := s.Result.Reply
	if v.param("part") == "request" {
		message = s.Result.Sent
	}
	if message == nil {
		return errNoPage
	}
	v.attachment(v.param("part")+".json", "application/json")
	return v.sendBytes(message.Raw)
}

// serveContent serves a block's bytes. Only what is an image or a sound by its own bytes is shown;
// all else is a download.
func (v *visit) serveContent() error {
	s, err := v.call()
	if err != nil {
		return err
	}
	blocks, _ := content.Of(s.Request.Method, s.Result.Value)
	index, err := strconv.Atoi(v.param("index"))
	if err != nil || index < 0 || index >= len(blocks) {
		return errNoPage
	}
	data, err := blocks[index].Bytes()
	if err != nil {
		return err
	}
	if media := content.Media(data); media != "" && blocks[index].Data.Exists() && v.query("download") == "" {
		v.w.Header().Set("Content-Type", media)
	} else {
		v.attachment(fileName(blocks[index], media), "application/octet-stream")
	}
	return v.sendBytes(data)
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
