package shape_test

import (
	"fmt"
	"strings"
	"testing"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

// departures checks a message, which answers method unless that is "".
func departures(t *testing.T, rev, method string, m *jsonrpc.Message) (all []shape.Departure) {
	var sent *jsonrpc.Message
	if method != "" {
		sent = &jsonrpc.Message{Method: method}
	}
	known, _ := revision.Lookup(rev)
	shape.Of(known).Message(m, sent, func(d shape.Departure) bool {
		all = append(all, d)
		return true
	})
	if fits := shape.Of(known).Fits(m, sent); fits != (all == nil) {
		t.Errorf("%.200s: Fits is %t with %d departures", m.Raw, fits, len(all))
	}
	return all
}

type example struct{ rev, method, message, want string }

func examples() []example {
	const old, june, november, stateless = revision.V20241105, revision.V20250618, revision.V20251125, revision.V20260728
	const call, tool = "tools/call", `{"name":"a","inputSchema":{"type":"object"}`
	result := func(members string) string { return `{"jsonrpc":"2.0","id":1,"result":{` + members + `}}` }
	image := func(data string) string {
		return result(`"content":[{"type":"image","mimeType":"image/png","data":"` + data + `"}]`)
	}
	ask := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`
	}
	return []example{
		{november, call, " {\n\"jsonrpc\" : \"2.0\" , \"id\" : 1 , \"result\" : { \"content\" : [ { \"text\" : \"]}\" , \"type\" : \"text\" } , { } ] , \"x\" : [ ] } } ",
			"/result/content/1/type missing ContentBlock.type"},
		{november, call, result(`"\u0063ontent":null`), "/result/content null CallToolResult.content"},
		{november, call, result(`"Content":[]`), "/result/content missing CallToolResult.content"},
		{november, call, `{"jsonrpc":2,"id":1.5,"result":{"content":[]},"a/b":1}`,
			"/jsonrpc wrong type Message.jsonrpc; /id not an integer Message.id; /a~1b unexpected Message.*"},
		{november, call, `{"jsonrpc":"2.0","id":1,"result":[]}`, "/result wrong type Message.result"},
		{november, call, `{"jsonrpc":"2.0","id":null,"error":{"code":"x"}}`, "/error/code wrong type Error.code; /error/message missing Error.message"},
		{stateless, call, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":""}}`, "/error/data missing Error.data"},

		{november, "tools/list", result(`"tools":[` + tool + `},` + tool + `,"execution":{"taskSupport":"yes"},"icons":[{"src":"a.png","sizes":"48x48"}]}]`),
			"/result/tools/1/execution/taskSupport wrong value ToolExecution.taskSupport; /result/tools/1/icons/0/src wrong value Icon.src; " +
				"/result/tools/1/icons/0/sizes wrong type Icon.sizes"},
		{old, "tools/list", result(`"tools":[` + tool + `,"annotations":{"title":1}}]`), "/result/tools/0/annotations/title wrong type ToolAnnotations.title since 2025-03-26"},
		{november, "resources/list", result(`"resources":[{"uri":"a:b","name":"","size":1e3,"annotations":{"priority":2}}],"_meta":null`),
			"/result/resources/0/size notation Resource.size; /result/resources/0/annotations/priority wrong value Annotations.priority; /result/_meta null ListResourcesResult._meta"},
		{november, "resources/read", result(`"contents":[{"uri":"a:b","text":null,"blob":"AA=="},{"uri":"a:b"}]`), "/result/contents/1/text missing TextResourceContents.text"},
		{june, "completion/complete", result(`"completion":{"values":[` + strings.Repeat(`"",`, 100) + `""]}`), "/result/completion/values wrong value CompleteResult.completion.values"},
		{old, call, result(`"content":[{"type":"resource_link","uri":"a:b","name":"a"}]`), "/result/content/0 too new CallToolResult.content.*"},

		// What differs between the eras is allowed if the revision is not known.
		{november, call, result(`"content":[],"structuredContent":[]`), "/result/structuredContent wrong type CallToolResult.structuredContent"},
		{"", call, result(`"content":[],"structuredContent":[]`), ""},
		{stateless, call, result(`"content":[],"structuredContent":null`), "/result/resultType missing CallToolResult.resultType"},
		{stateless, call, result(`"resultType":"input_required","inputRequests":{"a":{"method":"roots/list"},"b":{"method":"ping"}}`),
			"/result/inputRequests/b/method wrong value InputRequest.method"},
		{stateless, call, result(`"resultType":"of an extension"`), ""},

		{november, call, image(`AA\/+\nAA==`), ""},
		{november, call, image(strings.Repeat("AAAA", 2000) + "AA=="), ""},
		{november, call, image(strings.Repeat("AAAA", 2000) + "AA"), "/result/content/0/data wrong value ImageContent.data"},
		{november, call, image("AA=A"), "/result/content/0/data wrong value ImageContent.data"},

		{november, "", `{"jsonrpc":"2.0","method":"notifications/progress"}`, "/params missing Message.params"},
		{november, "", `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`, ""},
		{november, "", `{"jsonrpc":"2.0","method":"of/an-extension","params":[]}`, "/params wrong type Message.params"},
		{november, "", ask("sampling/createMessage", `"messages":[{"role":"user","content":[{"type":"text"}]}]`),
			"/params/messages/0/content/0/text missing TextContent.text; /params/maxTokens missing CreateMessageRequestParams.maxTokens"},
		{november, "", ask("elicitation/create", `"mode":"url","message":"","url":"https://a.example"`), "/params/elicitationId missing ElicitRequestURLParams.elicitationId"},
		{june, "", ask("elicitation/create", `"message":"","requestedSchema":{"type":"object","properties":{"a":{"type":"array","items":{}}}}`),
			"/params/requestedSchema/properties/a too new ElicitRequestFormParams.requestedSchema.properties.*"},
	}
}

