package web

import (
	"cmp"
	"net/url"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/views"
)

func (r *request) showHome() error {
	settings := r.Manager.Settings()
	home := views.Home{Form: r.connectForm(r.draft().Values)}
	if home.Form.Values == nil {
		home.Form.Values = url.Values{"target": {r.ws.Policy().DefaultURL()}, "protocol": {settings.ProtocolVersion}, "transport": {settings.Transport}}
	}
	// Without a readable store there are no recent targets, and the page says why.
	home.Recent, _ = r.ws.History.Recent(r.ctx)

	list, err := r.ws.Policy().Servers()
	if err == nil {
		for _, s := range list.Servers {
			home.Servers = append(home.Servers, r.configured(s))
		}
	}
	if r.ws.Policy().Allows(connect.SeeMachine) {
		home.Catalog = r.Catalog
		if err != nil {
			home.Warnings = []string{err.Error()}
		} else {
			home.ServerFile, home.Warnings = list.File, list.Warnings
		}
	}
	return r.show(views.HomePage(r.page("Connect", "/"), home))
}

// connectForm says which of the saved settings would apply without being in the form.
func (r *request) connectForm(values url.Values) views.ConnectForm {
	form := views.ConnectForm{Values: values, Server: r.configuredByName(values.Get("server"))}
	settings := r.Manager.Settings()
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
