package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Call is one thing that the client wanted, with all the exchanges that it took: the rounds of
// input, and the polling of a task.
type Call struct {
	Method    string
	Params    rawjson.Value // see BareParams
	AsTask    bool          // the client asked for a task
	Task      *Task         // its latest state, or nil
	Exchanges []*Exchange
	Questions []*Question // those in input_required results that the client answered
	Ending
}

// Subject returns the tool, prompt or URI that the call is about, if any.
func (c *Call) Subject() string { return c.Exchanges[0].Request.Subject() }

// Label returns the method with its subject.
func (c *Call) Label() string { return strings.TrimSpace(c.Method + " " + c.Subject()) }

func (c *Call) Last() *Exchange { return c.Exchanges[len(c.Exchanges)-1] }

// Deciding returns the exchange whose entry holds the call's outcome: its last round, or the one that started its task.
func (c *Call) Deciding() *Exchange {
	for _, x := range slices.Backward(c.Exchanges) {
		if x.Request.Method == c.Method {
			return x
		}
	}
	return c.Exchanges[0]
}

// Findings returns those of all its exchanges.
func (c *Call) Findings() []finding.Finding {
	var lists [][]finding.Finding
	for _, x := range c.Exchanges {
		lists = append(lists, x.Findings)
	}
	return MergeFindings(lists...)
}

// Entries returns the ids of the entries with the call's requests.
func (c *Call) Entries() []string {
	var ids []string
	for _, x := range c.Exchanges {
		ids = append(ids, x.Entry)
	}
	return ids
}

// NeedsInput reports whether the last reply asks for another round.
func (c *Call) NeedsInput() bool {
	return ResultType(c.Last().Request, c.Last().Result()) == InputRequired
}

// ResultType returns a result's resultType. It has a meaning only in the stateless revisions, and is "" in others.
func ResultType(request *jsonrpc.Message, result rawjson.Value) string {
	if !IsStateless(request) {
		return ""
	}
	return result.Get("resultType").Text()
}

// InputRequired is the ResultType with which a server asks for another round of a call.
const InputRequired = "input_required"

// IsLaterRound reports whether a request's parameters answer an input_required result.
func IsLaterRound(params rawjson.Value) bool {
	return params.Get("inputResponses").Exists() || params.Get("requestState").Exists()
}

// BareParams returns the parameters without _meta, task, and what a later round adds.
func BareParams(params rawjson.Value) rawjson.Value {
	var members []rawjson.Member
	for key, value := range params.Members() {
		if IsBareParam(key) {
			members = append(members, rawjson.M(key, value))
		}
	}
	if !params.IsObject() || len(members) == params.Len() {
		return params
	}
	return rawjson.Object(members...)
}

// IsBareParam reports whether BareParams keeps a member.
func IsBareParam(key string) bool {
	return key != "_meta" && key != "task" && key != "inputResponses" && key != "requestState"
}

// Calls groups the exchanges with one server into calls, and sets each one's Call. A request that was
// refused is a call of its own, since the client may have sent it again.
func Calls(exchanges []*Exchange) []*Call {
	var calls []*Call
	byTask, byRound := map[string]*Call{}, map[string]*Call{}
	for _, x := range exchanges {
		m := x.Request
		var c *Call
		switch {
		case x.Refused():
		case strings.HasPrefix(m.Method, "tasks/"):
			c = byTask[m.Params.Get("taskId").Text()]
		case IsLaterRound(m.Params):
			key := roundKey(m, m.Params)
			c = byRound[key]
			delete(byRound, key)
		}
		if c == nil {
			c = &Call{Method: m.Method, Params: BareParams(m.Params), AsTask: m.Params.Get("task").Exists()}
			calls = append(calls, c)
		}
		c.add(x)

		if c.Task != nil {
			c.followTask(x)
		} else if task, ok := TaskIn(m, x.Result()); ok {
			c.Task, c.Ending, byTask[task.ID] = &task, task.Ending(), c
		} else if c.NeedsInput() {
			byRound[roundKey(m, x.Result())] = c
		} else {
			c.Ending = x.Ending()
		}
	}
	return calls
}

