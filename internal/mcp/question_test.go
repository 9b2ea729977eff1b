package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const elicitation = `"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"},"age":{"type":"integer","default":30}}}}`

func answers(method, result string) func(*mcp.Options) {
	return func(o *mcp.Options) { o.Answers = map[string]rawjson.Value{method: rawjson.Value(result)} }
}

func inputRequired(rounds int, request string) script {
	return stateless(script{"tools/call": func(x exchange) {
		if x.Nth > rounds {
			x.result(callResult)
			return
		}
		x.result(fmt.Sprintf(`{"resultType":"input_required","inputRequests":{"who":{%s}},"requestState":"s\u0031-%d"}`, request, x.Nth))
	}})
}

func TestInputRequiredIsAnsweredWithStateAndDefaults(t *testing.T) {
	s := connect(t, inputRequired(2, elicitation), answers(mcp.MethodElicit, `{"action":"accept","content":{"name":"Ada"}}`))
	s.mustCall(t)
	calls := s.requests("tools/call")
	equal(t, "advertised", calls[0].Params.Get("_meta").Get(revision.MetaClientCapabilities).Get("elicitation").Exists(), true)
	equal(t, "state", calls[2].Params.Get("requestState").String(), `"s\u0031-2"`)
	equal(t, "answer", calls[2].Params.Get("inputResponses").String(), `{"who":{"action":"accept","content":{"name":"Ada","age":30}}}`)
	equal(t, "same id", calls[1].ID.String() == calls[2].ID.String(), false)
}

func TestEndlessQuestionsMeetALimit(t *testing.T) {
	_, err := connect(t, inputRequired(1e6, elicitation), func(o *mcp.Options) { o.Decline = true }).call()
	wantFailure(t, err, transport.Limit, "limits.input_rounds")
}

func TestSwitchedOffCapabilityIsNeitherAdvertisedNorServed(t *testing.T) {
	s := connect(t, inputRequired(1, `"method":"roots/list"`), answers(mcp.MethodRoots, `{"roots":[]}`),
		func(o *mcp.Options) { o.Without = []mcp.Capability{mcp.RootsCapability, mcp.TasksCapability} })
	_, err := s.call()
	if _, ok := errors.AsType[*mcp.UnansweredError](err); !ok {
		t.Fatal(err)
	}
	equal(t, "advertised", s.Info().Advertised.String(), "{}")
}

func TestQuestionThatNobodyAnswersIsCancelledAndStopsTheClock(t *testing.T) {
	t.Parallel()
	told := make(chan string, 1)
	s := connect(t, script{
		"response": func(x exchange) { x.WriteHeader(http.StatusAccepted); told <- x.Result.String() },
		"tools/call": func(x exchange) {
			x.stream(`data: {"jsonrpc":"2.0","id":0,` + elicitation + "}\n\n")
			x.stream("data: " + x.reply(<-told) + "\n\n")
		},
	}, limits(func(l *limit.Limits) { l.RequestTimeout, l.QuestionTimeout = time.Second, 1200*time.Millisecond }),
		func(o *mcp.Options) {
			o.Ask = func(ctx context.Context, _ mcp.Question) (rawjson.Value, error) { <-ctx.Done(); return nil, ctx.Err() }
		})
	result, err := s.call()
	if err != nil || result.Value.String() != `{"action":"cancel"}` {
		t.Fatal(result.Value, err)
	}
}

func TestExtensionTaskIsFollowedThroughItsQuestion(t *testing.T) {
	task := func(rest string) string { return `{"taskId":"t1","pollIntervalMs":1,` + rest + `}` }
	s := connect(t, stateless(script{
		"tools/call":   func(x exchange) { x.result(task(`"resultType":"task","status":"working"`)) },
		"tasks/update": func(x exchange) { x.result("{}") },
		"tasks/get": func(x exchange) {
			if x.Nth <= 2 {
				x.result(task(`"status":"input_required","inputRequests":{"who":{` + elicitation + `}}`))
			} else {
				x.result(task(`"status":"completed","result":` + callResult))
			}
		},
	}), answers(mcp.MethodElicit, `{"action":"decline"}`))
	equal(t, "status", s.mustCall(t).Task.Status, "completed")
	equal(t, "updates", len(s.requests("tasks/update")), 1)
	equal(t, "routing", s.requests("tasks/get")[0].Request.Header.Get("Mcp-Name"), "t1")
}

func TestCoreTaskIsCancelledWithItsCall(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	s := connect(t, script{
		"initialize": func(x exchange) {
			x.result(`{"protocolVersion":"2025-11-25","capabilities":{"tasks":{"requests":{"tools":{"call":{}}}}}}`)
		},
		"tools/list":   func(x exchange) { x.result(`{"tools":[{"name":"t","execution":{"taskSupport":"required"}}]}`) },
		"tools/call":   func(x exchange) { x.result(`{"task":{"taskId":"t1","status":"working"}}`) },
		"tasks/cancel": func(x exchange) { x.result(`{"taskId":"t1","status":"cancelled"}`) },
	})
	request := mcp.CallTool("t", nil)
	request.Observe = func(mcp.Event) { cancel() }
	result, err := s.Do(ctx, request)
	wantFailure(t, err, transport.Cancelled)
	equal(t, "asked for a task", s.requests("tools/call")[0].Params.Get("task").Exists(), true)
	equal(t, "status", result.Task.Status, "cancelled")
}