func TestEachDepartureIsFoundAtItsPlace(t *testing.T) {
	for _, x := range examples() {
		var got []string
		for _, d := range departures(t, x.rev, x.method, jsonrpc.First([]byte(x.message))) {
			got = append(got, strings.TrimSuffix(fmt.Sprint(d.Pointer, " ", d.Problem, " ", d.Field, " since ", d.Since), " since "))
		}
		if strings.Join(got, "; ") != x.want {
			t.Errorf("%.200s in %s:\n got %s\nwant %s", x.message, x.rev, strings.Join(got, "; "), x.want)
		}
	}
}

func TestACheckStopsWhenItIsToldTo(t *testing.T) {
	calls := 0
	m := jsonrpc.First([]byte(`{"id":1,"result":{"content":[1,2],"isError":3}}`))
	shape.Of(revision.Latest()).Message(m, &jsonrpc.Message{Method: "tools/call"}, func(shape.Departure) bool {
		calls++
		return calls < 2
	})
	if calls != 2 {
		t.Errorf("%d calls", calls)
	}
}

// lookUp reports false if a key on the way occurs twice, so that the pointer is not enough.
func lookUp(v rawjson.Value, pointer string) (rawjson.Value, bool) {
	for _, key := range schema.Keys(pointer) {
		var found []rawjson.Value
		for name, member := range v.Members() {
			if name == key {
				found = append(found, member)
			}
		}
		i := 0
		for element := range v.Elements() {
			if fmt.Sprint(i) == key {
				found = append(found, element)
			}
			i++
		}
		if len(found) > 1 {
			return nil, false
		}
		v = append(found, nil)[0]
	}
	return v, true
}

func FuzzADeparturesPointerLeadsToWhatWasFound(f *testing.F) {
	for _, x := range examples() {
		f.Add(x.rev, x.method, []byte(x.message))
	}
	f.Fuzz(func(t *testing.T, rev, method string, text []byte) {
		m := jsonrpc.First(text)
		if m == nil {
			return
		}
		for _, d := range departures(t, rev, method, m) {
			if there, sure := lookUp(m.Raw, d.Pointer); sure && d.Problem != shape.TooNew && there.String() != d.Found.String() {
				t.Errorf("%s has %s, and the departure %s", d.Pointer, there, d.Found)
			}
			if d.Expected != nil && d.Expected.String() == "" {
				t.Errorf("%s: nothing is expected", d.Pointer)
			}
		}
	})
}
