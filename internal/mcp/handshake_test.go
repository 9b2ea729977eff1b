package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func TestProbeFallsBackToInitialize(t *testing.T) {
	answers := map[string]func(exchange){
		"old error":       func(x exchange) { x.fail(400, -32000, "null") },
		"empty result":    func(x exchange) { x.result("{}") },
		"empty body":      func(x exchange) { x.send(200, "application/json", "{}") },
		"older revisions": func(x exchange) { x.result(`{"supportedVersions":["2025-11-25"]}`) },
		"-32022":          func(x exchange) { x.fail(400, -32022, `{"supported":["2025-11-25"]}`) },
		"-32022 twice":    func(x exchange) { x.fail(400, -32022, `{"supported":["2026-07-28","2025-11-25"]}`) },
		"dropped":         func(exchange) { panic(http.ErrAbortHandler) },
	}
	for _, status := range []int{400, 404, 405, 500} {
		answers[fmt.Sprint(status)] = func(x exchange) { x.WriteHeader(status) }
	}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			s := connect(t, script{"server/discover": answer})
			equal(t, "revision", s.Info().ProtocolVersion, "2025-11-25")
			equal(t, "label", s.entries("server/discover")[0].Purpose, transcript.Probe)
		})
	}
}

func TestASlowProbeOverHTTPLeavesNoSessionBehind(t *testing.T) {
	t.Parallel()
	initialized := make(chan struct{})
	s := connect(t, script{
		"server/discover": func(x exchange) {
			<-initialized
			x.result(discoverResult)
		},
		"initialize": func(x exchange) {
			defer close(initialized)
			x.header().Set("Mcp-Session-Id", "unwanted")
			x.result(initializeResult)
		},
	})
	s.mustCall(t)
	equal(t, "revision", s.Info().ProtocolVersion, "2026-07-28")
	equal(t, "session of the call", s.requests("tools/call")[0].Request.Header.Get("Mcp-Session-Id"), "")
	equal(t, "ended sessions", len(s.requests(http.MethodDelete)), 1)
}

func TestRefusedProbeIsAuthorizationNotAnEra(t *testing.T) {
	for _, status := range []int{401, 403} {
		f := &fake{script: script{"server/discover": func(x exchange) { x.WriteHeader(status) }}}
		_, err := dial(t, target.Target{URL: serve(t, f)})
		wantFailure(t, err, transport.Unauthorized)
		equal(t, "initialize", len(f.requests("initialize")), 0)
	}
}

func TestUnsupportedVersionIsTriedOnceMore(t *testing.T) {
	refuse := func(times int) *fake {
		return &fake{script: script{"server/discover": func(x exchange) {
			if x.Nth <= times {
				x.fail(400, -32022, `{"supported":["2026-07-28"]}`)
			} else {
				x.result(discoverResult)
			}
		}}}
	}
	equal(t, "revision", mustDial(t, target.Target{URL: serve(t, refuse(1))}).Info().ProtocolVersion, "2026-07-28")
	stubborn := refuse(9)
	if _, err := dial(t, target.Target{URL: serve(t, stubborn)}); err == nil || len(stubborn.requests("server/discover")) != 2 {
		t.Fatalf("%v after %d probes", err, len(stubborn.requests("server/discover")))
	}
}

func TestRefusedInitializeIsTriedOnceMoreInAListedRevision(t *testing.T) {
	for _, code := range []int{-32022, -32602} {
		s := connect(t, script{"initialize": func(x exchange) {
			if x.Params.Get("protocolVersion").Text() == "2025-03-26" {
				x.result(`{"protocolVersion":"2025-03-26"}`)
			} else {
				x.fail(400, code, `{"supported":["2024-11-05","2025-03-26"]}`)
			}
		}})
		equal(t, "revision", s.Info().ProtocolVersion, "2025-03-26")
	}
}

func TestUnknownRevisionIsSurvived(t *testing.T) {
	s := connect(t, script{"initialize": func(x exchange) { x.result(`{"protocolVersion":"2025-08-01"}`) }})
	equal(t, "spoken", s.Info().Revision.Name, "2025-06-18")
	wantFinding(t, s.Warnings(), "revision-unknown")
}

func TestStatelessRequestsCarryMetaAndHeaders(t *testing.T) {
	s := connect(t, stateless(script{"tools/list": func(x exchange) {
		x.result(`{"tools":[
			{"name":"größe","inputSchema":{"properties":{"r":{"type":"string","x-mcp-header":"Region"},"gone":{"type":"string","x-mcp-header":"Gone"},
				"o":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}},
			{"name":"bad","inputSchema":{"properties":{"a":{"items":{"type":"string","x-mcp-header":"A"}}}}}]}`)
	}}), func(o *mcp.Options) { o.LogLevel = "debug" })
	request := mcp.CallTool("größe", rawjson.Value("{\"r\":\" padded \",\n\"gone\":null,\"o\":{\"n\":1e3}}"))
	request.Meta = rawjson.Value(`{"mine":1}`)
	if _, err := s.Do(context.Background(), request); err != nil {
		t.Fatal(err)
	}
	sent := s.requests("tools/call")[0]
	for name, want := range map[string]string{"Mcp-Method": "tools/call", "Mcp-Name": "=?base64?Z3LDtsOfZQ==?=", "MCP-Protocol-Version": "2026-07-28",
		"Mcp-Param-Region": "=?base64?IHBhZGRlZCA=?=", "Mcp-Param-N": "1000", "Mcp-Param-Gone": "", "Mcp-Session-Id": ""} {
		equal(t, name, sent.Request.Header.Get(name), want)
	}
	meta := sent.Params.Get("_meta")
	equal(t, "log level", meta.Get(revision.MetaLogLevel).Text(), "debug")
	equal(t, "own member", meta.Get("mine").String(), "1")
	equal(t, "GETs", len(s.requests("GET")), 0)

	if _, err := s.Do(context.Background(), mcp.CallTool("bad", nil)); err == nil || !strings.Contains(err.Error(), `"items"`) || len(s.requests("tools/call")) != 1 {
		t.Errorf("a tool with an invalid annotation was not refused: %v", err)
	}
}

