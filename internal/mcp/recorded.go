package mcp

import (
	"errors"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// EndingOf returns what Do returned in the terms of a transcript. An error of our own, such as a
// question that has no answer, leaves the call without an end.
func EndingOf(result Result, err error) transcript.Ending {
	ending := transcript.Ending{Result: result.Value}
	ending.Error, _ = errors.AsType[*jsonrpc.Error](err)
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		ending.Failure = failure.Failure()
	}
	return ending
}

// errorOf is nil unless the ending is an error or a failure.
func errorOf(ending transcript.Ending, entries ...string) error {
	switch {
	case ending.Error != nil:
		return ending.Error
	case ending.Failure != nil && !ending.Answered():
		return &transport.Error{Kind: transport.Kind(ending.Failure.Kind), Message: ending.Failure.Message, Entries: entries}
	}
	return nil
}

// ResultOf returns a recorded call as Do would have returned it, but for the Findings.
func ResultOf(c *transcript.Call) (Result, error) {
	last := c.Last()
	result := Result{Value: c.Result, Task: c.Task, Entries: c.Entries(), Took: last.Ended.Sub(c.Exchanges[0].Started)}
	for _, x := range c.Exchanges {
		if x.Request.Method != "tasks/cancel" {
			result.Sent, result.Reply = x.Request, x.Reply
		}
		for _, m := range x.Notifications {
			result.addExtra(Event{Kind: Notified, Message: m})
		}
		for _, q := range x.Questions {
			result.addExtra(Event{Kind: Notified, Message: q.Request})
		}
	}
	switch {
	case c.Outcome() != transcript.Pending:
		return result, errorOf(c.Ending, last.Entry)
	case last.Reply == nil:
		return result, &transport.Error{Kind: transport.Unreadable, Message: "The transcript holds no reply to this request."}
	case c.Task != nil:
		return result, errors.New("the transcript ends before the task's result")
	}
	return result, errors.New("the server asked for input, and the transcript has no further round of this call")
}
