package web

import (
	"cmp"
	"net/url"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/views"
)

const recentTargets = 8

func (v *visit) showHome() error {
	settings := v.ws.Settings()
	home := views.Home{Form: v.connectForm(v.draft().Values)}
	if home.Form.Values == nil {
		home.Form.Values = url.Values{"target": {v.ws.Policy().DefaultURL()}, "protocol": {settings.ProtocolVersion}, "transport": {settings.Transport}}
	}
	// Without a readable store there are no recent targets, and the page says why.
	home.Recent, _ = v.ws.Recent(v.ctx, recentTargets)

	list, err := settings.Servers()
	if err == nil {
		home.Servers = list.Servers
	}
	if v.ws.Policy().Allows(connect.SeeMachine) {
		home.Catalog = v.Catalog
		if err != nil {
			home.Warnings = []string{err.Error()}
		} else {
			home.ServerFile, home.Warnings = list.File, list.Warnings
		}
	}
	return v.show(views.HomePage(v.page("Connect", "/"), home))
}

// connectForm says which of the saved settings would apply without being in the form.
func (v *visit) connectForm(values url.Values) views.ConnectForm {
	form := views.ConnectForm{Values: values}
	settings := v.ws.Settings()
	header, verify := settings.For(settings.ServerURL)
	var saved []string
	if len(header) > 0 {
		saved = append(saved, "the saved headers are sent")
	}
	if !verify {
		saved = append(saved, "the certificate is not checked")
	}
	if u, err := url.Parse(settings.ServerURL); err == nil && len(saved) > 0 {
		form.Saved = "For " + cmp.Or(u.Host, "server_url") + " only, " + strings.Join(saved, " and ") + "."
	}
	return form
}
