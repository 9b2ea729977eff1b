package web

import (
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/views"
)

const logLinesPerPage = 200

func (v *visit) showLogs() error {
	filter := workspace.LogFilter{Query: v.query("q"), Kind: mcp.EventKind(v.query("kind")), Level: v.query("level"),
		Before: v.number("before", 0), Limit: logLinesPerPage}
	p := v.page("Logs", "/logs")
	return v.show(views.LogsPage(p, views.Logs{LogPage: v.conn.Log().Read(filter), Filter: filter, Level: p.Connection.Profile.LogLevel}))
}

func (v *visit) setLogLevel() error {
	return v.report(v.in("/logs"), v.conn.SetLogLevel(v.ctx, v.field("level")), "")
}

func (v *visit) clearLogs() error {
	v.conn.Log().Clear()
	return v.redirect(v.in("/logs"))
}
