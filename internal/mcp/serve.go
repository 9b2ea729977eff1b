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

// maxOpenQuestions bounds the requests from a server that are being answered at once.
const maxOpenQuestions = 256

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
	interactive := m.Method == MethodElicit || m.Method == MethodSample
	if during == nil && interactive {
		// Servers often ask on the standalone stream, where nothing names the call.
		during = c.findCall(func(k *call) bool { return k.id != "" })
	}
	parent := c.ctx
	if during != nil && interactive {
		parent = during.ctx
		if err := during.countQuestion(c.opts.Limits.InputRounds); err != nil {
			during.cancel(err)
		}
	}
	ctx, cancel := context.WithCancel(parent)
	key := jsonrpc.Key(m.ID)
	c.mu.Lock()
	flooded := len(c.questions) >= maxOpenQuestions
	if !flooded {
		c.questions[key] = cancel
	}
	c.mu.Unlock()
	if flooded {
		cancel()
		c.warn(finding.Finding{Code: "server-request-flood",
			Title: fmt.Sprintf("The server has more than %d requests open. The others are not answered.", maxOpenQuestions)}, during)
		c.ignore(m)
		return
	}
	c.spawn(func() {
		defer cancel()
		result, err := c.answer(ctx, m, during)
		if c.closeQuestion(m.ID) {
			c.respond(m, result, err, during)
		} else {
			c.ignore(m)
		}
	})
}

// closeQuestion drops an open request from the server, and reports whether it was open.
func (c *Client) closeQuestion(id rawjson.Value) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel, open := c.questions[jsonrpc.Key(id)]
	if open {
		cancel()
		delete(c.questions, jsonrpc.Key(id))
	}
	return open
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
