package apps_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// server answers each request with its own params, but "slow" only when it is cancelled.
type server struct {
	closed bool

	mu   sync.Mutex
	sent []string
}

func (s *server) Tools(context.Context) *mcp.List {
	list := &mcp.List{}
	for name, members := range map[string]string{
		"look":   `"annotations":{"readOnlyHint":true}`,
		"slow":   `"annotations":{"readOnlyHint":true}`,
		"write":  `"_meta":{"ui":{"visibility":["app"]}}`,
		"erase":  `"annotations":{"readOnlyHint":true,"destructiveHint":true}`,
		"hidden": `"annotations":{"readOnlyHint":true},"_meta":{"ui":{"visibility":["model"]}}`,
	} {
		list.Items = append(list.Items, mcp.Item{Kind: mcp.Tools, Key: name, Raw: rawjson.Value("{" + members + "}")})
	}
	return list
}

func (s *server) IsOpen() bool { return !s.closed }

func (s *server) Start(ctx context.Context, request mcp.Request) (*calls.Call, error) {
	subject := calls.Status{Request: request}.Subject()
	s.mu.Lock()
	s.sent = append(s.sent, subject)
	s.mu.Unlock()
	return calls.NewList(func() {}).Start(ctx, func(ctx context.Context, request mcp.Request) (mcp.Result, error) {
		if subject != "slow" {
			return mcp.Result{Value: request.Params}, nil
		}
		request.Observe(mcp.Event{Kind: mcp.Notified, Message: jsonrpc.NewRequest(nil, transcript.MethodProgress, rawjson.Value(`{"progressToken":"ours","progress":1}`))})
		<-ctx.Done()
		return mcp.Result{Outcome: transcript.Cancelled}, ctx.Err()
	}, request, nil), nil
}

func (s *server) got() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.sent, " ")
}

// page stands in for the console's page and the app in it. It works in a synctest bubble.
type page struct {
	*apps.Run
	t      *testing.T
	server *server
	memory *transcript.Memory
	has    int
}

const connects = `<script>"ui/initialize"</script>`

func resource(html, meta string) mcp.Result {
	content := rawjson.Object(rawjson.M("mimeType", rawjson.String(mcp.AppMIMEType)), rawjson.M("text", rawjson.String(html)), rawjson.M("_meta", rawjson.Value(meta)))
	return mcp.Result{Value: rawjson.Object(rawjson.M("contents", rawjson.Array(content)))}
}

func start(t *testing.T, changes ...func(*apps.Options)) *page {
	p := &page{t: t, server: &server{}, memory: &transcript.Memory{}}
	opts := apps.Options{
		Tool:    mcp.Item{Key: "show", Raw: rawjson.Value(`{"name":"show"}`)},
		Call:    calls.Status{Request: mcp.CallTool("show", rawjson.Value(`{"city":"Zürich and the lake"}`)), Result: mcp.Result{Value: rawjson.Value(`{"content":[],"n":9007199254740993}`)}},
		Read:    conformance.AppRead{URI: "ui://a", Result: resource(connects, "{}"), Limits: limit.Default()},
		Context: apps.Context{Theme: "light", Locale: "de-CH", Platform: "web", Width: 500},
		Server:  p.server, Trust: &apps.Trust{}, Changed: func() {},
		Recorder:       transcript.AppRecorder{Sink: p.memory, Secrets: &redact.Secrets{}},
		ReachesConsole: func(s app.Source) bool { return strings.HasSuffix(s.Text, ":9100") },
		SiteOf:         func(string) apps.Site { return apps.Site{} },
	}
	for _, change := range changes {
		change(&opts)
	}
	p.Run = apps.Start(opts)
	t.Cleanup(func() { p.Close("") })
	return p
}

// tell gives the run events, and returns the messages for the app that have come since the last time.
func (p *page) tell(events ...apps.Event) (messages []*jsonrpc.Message) {
	p.Take(events)
	synctest.Wait()
	for _, raw := range p.Next(context.Background(), p.has, 0).Messages {
		messages = append(messages, jsonrpc.First(raw))
	}
	p.has += len(messages)
	return messages
}

func posted(text string) apps.Event { return apps.Event{Kind: apps.Posted, Text: text} }

func requestOf(id int, method, params string) apps.Event {
	return posted(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params))
}

func notice(method, params string) apps.Event {
	return posted(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

func reported(report string) apps.Event {
	return apps.Event{Kind: apps.Reported, Text: "[" + report + "]"}
}

func initializeWith(capabilities string) apps.Event {
	return requestOf(0, "ui/initialize", `{"protocolVersion":"2026-01-26","appInfo":{"name":"a","version":"1"},"appCapabilities":`+capabilities+`}`)
}

var (
	initialize  = initializeWith("{}")
	initialized = notice("ui/notifications/initialized", "{}")
	loaded      = apps.Event{Kind: apps.Loaded}
)

func running(t *testing.T, changes ...func(*apps.Options)) *page {
	p := start(t, changes...)
	p.tell(initialize, initialized)
	return p
}

// expect compares messages, each as its method and params, its result, or its error's code.
func (p *page) expect(messages []*jsonrpc.Message, want ...string) {
	p.t.Helper()
	var got []string
	for _, m := range messages {
		switch {
		case m.Error != nil:
			got = append(got, m.Error.Label())
		case m.IsResponse():
			got = append(got, m.Result.String())
		default:
			got = append(got, strings.TrimPrefix(m.Method, "ui/notifications/")+" "+m.Params.String())
		}
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("the app got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// faults waits until all is judged, and returns the findings on the page, each as "status code".
func (p *page) faults() string {
	time.Sleep(time.Minute)
	var all []string
	for _, f := range p.Status().Findings {
		all = append(all, fmt.Sprint(f.Status, " ", f.Code))
	}
	return strings.Join(all, ", ")
}

func (p *page) answer(choice apps.Choice) []*jsonrpc.Message {
	p.t.Helper()
	approvals := p.Status().Approvals
	if len(approvals) == 0 {
		p.t.Fatal("nothing waits for the user")
	}
	return p.tell(apps.Event{Kind: apps.Answered, Approval: approvals[0].ID, Text: string(choice)})
}
