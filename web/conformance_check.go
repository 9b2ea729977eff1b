package web

import (
	"bytes"
	"errors"
	"net/http"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/finding"
	"mcpscope/views"
)

func (r *request) showConformance() error {
	p, check := r.page("Conformance", "/conformance"), r.conn.Check.Status(r.ctx)
	p.Waiting = p.Waiting || check.Running
	return r.show(views.ConformancePage(p, check))
}

// startCheck judges all lists unless the form chooses among them.
func (r *request) startCheck() error {
	var without []string
	if r.field("choose") != "" {
		without = slices.DeleteFunc(conformance.Lists(), func(group string) bool { return slices.Contains(r.req.PostForm["list"], group) })
	}
	err := r.conn.StartCheck(without)
	r.conn.Check.Job().Wait(r.ctx, jobWait)
	return r.report(r.in("/conformance"), err, "")
}

func (r *request) stopCheck() error {
	r.conn.Check.Job().Stop()
	return r.redirect(r.in("/conformance"))
}

func (r *request) downloadCheck() error {
	return r.downloadReport("conformance", r.conn.Check.Status(r.ctx))
}

func (r *request) downloadReport(name string, check runs.CheckStatus) error {
	format, err := finding.ParseFormat(r.param("format"))
	if err != nil {
		return statusError{http.StatusNotFound, err}
	}
	if check.Report == nil {
		return statusError{http.StatusNotFound, errors.New("there is no report yet: run it first")}
	}
	var file bytes.Buffer
	if err := check.Report.Write(&file, format, finding.Options{}); err != nil {
		return err
	}
	extension, mediaType := format.File()
	r.attachment(name+"-"+check.Started.Format("20060102-150405")+extension, mediaType)
	return r.sendBytes(file.Bytes())
}
