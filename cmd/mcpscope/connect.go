package main

import (
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// prepare returns a connection that writes to sink, which may be nil, and prints what --debug asks for.
func (a *app) prepare(settings *config.Config, f *targetFlags, p connect.Profile, sink transcript.Sink) (*connect.Connection, error) {
	out := connect.Output{Sink: sink, Inspector: conformance.Inspector{}}
	if f.debug {
		wire := present.NewWire(a.notes())
		out.Sink, out.Stderr = wire, wire.Stderr
		if sink != nil {
			out.Sink = transcript.Sinks{sink, wire}
		}
	}
	conn, err := connect.ForCommandLine(settings).Prepare(p, out)
	if err != nil {
		return nil, err
	}
	a.notes().Mask(conn.Scrub)
	if conn.Account() != nil {
		a.attachTerminal(conn.Account())
	}
	return conn, nil
}

// open returns the run's client, and prints its warnings and the server's log to stderr.
func (a *app) open(run *oneShot) (*mcp.Client, error) {
	wantsLog := run.conn.Profile().LogLevel != ""
	client, err := run.conn.Open(run.ctx, connect.ClientOptions{Decline: true, OnEvent: func(e mcp.Event) {
		switch {
		case e.Kind == mcp.Warned:
			a.notes().Findings(e.Finding)
		case e.Kind == mcp.Declined:
			a.notes().Warn("the server sent %s. %s", e.Message.Method, e.Text)
		case e.Kind == mcp.Notified && wantsLog && e.Message.Method == "notifications/message":
			a.notes().Event(e)
		}
	}})
	if err == nil {
		client.AwaitRoots(run.ctx)
	}
	return client, err
}
