package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Request is something to ask of the server.
type Request struct {
	Method  string
	Params  rawjson.Value
	Meta    rawjson.Value // the user's own members of _meta
	Timeout time.Duration // for the reply or the next progress; if zero, the limit's
	// AsTask asks for a task where the tool and the revision leave the choice to the client.
	AsTask bool
	// Observe receives the events of this request, under the same rules as Options.OnEvent.
	Observe func(Event)
	// Listed receives the tools before a tools/call is sent, if they could be listed. Its error stops the call.
	Listed func(tools *List) error

	header  http.Header // Mcp-Param-*
	repeats string      // why the server refused it before, if it did
}

// Result is the outcome of a Request. It is filled as far as possible when there is an error too.
type Result struct {
	Value      rawjson.Value    // the result, after all rounds of input and any task
	Sent       *jsonrpc.Message // the last request
	Reply      *jsonrpc.Message // its response, or nil
	Extra      []Event          // the first of the other messages that arrived; of a large one, only its Line
	ExtraCount int
	// Outcome is how the request ended, as its entry in the transcript says. It is "" if nothing was sent.
	Outcome transcript.Outcome
	// Findings are those of its exchanges, and for a tool the verdicts on its outputSchema. They are masked.
	Findings []finding.Finding
	Task     *transcript.Task
	Entries  []string
	Took     time.Duration
	// TimedOut is when the time-out ran out, if it did. Took also has the time that it takes to tell the server.
	TimedOut time.Time
	// ListError is why tools/list failed, if a tool was called without its definition for that reason.
	ListError error
}

// maxExtra bounds the messages that a Result keeps. The transcript has them all.
const maxExtra = 200

func (r *Result) addExtra(e *Event) {
	r.ExtraCount++
	if len(r.Extra) < maxExtra {
		r.Extra = append(r.Extra, e.brief())
	}
}

// IsError reports whether a tool said that it failed.
func (r Result) IsError() bool { return r.Value.Get("isError").IsTrue() }

// Do sends a request and completes it: it answers input_required results, follows a task, and
// opens a new session once if the old one has expired. tools/call gets its Mcp-Param headers and
// the check of its result. A request that may have run is never sent again. Ending ctx cancels it.
func (c *Client) Do(ctx context.Context, r Request) (Result, error) {
	if err := c.checkSize(r); err != nil {
		return Result{}, err
	}
	if r.Method == "tools/call" {
		return c.callTool(ctx, r)
	}
	return c.do(ctx, r)
}

func (c *Client) checkSize(r Request) error {
	if most := c.opts.Limits.MessageBytes; int64(len(r.Params)+len(r.Meta)) > most {
		return transport.LimitError(&limit.Error{What: "the request was not sent, since it is larger", Limit: limit.Bytes(most), Setting: "message_bytes"})
	}
	return nil
}

func (c *Client) do(ctx context.Context, r Request) (Result, error) {
	endTurn, err := c.awaitTurn(ctx, r.Method)
	if err != nil {
		return Result{}, err
	}
	defer endTurn()
	began := time.Now()
	k := c.begin(ctx, r)
	value, err := c.rounds(k, r)
	if r.repeats != "" {
		c.warn(repeated(r.repeats), k)
	}
	result := c.finish(k)
	result.Value, result.Took = value, time.Since(began)
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		k.round.EndCall(failure.Failure())
	}
	result.Outcome = outcomeOf(k.round.Outcome(), result, err)
	if err == nil {
		err = c.refuseRepaired(result.Findings)
	}
	return result, err
}

// refuseRepaired returns the failure for an exchange that needed a repair, if those are turned off.
func (c *Client) refuseRepaired(findings []finding.Finding) error {
	i := slices.IndexFunc(findings, transcript.IsRepair)
	if c.opts.Repairs != NoRepairs || i < 0 {
		return nil
	}
	f := findings[i]
	return &transport.Error{Kind: transport.Unreadable, Message: f.Title + " With repairs turned off, that is a failure.", Fix: f.Fix, Entries: f.Entries}
}

func (c *Client) rounds(k *call, r Request) (rawjson.Value, error) {
	for original := r.Params; ; {
		value, err := c.exchange(k, r)
		if err != nil {
			return nil, err
		}
		sent := k.lastSent()
		if task, ok := transcript.TaskIn(sent, value); ok {
			return c.followTask(k, task)
		}
		kind := transcript.ResultType(sent, value)
		if kind != transcript.InputRequired {
			if kind != "" && kind != "complete" {
				c.warn(finding.Finding{Code: "result-type-unknown", Title: fmt.Sprintf("The result has the unknown resultType %q.", kind),
					Detail: "Clients must treat it as invalid.", Spec: c.revision().Spec("basic/index#resulttype")}, k)
			}
			return value, nil
		}
		if err := k.countQuestion(c.opts.Limits.InputRounds); err != nil {
			return nil, err
		}
		responses, err := c.answerAll(k, value.Get("inputRequests"), nil)
		if err != nil {
			return nil, err
		}
		r.Params = original.With("inputResponses", responses).With("requestState", value.Get("requestState"))
	}
}

