package replay

import (
	"errors"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Call is one thing that the client wanted, with all the exchanges that it took: the rounds of
// input, and the polling of a task.
type Call struct {
	Method    string
	Params    rawjson.Value // without _meta, task, and the state of a later round
	AsTask    bool
	TaskID    string
	Exchanges []*Exchange
	// Outcome is an object with the last "result" or "error". It is absent if the recording ends before it.
	Outcome rawjson.Value
}

// Subject returns the tool, prompt or URI that the call is about, if any.
func (c *Call) Subject() string { return c.Exchanges[0].Request.Subject() }

// Label returns the method with its subject.
func (c *Call) Label() string { return strings.TrimSpace(c.Method + " " + c.Subject()) }

// OutcomeOf returns what came of a request in the form of Call.Outcome.
func OutcomeOf(result mcp.Result, err error) rawjson.Value {
	failure, _ := errors.AsType[*jsonrpc.Error](err)
	return outcomeOf(result.Value, failure)
}

func outcomeOf(result rawjson.Value, failure *jsonrpc.Error) rawjson.Value {
	switch {
	case failure != nil:
		return rawjson.Object(rawjson.M("error", failure.Raw))
	case result.Exists():
		return rawjson.Object(rawjson.M("result", result))
	}
	return nil
}

func bare(params rawjson.Value) rawjson.Value {
	if !params.IsObject() {
		return params
	}
	var members []rawjson.Member
	for key, value := range params.Members() {
		if key != "_meta" && key != "task" && key != "inputResponses" && key != "requestState" {
			members = append(members, rawjson.M(key, value))
		}
	}
	return rawjson.Object(members...)
}

func isRetry(params rawjson.Value) bool {
	return params.Get("inputResponses").Exists() || params.Get("requestState").Exists()
}

func needsInput(result rawjson.Value) bool {
	return result.Get("resultType").Text() == "input_required"
}

// taskOf returns the id of the task that a reply stands for, or "".
func taskOf(x *Exchange) string {
	if x.result().Get("resultType").Text() == "task" {
		return x.result().Get("taskId").Text()
	}
	if x.Request.Params.Get("task").Exists() {
		return x.result().Get("task").Get("taskId").Text()
	}
	return ""
}

func (r *Recording) foldCalls() {
	tasks, interrupted := map[string]*Call{}, map[string]*Call{}
	round := func(m *jsonrpc.Message, state rawjson.Value) string {
		return m.Method + bare(m.Params).Canonical() + state.Canonical()
	}
	for _, x := range r.Exchanges {
		m := x.Request
		if isHandshake(m.Method) || x.refused() {
			continue
		}
		if c := tasks[m.Params.Get("taskId").Text()]; c != nil && strings.HasPrefix(m.Method, "tasks/") {
			r.extend(c, x)
			c.followTask(x)
			continue
		}
		var c *Call
		if isRetry(m.Params) {
			key := round(m, m.Params.Get("requestState"))
			c = interrupted[key]
			delete(interrupted, key)
		}
		if c == nil {
			c = &Call{Method: m.Method, Params: bare(m.Params), AsTask: m.Params.Get("task").Exists()}
			r.Calls = append(r.Calls, c)
		}
		r.extend(c, x)
		switch c.TaskID = taskOf(x); {
		case c.TaskID != "":
			tasks[c.TaskID] = c
			c.followTask(x)
		case needsInput(x.result()):
			interrupted[round(m, x.result().Get("requestState"))] = c
		case x.Reply != nil:
			c.Outcome = outcomeOf(x.Reply.Result, x.Reply.Error)
		}
	}
}

// extend adds an exchange to a call, and notes the questions that its request answers.
func (r *Recording) extend(c *Call, x *Exchange) {
	for key, answer := range x.Request.Params.Get("inputResponses").Members() {
		for i := len(c.Exchanges) - 1; i >= 0; i-- {
			if asked := c.Exchanges[i].result().Get("inputRequests").Get(key); asked.Exists() {
				r.Questions = append(r.Questions, &Question{Method: asked.Get("method").Text(), Params: asked.Get("params"), Answer: answer})
				break
			}
		}
	}
	c.Exchanges, x.Call = append(c.Exchanges, x), c
}

func (c *Call) followTask(x *Exchange) {
	switch state := x.result(); {
	case x.Reply == nil:
	case x.Request.Method == "tasks/result":
		c.Outcome = outcomeOf(x.Reply.Result, x.Reply.Error)
	case state.Get("error").Exists():
		c.Outcome = outcomeOf(nil, jsonrpc.ReadError(state.Get("error")))
	case state.Get("result").Exists():
		c.Outcome = outcomeOf(state.Get("result"), nil)
	}
}
