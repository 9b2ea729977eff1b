package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Task is the state of work that a server does in the background.
type Task struct {
	ID      string
	Status  string // working, input_required, completed, failed or cancelled
	Message string
	Raw     rawjson.Value
}

// ReadTask reads a task's state, in either form.
func ReadTask(v rawjson.Value) Task {
	return Task{ID: v.Get("taskId").Text(), Status: v.Get("status").Text(), Message: v.Get("statusMessage").Text(), Raw: v}
}

// String returns the status with its message.
func (t Task) String() string {
	if t.Message == "" {
		return t.Status
	}
	return t.Status + ": " + t.Message
}

func (t Task) ended() bool {
	return t.Status == "completed" || t.Status == "failed" || t.Status == "cancelled"
}

func (t Task) params() rawjson.Value {
	return rawjson.Object(rawjson.M("taskId", rawjson.String(t.ID)))
}

const (
	defaultPoll = time.Second
	fastestPoll = 50 * time.Millisecond
	slowestPoll = time.Hour
)

func (t Task) pollInterval() time.Duration {
	for _, key := range []string{"pollIntervalMs", "pollInterval"} {
		if ms, ok := t.Raw.Get(key).Float(); ok {
			return max(fastestPoll, time.Duration(min(ms, float64(slowestPoll.Milliseconds())))*time.Millisecond)
		}
	}
	return defaultPoll
}

// taskHandle returns the task that a result stands for, if it does.
func taskHandle(rev revision.Revision, r Request, result rawjson.Value) (Task, bool) {
	var task Task
	switch {
	case rev.Tasks == revision.CoreTasks && r.Params.Get("task").Exists():
		task = ReadTask(result.Get("task"))
	case rev.Tasks == revision.TaskExtension && result.Get("resultType").Text() == "task":
		task = ReadTask(result)
	}
	return task, task.ID != ""
}

// followTask polls a task to its end and returns its result. If the call ends first, so does the task.
func (c *Client) followTask(k *call, task Task) (rawjson.Value, error) {
	c.emit(Event{Kind: TaskChanged, Task: task}, k)
	result, err := c.pollTask(k, &task)
	if err != nil && !task.ended() && c.life.Err() == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(k.ctx), farewell)
		defer cancel()
		info := c.Info()
		g := c.send(ctx, info.Revision, c.prepare(info, "tasks/cancel", task.params(), nil))
		if g.err == nil {
			task.Status, task.Message = cmp.Or(g.result.Get("status").Text(), "cancel requested"), g.result.Get("statusMessage").Text()
			c.emit(Event{Kind: TaskChanged, Task: task}, k)
		}
	}
	return result, err
}

func (c *Client) pollTask(k *call, task *Task) (rawjson.Value, error) {
	core := c.revision().Tasks == revision.CoreTasks
	answered := map[string]bool{}
	for polled := false; ; polled = true {
		switch {
		case task.Status == "cancelled":
			return nil, &transport.Error{Kind: transport.Cancelled, Message: fmt.Sprintf("The server cancelled the task (%s).", task)}
		case core && (task.ended() || task.Status == "input_required"):
			// tasks/result waits for the end, and carries the server's questions meanwhile.
			result, err := c.exchange(k, Request{Method: "tasks/result", Params: task.params()})
			if err == nil && !task.ended() {
				task.Status, task.Message = "completed", ""
				c.emit(Event{Kind: TaskChanged, Task: *task}, k)
			}
			return result, err
		case task.ended() && (polled || task.Raw.Get("result").Exists()):
			return taskOutcome(*task)
		case task.Status == "input_required":
			if err := c.updateTask(k, *task, answered); err != nil {
				return nil, err
			}
		}
		if !task.ended() {
			if err := k.sleep(task.pollInterval()); err != nil {
				return nil, err
			}
		}
		state, err := c.exchange(k, Request{Method: "tasks/get", Params: task.params()})
		if err != nil {
			return nil, err
		}
		next := ReadTask(state)
		next.ID = task.ID
		if next.String() != task.String() {
			c.emit(Event{Kind: TaskChanged, Task: next}, k)
		}
		*task = next
	}
}

func taskOutcome(task Task) (rawjson.Value, error) {
	if failure := task.Raw.Get("error"); failure.Exists() {
		return nil, jsonrpc.ReadError(failure)
	}
	if result := task.Raw.Get("result"); result.Exists() {
		return result, nil
	}
	return nil, &transport.Error{Kind: transport.Unreadable, Message: fmt.Sprintf("The task ended (%s) with neither a result nor an error.", task)}
}

func (c *Client) updateTask(k *call, task Task, answered map[string]bool) error {
	responses, err := c.answerAll(k, task.Raw.Get("inputRequests"), answered)
	if err != nil || !responses.Exists() {
		return err
	}
	if err := k.countQuestion(c.opts.Limits.InputRounds); err != nil {
		return err
	}
	for key := range responses.Members() {
		answered[key] = true
	}
	_, err = c.exchange(k, Request{Method: "tasks/update", Params: task.params().With("inputResponses", responses)})
	return err
}

// sleep waits between polls. That is no silence of the server's, but counts towards the maximum.
func (k *call) sleep(d time.Duration) error {
	k.update(func(k *call) {
		k.progressed = true
		k.timer.Reset(min(d+k.timeout, time.Until(k.deadline)))
	})
	select {
	case <-time.After(d):
		return nil
	case <-k.ctx.Done():
		return transport.Interrupted(k.ctx)
	}
}
