package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	defaultPoll = time.Second
	fastestPoll = 50 * time.Millisecond
	slowestPoll = time.Hour
)

func pollInterval(t transcript.Task) time.Duration {
	for _, key := range []string{"pollIntervalMs", "pollInterval"} {
		if ms, ok := t.Raw.Get(key).Float(); ok {
			return max(fastestPoll, time.Duration(min(ms, float64(slowestPoll.Milliseconds())))*time.Millisecond)
		}
	}
	return defaultPoll
}

// followTask polls a task to its end and returns its result. If the call ends first, so does the task.
func (c *Client) followTask(k *call, task transcript.Task) (rawjson.Value, error) {
	c.emit(Event{Kind: TaskChanged, Task: task}, k)
	result, err := c.pollTask(k, &task)
	if err != nil && !task.Ended() && c.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(k.ctx), closeTimeout)
		defer cancel()
		info := c.Info()
		answer := c.send(ctx, info.Revision, c.prepare(info, "tasks/cancel", objectWith("taskId", task.ID), nil))
		if answer.err == nil {
			task.Status, task.Message = cmp.Or(answer.result.Get("status").Text(), "cancel requested"), answer.result.Get("statusMessage").Text()
			c.emit(Event{Kind: TaskChanged, Task: task}, k)
		}
	}
	return result, err
}

func (c *Client) pollTask(k *call, task *transcript.Task) (rawjson.Value, error) {
	core := c.revision().Tasks == revision.CoreTasks
	answered := map[string]bool{}
	for polled := false; ; polled = true {
		switch {
		case task.Status == "cancelled":
			return taskResult(*task)
		case core && (task.Ended() || task.Status == "input_required"):
			// tasks/result waits for the end, and carries the server's questions meanwhile.
			result, err := c.exchange(k, Request{Method: "tasks/result", Params: objectWith("taskId", task.ID)})
			if err == nil && !task.Ended() {
				task.Status, task.Message = "completed", ""
				c.emit(Event{Kind: TaskChanged, Task: *task}, k)
			}
			return result, err
		case task.Ended() && (polled || task.Raw.Get("result").Exists()):
			return taskResult(*task)
		case task.Status == "input_required":
			if err := c.updateTask(k, *task, answered); err != nil {
				return nil, err
			}
		}
		if !task.Ended() {
			if err := k.sleep(pollInterval(*task)); err != nil {
				return nil, err
			}
		}
		state, err := c.exchange(k, Request{Method: "tasks/get", Params: objectWith("taskId", task.ID)})
		if err != nil {
			return nil, err
		}
		next := transcript.ReadTask(state)
		next.ID = task.ID
		if next.String() != task.String() {
			c.emit(Event{Kind: TaskChanged, Task: next}, k)
		}
		*task = next
	}
}

func taskResult(task transcript.Task) (rawjson.Value, error) {
	ending := task.Ending()
	if ending.Outcome() == transcript.Pending {
		return nil, &transport.Error{Kind: transport.Unreadable, Message: fmt.Sprintf("The task ended (%s) with neither a result nor an error.", task)}
	}
	return ending.Result, errorOf(ending)
}

func (c *Client) updateTask(k *call, task transcript.Task, answered map[string]bool) error {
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
	_, err = c.exchange(k, Request{Method: "tasks/update", Params: objectWith("taskId", task.ID).With("inputResponses", responses)})
	return err
}

// sleep waits between polls. The wait counts towards the call's maximum, but not towards its time-out.
func (k *call) sleep(d time.Duration) error {
	k.update(func(k *call) {
		k.progressed = true
		k.timer.Reset(min(d+k.timeout, time.Until(k.deadline)))
	})
	if !transport.Sleep(k.ctx, d) {
		return transport.Interrupted(k.ctx)
	}
	return nil
}