// exchange sends one request and returns its result.
func (c *Client) exchange(k *call, r Request) (rawjson.Value, error) {
	c.mu.Lock()
	session := c.session
	c.mu.Unlock()
	value, err := c.attempt(k, r)
	if failure, ok := errors.AsType[*transport.Error](err); ok && failure.Kind == transport.SessionExpired && c.opts.KeepSession {
		return nil, c.confirmLoss(k.ctx, failure)
	}
	if c.opts.Repairs != AllRepairs {
		return value, err
	}
	if transport.KindOf(err) == transport.SessionExpired && k.ctx.Value(justReopened{}) == nil {
		if err := c.reopen(k.ctx, session); err != nil {
			return nil, err
		}
		if r.Method == transcript.MethodCallTool {
			c.readToolsAgain(k.ctx)
		}
		value, err = c.attempt(k, r)
		c.warnReopened(k)
		if failure, ok := errors.AsType[*transport.Error](err); ok && failure.Kind == transport.SessionExpired {
			failure.Message += " That was a new one, opened because it did not know the first either."
		}
	}
	// The refusal of a revision means that nothing ran.
	if slices.Contains(supportedIn(err), c.Info().ProtocolVersion) {
		value, err = c.attempt(k, r)
		c.warn(repeated("The server refused the revision "+c.Info().ProtocolVersion+", although it lists it as supported."), k)
	}
	return value, err
}

// repeated is the warning for a request that was refused before it ran, and then sent once more.
func repeated(cause string) finding.Finding {
	return finding.Finding{Code: "request-repeated", Status: finding.Warn, Title: "The request was refused, and mcpscope sent it once more.",
		Detail: cause + " A client that does not try again fails here.",
		Fix:    "Make all instances of the server agree on their revisions and tools, and announce changes to the tools."}
}

func (c *Client) attempt(k *call, r Request) (rawjson.Value, error) {
	info := c.Info()
	out := c.prepare(info, r.Method, r.Params, r.Meta)
	maps.Copy(out.Header, r.header)
	out.Tag, out.Resume = k, out.Resume && c.opts.Repairs != NoRepairs
	k.update(func(k *call) {
		k.result.Sent, k.result.Reply = out.Message, nil
		if reportsProgress(r.Method) {
			k.tokens = append(k.tokens, jsonrpc.Key(out.Message.Params.Get("_meta").Get("progressToken")))
		}
	})
	ctx, trail := transcript.WithTrail(k.ctx)
	if r.Method == k.method {
		k.round = trail
	}
	reply, err := c.Conn().Call(ctx, out)
	if err != nil {
		kind := transport.KindOf(err)
		if k.ctx.Err() != nil && kind != transport.Closed && kind != transport.Exited {
			c.cancelRequest(k.ctx, info, out.Message)
		}
		return nil, err
	}
	k.update(func(k *call) { k.result.Reply = reply })
	if reply.Error != nil {
		return nil, reply.Error
	}
	return reply.Result, nil
}

// cancelRequest tells the server that we no longer wait for a request. Over stateless HTTP, closing its stream does that.
func (c *Client) cancelRequest(ended context.Context, info Info, request *jsonrpc.Message) {
	if info.Revision.Stateless && info.Transport != transcript.Stdio || request.Params.Get("task").Exists() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), closeTimeout)
	defer cancel()
	reason := rawjson.String(string(transport.Interrupted(ended).Kind))
	// A failure is in the transcript, and the caller already has the one that matters.
	_ = c.Notify(ctx, "notifications/cancelled", rawjson.Object(rawjson.M("requestId", request.ID), rawjson.M("reason", reason)))
}

// objectWith returns an object with one string member.
func objectWith(key, value string) rawjson.Value {
	return rawjson.Object(rawjson.M(key, rawjson.String(value)))
}

// CallTool makes the Request that calls a tool. Absent arguments are sent as {}.
func CallTool(name string, arguments rawjson.Value) Request {
	if !arguments.Exists() {
		arguments = rawjson.Object()
	}
	return Request{Method: "tools/call", Params: rawjson.Object(rawjson.M("name", rawjson.String(name)), rawjson.M("arguments", arguments))}
}

// ReadResource makes the Request that reads a resource.
func ReadResource(uri string) Request {
	return Request{Method: "resources/read", Params: objectWith("uri", uri)}
}

// GetPrompt makes the Request that gets a prompt.
func GetPrompt(name string, arguments rawjson.Value) Request {
	return Request{Method: "prompts/get", Params: rawjson.Object(rawjson.M("name", rawjson.String(name)), rawjson.M("arguments", arguments))}
}

// Complete asks for the values that could finish an argument of a prompt or a variable of a
// template. others holds those that are already filled in.
func (c *Client) Complete(ctx context.Context, of Item, argument, typed string, others rawjson.Value) ([]string, error) {
	ref := objectWith("type", "ref/prompt").With("name", rawjson.String(of.Key))
	if of.Kind == Templates {
		ref = objectWith("type", "ref/resource").With("uri", rawjson.String(of.Key))
	}
	params := rawjson.Object(rawjson.M("ref", ref), rawjson.M("argument", objectWith("name", argument).With("value", rawjson.String(typed))))
	if others.Len() > 0 {
		params = params.With("context", rawjson.Object(rawjson.M("arguments", others)))
	}
	result, err := c.do(ctx, Request{Method: "completion/complete", Params: params})
	return result.Value.Get("completion").Get("values").Texts(), err
}
