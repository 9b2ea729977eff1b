package demo_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/stdioguard"
)

const logbook = "lighthouse://station/logbook"

type testClient struct {
	*mcp.ClientSession
	t      *testing.T
	events chan string
	url    string
}

// forEachRevisionAndTransport runs a test with the SDK's client, with a session and without one, and over both transports.
func forEachRevisionAndTransport(t *testing.T, test func(*testing.T, testClient)) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(revision+"/"+transport, func(t *testing.T) { test(t, connect(t, revision, transport)) })
		}
	}
}

func connect(t *testing.T, revision, kind string) testClient {
	var transport mcp.Transport
	var url string
	if kind == "http" {
		server := httptest.NewServer(demo.Handler())
		t.Cleanup(server.Close)
		url = server.URL + "/any/path"
		transport = &mcp.StreamableClientTransport{Endpoint: url}
	} else {
		in, toServer := io.Pipe()
		fromServer, out := io.Pipe()
		go func() { out.CloseWithError(stdioguard.Run(context.Background(), demo.NewServer(), in, out)) }()
		transport = &mcp.IOTransport{Reader: fromServer, Writer: toServer}
	}
	events := make(chan string, 1000)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Skipper"}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "Heave ho"}}, nil
		},
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { events <- "tools" },
		ResourceUpdatedHandler:      func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { events <- "updated" },
		LoggingMessageHandler:       func(context.Context, *mcp.LoggingMessageRequest) { events <- "log" },
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { events <- "progress" },
	})
	client.AddRoots(&mcp.Root{URI: "file:///charts"})
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("negotiated %s", got)
	}
	return testClient{session, t, events, url}
}

func encoded(v any, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text, _ := json.Marshal(v)
	return string(text)
}

func (v testClient) call(name, arguments string) string {
	return encoded(v.CallTool(v.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}))
}

func (v testClient) expect(got, want string) {
	v.t.Helper()
	if !strings.Contains(got, want) {
		v.t.Errorf("got %.300s, want %s", got, want)
	}
}

// await repeats cause until the event comes, since a subscription starts in the background.
func (v testClient) await(event string, cause func()) {
	v.t.Helper()
	for range 100 {
		cause()
		for pause := time.After(200 * time.Millisecond); pause != nil; {
			select {
			case got := <-v.events:
				if got == event {
					return
				}
			case <-pause:
				pause = nil
			}
		}
	}
	v.t.Fatalf("no %s event", event)
}

func TestToolsDoWhatTheySay(t *testing.T) {
	forEachRevisionAndTransport(t, func(_ *testing.T, v testClient) {
		for _, c := range [][3]string{
			{"echo", `{"message":"Ahoy"}`, `"text":"Ahoy"`},
			{"echo", `{"message":1}`, `/message: expected a string`},
			{"plan_voyage", `{"vessel":"Petrel","destination":"saltby","contact":{"via":"radio","channel":16}}`, "7.7 hours"},
			{"weather_report", `{"units":"fahrenheit"}`, `"temperature":52.7`},
			{"polish_lens", `{"seconds":0}`, "Panes polished: 12"},
			{"radio_mainland", `{}`, `"isError":true`},
			{"start_generator", `{}`, `error: calling "tools/call": The generator has seized`},
			{"sign_guestbook", `{}`, "Thank you, Skipper"},
			{"compose_shanty", `{}`, "Heave ho"},
			{"find_charts", `{}`, "file:///charts"},
			{"burn_logbook", `{}`, "Entries lost: 3"},
			{"toggle_fog", `{}`, "rolls in"},
			{"sound_foghorn", `{}`, "audio/wav"},
			{"toggle_fog", `{}`, "lifts"},
			{"sound_foghorn", `{}`, "unknown tool"},
		} {
			v.expect(v.call(c[0], c[1]), c[2])
		}
	})
}

func TestPostcardHasEveryKindOfContent(t *testing.T) {
	forEachRevisionAndTransport(t, func(t *testing.T, v testClient) {
		result, err := v.CallTool(t.Context(), &mcp.CallToolParams{Name: "postcard"})
		if err != nil || len(result.Content) != 6 {
			t.Fatal(result, err)
		}
		if _, err := png.Decode(bytes.NewReader(result.Content[1].(*mcp.ImageContent).Data)); err != nil {
			t.Error(err)
		}
		for _, want := range []string{`"data":"UklGR`, `"resource_link"`, `"blob":"iVBOR`, `"text/markdown"`} {
			v.expect(encoded(result, nil), want)
		}
	})
}

func TestOnlyTheTideTableBreaksItsSchema(t *testing.T) {
	v, limits := connect(t, "2026-07-28", "stdio"), limit.Limits{Validation: time.Minute}
	var faults []string
	for tool, err := range v.Tools(t.Context(), nil) {
		if verdict := schema.Check([]byte(encoded(tool.InputSchema, err))); !verdict.Valid() {
			t.Errorf("%s: %+v", tool.Name, verdict)
		}
		if tool.OutputSchema == nil {
			continue
		}
		for _, f := range schema.Output([]byte(encoded(tool.OutputSchema, nil)), []byte(v.call(tool.Name, `{}`)), true, limits) {
			if f.Status != finding.Pass {
				faults = append(faults, tool.Name+f.Pointer)
			}
		}
	}
	if got := fmt.Sprint(faults); got != "[tide_table/tides/2/metres tide_table/tides/3/kind]" {
		t.Error(got)
	}
}

