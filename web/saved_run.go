package web

import (
	"errors"
	"net/url"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/views"
)

func (r *request) saveCall() error {
	err := r.conn.SaveCall(r.ctx, r.param("call"), r.field("name"))
	return r.report(r.in("/calls/"+url.PathEscape(r.param("call"))), err, "The call is saved. It is under Saved, in the top bar.")
}

func (r *request) showSaved() error {
	p, running := r.page("Saved calls", "/saved"), r.ws.Saved.Job().Running()
	servers, err := r.ws.Saved.Servers(r.ctx, "")
	if err != nil {
		return err
	}
	files, err := r.ws.TestFiles.All(r.ctx)
	if err != nil {
		return err
	}
	p.Waiting = running
	return r.show(views.SavedPage(p, servers, files, running))
}

func (r *request) runSaved() error {
	started, err := r.ws.Saved.Run(r.ctx, r.param("saved"))
	if err == nil {
		select {
		case <-started.Compared:
		case <-time.After(jobWait):
		}
	}
	c, readErr := r.ws.Saved.Compare(r.ctx, r.param("saved"))
	switch {
	case readErr == nil && (r.field("stay") != "" || err == nil && len(c.Changes) > 0):
		return r.redirect(r.savedLink(""))
	case started.Connection == "" || r.useConnection(started.Connection) != nil:
		return r.report(r.link("/saved"), err, "")
	case err == nil && started.OldProcess:
		return r.report(r.in("/calls/"+started.Call.ID), errors.New(views.OldProcess), "")
	case err == nil:
		return r.redirect(r.in("/calls/" + started.Call.ID))
	case r.conn.Status().Err != nil:
		return r.afterConnect("")
	}
	return r.report(r.in(""), err, "")
}

func (r *request) runAllSaved() error {
	err := r.ws.Saved.RunAll(r.ctx, r.field("server"))
	if err == nil {
		r.ws.Saved.Job().Wait(r.ctx, jobWait)
	}
	return r.report(r.link("/saved"), err, "")
}

func (r *request) stopSaved() error {
	r.ws.Saved.Job().Stop()
	return r.redirect(r.link("/saved"))
}

func (r *request) askToDeleteSaved() error {
	call, err := r.ws.Saved.Get(r.ctx, r.param("saved"))
	if err != nil {
		return err
	}
	p, form := r.page("Delete a saved call", "/saved"), views.Confirmation{Action: r.link("/saved/" + call.ID + "/delete"), Back: r.link("/saved")}
	return r.show(views.DeleteSavedPage(p, call, p.Allows(connect.ShareSavedCalls), form))
}

func (r *request) deleteSaved() error {
	return r.report(r.link("/saved"), r.ws.Saved.Delete(r.ctx, r.param("saved")), "The saved call is deleted.")
}
