package apps

import (
	"errors"
	"fmt"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// codeRefused is the error of a request that the user or the host does not allow.
const codeRefused = -32000

// maxRequests bounds an app's requests that wait for the user or the server.
const maxRequests = 32

// request is one of the app's.
type request struct {
	*jsonrpc.Message
	draft    *transcript.AppDraft
	approval *Approval   // while it waits for the user
	call     *calls.Call // once it is with the server
}

// receive takes a message from the app.
func (r *Run) receive(text []byte) {
	if int64(len(text)) > r.limits.AppMessageBytes {
		r.refuseLarge(text)
		return
	}
	m := r.read(text)
	if m == nil {
		return
	}
	r.seen.lastMethod = m.Method
	switch {
	case m.IsResponse():
		r.takeReply(m)
	case m.IsRequest():
		r.takeRequest(m)
	default:
		r.takeNotification(m)
	}
}

// read returns nil, after a finding, for a message that a host's SDK would drop.
func (r *Run) read(text []byte) *jsonrpc.Message {
	value, err := rawjson.Parse(text, r.limits.JSONDepth)
	if crossed, ok := errors.AsType[*limit.Error](err); ok {
		r.refuseText(transcript.KeepStart(text), "It was dropped: %v.", crossed)
		return nil
	}
	m := jsonrpc.First(value)
	switch {
	case value.IsString() && jsonrpc.First(value.TextBytes()) != nil:
		r.refuseText(text, "The message is a string of JSON. Hosts ignore it: post the object itself, without JSON.stringify.")
	case !value.IsObject():
		r.refuseText(text, "The message is %s; expected an object. Hosts ignore it.", value.Excerpt(100))
	case m == nil:
		r.noteOtherAPI(text, value)
		r.refuseText(text, "The message %s has no method, result or error. Hosts ignore it.", value.Excerpt(100))
	case m.Version.Text() != "2.0":
		r.refuseText(text, `The message lacks "jsonrpc": "2.0". Hosts ignore it.`)
	case m.ID.Exists() && !m.ID.IsString() && m.ID.Kind() != rawjson.NumberKind:
		r.refuseText(text, "id is %s; expected a string or a number. Hosts ignore the message.", m.ID.Excerpt(100))
	case m.Params.Exists() && !m.Params.IsObject():
		r.refuseText(text, "params is %s; expected an object. Hosts ignore the message.", m.Params.Excerpt(100))
	default:
		return m
	}
	return nil
}

// refuseText records a message that is not handled. Those with one format count as one fault.
func (r *Run) refuseText(text []byte, format string, args ...any) {
	f := conformance.AppFault(conformance.AppMessageMalformed, "", format, args...)
	f.Subject = limit.Text(format, 40)
	r.note(r.opts.Recorder.Single(text, false, f), f)
}

// malformed returns the finding for a wrong member of a message's params.
func malformed(m *jsonrpc.Message, member, expected string) finding.Finding {
	found := "missing"
	if value := m.Params.Get(member); value.Exists() {
		found = value.Excerpt(100)
	}
	f := conformance.AppFault(conformance.AppMessageMalformed, m.Method, "In %s, %s is %s; expected %s.", m.Method, member, found, expected)
	f.Pointer = "/params/" + member
	return f
}

func (r *Run) takeRequest(m *jsonrpc.Message) {
	var found []finding.Finding
	if r.status.State == Starting && !slices.Contains([]string{methodInitialize, transcript.MethodInitialize, "ping"}, m.Method) {
		found = append(found, conformance.AppFault(conformance.AppMessageEarly, "", "%.100s came before %s. A host may drop it.", m.Method, methodInitialize))
	}
	q := &request{Message: m, draft: r.opts.Recorder.Begin(m.Raw, false, found...)}
	r.note(q.draft.ID(), found...)
	r.requests = append(r.requests, q)
	if len(r.requests) > maxRequests {
		crossed := &limit.Error{What: "more requests wait for an answer", Limit: fmt.Sprint(maxRequests)}
		r.refuse(q, codeRefused, "Too many requests wait for an answer.",
			conformance.AppFault(conformance.AppMessageLimit, "requests", "%.100s was refused, because %v.", m.Method, crossed))
		return
	}
	r.handle(q)
}

// succeed answers a request with a result.
func (r *Run) succeed(q *request, result rawjson.Value, found ...finding.Finding) {
	r.reply(q, jsonrpc.NewResult(q.ID, result), found)
}

// refuse answers a request with an error.
func (r *Run) refuse(q *request, code int64, message string, found ...finding.Finding) {
	r.reply(q, jsonrpc.NewError(q.ID, code, message, nil), found)
}

// refuseParams answers a request whose params have a fault.
func (r *Run) refuseParams(q *request, member, expected string) {
	f := malformed(q.Message, member, expected)
	r.refuse(q, jsonrpc.CodeInvalidParams, f.Detail, f)
}

func (r *Run) reply(q *request, reply *jsonrpc.Message, found []finding.Finding) {
	if r.forget(q) {
		q.draft.Reply(reply, found...)
		r.note(q.draft.ID(), found...)
		r.post(reply)
		r.diagnoseSoon()
	}
}

// forget reports whether the request was still waiting.
func (r *Run) forget(q *request) bool {
	i := slices.Index(r.requests, q)
	if i >= 0 {
		r.requests = slices.Delete(r.requests, i, i+1)
	}
	return i >= 0
}

// dropRequests ends the requests that wait, without an answer. keep may be nil.
func (r *Run) dropRequests(why *transcript.Failure, keep *request) {
	r.requests = slices.DeleteFunc(r.requests, func(q *request) bool {
		if q != keep {
			q.draft.Fail(why)
		}
		return q != keep
	})
}

// asks reports whether a request waits for the user.
func (r *Run) asks() bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool { return q.approval != nil })
}

// cancelRequest gives up the request with an id, at the app's wish.
func (r *Run) cancelRequest(id rawjson.Value) {
	i := slices.IndexFunc(r.requests, func(q *request) bool { return jsonrpc.Key(q.ID) == jsonrpc.Key(id) })
	if i < 0 {
		return
	}
	q := r.requests[i]
	r.forget(q)
	q.draft.Fail(&transcript.Failure{Kind: transcript.CancelledKind, Message: "The app cancelled the request."})
	if q.call != nil {
		go q.call.Stop() // it ends when the server has been told
	}
}
