package web

import (
	"errors"

	"mcpscope/internal/config/serverlist"
	"mcpscope/views"
)

func (r *request) askToRemoveServer() error {
	s, err := r.ws.Policy().SavedServer(r.query("name"))
	if err != nil {
		return err
	}
	saved, err := r.ws.Saved.Servers(r.ctx, "")
	if err != nil {
		return err
	}
	calls := 0
	for _, server := range saved {
		if server.Name == s.Name {
			calls += len(server.Calls)
		}
	}
	form := confirmationOf(r.link("/servers/remove", "name", s.Name), r.link("/servers"), s.Revision())
	return r.show(views.RemoveServerPage(r.page("Remove a server", "/servers"), s, calls, form))
}

func (r *request) removeServer() error {
	s, err := r.ws.Policy().SavedServer(r.query("name"))
	if err == nil {
		err = r.ws.RemoveServer(r.ctx, s, r.field(shownField))
	}
	if stale, ok := errors.AsType[*serverlist.StaleError](err); ok && stale.Revision != "" {
		return r.report(r.link("/servers/remove", "name", s.Name), errChanged, "")
	}
	return r.report(r.link("/servers"), err, "The server "+s.Name+" is removed.")
}
