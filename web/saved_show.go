package web

import (
	"net/url"
	"strings"

	"mcpscope/views"
)

func (r *request) savedLink(path string) string {
	return r.link("/saved/" + url.PathEscape(r.param("saved")) + path)
}

func (r *request) showSavedCall() error {
	c, err := r.ws.Saved.Compare(r.ctx, r.param("saved"))
	if err != nil {
		return err
	}
	p := r.page(c.Name, "/saved")
	p.Waiting = c.Last != nil && (c.Last.Running || c.Last.Waiting)
	return r.show(views.SavedCallPage(p, c, r.draft().Values.Get("pointer")))
}

func (r *request) ignoreField() error {
	pointers := r.req.PostForm["pointer"]
	err := r.ws.Saved.Ignore(r.ctx, r.param("saved"), pointers...)
	return r.report(r.savedLink(""), err, "Differences at "+strings.Join(pointers, " and ")+" are now ignored.")
}

func (r *request) stopIgnoringField() error {
	err := r.ws.Saved.StopIgnoring(r.ctx, r.param("saved"), r.field("pointer"))
	return r.report(r.savedLink(""), err, "Differences at "+r.field("pointer")+" count again.")
}

func (r *request) askToAcceptReply() error {
	c, err := r.ws.Saved.Compare(r.ctx, r.param("saved"))
	if err != nil {
		return err
	}
	if !c.Last.HasReply() {
		return r.redirect(r.savedLink(""))
	}
	form := confirmationOf(r.savedLink("/accept"), r.savedLink(""), c.Last.Call)
	return r.show(views.AcceptReplyPage(r.page("Accept the new reply", "/saved"), c, form))
}

func (r *request) acceptReply() error {
	err := r.ws.Saved.Accept(r.ctx, r.param("saved"), r.field(shownField))
	return r.report(r.savedLink(""), err, "The new reply is now the saved one.")
}
