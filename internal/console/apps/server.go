package apps

import (
	"cmp"
	"errors"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/text/suggest"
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
		r.noteCall(q, name)
		r.inTurn(func() {
			tools, open, allowed := r.opts.Server.Tools(r.ctx), r.opts.Server.IsOpen(), false
			r.ifAlive(func() { allowed = r.admit(q, name, cmp.Or(tools, &mcp.List{}), open) })
			if allowed {
				r.passOnCall(q)
			}
		})
	}
}

// inTurn runs work without the lock, after all earlier work. So an app's requests are started in their order.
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

// admit reports whether a call may go to the server now. If not, it is refused or waits for the user.
func (r *Run) admit(q *request, name string, tools *mcp.List, open bool) bool {
	tool, listed := tools.Find(name)
	if !listed {
		tool = mcp.Item{Kind: mcp.Tools, Key: name}
	}
	if !listed && len(tools.Items) > 0 {
		r.report(observed("unlisted tool"), conformance.AppFault(conformance.AppToolUnlisted, name, "The server does not list %.100q%s", name, cmp.Or(suggest.Hint(name, tools.Keys()), ".")))
	}
	meta := tool.Raw.Get("_meta")
	switch {
	case !app.LinkOf(meta).ForApp:
		r.refuse(q, codeRefused, "The tool is not visible to apps.", conformance.AppFault(conformance.AppToolNotVisible, name,
			"The visibility of %.100s is %s, so hosts must refuse the call.", name, meta.Get("ui").Get("visibility").Excerpt(100)))
	case !open:
		r.refuseUnsent(q, "the connection is not open", open)
	case r.opts.Trust.allows(tool):
		return true
	default:
		q.approval = &Approval{ID: q.draft.ID(), Tool: tool, Arguments: q.Params.Get("arguments")}
	}
	return false
}

func (r *Run) refuseUnsent(q *request, why string, open bool) {
	r.status.NotOpen = !open
	r.refuse(q, jsonrpc.CodeInternalError, "The host did not send the request: "+why+".")
}

func (r *Run) allow(q *request) {
	q.approval = nil
	r.inTurn(func() { r.passOnCall(q) })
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
		r.allow(q)
	default:
		r.opts.Trust.allow(asked.Tool.Key)
		for _, other := range r.requests {
			if other.approval != nil && other.approval.Tool.Key == asked.Tool.Key {
				r.allow(other)
			}
		}
	}
}

// passOnCall sends only the name and the arguments, which are what the user is shown.
func (r *Run) passOnCall(q *request) {
	r.passOn(q, mcp.CallTool(q.Params.Get("name").Text(), q.Params.Get("arguments")))
}

// passOn sends a request to the server, and its answer to the app. The call goes on if the app is stopped.
// It runs without the lock: see inTurn.
func (r *Run) passOn(q *request, sent mcp.Request) {
	if !r.awaits(q) {
		return
	}
	if token := q.Params.Get("_meta").Get("progressToken"); token.Exists() {
		sent.Observe = func(e mcp.Event) {
			if _, isProgress := e.Progress(); isProgress {
				r.ifAlive(func() { r.tellProgress(q, e.Message.Params.With("progressToken", token)) })
			}
		}
	}
	call, err := r.opts.Server.Start(r.ctx, sent)
	if err != nil {
		open := r.opts.Server.IsOpen()
		r.ifAlive(func() { r.refuseUnsent(q, err.Error(), open) })
		return
	}
	r.ifAlive(func() { q.call, r.status.NotOpen = call, false })
	go func() {
		select {
		case <-call.Done():
			r.ifAlive(func() { r.passBack(q, call.Status()) })
		case <-r.ctx.Done():
		}
	}()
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
