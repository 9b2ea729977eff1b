package web

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/views"
)

func (v *visit) showConformance() error {
	p, check := v.page("Conformance", "/conformance"), v.conn.Check()
	p.Waiting = p.Waiting || check.Running
	return v.show(views.ConformancePage(p, check))
}

// startCheck judges all lists unless the form chooses among them.
func (v *visit) startCheck() error {
	var without []string
	if v.field("choose") != "" {
		without = slices.DeleteFunc(conformance.Lists(), func(group string) bool { return slices.Contains(v.r.PostForm["list"], group) })
	}
	return v.report(v.in("/conformance"), v.conn.StartCheck(v.ctx, without, time.Second), "")
}

func (v *visit) stopCheck() error {
	v.conn.StopCheck()
	return v.redirect(v.in("/conformance"))
}

func (v *visit) downloadCheck() error {
	check := v.conn.Check()
	format, err := finding.ParseFormat(v.param("format"))
	if err != nil {
		return statusError{http.StatusNotFound, err}
	}
	if check.Report == nil {
		return statusError{http.StatusNotFound, errors.New("there is no report yet: run the check first")}
	}
	var file bytes.Buffer
	if err := check.Report.Write(&file, format, finding.Options{}); err != nil {
		return err
	}
	extension, mediaType := format.File()
	v.attachment("conformance-"+check.Started.Format("20060102-150405")+extension, mediaType)
	return v.sendBytes(file.Bytes())
}
