package web

import (
	"bytes"
	"net/url"

	"mcpscope/internal/console/workspace"
	"mcpscope/views"
)

func (v *visit) saveCall() error {
	if err := v.conn.SaveCall(v.ctx, v.param("call"), v.field("name")); err != nil {
		return v.report(v.in("/calls/"+url.PathEscape(v.param("call"))), err, "")
	}
	return v.report(v.in("/calls/"+url.PathEscape(v.param("call"))), nil, "The call is saved. It is under Saved, in the top bar.")
}

func (v *visit) showSaved() error {
	p, running := v.page("Saved calls", "/saved"), v.ws.RunningSaved()
	servers, err := v.ws.SavedCalls(v.ctx, "")
	if err != nil {
		return err
	}
	p.Waiting = running
	return v.show(views.SavedPage(p, servers, running))
}

func (v *visit) runSaved() error {
	c, k, err := v.ws.RunSaved(v.ctx, v.param("saved"))
	if v.conn = c; c == nil {
		return v.report(v.link("/saved"), err, "")
	}
	if err != nil && c.Status().Err != nil {
		return v.afterConnect("")
	} else if err != nil {
		return v.report(v.in(""), err, "")
	}
	k.Await(v.ctx, callPatience)
	return v.redirect(v.in("/calls/" + k.Status().ID))
}

func (v *visit) runAllSaved() error {
	servers, err := v.ws.SavedCalls(v.ctx, v.field("server"))
	if err == nil {
		err = v.ws.RunAllSaved(v.ctx, servers)
	}
	return v.report(v.link("/saved"), err, "")
}

func (v *visit) stopSaved() error {
	v.ws.StopSaved()
	return v.redirect(v.link("/saved"))
}

func (v *visit) deleteSaved() error {
	return v.report(v.link("/saved"), v.ws.DeleteSaved(v.ctx, v.param("saved")), "The saved call is deleted.")
}

func (v *visit) exportSaved() error {
	servers, err := v.ws.SavedCalls(v.ctx, v.query("server"))
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := workspace.ExportSaved(&file, servers); err != nil {
		return err
	}
	v.attachment("saved-calls.har", "application/json")
	return v.sendBytes(file.Bytes())
}