func TestChangesAreAnnounced(t *testing.T) {
	forEachRevisionAndTransport(t, func(t *testing.T, v testClient) {
		v.await("tools", func() { v.call("toggle_fog", `{}`) })
		if err := v.Subscribe(t.Context(), &mcp.SubscribeParams{URI: logbook}); err != nil {
			t.Fatal(err)
		}
		v.await("updated", func() { v.call("write_logbook", `{"entry":"Seals."}`) })
		v.expect(encoded(v.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: logbook})), "Seals.")
	})
}

func TestSlowToolReportsAndCanBeCancelled(t *testing.T) {
	forEachRevisionAndTransport(t, func(t *testing.T, v testClient) {
		meta := mcp.Meta{"progressToken": "p", mcp.MetaKeyLogLevel: "info"}
		if v.InitializeResult().ProtocolVersion < "2026" {
			v.expect(encoded("set", v.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"})), `"set"`)
		}
		v.expect(encoded("subscribed", v.Subscribe(t.Context(), &mcp.SubscribeParams{URI: logbook})), `"subscribed"`)
		v.await("updated", func() { v.call("write_logbook", `{"entry":"Polishing starts."}`) })
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan string)
		go func() {
			done <- encoded(v.CallTool(ctx, &mcp.CallToolParams{Meta: meta, Name: "polish_lens", Arguments: json.RawMessage(`{"seconds":100,"panes":1000}`)}))
		}()
		v.await("progress", func() {})
		v.await("log", func() {})
		cancel()
		v.expect(<-done, "canceled")
		// An update of an earlier entry may still be on its way.
		for !strings.Contains(encoded(v.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: logbook})), "cancelled") {
			v.await("updated", func() {})
		}
	})
}

func TestEndingASessionStopsItsCalls(t *testing.T) {
	v := connect(t, "2025-11-25", "http")
	done := make(chan string)
	go func() {
		done <- encoded(v.CallTool(t.Context(), &mcp.CallToolParams{
			Meta: mcp.Meta{"progressToken": "p"}, Name: "polish_lens", Arguments: json.RawMessage(`{"seconds":20,"panes":1000}`),
		}))
	}()
	v.await("progress", func() {})
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodDelete, v.url, nil)
	req.Header.Set("Mcp-Session-Id", v.ID())
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	v.expect(<-done, "error: ")
}

func TestResourcesPromptsAndCompletion(t *testing.T) {
	forEachRevisionAndTransport(t, func(t *testing.T, v testClient) {
		for uri, want := range map[string]string{
			"station/handbook.md": "Polish the lens", "station/harbours.json": "Brinemouth", "station/stamp.png": `"blob":"iVBOR`,
			"harbours/saltby": "inner basin", "harbours/atlantis": "not found", "forecast/saltby?days=5": "Day 5", "forecast/saltby": "Day 3",
		} {
			v.expect(encoded(v.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "lighthouse://" + uri})), want)
		}
		saltby := map[string]string{"harbour": "saltby"}
		v.expect(encoded(v.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "harbour_briefing", Arguments: saltby})), "54 nautical miles")
		v.expect(encoded(v.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "harbour_briefing"})), "missing required argument")
		v.expect(encoded(v.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "watch_handover"})), "Logbook of Gull Rock")
		v.expect(encoded(v.Complete(t.Context(), &mcp.CompleteParams{
			Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "harbour_briefing"},
			Argument: mcp.CompleteParamsArgument{Name: "berth"}, Context: &mcp.CompleteContext{Arguments: saltby},
		})), `["inner basin","outer basin"]`)
	})
}

func TestBadHTTPRequestsGetTheirStatusAndCode(t *testing.T) {
	stateless := func(method, revision string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{"name":"find_charts","_meta":{"` + mcp.MetaKeyProtocolVersion + `":"` +
			revision + `","` + mcp.MetaKeyClientCapabilities + `":{}}}}`
	}
	const list, current = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Mcp-Protocol-Version=2026-07-28 "
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	for _, c := range [][4]string{
		{"Origin=https://elsewhere.example", list, "403", "Origin"},
		{"Origin=null", list, "403", "Origin"},
		{"Origin=" + server.URL + " " + current + "Mcp-Method=tools/list", stateless("tools/list", "2026-07-28"), "200", "postcard"},
		{"", `{"jsonrpc":`, "400", "-32700"},
		{"", `{"id":1}`, "400", "-32600"},
		{"", list, "400", "Mcp-Session-Id"},
		{"Mcp-Session-Id=gone", list, "404", ""},
		{current + "Mcp-Method=nothing", stateless("nothing", "2026-07-28"), "404", "-32601"},
		{current + "Mcp-Method=other", stateless("tools/list", "2026-07-28"), "400", "-32020"},
		{current + "Mcp-Method=tools/list", stateless("tools/list", "2025-11-25"), "400", "-32020"},
		{current + "Mcp-Method=tools/list", list, "400", "-32602"},
		{current + "Mcp-Method=tools/call Mcp-Name=find_charts", stateless("tools/call", "2026-07-28"), "400", "-32021"},
		{"Mcp-Protocol-Version=2099-01-01 Mcp-Method=tools/list", stateless("tools/list", "2099-01-01"), "400", "-32022"},
		{"Mcp-Protocol-Version=1900-01-01 Mcp-Method=tools/list", stateless("tools/list", "1900-01-01"), "400", "-32022"},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(c[1]))
		for header := range strings.FieldsSeq(c[0] + " Content-Type=application/json Accept=application/json,text/event-stream") {
			name, value, _ := strings.Cut(header, "=")
			req.Header.Set(name, value)
		}
		resp, err := server.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if !strings.HasPrefix(resp.Status, c[2]) || !strings.Contains(string(body), c[3]) {
			t.Errorf("%s %s: %s %.200s", c[0], c[1], resp.Status, body)
		}
	}
}
