package web

import (
	"errors"
	"slices"

	"mcpscope/internal/connect"
	"mcpscope/internal/transcript/store"
	"mcpscope/views"
)

// otherSessions returns the sessions that this browser may take over or delete.
func (v *visit) otherSessions() ([]store.Session, error) {
	if !v.ws.Policy().Allows(connect.ManageSessions) {
		return nil, errNoPage
	}
	sessions, err := v.ws.Store.Sessions(v.ctx)
	return slices.DeleteFunc(sessions, func(s store.Session) bool { return s.ID == v.ws.Owner }), err
}

func (v *visit) showSessions() error {
	sessions, err := v.otherSessions()
	if err != nil {
		return err
	}
	return v.show(views.SessionsPage(v.page("Earlier sessions", "/sessions"), sessions))
}

// releaseSession ends what the route's session has open, and returns its id.
func (v *visit) releaseSession() (string, error) {
	id := v.param("session")
	sessions, err := v.otherSessions()
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(sessions, func(s store.Session) bool { return s.ID == id }) {
		return "", store.ErrNotFound
	}
	v.seen.Delete(id)
	return id, v.Manager.Release(v.ctx, id)
}

func (v *visit) takeSession() error {
	id, err := v.releaseSession()
	if err != nil {
		return err
	}
	err = errors.Join(v.ws.PolicyOf(id).Tokens().MoveTo(v.ws.Policy().Tokens()), v.ws.Store.TakeOver(v.ctx, id, v.ws.Owner))
	return v.report(v.link("/transcript"), err, "That session's connections and transcript are now this browser's.")
}

func (v *visit) deleteSession() error {
	id, err := v.releaseSession()
	if err != nil {
		return err
	}
	return v.report(v.link("/sessions"), errors.Join(v.ws.PolicyOf(id).Tokens().Destroy(), v.ws.Store.DeleteSession(v.ctx, id)), "The session is deleted.")
}
