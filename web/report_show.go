package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/bugreport"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/workspace"
	"mcpscope/views"
)

// maxTicked bounds the entries that one address may name.
const maxTicked = 1000

func (r *request) showCallReport(s calls.Status) error {
	report, err := r.conn.BugReport(r.ctx, s)
	if err != nil {
		return err
	}
	call := r.in("/calls/" + url.PathEscape(s.ID))
	return r.sendReport(report, "/"+tabOf(s), views.BugReport{Path: call + "/report", Back: call, BackLabel: "Back to the call"})
}

func (r *request) showSelectionReport() error {
	q, err := r.filter()
	if err != nil {
		return err
	}
	ticked := r.req.URL.Query()["entry"]
	if len(ticked) > maxTicked {
		return statusError{http.StatusBadRequest, fmt.Errorf("a report takes up to %d entries, not %d: select them with a filter", maxTicked, len(ticked))}
	}
	report, err := r.ws.BugReport(r.ctx, q, ticked)
	if errors.Is(err, workspace.ErrNothingSelected) {
		return statusError{http.StatusNotFound, err}
	}
	if err != nil {
		return err
	}
	query := r.queryOf(transcriptFilters)
	query["entry"] = ticked
	return r.sendReport(report, "/transcript", views.BugReport{Path: r.link("/transcript/report"), Query: query,
		Back: r.filtered("/transcript", transcriptFilters), BackLabel: "Back to the transcript"})
}

// sendReport sends the file that the path names, or else the page with the preview that the query names.
func (r *request) sendReport(report *bugreport.Report, place string, page views.BugReport) error {
	formats := bugreport.Formats()
	extension := cmp.Or(r.param("format"), r.query("format"), formats[0].Extension)
	i := slices.IndexFunc(formats, func(f bugreport.Format) bool { return f.Extension == extension })
	if i < 0 {
		return statusError{http.StatusNotFound, fmt.Errorf("a report is md, html or sh, not %q", extension)}
	}
	page.Report, page.Format, page.Document = report, formats[i], formats[i].Write(report)
	if r.param("format") != "" {
		r.attachment("mcpscope-report-"+time.Now().Format("20060102-150405")+"."+extension, page.Format.MediaType)
		return r.sendBytes([]byte(page.Document.Text))
	}
	// The preview of the HTML file is a frame that inherits this page's policy.
	policy := r.w.Header().Get("Content-Security-Policy")
	r.w.Header().Set("Content-Security-Policy", strings.Replace(policy, "style-src 'self'", "style-src 'self' "+bugreport.StyleSource(), 1))
	return r.show(views.BugReportPage(r.page("Bug report", place), page))
}
