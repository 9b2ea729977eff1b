package web

import (
	"net/http"
	"slices"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/views"
)

// managing wraps a handler of the saved servers, which a shared console does not have.
func managing(h func(*request) error) func(*request) error {
	return func(r *request) error {
		if !r.ws.Policy().Allows(connect.ManageServers) {
			return statusError{http.StatusNotFound, connect.ErrNoSavedServers}
		}
		return h(r)
	}
}

func (r *request) showServers() error {
	draft := r.draft().Values
	shown := views.Servers{Pasted: draft.Get("snippet"), Notes: draft["note"], Focus: draft.Get("saved")}
	saved, file, savedErr := r.ws.Policy().SavedServers()
	shown.File, shown.ReadOnly = file, savedErr != nil
	list, err := r.ws.Policy().Servers()
	if err != nil {
		list = &serverlist.List{Warnings: []string{err.Error()}}
	}
	for _, s := range saved {
		if i := slices.IndexFunc(list.Hidden, func(o serverlist.Server) bool { return o.Name == s.Name }); i >= 0 {
			s = list.Hidden[i]
		}
		shown.Saved = append(shown.Saved, r.configured(s))
	}
	for _, s := range list.Servers {
		if !s.Saved {
			shown.Listed = append(shown.Listed, r.configured(s))
		}
	}
	shown.Warnings = slices.DeleteFunc(list.Warnings, func(warning string) bool {
		return slices.ContainsFunc(shown.Saved, func(s views.Configured) bool { return s.Problem != nil && s.Problem.Error() == warning })
	})
	return r.show(views.ServersPage(r.page("Servers", "/servers"), shown))
}

// configured returns a server with the values that the user can give it.
func (r *request) configured(s serverlist.Server) views.Configured {
	c := views.Configured{Server: s}
	if !r.ws.Policy().Allows(connect.RunCommands) {
		return c
	}
	for _, in := range s.Inputs() {
		c.Values = append(c.Values, views.ServerValue{Input: in, Typed: r.ws.HasTyped(s, in.ID), Set: in.Variable && s.IsSet(in.ID)})
	}
	return c
}

// configuredByName is configured for a name, or nil if no list has it.
func (r *request) configuredByName(name string) *views.Configured {
	if name == "" {
		return nil
	}
	list, err := r.ws.Policy().Servers()
	if err != nil {
		return nil
	}
	s, found := list.Find(name)
	if !found {
		return nil
	}
	c := r.configured(s)
	return &c
}
