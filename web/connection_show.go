package web

import (
	"net/http"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

const startupLines = 15

func (v *visit) showConnection() error {
	if v.conn.Source != transcript.Live {
		return v.showRecording()
	}
	return v.renderOverview(http.StatusOK, v.questions("", nil))
}

func (v *visit) renderOverview(status int, questions []views.Question) error {
	p, draft := v.page("Overview", ""), v.draft()
	c := p.Connection
	values := formValues(c.Profile)
	if draft.Values.Has("form") {
		values = draft.Values
	} else if draft.Values.Has("roots") {
		values["roots"] = draft.Values["roots"]
	}
	o := views.Overview{Form: v.connectForm(values), EditForm: draft.Problem != "", Questions: questions}
	o.Drift = v.conn.Drift()
	if c.State == workspace.Connecting {
		o.Stderr = v.conn.Log().Read(workspace.LogFilter{Kind: mcp.Stderr, Limit: startupLines}).Lines
	}
	if c.Client != nil {
		o.Warnings = c.Client.Warnings()
		o.HasIcon = v.conn.IconSource(c.Client.Info().ServerInfo.Get("icons")) != ""
	}
	if c.Source == transcript.Live && c.Profile.Target.Name == "" {
		o.ConfigEntry = c.Profile.ConfigEntry(c.Label)
	}
	return v.render(status, views.OverviewPage(p, o))
}

// serveIcon serves the server's icon, or with ?list= and ?at= an item's.
func (v *visit) serveIcon() error {
	client := v.conn.Status().Client
	if client == nil {
		return errNoPage
	}
	var owner rawjson.Value
	if v.query("list") == "" {
		owner = client.Info().ServerInfo
	}
	for _, kind := range mcp.Kinds() {
		if list, at := client.Cached(kind), v.number("at", 0); kind.Field == v.query("list") && list != nil && at < len(list.Items) {
			owner = list.Items[at].Raw
		}
	}
	image, err := v.conn.Icon(v.ctx, owner.Get("icons"))
	if err != nil || content.Media(image) == "" {
		http.NotFound(v.w, v.r)
		return nil //nolint:nilerr // An img element has no use for an error page.
	}
	v.w.Header().Set("Content-Type", content.Media(image))
	v.w.Header().Set("Cache-Control", "private, max-age=60")
	return v.sendBytes(image)
}
