package mcp_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

func limits(change func(*limit.Limits)) func(*mcp.Options) {
	return func(o *mcp.Options) {
		o.Limits = limit.Default()
		change(&o.Limits)
	}
}

func bytewise(s string) []string {
	pieces := make([]string, len(s))
	for i := range len(s) {
		pieces[i] = s[i : i+1]
	}
	return pieces
}

func TestAwkwardFramingGivesTheSameResult(t *testing.T) {
	for name, handler := range map[string]func(exchange){
		"CRLF":          func(x exchange) { x.stream("event: message\r\ndata: " + x.reply(callResult) + "\r\n\r\n") },
		"CR, kept open": func(x exchange) { x.stream("data: " + x.reply(callResult) + "\r\r"); <-x.Context().Done() },
		"BOM":           func(x exchange) { x.stream("\xef\xbb\xbfdata: " + x.reply(callResult) + "\n\n") },
		"split":         func(x exchange) { x.stream(bytewise("data: " + x.reply(callResult) + "\r\n\r\n")...) },
		"several lines": func(x exchange) {
			x.stream(": ping\n\n", "id: 1\ndata:\n\n", "data: "+strings.Replace(x.reply(callResult), ",", ",\ndata: ", 2)+"\n\n")
		},
		"no blank line": func(x exchange) { x.stream("data: " + x.reply(callResult) + "\n") },
		"letter case":   func(x exchange) { x.send(200, "Application/JSON; charset=UTF-8", x.reply(callResult)) },
		"batch": func(x exchange) {
			x.send(200, "application/json", `[{"jsonrpc":"2.0","method":"n"},`+x.reply(callResult)+"]")
		},
		"two result keys": func(x exchange) {
			x.send(200, "application/json", strings.TrimSuffix(x.reply(callResult), "}")+`,"Result":{}}`)
		},
		"gzip": func(x exchange) {
			x.header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(x.ResponseWriter)
			_, _ = io.WriteString(z, x.reply(callResult))
			z.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, script{"tools/call": handler})
			var codes string
			for _, f := range s.mustCall(t).Findings {
				codes += f.Code
			}
			equal(t, "findings", codes, map[string]string{"no blank line": "event-not-ended"}[name])
			entry := s.entries("tools/call")[0]
			equal(t, "outcome", entry.Outcome, transcript.OK)
			equal(t, "recorded result", entry.Reply().Result.String(), callResult)
		})
	}
}

func TestOtherMessagesOnTheStreamAreExtra(t *testing.T) {
	const before = "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{\"level\":\"info\",\"data\":\"hi\"}}\n\n" +
		"data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{\"progressToken\":4,\"progress\":1}}\r\n\r\n" +
		"data:  {\"jsonrpc\":\"2.0\",\"id\":99,\"result\":{}}\n\n"
	s := connect(t, script{"tools/call": func(x exchange) { x.stream(before, "data: "+x.reply(callResult)+"\n\n") }})
	equal(t, "extra", len(s.mustCall(t).Extra), 3)
	if recorded := string(s.entries("tools/call")[0].ResponseBytes()); !strings.HasPrefix(recorded, before) {
		t.Errorf("the stream was not recorded byte for byte: %q", recorded)
	}
}

