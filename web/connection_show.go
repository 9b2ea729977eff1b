package web

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

const startupLines = 15

func (r *request) showConnection() error {
	if r.conn.Source != transcript.Live {
		return r.showRecording()
	}
	return r.renderOverview(http.StatusOK, r.questions("", nil))
}

// isNameOnly reports whether a line has a name and no value. A link must not put a value into the form.
func isNameOnly(line string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(line, "="), ": ")
	return name != line && httpguts.ValidHeaderFieldName(name)
}

func (r *request) renderOverview(status int, questions []views.Question) error {
	p, draft := r.page("Overview", ""), r.draft()
	c := p.Connection
	values := formValues(r.ws.Policy().AsTyped(c.Profile))
	if draft.Values.Has("form") {
		values = draft.Values
	} else if draft.Values.Has("roots") {
		values["roots"] = draft.Values["roots"]
	} else if field, start := r.query("edit"), r.query("add"); (field == "env" || field == "headers") && isNameOnly(start) {
		values.Set(field, strings.TrimLeft(values.Get(field)+"\n"+start, "\n"))
	}
	o := views.Overview{Form: r.connectForm(values), EditForm: draft.Problem != "", Questions: questions}
	o.Drift, o.Form.Focus = c.Lists.Drift(), r.query("edit")
	o.EditForm = o.EditForm || o.Form.Focus != ""
	if root, found := r.conn.Cause(r.ctx); found {
		o.Cause = &root
	}
	if c.State == workspace.Connecting {
		o.Stderr = r.conn.Log.Read(eventlog.Filter{Kind: mcp.Stderr, Limit: startupLines}).Lines
	}
	if c.Client != nil {
		// Most lists come at once, and the verdicts should not change as the page is read.
		_, _ = c.Lists.Get(r.ctx, mcp.Tools)
		assessment := r.conn.Assess(r.ctx)
		faults := slices.DeleteFunc(assessment.Findings, func(f finding.Finding) bool { return !f.Faulty() })
		o.Clients, o.Warnings = assessment.Clients, views.MergeFindings(transcript.MergeFindings(c.Client.Findings(), faults), "")
		o.Warnings = slices.DeleteFunc(o.Warnings, func(f finding.Finding) bool { return o.Cause != nil && f.Code == o.Cause.Code })
		o.HasIcon = c.Icons.Has(c.Client.Info().ServerInfo)
	}
	if c.State == workspace.Ended && c.Client == nil {
		o.Recorded, _ = r.conn.Traffic.Summary(r.ctx) // the page says why the store cannot be read
	}
	if c.Source == transcript.Live && c.Profile.Target.Name == "" {
		o.ConfigEntry = r.ws.Policy().WithSecrets(c.Reached()).ConfigEntry(c.Label)
	}
	return r.render(status, views.OverviewPage(p, o))
}

// serveIcon serves the server's icon, or with ?list= and ?at= an item's.
func (r *request) serveIcon() error {
	status := r.conn.Status()
	client := status.Client
	if client == nil {
		return errNoPage
	}
	var owner rawjson.Value
	if r.query("list") == "" {
		owner = client.Info().ServerInfo
	}
	for _, kind := range mcp.Kinds() {
		if list, at := client.Cached(kind), r.number("at", 0); kind.Field == r.query("list") && list != nil && at < len(list.Items) {
			owner = list.Items[at].Raw
		}
	}
	image, err := status.Icons.Get(r.ctx, owner)
	if err != nil || content.Media(image) == "" {
		http.NotFound(r.w, r.req)
		return nil //nolint:nilerr // An img element has no use for an error page.
	}
	r.w.Header().Set("Content-Type", content.Media(image))
	r.w.Header().Set("Cache-Control", "private, max-age=60")
	return r.sendBytes(image)
}
