package cause

import (
	"context"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

// StartWait bounds one handshake in an experiment, with the start of its process.
const StartWait = 6 * time.Second

// Works reports whether the handshake succeeds with a change. Nobody is told of that client's events.
func (a Attempt) Works(ctx context.Context, timeout time.Duration, change func(*connect.ClientOptions)) (mcp.Info, bool) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options := a.Options
	options.OnProcess, options.OnEvent, options.Listen, options.NoStream = nil, nil, false, true
	options.Separate = true
	change(&options)
	client, err := a.Conn.Open(ctx, options)
	if err != nil {
		return mcp.Info{}, false
	}
	client.Close()
	return client.Info(), true
}

// CapabilityRefused is found by TryCapabilities.
var CapabilityRefused = Kind{Code: "capability-refused", Step: Connect, Spec: Spec + "basic/versioning",
	Title: "The server fails on the capabilities that current clients announce.", Fix: "Ignore the members that it does not know. Upgrading the server's SDK usually does that."}

// TryCapabilities takes a handshake that has failed. It makes one that announces nothing, and then the first again.
func TryCapabilities(ctx context.Context, a Attempt, timeout time.Duration) (f finding.Finding, found bool) {
	if a.Options.Ask == nil && !a.Options.Advertise.Exists() {
		return f, false
	}
	a.Progress.Say("Trying the handshake without capabilities")
	info, works := a.Works(ctx, timeout, func(o *connect.ClientOptions) { o.Advertise = rawjson.Object() })
	if !works {
		return f, false
	}
	_, worksAgain := a.Works(ctx, replyWait+2*info.Took, func(*connect.ClientOptions) {})
	return CapabilityRefused.Finding(nil, `The handshake fails with a capability such as "elicitation": {"form": {}, "url": {}}, and succeeds with none.`), !worksAgain && ctx.Err() == nil
}

const replyWait = time.Second
