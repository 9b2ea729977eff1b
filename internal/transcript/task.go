package transcript

import (
	"fmt"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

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
