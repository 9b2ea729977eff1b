package web

import (
	"errors"
	"net/url"
	"strings"

	"mcpscope/internal/check/load"
	"mcpscope/internal/console/lists"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/views"
)

// loadQuestion is the member of a draft that makes the page ask before it calls the tool.
const loadQuestion = "ask"

func (r *request) showLoad() error {
	p, typed := r.page("Load", "/load"), r.draft().Values
	shown := views.Load{LoadStatus: r.conn.Load.Status(r.ctx), Asking: typed.Has(loadQuestion) && r.query("cancel") == "",
		Cancel: r.in("/load", "draft", r.query("draft"), "cancel", "true")}
	shown.Cap, shown.Off = p.RunCap()
	shown.Typed = shown.Form
	if typed != nil {
		shown.Typed = loadFormOf(typed)
	} else if name := r.query("name"); name != "" && name != shown.Form.Tool {
		shown.Typed = runs.LoadForm{Tool: name}
	}
	if p.Connection.State == workspace.Open && shown.Off == nil && !shown.Running {
		shown.Tools, shown.ToolsErr = p.Connection.Lists.Get(r.ctx, mcp.Tools)
	}
	p.Waiting = p.Waiting || shown.Running || errors.Is(shown.ToolsErr, lists.ErrReading)
	return r.show(views.LoadPage(p, shown))
}

func loadFormOf(values url.Values) runs.LoadForm {
	form := runs.LoadForm{Tool: values.Get("tool"), Arguments: strings.ReplaceAll(values.Get("arguments"), "\r\n", "\n"), Choices: load.Choices{}}
	for _, choice := range load.AllChoices() {
		if text := strings.TrimSpace(values.Get(string(choice))); text != "" {
			form.Choices[choice] = text
		}
	}
	return form
}

// startLoad takes a confirmation only for the tool that it names, since the form below the question can be changed.
func (r *request) startLoad() error {
	form := loadFormOf(r.req.PostForm)
	confirmed := form.Tool != "" && r.field("confirmed") == form.Tool
	err := r.conn.StartLoad(r.ctx, form, confirmed, views.LoadLabel)
	if errors.Is(err, workspace.ErrUnconfirmed) {
		r.req.PostForm.Set(loadQuestion, "true")
		return r.redirect(r.in("/load", "draft", r.ws.Drafts.Add(workspace.Draft{Values: r.req.PostForm})))
	}
	if err == nil {
		r.conn.Load.Job().Wait(r.ctx, jobWait)
	}
	return r.report(r.in("/load"), err, "")
}

func (r *request) stopLoad() error {
	r.conn.Load.Job().Stop()
	return r.redirect(r.in("/load"))
}

func (r *request) downloadLoad() error {
	last := r.conn.Load.Status(r.ctx)
	run := runs.CheckStatus{Status: last.Status}
	if last.Report != nil {
		run.Report = last.Report.Report
	}
	return r.downloadReport("load", run)
}
