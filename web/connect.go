package web

import (
	"errors"
	"strings"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/views"
)

// handshakeWait is how long a POST waits for the handshake before it shows the page that follows it live.
const handshakeWait = 2500 * time.Millisecond

func (r *request) connect() error {
	if id := r.field("again"); id != "" {
		if err := r.useConnection(id); err != nil {
			return err
		}
		if r.conn.Status().State.Alive() {
			return r.redirect(r.in(""))
		}
		return r.reconnect()
	}
	if serverlist.IsSnippet(r.field("target")) && r.ws.Policy().Allows(connect.ManageServers) {
		return r.pasteServers(r.field("target"))
	}
	p, err := r.readProfile()
	if err == nil {
		r.conn, err = r.ws.Connect(p)
	}
	if err != nil {
		// The page's own form is for a typed target.
		if r.field("server")+r.field("demo") != "" {
			r.req.PostForm = nil
		}
		return r.report(r.link("/"), err, "")
	}
	return r.afterConnect("")
}

// afterConnect leads to a tab of the connection, or to the page that explains its failure.
func (r *request) afterConnect(tab string) error {
	status := r.conn.Wait(r.ctx, handshakeWait)
	switch _, explained := cause.Of(status.Err); {
	case transport.KindOf(status.Err) == transport.Unauthorized && !explained:
		tab = "/auth"
	case !status.State.Alive():
		tab = ""
	}
	return r.redirect(r.in(tab))
}

func (r *request) reconnect() error {
	status := r.conn.Status()
	p, err := status.Profile, error(nil)
	if r.field("form") != "" {
		p, err = r.readProfile()
		p.LogLevel, p.As = status.Profile.LogLevel, status.Profile.As
	}
	if failure, ok := errors.AsType[*transport.Error](status.Err); ok && failure.Suggest != "" && r.field("suggested") != "" && p.Target.Name == "" {
		p = p.MovedTo(failure.Suggest)
	}
	if choice := r.field("remedy"); choice != "" && err == nil {
		p, err = r.ws.Policy().Apply(p, finding.Remedy{Choice: finding.Choice(choice), Value: r.field("value")})
	}
	if err == nil {
		err = r.conn.Reconnect(p)
	}
	if err != nil {
		return r.report(r.in(""), err, "")
	}
	for _, tab := range views.Tabs(status) {
		if tab.Path == r.query("tab") {
			return r.afterConnect(tab.Path)
		}
	}
	return r.afterConnect("")
}

// connectAsClient opens a connection that begins as a tap's client did.
func (r *request) connectAsClient() error {
	origin, err := r.conn.Origin(r.ctx)
	if err == nil && origin.As == nil {
		err = errors.New("this is no tap with a client's handshake")
	}
	if err != nil {
		return r.report(r.in(""), err, "")
	}
	// If a secret must be typed again, the new connection's page has the form for that.
	r.conn = r.ws.Add(*origin.As)
	if err := r.conn.Reconnect(*origin.As); err != nil {
		return r.report(r.in(""), err, "")
	}
	return r.afterConnect("")
}

func (r *request) disconnect() error {
	r.conn.Disconnect()
	return r.redirect(r.in(""))
}

func (r *request) saveRoots() error {
	roots, err := mcp.ParseRoots(r.field("roots"))
	if err == nil {
		err = r.conn.SetRoots(r.ctx, roots)
	}
	return r.report(r.in(""), err, "The roots are saved: "+strings.ReplaceAll(mcp.FormatRoots(roots), "\n", ", "))
}
