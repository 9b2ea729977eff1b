package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/saved"
	"mcpscope/internal/transcript"
)

// startSaved is the saved.Starter of a workspace.
func (w *Workspace) startSaved(ctx context.Context, order saved.Order) (saved.Started, error) {
	c, p, err := w.connectionForSaved(order)
	if err != nil {
		return saved.Started{}, err
	}
	s := c.Status()
	started := saved.Started{Connection: c.ID, Scrub: c.scrub, Restricted: w.Policy().Restricts(p)}
	fresh, err := order.Use(c.ID)
	if err != nil {
		return started, err
	}
	restart := fresh && s.State.Alive() && s.Transport == transcript.Stdio
	started.OldProcess = restart && (c.Calls.Running() || c.Check.Job().Running())
	if !s.State.Alive() || restart && !started.OldProcess {
		if err := c.Reconnect(p); err != nil {
			return started, err
		}
	}
	s = c.Wait(ctx, w.limits().StartTimeout)
	if s.Err != nil {
		return started, s.Err
	}
	started.Call, err = c.StartCall(ctx, order.Request, nil)
	return started, err
}

// connectionForSaved returns the connection on which to run a saved call, and the profile to connect it with.
// A process is started again for each run, since its code may have changed. So the calls to a process get a
// connection of their own, and the user's session stays as it is.
func (w *Workspace) connectionForSaved(order saved.Order) (*Connection, connect.Profile, error) {
	w.choosing.Lock()
	defer w.choosing.Unlock()
	candidates, err := w.candidatesFor(order)
	if err != nil {
		return nil, connect.Profile{}, err
	}
	var own, open, ended *candidate
	for _, c := range candidates {
		switch {
		case c.runsSaved.Load():
			own = &c
		case !c.alive:
			ended = &c
		case open == nil || open.ID != order.Origin:
			open = &c
		}
	}
	chosen := cmp.Or(open, own, ended)
	if chosen == nil {
		c := w.Add(order.Profile)
		c.runsSaved.Store(true)
		return c, order.Profile, nil
	}
	c := chosen.Connection
	switch {
	case c.Status().Transport != transcript.Stdio:
		return c, chosen.profile, nil
	case own != nil:
		c = own.Connection
	case chosen == open:
		c = w.Add(chosen.profile)
	}
	c.runsSaved.Store(true)
	return c, chosen.profile, nil
}

// candidate is a connection to a saved call's server, as it was when the choice began.
type candidate struct {
	*Connection
	profile connect.Profile
	alive   bool
}

var errWhichSecrets = errors.New("nothing was sent: the connections to this server have different secrets, and the one that this call " +
	"was saved from no longer has its own. To choose, have only the connection with the right secrets open, and run the call again")

// candidatesFor returns the connections that may run a saved call, oldest first. A connection in memory still has
// the secrets that were typed for it, and these all have the same: those of the connection that the call was saved
// from, or else the only ones that are in use.
func (w *Workspace) candidatesFor(order saved.Order) ([]candidate, error) {
	var all, complete, deciding []candidate
	key := saved.Key(order.Profile)
	for _, c := range w.Connections() {
		if s := c.Status(); saved.Key(s.Profile) == key {
			all = append(all, candidate{c, s.Profile, s.State.Alive()})
		}
	}
	for _, c := range all {
		// A configured server that was read from the store has only its name.
		if t := c.profile.Target; len(c.profile.Missing()) == 0 && (t.URL != "" || len(t.Command) > 0 || c.profile.Demo != "") {
			complete = append(complete, c)
		}
	}
	if len(complete) == 0 {
		return all, nil
	}
	for _, decides := range []func(candidate) bool{
		func(c candidate) bool { return c.ID == order.Origin },
		func(c candidate) bool { return c.alive },
		func(candidate) bool { return true },
	} {
		if len(deciding) == 0 {
			deciding = slices.DeleteFunc(slices.Clone(complete), func(c candidate) bool { return !decides(c) })
		}
	}
	differs := func(c candidate) bool { return !sameCredentials(c.profile, deciding[0].profile) }
	if slices.ContainsFunc(deciding, differs) {
		return nil, errWhichSecrets
	}
	return slices.DeleteFunc(complete, differs), nil
}

// sameCredentials compares the parts of two profiles by which a server can tell who is calling.
func sameCredentials(a, b connect.Profile) bool {
	s, t := a.Target, b.Target
	return (s.URL == t.URL || a.Demo != "") && slices.Equal(s.Command, t.Command) && maps.Equal(s.Env, t.Env) && maps.EqualFunc(s.Header, t.Header, slices.Equal) &&
		a.ClientCert == b.ClientCert && a.ClientKey == b.ClientKey
}

// scrub masks the secrets that the latest attempt to connect knows.
func (c *Connection) scrub(text string) string {
	conn := c.current()
	if conn == nil {
		return text
	}
	return conn.Scrub(text)
}

// transcripts is the saved.Transcripts of a workspace. It brings no connection into memory.
type transcripts struct{ *Workspace }

func (w transcripts) Call(ctx context.Context, connection, id string) (calls.Status, error) {
	for _, c := range w.Connections() {
		if c.ID == connection {
			return c.Call(ctx, id)
		}
	}
	return w.History.Traffic(connection).Call(ctx, id)
}

func (w transcripts) Evidence(ctx context.Context, connection string, call calls.Status) ([]*transcript.Entry, error) {
	return w.History.Traffic(connection).Evidence(ctx, call)
}
