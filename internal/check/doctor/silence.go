package doctor

import (
	"context"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// watched runs a request of the walk. On stdio it gives up as soon as it can show why no reply will come, with a *cause.Error.
func (w *walk) watched(ctx context.Context, method string, request func(context.Context) error) error {
	stdio, isStdio := w.client.Conn().(*transport.Stdio)
	if !isStdio {
		return request(ctx)
	}
	return cause.Watch(ctx, request, func(ctx context.Context) (f finding.Finding, found bool) {
		began, repeated := time.Now(), method != mcp.Tools.Method
		for !found && transport.Sleep(ctx, time.Second) {
			w.Progress.Say("Waiting for the reply to %s (%s)", method, time.Since(began).Truncate(time.Second))
			f, found = local.ExplainSilence(stdio)
			if !found && !repeated && time.Since(began) > experimentTimeout {
				f, found = tryListAgain(ctx, w.client)
				repeated = true
			}
		}
		return f, found
	})
}

// tryListAgain reports whether tools/list is answered at once while the same request from before still is not.
func tryListAgain(ctx context.Context, client *mcp.Client) (finding.Finding, bool) {
	message, _ := client.Prepare(mcp.Tools.Method, nil)
	answered := answers(ctx, client, transport.RawRequest{Body: message.Raw}, time.Second)
	return requestLost.Finding(nil, "tools/list got no reply when it followed notifications/initialized. Sent on its own, it was answered at once."),
		answered && transport.Sleep(ctx, 3*experimentTimeout)
}

func answers(ctx context.Context, client *mcp.Client, r transport.RawRequest, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, _ := client.Conn().Raw(ctx, r)
	return reply != nil && reply.Reply != nil
}

// tryIDZero finds a server that answers our requests, which are counted from 1, and not the first of most other clients.
func tryIDZero(ctx context.Context, client *mcp.Client) (f finding.Finding, found bool) {
	withID := func(id rawjson.Value) bool {
		message, header := cause.HarmlessRequest(client)
		if id.Exists() {
			message = jsonrpc.NewRequest(id, message.Method, message.Params)
		}
		return answers(ctx, client, transport.RawRequest{Header: header, Body: message.Raw}, time.Second/2+client.Info().Took/2)
	}
	if zero := rawjson.Int(0); withID(zero) || !withID(nil) || withID(zero) || !withID(nil) {
		return f, false
	}
	return zeroIgnored.Finding(nil, "A harmless request gets no reply with the id 0, and is answered with any other."), true
}
