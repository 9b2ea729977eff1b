package web

import (
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/store"
	"mcpscope/views"
)

func (v *visit) showReplay() error {
	p, typed := v.page("Replay", "/replay"), v.draft().Values
	r := views.Replay{Target: typed.Get("target"), Ignore: typed.Get("ignore")}
	if last := v.ws.Replay(); last.Of == v.conn.ID {
		r.Replay, p.Waiting = last, last.Running && len(last.Confirm) == 0
		if typed == nil {
			r.Ignore = strings.Join(last.Ignore, "\n")
		}
	}
	// A file may be a stranger's, so only a tap's server is put in the form.
	if c := p.Connection; typed == nil && c.Source == transcript.Tap && p.Allows(connect.SeeMachine) && !strings.Contains(c.Endpoint, redact.Masked) {
		r.Target = c.Endpoint
	}
	for _, c := range slices.Backward(v.ws.Connections()) {
		if s := c.Status(); s.State.Alive() {
			r.Servers = append(r.Servers, store.Connection{ID: s.ID, Label: s.Label, Endpoint: s.Endpoint})
		}
	}
	recent, _ := v.ws.Recent(v.ctx, recentTargets)
	for _, record := range recent {
		if !slices.ContainsFunc(r.Servers, func(s store.Connection) bool { return s.Endpoint == record.Endpoint }) {
			r.Servers = append(r.Servers, record)
		}
	}
	return v.show(views.ReplayPage(p, r))
}

func (v *visit) startReplay() error {
	against, err := v.replayTarget()
	if err == nil {
		err = v.ws.StartReplay(v.ctx, v.conn, against, strings.Split(v.field("ignore"), "\n"))
	}
	return v.report(v.in("/replay"), err, "")
}

func (v *visit) replayTarget() (*workspace.Connection, error) {
	if id := v.field("against"); id != "" {
		return v.ws.Connection(v.ctx, id)
	}
	p, err := v.readProfile()
	if err != nil {
		return nil, err
	}
	return v.ws.Prepare(p), nil
}

func (v *visit) confirmReplay() error {
	started, _ := strconv.ParseInt(v.field("replay"), 10, 64)
	return v.report(v.in("/replay"), v.ws.ConfirmReplay(v.ctx, started, v.field("send") == "yes"), "")
}

func (v *visit) stopReplay() error {
	v.ws.StopReplay()
	return v.redirect(v.in("/replay"))
}
