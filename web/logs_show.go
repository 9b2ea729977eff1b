package web

import (
	"mcpscope/internal/console/eventlog"
	"mcpscope/internal/mcp"
	"mcpscope/views"
)

const logLinesPerPage = 200

func (r *request) showLogs() error {
	filter := eventlog.Filter{Query: r.query("q"), Kind: mcp.EventKind(r.query("kind")), Level: r.query("level"),
		Before: r.number("before", 0), Limit: logLinesPerPage}
	p := r.page("Logs", "/logs")
	return r.show(views.LogsPage(p, views.Logs{Page: r.conn.Log.Read(filter), Filter: filter, Level: p.Connection.Profile.LogLevel}))
}

func (r *request) setLogLevel() error {
	return r.report(r.in("/logs"), r.conn.SetLogLevel(r.ctx, r.field("level")), "")
}

func (r *request) clearLogs() error {
	r.conn.Log.Clear()
	return r.redirect(r.in("/logs"))
}
