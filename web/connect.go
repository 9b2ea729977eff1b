package web

import (
	"errors"
	"strings"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/views"
)

// connectPatience is how long a POST waits for the handshake before it shows the page that follows it live.
const connectPatience = 2500 * time.Millisecond

func (v *visit) connect() error {
	if id := v.field("again"); id != "" {
		var err error
		if v.conn, err = v.ws.Connection(v.ctx, id); err != nil {
			return err
		}
		if v.conn.Status().State.Alive() {
			return v.redirect(v.in(""))
		}
		return v.reconnect()
	}
	p, err := v.readProfile()
	if err == nil {
		v.conn, err = v.ws.Connect(p)
	}
	if err != nil {
		// The page's own form is for a typed target.
		if v.field("server")+v.field("demo") != "" {
			v.r.PostForm = nil
		}
		return v.report(v.link("/"), err, "")
	}
	return v.afterConnect("")
}

// afterConnect leads to a tab of the connection, or to the page that explains its failure.
func (v *visit) afterConnect(tab string) error {
	status := v.conn.Settle(v.ctx, connectPatience)
	switch {
	case transport.KindOf(status.Err) == transport.Unauthorized:
		tab = "/auth"
	case !status.State.Alive():
		tab = ""
	}
	return v.redirect(v.in(tab))
}

func (v *visit) reconnect() error {
	status := v.conn.Status()
	p, err := status.Profile, error(nil)
	if v.field("form") != "" {
		level := p.LogLevel
		p, err = v.readProfile()
		p.LogLevel = level
	}
	if failure, ok := errors.AsType[*transport.Error](status.Err); ok && failure.Suggest != "" && v.field("suggested") != "" && p.Target.Name == "" {
		p = p.MovedTo(failure.Suggest)
	}
	if err == nil {
		err = v.conn.Reconnect(p)
	}
	if err != nil {
		return v.report(v.in(""), err, "")
	}
	for _, tab := range views.Tabs(status) {
		if tab.Path == v.query("tab") {
			return v.afterConnect(tab.Path)
		}
	}
	return v.afterConnect("")
}

func (v *visit) disconnect() error {
	v.conn.Disconnect()
	return v.redirect(v.in(""))
}

func (v *visit) forget() error {
	return v.report(v.link("/"), v.ws.Forget(v.ctx, v.conn), "The connection and its transcript are deleted.")
}

func (v *visit) saveRoots() error {
	roots, err := mcp.ParseRoots(v.field("roots"))
	if err == nil {
		err = v.conn.SetRoots(v.ctx, roots)
	}
	return v.report(v.in(""), err, "The roots are saved: "+strings.ReplaceAll(mcp.FormatRoots(roots), "\n", ", "))
}
