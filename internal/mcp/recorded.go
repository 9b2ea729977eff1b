package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// EndingOf returns what Do returned in the terms of a transcript. An error of our own, such as a
// question that has no answer, leaves the call without an end.
func EndingOf(result Result, err error) transcript.Ending {
	ending := transcript.Ending{Result: result.Value, Invalid: transcript.MakesInvalid(result.Findings)}
	ending.Error, _ = errors.AsType[*jsonrpc.Error](err)
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		ending.Failure = failure.Failure()
	}
	return ending
}

// outcomeOf returns the outcome of a call. recorded is that of its entry, which does not say that the call
// has stopped at a question or at a running task.
func outcomeOf(recorded transcript.Outcome, result Result, err error) transcript.Outcome {
	if recorded == "" || recorded == transcript.Pending || hasResult(recorded) != (err == nil) {
		return EndingOf(result, err).Outcome()
	}
	return recorded
}

func hasResult(o transcript.Outcome) bool {
	return o == transcript.OK || o == transcript.ToolError || o == transcript.InvalidResult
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

// ResultOf returns a recorded call as Do would have returned it.
func ResultOf(c *transcript.Call) (Result, error) {
	last := c.Last()
	result := Result{Value: c.Result, Task: c.Task, Entries: c.Entries(), Findings: c.Findings(), Took: last.Ended.Sub(c.Exchanges[0].Started)}
	for _, x := range c.Exchanges {
		if x.Request.Method != "tasks/cancel" {
			result.Sent, result.Reply = x.Request, x.Reply
		}
		for _, m := range x.Notifications {
			result.addExtra(&Event{Kind: Notified, Message: m})
		}
		for _, q := range x.Questions {
			result.addExtra(&Event{Kind: Notified, Message: q.Request})
		}
	}
	err := recordedError(c)
	if err != nil {
		result.Value = nil
	}
	result.Outcome = outcomeOf(c.Deciding().Outcome, result, err)
	return result, err
}

func recordedError(c *transcript.Call) error {
	x, last := c.Deciding(), c.Last()
	switch {
	case x.Outcome == transcript.NotAuthorized:
		return statusError(transport.Unauthorized, x)
	case x.Outcome == transcript.HTTPError:
		return statusError(transport.Status, x)
	case x.Failure != nil && !hasResult(x.Outcome) && x.Outcome != transcript.RPCError:
		// A reply that came after the client had given up changes nothing.
		return errorOf(transcript.Ending{Failure: x.Failure}, x.Entry)
	case c.Outcome() != transcript.Pending:
		return errorOf(c.Ending, last.Entry)
	case x.Outcome == transcript.Pending:
		return errors.New("the reply has not come yet")
	case last.Reply == nil:
		return &transport.Error{Kind: transcript.NoReplyKind, Message: "The transcript holds no reply to this request."}
	case c.Task != nil:
		return errors.New("the transcript ends before the task's result")
	}
	return errors.New("the server asked for input, and the transcript has no further round of this call")
}

func statusError(kind transport.Kind, x *transcript.Exchange) error {
	e := &transport.Error{Kind: kind, Status: x.Status, Entries: []string{x.Entry},
		Message: strings.TrimSpace(fmt.Sprintf("The server answered HTTP %d %s", x.Status, http.StatusText(x.Status))) + "."}
	if x.Reply != nil {
		e.Excerpt = transcript.Excerpt(x.Reply.Raw)
	}
	return e
}
