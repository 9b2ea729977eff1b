package web

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/views"
)

const logLinesPerPage = 200

func (r *request) showLogs() error {
	r.conn.ReadLog(r.ctx)
	if number := r.number("line", 0); number != 0 {
		line, kept := r.conn.Log.Line(number)
		if !kept {
			return statusError{http.StatusNotFound, errors.New("this line is no longer kept: the log was cleared, or newer lines took its place")}
		}
		return r.show(views.LogLinePage(r.page("Logs", "/logs"), line))
	}
	filter := eventlog.Filter{Query: r.query("q"), Kind: mcp.EventKind(r.query("kind")), Level: r.query("level"),
		Before: r.number("before", 0), Limit: logLinesPerPage}
	p := r.page("Logs", "/logs")
	return r.show(views.LogsPage(p, views.Logs{Page: r.conn.Log.Read(filter), Filter: filter, Level: p.Connection.Profile.LogLevel}))
}

// logsLink returns the link to a path under the log's page, with the request's filters.
func (r *request) logsLink(path string) string {
	return r.filtered("/c/"+r.conn.ID+"/logs"+path, logFilters)
}

func (r *request) setLogLevel() error {
	return r.report(r.logsLink(""), r.conn.SetLogLevel(r.ctx, r.field("level")), "")
}

func (r *request) askToClearLogs() error {
	page, newest := r.conn.Log.Read(eventlog.Filter{Limit: 1}), 0
	if len(page.Lines) > 0 {
		newest = page.Lines[0].Number
	}
	form := views.Confirmation{Action: r.logsLink("/clear"), Back: r.logsLink(""), Fields: url.Values{"through": {strconv.Itoa(newest)}}}
	return r.show(views.ClearLogsPage(r.page("Clear the log", "/logs"), page.Total-page.Dropped, form))
}

func (r *request) clearLogs() error {
	through := math.MaxInt
	if r.req.PostForm.Has("through") {
		through, _ = strconv.Atoi(r.field("through"))
	}
	return r.report(r.logsLink(""), nil, views.Deleted(r.conn.ClearLog(through)))
}