func TestPaging(t *testing.T) {
	page := func(name, cursor string) string { return fmt.Sprintf(`{"tools":[{"name":%q}]%s}`, name, cursor) }
	list := func(t *testing.T, pages func(exchange) string) (*mcp.List, error) {
		s := connect(t, script{"tools/list": func(x exchange) { x.result(pages(x)) }}, limits(func(l *limit.Limits) { l.ListPages = 5 }))
		return s.List(context.Background(), mcp.Tools)
	}
	t.Run("an empty cursor is a cursor", func(t *testing.T) {
		got, _ := list(t, func(x exchange) string {
			if x.Params.Get("cursor").String() == `""` {
				return page("b", "")
			}
			return page("a", `,"nextCursor":""`)
		})
		equal(t, "tools", fmt.Sprint(got.Keys()), "[a b]")
	})
	t.Run("a repeated cursor stops it", func(t *testing.T) {
		got, _ := list(t, func(exchange) string { return page("a", `,"nextCursor":"again"`) })
		equal(t, "tools", fmt.Sprint(got.Keys()), "[a]")
		equal(t, "names it", strings.Contains(wantFinding(t, got.Findings, "cursor-repeated").Title, `"again"`), true)
	})
	t.Run("endless pages meet the limit", func(t *testing.T) {
		got, err := list(t, func(x exchange) string { return page(fmt.Sprint(x.Nth), fmt.Sprintf(`,"nextCursor":"%d"`, x.Nth)) })
		wantFailure(t, err, transport.Limit, "limits.list_pages")
		equal(t, "kept", len(got.Items), 5)
	})
}

// sseServer serves HTTP+SSE under /team/, and names the endpoint that it is given.
func sseServer(t *testing.T, endpoint func(base string) string) string {
	replies := make(chan string, 8)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /team/sse", func(w http.ResponseWriter, r *http.Request) {
		x := exchange{ResponseWriter: w}
		x.stream("event: endpoint\ndata: " + endpoint("http://"+r.Host) + "\n\n")
		for {
			select {
			case reply := <-replies:
				x.stream("event: message\ndata: " + reply + "\n\n")
			case <-r.Context().Done():
				return
			}
		}
	})
	answer := func(result string) func(exchange) {
		return func(x exchange) { x.WriteHeader(http.StatusAccepted); replies <- x.reply(result) }
	}
	mux.Handle("POST /team/messages", &fake{script: script{
		"initialize": answer(`{"protocolVersion":"2024-11-05"}`), "tools/list": answer(toolsResult), "tools/call": answer(callResult)}})
	return serve(t, mux) + "/team/sse"
}

func TestSSEEndpointIsResolvedAgainstTheStream(t *testing.T) {
	for _, named := range []string{"messages?s=1", "/team/messages?s=1", "{base}/team/messages?s=1"} {
		s := mustDial(t, target.Target{URL: sseServer(t, func(base string) string { return strings.Replace(named, "{base}", base, 1) })})
		equal(t, "transport", s.Info().Transport, transcript.SSE)
		s.mustCall(t)
	}
}

func TestSSEEndpointFaultsAreNamed(t *testing.T) {
	_, err := dial(t, target.Target{URL: sseServer(t, func(string) string { return "/messages" })})
	wantFailure(t, err, transport.Status, "prefix was lost", "/team/messages")

	elsewhere := &fake{}
	address := serve(t, elsewhere)
	_, err = dial(t, target.Target{URL: sseServer(t, func(string) string { return address })})
	wantFailure(t, err, transport.Blocked, "another origin")
	equal(t, "requests there", len(elsewhere.seen), 0)
}

func TestEveryRevisionAgainstTheGoSDK(t *testing.T) {
	stdio := target.Target{Command: []string{peer.GoEverything(t)}}
	sessions, sessionless := target.Target{URL: peer.GoEverythingHTTP(t, false)}, target.Target{URL: peer.GoEverythingHTTP(t, true)}
	for _, name := range revision.Names() {
		targets := map[string]target.Target{"stdio": stdio, "sessions": sessions, "stateless": sessionless}
		if name == revision.V20260728 {
			delete(targets, "sessions")
		}
		for label, to := range targets {
			t.Run(name+"/"+label, func(t *testing.T) {
				s := mustDial(t, to, func(o *mcp.Options) { o.Revision, o.Listen = name, true })
				equal(t, "revision", s.Info().ProtocolVersion, name)
				result, err := s.Do(context.Background(), mcp.CallTool("test_tool_with_progress", nil))
				if err != nil || result.IsError() || len(result.Extra) == 0 {
					t.Fatalf("%s, %v, %d extra", result.Value, err, len(result.Extra))
				}
				equal(t, "warnings", fmt.Sprint(s.Warnings()), "[]")
			})
		}
	}
	equal(t, "detected with sessions", mustDial(t, sessions).Info().ProtocolVersion, "2025-11-25")
	equal(t, "detected without", mustDial(t, sessionless).Info().ProtocolVersion, "2026-07-28")
}