func TestIDOfAnotherTypeIsAcceptedWithAWarning(t *testing.T) {
	s := connect(t, script{"tools/call": func(x exchange) {
		x.send(200, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":"%s","result":%s}`, x.ID, callResult))
	}})
	wantFinding(t, s.mustCall(t).Findings, "response-id-type")
}

func TestNotificationAnsweredWithAnotherStatusWarns(t *testing.T) {
	for status, body := range map[int]string{200: "null", 204: ""} {
		s := connect(t, script{"notifications/initialized": func(x exchange) { x.send(status, "application/json", body) }})
		wantFinding(t, s.Warnings(), "notification-status")
	}
}

func TestSessionHasItsStreamBeforeTheFirstCallAndIsDeleted(t *testing.T) {
	s := connect(t, script{"GET": func(x exchange) { x.stream(": open\n\n"); <-x.Context().Done() }})
	equal(t, "GETs", len(s.requests("GET")), 1)
	s.Close()
	deleted := s.requests("DELETE")[0].Request.Header
	equal(t, "session", deleted.Get("Mcp-Session-Id"), "session-1")
	equal(t, "version", deleted.Get("MCP-Protocol-Version"), "2025-11-25")
	for _, e := range s.memory.Entries()[1:] {
		equal(t, e.Request.Method+" "+e.Method, e.Outcome, transcript.OK)
	}
}

func TestExpiredSessionIsReopenedOnce(t *testing.T) {
	s := connect(t, script{"tools/call": func(x exchange) {
		if x.Request.Header.Get("Mcp-Session-Id") == "session-2" && x.Nth == 2 {
			x.result(callResult)
		} else {
			x.fail(404, -32001, "null")
		}
	}})
	wantFinding(t, s.mustCall(t).Findings, "session-reopened")
	equal(t, "session on initialize", s.requests("initialize")[1].Request.Header.Get("Mcp-Session-Id"), "")
	_, err := s.call()
	wantFailure(t, err, transport.SessionExpired)
	equal(t, "calls", len(s.requests("tools/call")), 4)
}

func TestCallThatMayHaveRunIsNotRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		handler func(exchange)
		kind    transport.Kind
	}{
		"500":            {func(x exchange) { x.send(500, "text/plain", "boom") }, transport.Status},
		"no response":    {func(exchange) { panic(http.ErrAbortHandler) }, transport.Dropped},
		"half an event":  {func(x exchange) { x.stream("id: 1\n\n", `data: {"jsonr`); panic(http.ErrAbortHandler) }, transport.Dropped},
		"stream ends":    {func(x exchange) { x.stream(": bye\n\n") }, transport.Dropped},
		"broken JSON":    {func(x exchange) { x.send(200, "application/json", `{"jsonrpc":`) }, transport.Unreadable},
		"another's only": {func(x exchange) { x.send(200, "application/json", `{"jsonrpc":"2.0","id":99,"result":{}}`) }, transport.Unreadable},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, stateless(script{"tools/call": c.handler}))
			_, err := s.call()
			failure := wantFailure(t, err, c.kind)
			equal(t, "may have run", failure.MayHaveRun(), true)
			equal(t, "calls", len(s.requests("tools/call")), 1)
			equal(t, "evidence", failure.Entries[0], s.entries("tools/call")[0].ID)
		})
	}
}

