package cause

import (
	"context"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
)

// OpenWatched opens a client while watch looks for the reason why that takes long. If watch finds one first, the
// handshake is given up, with an *Error. watch must return when its context ends.
func OpenWatched(ctx context.Context, conn *connect.Connection, options connect.ClientOptions,
	watch func(context.Context) (finding.Finding, bool)) (*mcp.Client, error) {
	opening, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	watching, stopWatching := context.WithCancel(ctx)
	var root finding.Finding
	var found bool
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		root, found = watch(watching)
		found = found && watching.Err() == nil
		if found {
			giveUp(&transport.Error{Kind: transport.Timeout, Message: "The handshake was given up. " + root.Title})
		}
	}()
	client, err := conn.Open(opening, options)
	stopWatching()
	<-watched
	if !found || err == nil {
		return client, err
	}
	if root.Entries == nil {
		root.Entries = Failure{Err: err}.Transport().Entries
	}
	return nil, &Error{Cause: root, Err: err}
}
