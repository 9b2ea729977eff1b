package web

import (
	"errors"
	"net/http"

	"mcpscope/internal/connect"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/views"
)

func (r *request) showSettings() error {
	settings := r.Manager.Settings()
	s := views.Settings{Values: r.ws.Policy().SettingValues(), Typed: r.draft().Values, File: settings.SavedFile(),
		Version: buildinfo.Version + " (" + buildinfo.Commit() + ")"}
	return r.show(views.SettingsPage(r.page("Settings", "/settings"), s))
}

func (r *request) saveSettings() error {
	changes := map[string]string{}
	for _, value := range r.ws.Policy().SettingValues() {
		if r.req.PostForm.Has(value.Key) {
			changes[value.Key] = r.field(value.Key)
		}
	}
	err := r.ws.SaveSettings(changes)
	if errors.Is(err, connect.ErrReadOnly) {
		return statusError{http.StatusForbidden, err}
	}
	return r.report(r.link("/settings"), err, "Saved.")
}
