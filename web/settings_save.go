package web

import (
	"errors"
	"net/http"

	"mcpscope/internal/config"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/views"
)

func (v *visit) showSettings() error {
	settings := v.ws.Settings()
	s := views.Settings{Values: v.ws.Policy().SettingValues(), Typed: v.draft().Values, File: settings.SavedFile(),
		Version: buildinfo.Version + " (" + buildinfo.Commit() + ")"}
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
