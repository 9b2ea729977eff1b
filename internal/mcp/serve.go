package mcp

import (
	"context"
	"errors"
	"fmt"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// errWithdrawn ends a request that the server has cancelled. It gets no response.
var errWithdrawn = errors.New("the server cancelled its request")

// openRequest is a request from the server that has no answer yet.
type openRequest struct{ cancel context.CancelCauseFunc }

// serve answers a request that the server sent as a message of its own.
func (c *Client) serve(m *jsonrpc.Message, during *call) {
	if rev := c.revision(); rev.Stateless {
		c.emit(Event{Kind: Declined, Message: m, Text: "Not answered: in " + rev.Name + " a client sends no responses."}, during)
		c.warn(finding.Finding{Code: "server-request", Title: fmt.Sprintf("The server sent the request %s.", m.Method),
			Detail: "In " + rev.Name + " a server sends no requests and a client no responses, so it was not answered.",
			Fix:    "Return an input_required result instead.", Spec: rev.Spec("basic/patterns/mrtr")}, during)
		c.ignore(m)
		return
	}
	question := m.Method == MethodElicit || m.Method == MethodSample
	parent := c.ctx
	if question {
		during = c.askingCall(m, during)
	}
	if question && during != nil {
		parent = during.ctx
		if err := during.countQuestion(c.opts.Limits.InputRounds); err != nil {
			during.cancel(err)
		}
	}
	answerer := c.answererOf(m.Method, during)
	needsUser := question && answerer != nil && answerer.opts.Ask != nil
	release, crossed := c.inbox.admit(len(m.Raw), needsUser)
	if crossed != nil {
		c.warn(finding.Finding{Code: "server-request-flood", Title: fmt.Sprintf("The server has %v. The others are not answered.", crossed),
			Fix: "Make the server read each response, and wait for it before it sends many more requests."}, during)
		c.ignore(m)
		return
	}
	ctx, done := c.open(parent, m.ID)
	respond := func() {
		defer release()
		defer done()
		if c.ctx.Err() != nil {
			return
		}
		if answerer == nil {
			c.emit(Event{Kind: Declined, Message: m, Text: fmt.Sprintf("Refused: %v.", errWhoseQuestion)}, nil)
			c.respond(m, nil, ErrRefused, nil)
			return
		}
		result, err := answerer.answer(ctx, m, during)
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			c.ignore(m)
		} else {
			c.respond(m, result, err, during)
		}
	}
	if needsUser {
		c.spawn(respond)
	} else if c.inbox.add(respond) {
		c.spawn(c.inbox.work)
	}
}

// askingCall returns the call that a question belongs to, or nil if it belongs to the connection
// because that cannot be known. onWire is the call that the transport found, or nil.
func (c *Client) askingCall(m *jsonrpc.Message, onWire *call) *call {
	if task := m.Params.Get("_meta").Get(revision.MetaRelatedTask).Get("taskId").Text(); task != "" {
		if k := c.findCall(func(k *call) bool { return k.hasTask(task) }); k != nil {
			return k
		}
	}
	if onWire != nil {
		return onWire
	}
	// A task has no open request between its polls.
	if running := c.callsThatMayAsk(); len(running) == 1 {
		return running[0]
	}
	return nil
}

// open returns the context of a request from the server, which ends if the server withdraws it.
func (c *Client) open(parent context.Context, id rawjson.Value) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(parent)
	key, request := jsonrpc.Key(id), &openRequest{cancel}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.questions[key] = request
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		// The server may have used the id again.
		if c.questions[key] == request {
			delete(c.questions, key)
		}
	}
}

// withdraw ends a request that the server has cancelled, if it is open.
func (c *Client) withdraw(id rawjson.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if request := c.questions[jsonrpc.Key(id)]; request != nil {
		request.cancel(errWithdrawn)
	}
}

func (c *Client) ignore(m *jsonrpc.Message) {
	if stdio, ok := c.Conn().(*transport.Stdio); ok {
		stdio.Ignore(m)
	}
}

// codeUserRejected is the code that the spec's examples give to a refused sampling request.
const codeUserRejected = -1

func (c *Client) respond(request *jsonrpc.Message, result rawjson.Value, err error, during *call) {
	var response *jsonrpc.Message
	switch {
	case err == nil:
		task := request.Params.Get("_meta").Get(revision.MetaRelatedTask)
		if task.Exists() && result.IsObject() {
			result = result.With("_meta", result.Get("_meta").With(revision.MetaRelatedTask, task))
		}
		response = jsonrpc.NewResult(request.ID, result)
	case errors.Is(err, ErrRefused) || errors.Is(err, errQuestionEnded):
		response = jsonrpc.NewError(request.ID, codeUserRejected, err.Error(), nil)
	default:
		response = jsonrpc.NewError(request.ID, jsonrpc.CodeMethodNotFound, "Method not found: "+request.Method, nil)
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.opts.Limits.RequestTimeout)
	defer cancel()
	if during != nil {
		ctx = transcript.WithCall(ctx, during.id)
	}
	if during != nil && during.client != nil {
		ctx = transcript.WithScope(ctx, during.client.opts.Scope)
	}
	err = c.Conn().Send(ctx, transport.Request{Message: response, Header: versionHeader(c.Info()), Tag: during})
	if request.Method == MethodRoots {
		select {
		case c.rootsSent <- struct{}{}:
		default:
		}
	}
	if failure, ok := errors.AsType[*transport.Error](err); ok && failure.Status != 0 {
		c.warn(finding.Finding{Code: "response-refused", Title: "The server refused the answer to its own " + request.Method + ".",
			Detail: failure.Message, Entries: failure.Entries}, during)
	}
}
