package apps

import (
	"cmp"
	"errors"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func (r *Run) callTool(q *request) {
	name, arguments := q.Params.Get("name").Text(), q.Params.Get("arguments")
	switch {
	case name == "":
		r.refuseParams(q, "name", "a tool's name")
	case arguments.Exists() && !arguments.IsObject():
		r.refuseParams(q, "arguments", "an object")
	default:
		r.inTurn(func() {
			// The list may be being read again.
			tool := mcp.Item{Kind: mcp.Tools, Key: name}
			if tools := r.opts.Server.Tools(r.ctx); tools != nil {
				if listed, found := tools.Find(name); found {
					tool = listed
				}
			}
			r.ifAlive(func() { r.admit(q, tool) })
		})
	}
}

// inTurn runs work without the lock, after all earlier work. So the server gets an app's requests in their order.
func (r *Run) inTurn(work func()) {
	earlier, done := r.lastTurn, make(chan struct{})
	r.lastTurn = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		work()
	}()
}

// admit decides whether a call is refused, waits for the user, or goes to the server.
func (r *Run) admit(q *request, tool mcp.Item) {
	meta := tool.Raw.Get("_meta")
	switch {
	case !app.LinkOf(meta).ForApp:
		r.refuse(q, codeRefused, "The tool is not visible to apps.", conformance.AppFault(conformance.AppToolNotVisible, tool.Key,
			"The visibility of %.100s is %s, so hosts must refuse the call.", tool.Key, meta.Get("ui").Get("visibility").Excerpt(100)))
	case r.opts.Trust.allows(tool):
		r.passOnCall(q)
	default:
		q.approval = &Approval{ID: q.draft.ID(), Tool: tool, Arguments: q.Params.Get("arguments")}
	}
}

func (r *Run) answer(id string, choice Choice) {
	i := slices.IndexFunc(r.requests, func(q *request) bool { return q.approval != nil && q.approval.ID == id })
	if i < 0 {
		return
	}
	q := r.requests[i]
	switch asked := *q.approval; {
	case choice != AllowOnce && choice != AllowForApp:
		r.refuse(q, codeRefused, "The user did not allow it.")
	case asked.Link != "":
		r.succeed(q, rawjson.Object())
	case choice == AllowOnce:
		r.passOnCall(q)
	default:
		r.opts.Trust.allow(asked.Tool.Key)
		for _, other := range r.requests {
			if other.approval != nil && other.approval.Tool.Key == asked.Tool.Key {
				r.passOnCall(other)
			}
		}
	}
}

// passOnCall sends only the name and the arguments, which are what the user is shown.
func (r *Run) passOnCall(q *request) {
	r.passOn(q, mcp.CallTool(q.Params.Get("name").Text(), q.Params.Get("arguments")))
}

// passOn sends a request to the server, and its answer to the app. The call goes on if the app is stopped.
func (r *Run) passOn(q *request, sent mcp.Request) {
	q.approval = nil
	if token := q.Params.Get("_meta").Get("progressToken"); token.Exists() {
		sent.Observe = func(e mcp.Event) {
			if _, isProgress := e.Progress(); isProgress {
				r.ifAlive(func() { r.tellProgress(q, e.Message.Params.With("progressToken", token)) })
			}
		}
	}
	r.inTurn(func() {
		if !r.awaits(q) {
			return
		}
		call, err := r.opts.Server.Start(r.ctx, sent)
		if err != nil {
			r.ifAlive(func() { r.refuse(q, jsonrpc.CodeInternalError, "The host did not send the request: "+err.Error()+".") })
			return
		}
		r.ifAlive(func() { q.call = call })
		go func() {
			select {
			case <-call.Done():
				r.ifAlive(func() { r.passBack(q, call.Status()) })
			case <-r.ctx.Done():
			}
		}()
	})
}

func (r *Run) awaits(q *request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.requests, q)
}

// maxUnsent is the number of messages that the page has not fetched, from which progress is left out.
const maxUnsent = 100

func (r *Run) tellProgress(q *request, params rawjson.Value) {
	if slices.Contains(r.requests, q) && len(r.outbox.messages) < maxUnsent {
		r.notify(transcript.MethodProgress, params)
	}
}

func (r *Run) passBack(q *request, s calls.Status) {
	if refusal, ok := errors.AsType[*jsonrpc.Error](s.Err); ok {
		r.reply(q, jsonrpc.NewError(q.ID, refusal.Code, refusal.Message, refusal.Data), nil)
	} else if s.Result.Value.Exists() {
		r.succeed(q, s.Result.Value)
	} else {
		r.refuse(q, jsonrpc.CodeInternalError, whyNoResult(s))
	}
}

// whyNoResult leaves out the text of a transport's error, which may tell a stranger's script about this machine.
func whyNoResult(s calls.Status) string {
	if refusal, ok := errors.AsType[*jsonrpc.Error](s.Err); ok {
		return refusal.Error()
	}
	if s.Result.Outcome == transcript.Cancelled {
		return "The call was cancelled."
	}
	return "The call ended without a result (" + string(cmp.Or(s.Result.Outcome, transcript.Failed)) + ")."
}
