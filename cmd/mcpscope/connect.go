package main

import (
	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// debugSink adds to a sink, which may be nil, the printer that --debug asks for.
func (a *app) debugSink(f *targetFlags, sink transcript.Sink) (transcript.Sink, *present.Wire) {
	if !f.debug {
		return sink, nil
	}
	wire := present.NewWire(a.notes())
	if sink == nil {
		return wire, wire
	}
	return transcript.Sinks{sink, wire}, wire
}

// connect makes the run's connection, and says on stderr what its results will not show.
func (a *app) connect(run *oneShot) (*mcp.Client, error) {
	options := run.options
	options.OnEvent = func(e mcp.Event) {
		switch {
		case e.Kind == mcp.Warned:
			a.notes().Findings(e.Finding)
		case e.Kind == mcp.Declined:
			a.notes().Warn("the server sent %s. %s", e.Message.Method, e.Text)
		case e.Kind == mcp.Notified && options.LogLevel != "" && e.Message.Method == "notifications/message":
			a.notes().Event(e)
		}
		run.options.OnEvent(e)
	}
	client, err := mcp.Connect(run.ctx, options)
	if err == nil {
		client.AwaitRoots(run.ctx)
	}
	return client, err
}
