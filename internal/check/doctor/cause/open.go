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
	watch func(context.Context) (finding.Finding, bool)) (client *mcp.Client, err error) {
	err = Watch(ctx, func(ctx context.Context) (err error) {
		client, err = conn.Open(ctx, options)
		return err
	}, watch)
	return client, err
}

// Watch is OpenWatched for any work.
func Watch(ctx context.Context, work func(context.Context) error, watch func(context.Context) (finding.Finding, bool)) error {
	working, giveUp := context.WithCancelCause(ctx)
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
			giveUp(&transport.Error{Kind: transport.Timeout, Message: "The wait was given up. " + root.Title})
		}
	}()
	err := work(working)
	stopWatching()
	<-watched
	if !found || err == nil {
		return err
	}
	if root.Entries == nil {
		root.Entries = Failure{Err: err}.Transport().Entries
	}
	return &Error{Cause: root, Err: err}
}
