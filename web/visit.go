package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
	"mcpscope/views"
)

// visit is one request of a browser that has a session.
type visit struct {
	*server
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	ws      *workspace.Workspace
	conn    *workspace.Connection // on a route with {connection}
	version uint64
}

// statusError gives an error's page its status.
type statusError struct {
	status int
	error
}

var (
	errNoPage      = statusError{http.StatusNotFound, errors.New("there is no such page")}
	errWrongMethod = statusError{http.StatusMethodNotAllowed, errors.New("this address only takes a form; go back and send it again")}
)

// handle admits the browser, reads the form, finds the route's connection, and shows h's error as a page.
func (s *server) handle(h func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		owner := s.admit(w, r)
		if owner == "" {
			return
		}
		v := &visit{server: s, w: w, r: r, ctx: r.Context(), ws: s.Manager.Workspace(owner)}
		v.version = v.ws.Version()
		err := v.readForm()
		if id := v.param("connection"); id != "" && err == nil {
			v.conn, err = v.ws.Connection(v.ctx, id)
		}
		if err == nil {
			err = h(v)
		}
		if err != nil && v.ctx.Err() == nil {
			v.showError(err)
		}
	}
}

// readForm leaves the body of an upload to its handler.
func (v *visit) readForm() error {
	if strings.HasPrefix(v.r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		// Percent-encoding can triple a message.
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 3*v.ws.Settings().Limits.MessageBytes)
	}
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return statusError{http.StatusRequestEntityTooLarge, limit.Message(v.ws.Settings().Limits.MessageBytes)}
	}
	if err != nil {
		return statusError{http.StatusBadRequest, fmt.Errorf("the request cannot be read: %w", err)}
	}
	return nil
}

func (v *visit) showError(err error) {
	status := http.StatusUnprocessableEntity
	if known, ok := errors.AsType[statusError](err); ok {
		status = known.status
	} else if errors.Is(err, store.ErrNotFound) {
		status, err = http.StatusNotFound, errors.New("this browser has no such thing. It may have been cleared or trimmed, or belong to another session")
	} else if _, broken := errors.AsType[*store.Error](err); broken {
		status = http.StatusInternalServerError
	}
	title := cmp.Or(map[int]string{http.StatusNotFound: "Not found"}[status], "That did not work")
	_ = v.render(status, views.Problem(v.page(title, "-"), err.Error()))
}

func (v *visit) param(name string) string { return chi.URLParam(v.r, name) }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// field returns a posted value, with the CRLF that browsers put in undone.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n")
}

// number returns a query's whole number, or fallback.
func (v *visit) number(name string, fallback int) int {
	if n, err := strconv.Atoi(v.query(name)); err == nil && n >= 0 {
		return n
	}
	return fallback
}

// shown returns how many bytes of each text the page is asked to show.
func (v *visit) shown() int { return max(views.DefaultShown, min(v.number("show", 0), views.MaxShown)) }

// draft returns what the request before a redirect left for this page.
func (v *visit) draft() workspace.Draft { return v.ws.Draft(v.query("draft")) }

func (v *visit) link(path string, query ...string) string { return views.Link(v.ctx, path, query...) }

// in returns the link to a path under the route's connection.
func (v *visit) in(path string, query ...string) string {
	return v.link("/c/"+v.conn.ID+path, query...)
}

func (v *visit) redirect(link string) error {
	http.Redirect(v.w, v.r, link, http.StatusSeeOther)
	return nil
}

// report redirects to a page that shows err with what was typed, or else the notice.
func (v *visit) report(link string, err error, notice string) error {
	if err == nil && notice == "" {
		return v.redirect(link)
	}
	draft := workspace.Draft{Notice: notice}
	if err != nil {
		draft = workspace.Draft{Problem: err.Error(), Values: v.r.PostForm}
	}
	return v.redirect(views.WithQuery(link, "draft", v.ws.KeepDraft(draft)))
}

// page returns the frame, with the transcript pane. place is the path of the connection's tab, or
// on a page with no connection that of the top bar's section.
func (v *visit) page(title, place string) views.Page {
	draft := v.draft()
	p := views.Page{Title: title, Version: v.version, Policy: v.ws.Policy(), Notice: draft.Notice, Problem: draft.Problem}
	if err := cmp.Or(v.StoreProblem, v.ws.Store.Health()); err != nil {
		if p.StoreProblem = err.Error(); !p.Allows(connect.SeeMachine) {
			p.StoreProblem = "The console's log tells its operator why."
		}
	}
	inBar := false
	for _, c := range v.ws.Connections() {
		if status := c.Status(); status.State.Alive() || c == v.conn {
			p.Open, inBar = append(p.Open, status), inBar || c == v.conn
		}
	}
	if v.conn == nil {
		p.Section, p.Pane = place, v.pane("", "")
		return p
	}
	status := v.conn.Status()
	if !inBar {
		p.Open = append(p.Open, status)
	}
	p.Title += " · " + status.Label
	p.Connection, p.Tab, p.Pane, p.Counts = &status, place, v.pane(v.conn.ID, ""), map[string]int{}
	p.Waiting = status.State == workspace.Connecting
	for _, kind := range mcp.Kinds() {
		if status.Client == nil {
			break
		}
		if list := status.Client.Cached(kind); list != nil {
			p.Counts[views.TabOf(kind)] += len(list.Items)
		}
	}
	return p
}

func (v *visit) show(page templ.Component) error { return v.render(http.StatusOK, page) }

func (v *visit) render(status int, page templ.Component) error {
	render(v.w, v.r, status, page)
	return nil
}

func render(w http.ResponseWriter, r *http.Request, status int, page templ.Component) {
	html := templ.GetBuffer()
	defer templ.ReleaseBuffer(html)
	if err := page.Render(r.Context(), html); err != nil {
		http.Error(w, "The page could not be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(html.Len()))
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}

func (v *visit) sendJSON(value any) error {
	v.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.w).Encode(value)
}

// attachment makes the response a download, which a browser saves and never runs.
func (v *visit) attachment(name, mediaType string) {
	h := v.w.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
}

func (v *visit) sendBytes(data []byte) error {
	http.ServeContent(v.w, v.r, "", time.Time{}, bytes.NewReader(data))
	return nil
}
