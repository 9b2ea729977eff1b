package web

import (
	"errors"
	"net/http"

	"mcpscope/internal/config"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/transcript/redact"
	"mcpscope/views"
)

func (v *visit) showSettings() error {
	settings := v.ws.Settings()
	s := views.Settings{Values: settings.Values(), Typed: v.draft().Values, File: settings.SavedFile(),
		Version: buildinfo.Version + " (" + buildinfo.Commit() + ")"}
	for i, value := range s.Values {
		if settings.Shared() && value.Key == "server_url" {
			s.Values[i].Text, s.Values[i].Saved = redact.URL(value.Text), redact.URL(value.Saved)
		}
	}
	return v.show(views.SettingsPage(v.page("Settings", "/settings"), s))
}

func (v *visit) saveSettings() error {
	changes := map[string]string{}
	for _, value := range v.ws.Settings().Values() {
		if v.r.PostForm.Has(value.Key) {
			changes[value.Key] = v.field(value.Key)
		}
	}
	err := v.ws.SaveSettings(changes)
	if errors.Is(err, config.ErrReadOnly) {
		return statusError{http.StatusForbidden, err}
	}
	return v.report(v.link("/settings"), err, "Saved.")
}