func TestStreamWithEventIDsIsResumed(t *testing.T) {
	replies := make(chan string, 1)
	s := connect(t, script{
		"tools/call": func(x exchange) { replies <- x.reply(callResult); x.stream("id: e7\nretry: 10\ndata:\n\n") },
		"GET": func(x exchange) {
			if x.Request.Header.Get("Last-Event-ID") != "e7" {
				x.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			x.stream("id: e8\ndata: " + <-replies + "\n\n")
		},
	})
	s.mustCall(t)
	equal(t, "calls", len(s.requests("tools/call")), 1)
}

func TestStreamThatClosesForEverMeetsALimit(t *testing.T) {
	closing := func(x exchange) { x.stream("id: 1\nretry: 1\n\n") }
	_, err := connect(t, script{"tools/call": closing, "GET": closing}).call()
	wantFailure(t, err, transport.Limit, "limits.resumptions")
}

func TestErrorWithNullIDIsTheAnswer(t *testing.T) {
	_, err := connect(t, script{"tools/call": func(x exchange) {
		x.send(400, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad"}}`)
	}}).call()
	if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpcErr.Code != -32000 {
		t.Fatal(err)
	}
}

func TestRedirectKeepsCredentialsOnlyOnItsOrigin(t *testing.T) {
	here, elsewhere := &fake{}, &fake{}
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", here)
	mux.Handle("/away", http.RedirectHandler(serve(t, elsewhere)+"/mcp", http.StatusTemporaryRedirect))
	base := serve(t, mux)
	header := http.Header{"Authorization": {"Bearer s3cret-token"}, "X-Tenant": {"acme"}}

	s := mustDial(t, target.Target{URL: base + "/mcp", Header: header})
	s.mustCall(t)
	equal(t, "hops", len(s.entries("tools/call")), 2)
	equal(t, "credentials", here.requests("tools/call")[0].Request.Header.Get("Authorization"), "Bearer s3cret-token")
	equal(t, "suggestion", wantFinding(t, s.Warnings(), "endpoint-redirects").Found, base+"/mcp/")

	s = mustDial(t, target.Target{URL: base + "/away?api_key=abc", Header: header})
	got := elsewhere.requests("initialize")[0].Request.Header
	equal(t, "leaked", got.Get("Authorization")+got.Get("X-Tenant")+got.Get("Referer"), "")
	if f := wantFinding(t, s.Warnings(), "endpoint-redirects"); !strings.Contains(f.Detail, "no credentials") || !strings.Contains(f.Fix, "X-Forwarded-Proto") {
		t.Errorf("%+v", f)
	}
}

func TestFailedConnectionNamesTheCause(t *testing.T) {
	always := func(status int, contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			exchange{ResponseWriter: w}.send(status, contentType, body)
		}
	}
	for name, c := range map[string]struct {
		handler  http.Handler
		kind     transport.Kind
		mentions []string
	}{
		"page":   {always(200, "text/html", "<!doctype html><title>Shop"), transport.Unreadable, []string{"200", "HTML page", "<title>Shop"}},
		"502":    {always(502, "text/html", "<h1>nginx"), transport.Status, []string{"502", "proxy", "nginx"}},
		"421":    {always(421, "text/plain", "Invalid Host header"), transport.Status, []string{"421", "allowed hosts", "Invalid Host header"}},
		"403":    {always(403, "text/plain", "Invalid Origin header"), transport.Status, []string{"403", "DNS rebinding"}},
		"401":    {always(401, "application/json", `{"error":"invalid_token"}`), transport.Unauthorized, []string{"needs authorization"}},
		"301":    {http.RedirectHandler("/new", http.StatusMovedPermanently), transport.Redirect, []string{"POST into a GET", "/new"}},
		"a loop": {http.RedirectHandler("/mcp", http.StatusTemporaryRedirect), transport.Limit, []string{"limits.redirects"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := dial(t, target.Target{URL: serve(t, c.handler) + "/mcp"})
			if len(wantFailure(t, err, c.kind, c.mentions...).Entries) == 0 {
				t.Error("no evidence")
			}
		})
	}
}

func TestWrongPathGetsASuggestion(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/mcp", &fake{})
	base := serve(t, mux)
	_, err := dial(t, target.Target{URL: base + "/"})
	equal(t, "suggestion", wantFailure(t, err, transport.Status).Suggest, base+"/mcp")
}

func TestCancellingSuitsTheEra(t *testing.T) {
	for notices, era := range map[int]script{1: {}, 0: stateless(script{})} {
		ctx, cancel := context.WithCancel(context.Background())
		closed := make(chan struct{})
		era["tools/call"] = func(x exchange) { x.stream(": working\n\n"); cancel(); <-x.Context().Done(); close(closed) }
		s := connect(t, era)
		_, err := s.Do(ctx, mcp.CallTool("t", nil))
		wantFailure(t, err, transport.Cancelled)
		<-closed
		equal(t, "notices", len(s.requests("notifications/cancelled")), notices)
		equal(t, "outcome", s.entries("tools/call")[0].Outcome, transcript.Cancelled)
	}
}

func TestEndlessAndDeepRepliesAreRefused(t *testing.T) {
	endless := func(contentType, end string) func(exchange) {
		return func(x exchange) {
			x.send(200, contentType, `data: {"a":"`)
			for x.Context().Err() == nil {
				_, _ = io.WriteString(x.ResponseWriter, strings.Repeat("a", 1<<15)+end)
			}
		}
	}
	deep := strings.Repeat("[", 100000) + strings.Repeat("]", 100000)
	for _, c := range []struct {
		handler func(exchange)
		setting string
	}{
		{endless("application/json", ""), "message_bytes"},
		{endless("text/event-stream", ""), "message_bytes"},
		{endless("text/event-stream", "\n\n: "), "message_bytes"},
		{func(x exchange) { x.result(deep) }, "json_depth"},
		{func(x exchange) { x.stream("data: " + x.reply(deep) + "\n\n"); <-x.Context().Done() }, "json_depth"},
	} {
		_, err := connect(t, script{"tools/call": c.handler}, limits(func(l *limit.Limits) { l.MessageBytes = 1 << 20 })).call()
		wantFailure(t, err, transport.Limit, "limits."+c.setting)
	}
}

func TestRawSendsMalformedBytesAndHeaders(t *testing.T) {
	s := connect(t, script{"POST": func(x exchange) {
		x.send(400, "text/plain", "unreadable, session "+x.Request.Header.Get("Mcp-Session-Id"))
	}})
	reply, err := s.Raw(context.Background(), transport.RawRequest{Body: []byte("{oops")})
	if err != nil || string(reply.Body) != "unreadable, session session-1" {
		t.Fatal(reply, err)
	}
	reply, err = s.Raw(context.Background(), transport.RawRequest{Body: []byte("{}"), Lines: []string{"no colon here"}})
	if err != nil || reply.Status != 400 || len(s.requests("POST")) != 1 {
		t.Fatalf("the server's HTTP parser should have refused it: %+v, %v", reply, err)
	}
}
