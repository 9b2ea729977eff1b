package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Question is an elicitation or a sampling request, from either era.
type Question struct {
	Method string
	Params rawjson.Value
	Call   string // the id from transcript.WithCall of the call that it interrupts; "" if that is not known
}

// ErrRefused is what Options.Ask returns when the user will not answer.
var ErrRefused = errors.New("the user refused the request")

// UnansweredError ends a call in 2026-07-28 that cannot continue without an answer. That revision has
// no way to tell the server so.
type UnansweredError struct {
	Method string
	Cause  error
}

func (e *UnansweredError) Error() string {
	return fmt.Sprintf("the server needs an answer to %s to continue, but %v", e.Method, e.Cause)
}

func (e *UnansweredError) Unwrap() error { return e.Cause }

var errNoAnswer = errors.New("none is set; give one with --answer, or cap-set in the REPL")

var errQuestionEnded = errors.New("the request ended before the user answered")

// ParseAnswers reads fixed answers, each METHOD=JSON. An error starts with source, which says where they were typed.
func ParseAnswers(source string, texts []string) (map[string]rawjson.Value, error) {
	answers := map[string]rawjson.Value{}
	for _, text := range texts {
		method, body, ok := strings.Cut(text, "=")
		method = strings.TrimSpace(method)
		if !ok || method == "" {
			return nil, fmt.Errorf(`%s: an answer has the form METHOD=JSON, as in roots/list={"roots":[]}`, source)
		}
		result, err := rawjson.Parse([]byte(body), 0)
		if err != nil {
			return nil, fmt.Errorf("%s: the answer to %s is not JSON: %w", source, method, err)
		}
		answers[method] = result.Compact()
	}
	return answers, nil
}

// Elicited makes the answer to an elicitation. action is "accept", "decline" or "cancel".
func Elicited(action string, content rawjson.Value) rawjson.Value {
	return rawjson.Object(rawjson.M("action", rawjson.String(action)), rawjson.M("content", content))
}

// Sampled makes the answer to a sampling request.
func Sampled(model, text string) rawjson.Value {
	return rawjson.Object(
		rawjson.M("role", rawjson.String("assistant")),
		rawjson.M("content", rawjson.Object(rawjson.M("type", rawjson.String("text")), rawjson.M("text", rawjson.String(text)))),
		rawjson.M("model", rawjson.String(model)),
		rawjson.M("stopReason", rawjson.String("endTurn")))
}

// withDefaults fills the fields that a fixed, accepting answer leaves out.
func withDefaults(answer, params rawjson.Value) rawjson.Value {
	requested := params.Get("requestedSchema")
	if answer.Get("action").Text() != "accept" || !requested.Exists() {
		return answer
	}
	content := answer.Get("content")
	if !content.IsObject() {
		content = rawjson.Object()
	}
	for name, property := range requested.Get("properties").Members() {
		if !content.Get(name).Exists() {
			content = content.With(name, property.Get("default"))
		}
	}
	return answer.With("content", content)
}

// answer finds the result for a request from the server, and logs how. during may be nil.
func (c *Client) answer(ctx context.Context, m *jsonrpc.Message, during *call) (rawjson.Value, error) {
	event := Event{Kind: Asked, Message: m}
	var result rawjson.Value
	var err error
	switch fixed := c.fixedAnswer(m.Method); {
	case !c.has(capabilityOf(m.Method)):
		err = fmt.Errorf("the %s capability is switched off", capabilityOf(m.Method))
	case fixed.Exists():
		result, event.Text = withDefaults(fixed, m.Params), "Answered with the fixed answer."
	case m.Method == methodPing:
		result, event.Text = rawjson.Object(), "Answered."
	case m.Method == MethodRoots && c.opts.Ask != nil:
		result = c.rootsResult()
		event.Text = "Answered with " + result.String()
	case capabilityOf(m.Method) != "" && c.opts.Ask != nil:
		result, event.Text, err = c.ask(ctx, m, during)
	case m.Method == MethodElicit && c.opts.Decline:
		result = Elicited("decline", nil)
		event.Kind, event.Text = Declined, fmt.Sprintf("Declined %q: it needs an answer, but %v.", m.Params.Get("message").Text(), errNoAnswer)
	default:
		err = errNoAnswer
	}
	if err != nil {
		event.Kind, event.Text = Declined, fmt.Sprintf("Refused: it needs an answer, but %v.", err)
	}
	c.emit(event, during)
	return result, err
}

func (c *Client) fixedAnswer(method string) rawjson.Value {
	if next := c.opts.NextAnswer[method]; next != nil {
		return next()
	}
	return c.opts.Answers[method]
}

func (c *Client) ask(ctx context.Context, m *jsonrpc.Message, during *call) (result rawjson.Value, how string, err error) {
	q := Question{Method: m.Method, Params: m.Params}
	if during != nil {
		q.Call = during.id
		defer during.pause()()
	} else {
		// Any of them may be the one that waits for the answer.
		for _, k := range c.callsThatMayAsk() {
			defer k.pause()()
		}
	}
	expired := fmt.Errorf("%w: nobody answered within %s (setting limits.question_timeout)", ErrRefused, c.opts.Limits.QuestionTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, c.opts.Limits.QuestionTimeout, expired)
	defer cancel()
	result, err = c.opts.Ask(ctx, q)
	switch {
	case err == nil:
		return result.Compact(), "The user answered: " + result.Compact().String(), nil
	case ctx.Err() == nil:
		return nil, "", err
	case !errors.Is(context.Cause(ctx), expired):
		return nil, "", errQuestionEnded
	case m.Method == MethodElicit:
		return Elicited("cancel", nil), fmt.Sprintf("Nobody answered within %s, so the server was told \"cancel\".", c.opts.Limits.QuestionTimeout), nil
	}
	return nil, "", expired
}

// answerAll answers the inputRequests of a result or a task, except for the keys in done. It returns
// an absent Value if there were none.
func (c *Client) answerAll(k *call, requests rawjson.Value, done map[string]bool) (rawjson.Value, error) {
	var responses []rawjson.Member
	for key, request := range requests.Members() {
		if done[key] {
			continue
		}
		m := transcript.InputRequest(request)
		result, err := c.answer(k.ctx, m, k)
		if k.ctx.Err() != nil {
			return nil, transport.Interrupted(k.ctx)
		}
		if err != nil {
			return nil, &UnansweredError{Method: m.Method, Cause: err}
		}
		responses = append(responses, rawjson.M(key, result))
	}
	if len(responses) == 0 {
		return nil, nil
	}
	return rawjson.Object(responses...), nil
}
