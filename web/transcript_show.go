package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"

	"mcpscope/internal/console/history"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

const (
	linesPerPage      = 100
	linesInPane       = 50
	connectionChoices = 50
	toolsInSummary    = 500
)

// filter reads the transcript page's filters, which its exports and "clear" share.
func (r *request) filter() (history.Query, error) {
	q := history.Query{Text: r.query("q"), Connection: r.query("connection"), Method: r.query("method"), Call: r.query("call"),
		Tool: r.query("tool"), Source: transcript.Source(r.query("source")), Outcome: r.query("outcome")}
	if !slices.Contains([]transcript.Source{"", transcript.Live, transcript.Tap, transcript.Import, transcript.App}, q.Source) {
		return q, statusError{http.StatusBadRequest, fmt.Errorf("source is live, tap, import or app, not %q", q.Source)}
	}
	return q, nil
}

func (r *request) pane(connection, marked string) *views.Pane {
	// A page is worth showing without its pane.
	newest, _ := r.ws.History.Page(r.ctx, history.Query{Connection: connection}, 0, 0, linesInPane)
	return &views.Pane{Connection: connection, Lines: newest.Lines, Marked: marked, Dividers: r.ws.History.Dividers(r.ctx, newest.Lines)}
}

func (r *request) showPane() error {
	return r.show(views.PaneLines(*r.pane(r.query("connection"), r.query("marked"))))
}

func (r *request) showTranscript() error {
	if r.query("clear") != "" {
		return r.askToClear()
	}
	q, err := r.filter()
	if err != nil {
		return err
	}
	t := views.Transcript{Filter: r.queryOf(transcriptFilters)}
	pageErr := r.readLines(&t, q)
	var connectionsErr, trimsErr error
	t.Connections, connectionsErr = r.ws.History.Connections(r.ctx, "", connectionChoices)
	t.Trims, trimsErr = r.ws.History.Trims(r.ctx)
	if err := cmp.Or(pageErr, connectionsErr, trimsErr); err != nil {
		return err
	}
	p := r.page("Transcript", "/transcript")
	p.Pane = nil
	return r.show(views.TranscriptPage(p, t))
}

// readLines reads what the query asks to see: the summary by tool, or a page of lines in their order.
func (r *request) readLines(t *views.Transcript, q history.Query) (err error) {
	for _, choice := range [][]string{{"view", "lines", "tools"}, {"sort", "time", "size"}, {"order", "desc", "asc"}} {
		if value := r.query(choice[0]); value != "" && !slices.Contains(choice[1:], value) {
			return statusError{http.StatusBadRequest, fmt.Errorf("%s is %s or %s, not %q", choice[0], choice[1], choice[2], value)}
		}
	}
	switch {
	case r.query("view") == "tools":
		t.ByTool = true
		t.Tools, t.Total, err = r.ws.History.ByTool(r.ctx, q, toolsInSummary)
	case r.query("sort") != "":
		t.Order = &history.Order{BySize: r.query("sort") == "size", Ascending: r.query("order") == "asc"}
		t.Number = min(max(r.number("page", 1), 1), math.MaxInt32/linesPerPage)
		t.Skipped = (t.Number - 1) * linesPerPage
		t.Lines, t.Total, err = r.ws.History.Sorted(r.ctx, q, *t.Order, t.Skipped, linesPerPage)
	default:
		t.Page, err = r.ws.History.Page(r.ctx, q, r.number("before", 0), r.number("after", 0), linesPerPage)
		t.Dividers = r.ws.History.Dividers(r.ctx, t.Lines)
	}
	return err
}

func (r *request) dismissTrims() error {
	return r.report(r.filtered("/transcript", transcriptFilters), r.ws.History.DismissTrims(r.ctx), "")
}
