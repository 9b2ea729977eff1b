package web

import (
	"cmp"
	"fmt"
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
)

// filter reads the transcript page's filters, which its exports and "clear" share.
func (r *request) filter() (history.Query, error) {
	q := history.Query{Text: r.query("q"), Connection: r.query("connection"), Method: r.query("method"), Call: r.query("call"),
		Source: transcript.Source(r.query("source")), Outcome: r.query("outcome")}
	if !slices.Contains([]transcript.Source{"", transcript.Live, transcript.Tap, transcript.Import}, q.Source) {
		return q, statusError{http.StatusBadRequest, fmt.Errorf("source is live, tap or import, not %q", q.Source)}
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
	var pageErr, connectionsErr, trimsErr error
	t.Page, pageErr = r.ws.History.Page(r.ctx, q, r.number("before", 0), r.number("after", 0), linesPerPage)
	t.Connections, connectionsErr = r.ws.History.Connections(r.ctx, "", connectionChoices)
	t.Trims, trimsErr = r.ws.History.Trims(r.ctx)
	if err := cmp.Or(pageErr, connectionsErr, trimsErr); err != nil {
		return err
	}
	p := r.page("Transcript", "/transcript")
	p.Pane = nil
	return r.show(views.TranscriptPage(p, t))
}

func (r *request) dismissTrims() error {
	return r.report(r.filtered("/transcript", transcriptFilters), r.ws.History.DismissTrims(r.ctx), "")
}
