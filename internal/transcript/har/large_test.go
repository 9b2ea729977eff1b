package har

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

var oneMiB = limit.Limits{MessageBytes: 1 << 20}

const callRequest = `"startedDateTime":"2026-01-02T03:04:05Z","request":{"method":"POST","url":"http://a.example/mcp",` +
	`"postData":{"text":"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\"}"}}`

// fileOf returns a file whose entry has these members, with a small entry after it.
func fileOf(members string) string {
	return `{"log":{"entries":[` + "\n{" + members + "},\n{" + callRequest + "}]}}"
}

func withContent(content string) string {
	return fileOf(callRequest + `,"response":{"status":200,"content":{` + content + `}}`)
}

func mustRead(t *testing.T, file string, limits limit.Limits) (*transcript.Entry, string) {
	t.Helper()
	entries, summary, err := ReadAll(strings.NewReader(file), limits)
	if err != nil || len(entries) != 2 {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
	return entries[0], strings.Join(summary.Warnings, " ")
}

// shortReader gives few bytes at a time, so that a piece of a long string ends in every kind of place.
type shortReader struct {
	io.Reader
	reads int
}

func (r *shortReader) Read(p []byte) (int, error) {
	r.reads++
	return r.Reader.Read(p[:min(len(p), 1+r.reads%61)])
}

func TestLongTextIsReadLikeAShortOne(t *testing.T) {
	const unit = `a\"\\\n\u00fc\ud83d\ude00\uD83D\uDE00\udc80ü😀\\u0041\\`
	want := append([]byte("{"), bytes.Repeat(unquote(rawjson.Value(`"`+unit+`"`)), 2*wholeBytes/len(unit))...)
	for shift := range len(unit) {
		file := withContent(`"text":` + strings.Repeat(" ", shift) + `"{` + strings.Repeat(unit, 2*wholeBytes/len(unit)) + `"`)
		entries, _, err := ReadAll(&shortReader{Reader: strings.NewReader(file)}, limit.Limits{})
		if err != nil || len(entries) != 2 || !bytes.Equal(entries[0].Response.Body, want) {
			t.Fatalf("shifted by %d: %d entries, %v", shift, len(entries), err)
		}
	}
}

func TestLargeEntriesOfOursComeBackWhole(t *testing.T) {
	long := func(fill string) []byte {
		return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":"` + strings.Repeat(fill, wholeBytes) + `"}`)
	}
	var many []transcript.Event
	for i := range 6000 {
		many = append(many, transcript.Event{At: time.Duration(i), Raw: fmt.Appendf(nil, "data: {\"n\":%d}\n\n", i)})
	}
	for name, e := range map[string]*transcript.Entry{
		"bodies":      {Transport: transcript.HTTP, Response: &transcript.Response{Status: 200, Body: long("\xff")}},
		"a stream":    {Transport: transcript.SSE, Response: &transcript.Response{Status: 200}, Events: many},
		"stdio lines": {Transport: transcript.Stdio, Response: &transcript.Response{Body: long("é")}, Events: append(many, transcript.Event{Raw: long(`\n`)})},
	} {
		e.ID, e.Outcome, e.Method, e.Request = "id", transcript.OK, "tools/call", transcript.Request{URL: "http://a.example/", Body: long("ab")}
		got, summary, err := ReadAll(bytes.NewReader(write([]*transcript.Entry{e})), limit.Limits{})
		if err != nil || len(summary.Warnings) > 0 {
			t.Fatalf("%s: %v %v", name, err, summary.Warnings)
		}
		sameEvents := slices.EqualFunc(got[0].Events, e.Events, func(a, b transcript.Event) bool { return a.At == b.At && bytes.Equal(a.Raw, b.Raw) })
		if !sameEvents || !bytes.Equal(got[0].Request.Body, e.Request.Body) || !bytes.Equal(got[0].Response.Body, e.Response.Body) || got[0].ID != "id" {
			t.Errorf("%s differ", name)
		}
	}
}

func TestBodyMayBeAsLargeAsAMessage(t *testing.T) {
	body := strings.Repeat("\n", 1<<20)
	for _, content := range []string{
		`"text":` + rawjson.String(body).String(),
		`"text":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `","encoding":"base64"`,
	} {
		if e, _ := mustRead(t, withContent(content), oneMiB); string(e.Response.Body) != body {
			t.Errorf("%.20s: the body has %d bytes", content, len(e.Response.Body))
		}
	}
}

func TestEntryPastALimitRefusesTheFile(t *testing.T) {
	const (
		body   = "entry 1: a body is larger than the limit of 1 MiB (setting limits.message_bytes)"
		fields = "entry 1: its headers and other fields are larger than the limit of 1 MiB, a sixteenth of a message (setting limits.message_bytes)"
	)
	long := strings.Repeat("a", 1<<20+1)
	for name, c := range map[string]struct{ file, want string }{
		"a response":   {withContent(`"text":"` + long + `"`), body},
		"base64":       {withContent(`"text":"` + long + long + `","encoding":"base64"`), body},
		"one event":    {withContent(`"text":"data: ` + long + `\n\n","mimeType":"text/event-stream"`), body},
		"a request":    {fileOf(`"request":{"url":"http://a.example/","postData":{"text":"` + long + `"}}`), body},
		"headers":      {fileOf(`"request":{"url":"http://a.example/","headers":[` + strings.Repeat(`{"name":"a","value":"b"},`, 50000) + `{}]}`), fields},
		"many members": {fileOf(strings.Repeat(`"_a":1,`, 50000) + callRequest), fields},
		"a URL":        {fileOf(`"request":{"url":"` + long + `"}`), fields},
		"the log":      {`{"log":{"comment":"` + long + `"}}`, "the fields beside the entries are larger"},
	} {
		_, _, err := ReadAll(strings.NewReader(c.file), oneMiB)
		if crossed, ok := errors.AsType[*limit.Error](err); !ok || !strings.Contains(crossed.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStreamPastTheLimitKeepsItsStartWithAWarning(t *testing.T) {
	const (
		note  = `{"jsonrpc":"2.0","method":"notifications/message"}`
		reply = `{"jsonrpc":"2.0","id":1,"result":{}}`
	)
	stream := func(notes int) string {
		return withContent(`"mimeType":"text/event-stream","text":` + rawjson.String(strings.Repeat("data: "+note+"\n\n", notes)+"data: "+reply+"\n\n").String())
	}
	ours := func(over transcript.Transport, raw string, response *transcript.Response) string {
		e := &transcript.Entry{ID: "id", Transport: over, Outcome: transcript.OK, Request: transcript.Request{URL: "http://a.example/", Body: []byte(`{"id":1,"method":"m"}`)},
			Response: response, Events: slices.Repeat([]transcript.Event{{Raw: []byte(raw)}}, 20000)}
		return string(write([]*transcript.Entry{e, recorded()[0]}))
	}
	for name, c := range map[string]struct {
		file     string
		hasReply bool
	}{
		"too many":       {stream(10000), true},
		"too long":       {stream(40000), false},
		"Chrome's list":  {fileOf(`"_eventSourceMessages":[` + strings.Repeat(`{"data":`+rawjson.String(note).String()+`},`, 20000) + `{}],` + callRequest + `,"response":{"status":200,"content":{"mimeType":"text/event-stream"}}`), false},
		"ours over HTTP": {ours(transcript.HTTP, "data: "+note+"\n\n", &transcript.Response{Status: 200}), false},
		"ours on stdio":  {ours(transcript.Stdio, note, &transcript.Response{Body: []byte(reply)}), true},
	} {
		e, warnings := mustRead(t, c.file, oneMiB)
		if want := "Entry 1: its events take more memory than the limit of 1 MiB (setting limits.message_bytes), so the later ones were left out."; warnings != want {
			t.Errorf("%s: %s", name, warnings)
		}
		whole := !slices.ContainsFunc(e.Events, func(event transcript.Event) bool { return !bytes.HasSuffix(e.Fields(event).Data, []byte("}")) })
		if len(e.Events) < 4000 || len(e.Events) > 7000 || !whole || !e.Partial() || (e.Reply() != nil) != c.hasReply {
			t.Errorf("%s: %d events, whole: %t, reply: %v", name, len(e.Events), whole, e.Reply())
		}
	}
}

func TestLargeCustomFieldIsLeftOutWithAWarning(t *testing.T) {
	long := `"` + strings.Repeat("a", 600<<10) + `"`
	e, warnings := mustRead(t, fileOf(`"_kept":[1],"_webSocketMessages":[{`+long+`:`+long+`},`+long+`],`+callRequest), oneMiB)
	if !strings.Contains(warnings, "(setting limits.message_bytes), so a custom field was left out") || e.Extra.Get("har").String() != `{"_kept":[1]}` {
		t.Errorf("%s\n%.200s", warnings, e.Extra)
	}
}

func TestFaultInALargeEntryIsNamed(t *testing.T) {
	long := strings.Repeat("a", 3*wholeBytes)
	unfinished, _, _ := strings.Cut(withContent(`"text":"`+long+`|`), "|")
	for file, want := range map[string]string{
		withContent(`"text":"` + long + `\q"`):                  "line 2: ",
		withContent(`"text":"` + long + "\n\""):                 "line 2: expected a closing quote",
		withContent(`"text":"` + long + "\",\n\n\"size\":nope"): "line 4: ",
		unfinished:                   "cut short",
		unfinished + "\r\n":          "cut short",
		`{"other":["` + long + `"]}`: `no "log"`,
		`{"log":{"entries":[` + strings.Repeat(" ", len(long)) + `]}}`: "a run of white space that is too long",
		`{"other":` + strings.Repeat("[", 600) + `"` + long + `"`:      "limits.json_depth",
	} {
		if _, _, err := ReadAll(strings.NewReader(file), limit.Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q: %v", want, err)
		}
	}
}
