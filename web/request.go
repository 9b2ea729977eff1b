package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"mcpscope/internal/console/history"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/wire/limit"
	"mcpscope/views"
)

// request is one request from a browser that has a session. Each handler is one of its methods.
type request struct {
	*server
	w         http.ResponseWriter
	req       *http.Request
	ctx       context.Context
	ws        *workspace.Workspace
	conn      *workspace.Connection // on a route with {connection}
	version   uint64
	shownCall string             // the id of the call that the page is about, if any
	outcome   *workspace.Outcome // set when a success is reported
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

// handle checks the session, reads the form, finds the route's connection, and shows h's error as a page.
func (s *server) handle(h func(*request) error) http.HandlerFunc {
	return s.handleAfter((*request).readForm, h)
}

// handleUpload is handle for a handler that reads the body itself. curl gives any body a form's content type.
func (s *server) handleUpload(h func(*request) error) http.HandlerFunc {
	return s.handleAfter((*request).readQuery, h)
}

func (s *server) handleAfter(read, h func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		ws := s.authenticate(w, req)
		if ws == nil {
			return
		}
		r := &request{server: s, w: w, req: req, ctx: req.Context(), ws: ws, version: ws.Feed.Version()}
		err := read(r)
		if err != nil {
			r.refuseForm(err)
			return
		}
		err = r.once(func() error {
			if id := r.param("connection"); id != "" {
				if err := r.useConnection(id); err != nil {
					return err
				}
			}
			return h(r)
		})
		if err != nil && r.ctx.Err() == nil {
			r.showError(err)
		}
	}
}

// useConnection makes one of the browser's connections the request's.
func (r *request) useConnection(id string) (err error) {
	r.conn, err = r.ws.Connection(r.ctx, id)
	return err
}

func (r *request) showError(err error) {
	if errors.Is(err, workspace.ErrOwnSessionOnly) {
		err = errNoPage
	}
	status := http.StatusUnprocessableEntity
	if known, ok := errors.AsType[statusError](err); ok {
		status = known.status
	} else if errors.Is(err, history.ErrNotFound) {
		status, err = http.StatusNotFound, errors.New("this browser has nothing at this address. It may have been cleared or trimmed, or belong to another session")
	} else if history.IsFault(err) {
		status = http.StatusInternalServerError
	}
	title := "That did not work"
	if status == http.StatusNotFound {
		title = "Not found"
	}
	_ = r.render(status, views.Problem(r.page(title, "-"), err.Error()))
}

func (r *request) limits() limit.Limits { return r.Manager.Settings().Limits }

func (r *request) param(name string) string { return chi.URLParam(r.req, name) }

func (r *request) query(name string) string { return r.req.URL.Query().Get(name) }

// field returns a posted value, with the CRLF that browsers put in undone.
func (r *request) field(name string) string {
	return strings.ReplaceAll(r.req.PostForm.Get(name), "\r\n", "\n")
}

// number returns a query's whole number, or fallback.
func (r *request) number(name string, fallback int) int {
	if n, err := strconv.Atoi(r.query(name)); err == nil && n >= 0 {
		return n
	}
	return fallback
}

// shown returns how many bytes of each text the page is asked to show.
func (r *request) shown() int {
	return max(views.DefaultShown, min(r.number("show", 0), views.MaxShown))
}

// draft returns what the request before a redirect left for this page.
func (r *request) draft() workspace.Draft { return r.ws.Drafts.Get(r.query("draft")) }

func (r *request) link(path string, query ...string) string { return views.Link(r.ctx, path, query...) }

// in returns the link to a path under the route's connection.
func (r *request) in(path string, query ...string) string {
	return r.link("/c/"+r.conn.ID+path, query...)
}
