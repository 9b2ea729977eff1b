package workspace

import (
	"context"
	"errors"
	"slices"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
)

// StartCheck begins a conformance check, unless one is running. A connection that has failed can be checked too.
func (c *Connection) StartCheck(without []string) error {
	return c.startRun(func(conn *connect.Connection) error { return c.Check.Start(conn, without) })
}

// startRun gives a job a connection of its own to the same server, unless this one has ended. start must close it.
func (c *Connection) startRun(start func(*connect.Connection) error) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.Status().State == Ended {
		return ErrNotOpen
	}
	conn, err := c.prepareAgain()
	if err != nil {
		return err
	}
	return start(conn)
}

// StartReplay sends a recording's requests to the server of a connection, with that connection's credentials.
// from chooses among the recording's servers, as for recording.Read.
func (w *Workspace) StartReplay(ctx context.Context, of, against *Connection, from string, ignore []string) error {
	conn, err := against.prepareAgain()
	if err != nil {
		return err
	}
	recorded, err := recording.Read(w.History.Entries(ctx, history.Query{Connection: of.ID}), from)
	if err != nil {
		conn.Close()
		return err
	}
	return w.Replay.Start(runs.ReplayRequest{Of: of.ID, Against: against.ID, Label: against.Status().Label, Ignore: ignore}, recorded, conn)
}

// ReplayTargets returns the servers to offer for a replay: those that are connected, then the recent ones.
func (w *Workspace) ReplayTargets(ctx context.Context) (servers []store.Connection) {
	for _, c := range slices.Backward(w.Connections()) {
		if s := c.Status(); s.State.Alive() {
			servers = append(servers, s.Connection)
		}
	}
	recent, _ := w.History.Recent(ctx) // the page says why the store cannot be read
	for _, record := range recent {
		if !slices.ContainsFunc(servers, func(s store.Connection) bool { return s.Endpoint == record.Endpoint }) {
			servers = append(servers, record)
		}
	}
	return servers
}

// SaveCall keeps a call that has ended under a name.
func (c *Connection) SaveCall(ctx context.Context, id, name string) error {
	call, err := c.Call(ctx, id)
	switch {
	case err != nil:
		return err
	case c.Source != transcript.Live:
		return errors.New("this is a recording, with no server to call: replay it, or export it")
	case call.Running:
		return errors.New("the call is still running: save it when it has ended")
	}
	evidence, err := c.Traffic.Evidence(ctx, call)
	if err != nil {
		return err
	}
	return c.ws.Saved.Save(ctx, name, c.Status().Profile, call, evidence)
}