// roundKey is the same for an input_required result and for the parameters of the round after it.
func roundKey(request *jsonrpc.Message, holder rawjson.Value) string {
	return request.Method + BareParams(request.Params).Canonical() + holder.Get("requestState").Canonical()
}

// add takes an exchange, and notes the questions that its request answers.
func (c *Call) add(x *Exchange) {
	for key, answer := range x.Request.Params.Get("inputResponses").Members() {
		for _, earlier := range slices.Backward(c.Exchanges) {
			if asked := earlier.Result().Get("inputRequests").Get(key); asked.Exists() {
				c.Questions = append(c.Questions, &Question{Server: x.Server, Request: InputRequest(asked), Answer: answer})
				break
			}
		}
	}
	c.Exchanges, x.Call = append(c.Exchanges, x), c
}

// InputRequest reads a member of inputRequests, which is a request without an id.
func InputRequest(v rawjson.Value) *jsonrpc.Message {
	return &jsonrpc.Message{Raw: v, Method: v.Get("method").Text(), Params: v.Get("params")}
}

// followTask takes a request about the call's task. Once there is a result, later ones change nothing.
func (c *Call) followTask(x *Exchange) {
	method, result := x.Request.Method, x.Result()
	switch {
	case c.Result.Exists():
	case method == "tasks/cancel":
		c.Task.Status, c.Task.Message = cmp.Or(result.Get("status").Text(), "cancel requested"), result.Get("statusMessage").Text()
		if c.Outcome() == Pending {
			c.Failure = cancelledBySender
		}
	case method == "tasks/result" || !result.Exists():
		c.Ending = x.Ending()
		if result.Exists() && !c.Task.Ended() {
			c.Task.Status, c.Task.Message = "completed", ""
		}
	case method == "tasks/get":
		state := ReadTask(result)
		state.ID = c.Task.ID
		c.Task, c.Ending = &state, state.Ending()
	}
}

// Task is the state of work that a server does in the background.
type Task struct {
	ID      string
	Status  string // working, input_required, completed, failed or cancelled
	Message string
	Raw     rawjson.Value
}

// ReadTask reads a task's state, in the form of either revision that has tasks.
func ReadTask(v rawjson.Value) Task {
	return Task{ID: v.Get("taskId").Text(), Status: v.Get("status").Text(), Message: v.Get("statusMessage").Text(), Raw: v}
}

// TaskIn returns the task that the server started in place of a result, if it did.
func TaskIn(request *jsonrpc.Message, result rawjson.Value) (Task, bool) {
	var task Task
	if !IsStateless(request) && request.Params.Get("task").Exists() {
		task = ReadTask(result.Get("task"))
	} else if ResultType(request, result) == "task" {
		task = ReadTask(result)
	}
	return task, task.ID != ""
}

// String returns the status with its message.
func (t Task) String() string {
	if t.Message == "" {
		return t.Status
	}
	return t.Status + ": " + t.Message
}

// Ended reports whether the status is final.
func (t Task) Ended() bool {
	return t.Status == "completed" || t.Status == "failed" || t.Status == "cancelled"
}

// Ending returns what the state itself says of the task's end. In 2025-11-25 the result is not in
// the state, but comes from tasks/result.
func (t Task) Ending() Ending {
	if t.Status == "cancelled" {
		return Ending{Failure: &Failure{Kind: CancelledKind, Message: fmt.Sprintf("The server cancelled the task (%s).", t)}}
	}
	if failure := t.Raw.Get("error"); failure.Exists() {
		return Ending{Error: jsonrpc.ReadError(failure)}
	}
	return Ending{Result: t.Raw.Get("result")}
}
