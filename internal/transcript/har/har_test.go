package har

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sample(name string) []byte { return must(os.ReadFile("testdata/" + name + ".har")) }

func read(file []byte) ([]*transcript.Entry, Summary) {
	entries, summary, err := ReadAll(bytes.NewReader(file), limit.Limits{})
	return must(entries, err), summary
}

func write(entries []*transcript.Entry) []byte {
	var out bytes.Buffer
	must(0, Write(&out, transcript.All(entries)))
	return out.Bytes()
}

func recorded() []*transcript.Entry {
	started := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	return []*transcript.Entry{{
		ID: "a", Source: transcript.Live, Connection: "c", Call: "k", Transport: transcript.HTTP, Revision: "2025-11-25", Purpose: transcript.Check,
		Started: started, Method: "tools/call", Name: "<b>", Outcome: transcript.Failed,
		Request: transcript.Request{
			Method: "POST", URL: "http://[::1]:80/m cp?a=é&b", Proto: "HTTP/1.1", Header: transcript.Header{{Name: "X-Odd", Value: "caf\xe9"}},
			Body: []byte("{ \"method\":\"tools/call\",\t\"n\":9007199254740993, \"s\":\"<&>\\u003c\u2028\"}"),
		},
		Response: &transcript.Response{Status: 200, StatusText: "\xff", Proto: "HTTP/1.1", Address: "[::1]:80"},
		Events:   []transcript.Event{{At: 7, Raw: []byte("data: 1\r\n\r")}, {At: 9, Raw: []byte("\ndata: cut")}},
		Timings:  transcript.Timings{DNS: 1, Connect: 2e6, TLS: 3e6, Send: 4, Wait: 5, Receive: 6},
		Failure:  &transcript.Failure{Kind: "timeout", Message: "no <end>"},
		Findings: []finding.Finding{{Code: "x", Status: finding.Warn, Title: "a < b", Entries: []string{"a"}}},
	}, {
		ID: "b", Source: transcript.Tap, Connection: "c", Transport: transcript.Stdio, Started: started, Outcome: transcript.OK,
		Request:  transcript.Request{URL: `npx -y "my server" C:\50% #1`, Body: []byte("\xff\x00")},
		Response: &transcript.Response{Body: []byte(`{"result":{}}`)},
		Events:   []transcript.Event{{At: 1, Raw: []byte(`{"method":"n"}`)}, {At: 2, Raw: []byte("\xfe")}},
		Extra:    []byte(`{"origin":{"id":"z"}}`),
	}, {
		ID: "c", Source: transcript.Tap, Connection: "c", Transport: transcript.Stdio, FromServer: true, Started: started, Outcome: transcript.Stray,
		Request: transcript.Request{Body: []byte("banner")},
	}, {
		ID: "d", Source: transcript.Live, Connection: "c", Transport: transcript.SSE, Started: started, Outcome: transcript.Pending,
		Request: transcript.Request{Method: "GET", URL: "no url"},
	}}
}

func TestOurEntriesComeBackExactly(t *testing.T) {
	file := write(recorded())
	got, summary := read(file)
	for i, want := range recorded() {
		if !reflect.DeepEqual(got[i], want) {
			t.Errorf("entry %d came back as %s", i, must(json.Marshal(got[i])))
		}
	}
	if len(summary.Warnings) > 0 {
		t.Error(summary.Warnings)
	}
	for _, want := range []string{
		`<&>\\u003c`, `"a < b"`, `"connect":5,"ssl":3`, `"serverIPAddress":"::1"`, `"url":"http://[::1]:80/m%20cp?a=%C3%A9&b"`,
		`"url":"stdio:npx%20-y%20%22my%20server%22%20C:%5C50%25%20%231"`, `"text":"data: 1\r\n\r\ndata: cut"`, `{"name":"a","value":"é"}`,
	} {
		if !bytes.Contains(file, []byte(want)) {
			t.Errorf("the file lacks %s", want)
		}
	}
}

func TestAnyBytesComeBackExactly(t *testing.T) {
	content := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 1, 40), rapid.Map(rapid.StringN(1, 40, -1), func(s string) []byte { return []byte(s) }))
	rapid.Check(t, func(t *rapid.T) {
		e := recorded()[rapid.IntRange(0, 1).Draw(t, "transport")]
		e.Request.Body, e.Name, e.Events = content.Draw(t, "request"), string(content.Draw(t, "name")), nil
		if rapid.Bool().Draw(t, "body") {
			e.Response.Body = content.Draw(t, "response")
		}
		for i, raw := range rapid.SliceOf(content).Draw(t, "events") {
			e.Events = append(e.Events, transcript.Event{At: time.Duration(i), Raw: raw})
		}
		if got, _ := read(write([]*transcript.Entry{e})); !reflect.DeepEqual(got[0], e) {
			t.Fatal("the entry differs")
		}
	})
}

func TestEditedStreamIsSplitAgain(t *testing.T) {
	got, _ := read(bytes.Replace(write(recorded()), []byte("data: 1"), []byte("data: removed"), 1))
	events := got[0].Events
	if len(events) != 2 || string(events[0].Raw) != "data: removed\r\n\r\n" || events[1].At != 9 {
		t.Errorf("got %q", events)
	}
}

func describe(entries []*transcript.Entry) string {
	var out strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&out, "%s|%s|%s|%s|%s|%s|%d\n", e.Transport, e.Revision, e.Purpose, e.Method, e.Name, e.Outcome, len(e.Events))
	}
	return out.String()
}

func TestForeignTrafficIsRecognised(t *testing.T) {
	for name, want := range map[string]string{
		"chrome": "http|2025-03-26||initialize||ok|2\nhttp|2025-03-26||tools/call|café|failed|0\n" +
			"sse|2024-11-05||||ok|2\nsse|2024-11-05||ping||ok|0\nhttp|||||ok|0\n",
		"firefox":   strings.Repeat("http||oauth|||ok|0\n", 3),
		"mitmproxy": "http|2026-07-28||tools/list||http-error|0\nhttp|||||cancelled|0\n",
	} {
		if entries, _ := read(sample(name)); describe(entries) != want {
			t.Errorf("%s:\n%s", name, describe(entries))
		}
	}
}

func TestQuirksOfEachProgramAreUndone(t *testing.T) {
	chrome, summary := read(sample("chrome"))
	firefox, _ := read(sample("firefox"))
	mitmproxy, _ := read(sample("mitmproxy"))
	for i, c := range [][2]any{
		{chrome[0].Request.Header, transcript.Header{{Name: "authorization", Value: "Bearer ***"}, {Name: "cookie", Value: "***"}}},
		{chrome[0].Timings, transcript.Timings{Connect: 10e6, TLS: 20e6, Send: 1e6, Wait: 10e6, Receive: 4e6}},
		{chrome[0].Response.Address, "2001:db8::1"},
		{chrome[1].Response == nil && chrome[1].Failure.Kind == "refused", true},
		{chrome[2].Events[0], transcript.Event{At: 250e6, Raw: []byte("event: endpoint\ndata: /messages?s=7\n\n")}},
		{chrome[3].Partial() && !chrome[2].Partial(), true},
		{chrome[4].Response.Body, []byte("\x89PNG")},
		{summary, Summary{"WebInspector 537.36", 5, 4, 0, []string{"Entry 4: the file lacks the response's body, or a part of it."}}},
		{string(firefox[1].Request.Body), "grant_type=authorization_code&code=***&redirect_uri=https%3A%2F%2Fapp.example%2Fcb"},
		{firefox[1].Timings.Connect, 30 * time.Millisecond},
		{string(mitmproxy[0].Response.Body), "caf\xe9 \U0001f4a9"},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestExportAfterImportLosesOnlySecrets(t *testing.T) {
	for name, kept := range map[string][]string{
		"chrome": {
			`"_big":9007199254740993`, `"_blocked_queueing":0.5`, `"blocked":1,`, `{"name":":authority","value":"mcp.example"}`, `"pageref":"page_1"`,
			`{"name":"sid","value":"***","path":"/"`, `"onLoad":80.5`, `"_transferSize":300`, `"time":1772359203.25`, `"name":"WebInspector"`,
			`"content":{"size":8,"mimeType":"text/plain"}`,
		},
		"firefox":   {`"_securityState":"secure"`, `"browser":{`, `{"name":"grant_type","value":"authorization_code"}`, `"_expires":"Sun`, `+01:00"`},
		"mitmproxy": {`"compression":0`, `"_error":"Client disconnected."`},
	} {
		first, _ := read(sample(name))
		again, _ := read(write(first))
		if describe(again) != describe(first) {
			t.Errorf("%s changed on its second import", name)
		}
		var asJSON bytes.Buffer
		must(0, WriteJSON(&asJSON, transcript.All(first)))
		if _, after, found := strings.Cut(asJSON.String()+string(write(first)), "SECRET"); found {
			t.Errorf("%s keeps SECRET%.30s", name, after)
		}
		for _, want := range kept {
			if !bytes.Contains(write(first), []byte(want)) || !bytes.Contains(write(again), []byte(want)) {
				t.Errorf("%s lost %s", name, want)
			}
		}
	}
}

func TestEachWayOfSavingReadsTheSame(t *testing.T) {
	file := sample("chrome")
	want, _ := read(file)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(file))
	must(0, w.Close())
	for name, saved := range map[string][]byte{
		"BOM": append([]byte("\ufeff"), file...), "CRLF": bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")), "gzip": packed.Bytes(),
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(file)),
	} {
		got, _, err := ReadAll(iotest.OneByteReader(bytes.NewReader(saved)), limit.Limits{})
		if err != nil || describe(got) != describe(want) {
			t.Errorf("%s: %v\n%s", name, err, describe(got))
		}
	}
}

func TestFileCutAnywhereGivesItsWholeEntries(t *testing.T) {
	file := bytes.TrimSpace(write(recorded()))
	for n := 1; n < len(file); n += 3 {
		whole := bytes.Count(file[:n], []byte("\n"))
		got, summary, err := ReadAll(bytes.NewReader(file[:n]), limit.Limits{})
		if len(got) < min(whole-1, 4) || !strings.Contains(fmt.Sprint(err, summary.Warnings), "cut short") {
			t.Fatalf("cut at %d: %d entries, %v, %v", n, len(got), err, summary.Warnings)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for file, want := range map[string]string{
		" \n":                   "it is empty",
		"<html>":                `begins with "<html>"`,
		"PK\x03\x04":            "zip archive",
		"\x1f\x8bnonsense here": "cannot be unpacked",
		"[]":                    "JSON array",
		`{"mcpServers":{}}`:     `no "log"`,
		`{"log":{"entries":7}}`: `no "log"`,
		`{"format":"mcpscope-transcript","entries":[]}`:                       "export it as HAR",
		`{"log":{"entries":[1,{}]}}`:                                          "none of its entries",
		"{\"log\":{\"entries\":[\n{\n\"a\":nope}]}}":                          "line 3: expected a value",
		"{\"log\":{\"entries\":[\n{\"a:1,\n\"bcdef\":2}]}}":                   "line 2: expected a closing quote",
		`{"log":{"entries":[{},]}}`:                                           "a ',' comes directly before ']'",
		"{\"log\":{\"entries\":[{\"a\":1,\n}]}}":                              "line 2: expected a key in double quotes, but found '}'",
		"{\x00\"\x00l\x00":                                                    "UTF-16, save it as UTF-8",
		"\x00{\x00\"\x00l":                                                    "UTF-16, save it as UTF-8",
		`{"log":{"entries":[{}}}`:                                             "line 1: invalid character '}'",
		`{"log":{"entries":[{} {}]}}`:                                         "expecting ',' or ']'",
		`{"log":` + strings.Repeat("[", 20000):                                "limits.json_depth",
		`{"log":{"_mcpscope":{"version":2},"entries":[]}}`:                    "a newer mcpscope",
		`{"log":{"entries":[{"_mcpscope":{"version":2}}]}}`:                   "a newer mcpscope",
		`{"log":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}": "limits.json_depth",
	} {
		_, _, err := ReadAll(strings.NewReader(file), limit.Limits{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v", file, err)
		}
	}
	_, _, err := ReadAll(bytes.NewReader(sample("chrome")), limit.Limits{ImportBytes: 1024})
	if past, ok := errors.AsType[*limit.Error](err); !ok || past.Setting != "import_bytes" {
		t.Errorf("past the limit: %v", err)
	}
}

func TestFaultFarIntoAFileHasItsLine(t *testing.T) {
	entry := "{\"request\":\n{\"url\":\"http://a.example/\"}},\n"
	file := "{\"log\":{\"entries\":[\n" + strings.Repeat(entry, 5000) + "{\n\"a\" 1},\n" + strings.Repeat(entry, 5000)
	_, _, err := ReadAll(strings.NewReader(file), limit.Limits{})
	if err == nil || !strings.Contains(err.Error(), "line 10003: expected ':', but found '1'") {
		t.Errorf("got %v", err)
	}
}

func TestWhatSurroundsTheEntriesIsAWarning(t *testing.T) {
	const start = `{"log":{"entries":[{"startedDateTime":"2026-01-02T03:04:05Z","request":{"url":"http://a.example/"}}`
	for end, want := range map[string]string{
		"]}}\r\n\n":           "",
		"]}}\n\n<html>\n":     "Text after the end of the HAR, from line 3, was ignored.",
		"]}}\n{}":             "Text after the end of the HAR, from line 2, was ignored.",
		",{\"request\r\n":     "The file is cut short; it was read up to the end of entry 1.",
		",{\"request\":tru\n": "The file is cut short; it was read up to the end of entry 1.",
	} {
		entries, summary, err := ReadAll(strings.NewReader(start+end), limit.Limits{})
		if err != nil || len(entries) != 1 || strings.Join(summary.Warnings, " ") != want {
			t.Errorf("%q: %d entries, %v, %q", end, len(entries), err, summary.Warnings)
		}
	}
}

func TestErrorOfTheInputRefusesTheFile(t *testing.T) {
	file := sample("chrome")
	for _, n := range []int{0, 5, len(file) / 2, len(file)} {
		_, _, err := ReadAll(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(io.ErrUnexpectedEOF)), limit.Limits{})
		if !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "jsontext") {
			t.Errorf("after %d bytes: %v", n, err)
		}
	}
}

func TestSizeLimitCountsTheUnpackedBytes(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(fmt.Fprintf(w, `{"log":{"comment":"%s","entries":[]}}`, strings.Repeat("x", 1<<20)))
	must(0, w.Close())
	_, _, err := ReadAll(&packed, limit.Limits{ImportBytes: 64 << 10})
	if err == nil || err.Error() != "the file is larger than the limit of 64 KiB (setting limits.import_bytes)" {
		t.Errorf("got %v", err)
	}
}

func TestJSONExportHasVerbatimBodies(t *testing.T) {
	var out bytes.Buffer
	must(0, WriteJSON(&out, transcript.All(recorded())))
	file := must(rawjson.Parse(out.Bytes(), 0))
	var entries []rawjson.Value
	for e := range file.Get("entries").Elements() {
		entries = append(entries, e)
	}
	if file.Get("version").String() != "1" || entries[0].Get("request").Get("body").Text() != string(recorded()[0].Request.Body) ||
		entries[1].Get("events").String() != `[{"atNs":1,"text":"{\"method\":\"n\"}"},{"atNs":2,"text":"/g==","encoding":"base64"}]` {
		t.Errorf("got %s", file)
	}
}

func TestExportThatFailsIsNotValidJSON(t *testing.T) {
	var out bytes.Buffer
	err := Write(&out, func(yield func(*transcript.Entry, error) bool) {
		_ = yield(recorded()[0], nil) && yield(nil, io.ErrClosedPipe)
	})
	if !errors.Is(err, io.ErrClosedPipe) || json.Valid(out.Bytes()) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range [][]byte{sample("chrome"), sample("firefox"), sample("mitmproxy"), write(recorded())} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		entries, _, err := ReadAll(bytes.NewReader(file), limit.Limits{ImportBytes: 1 << 20, JSONDepth: 64})
		if err != nil {
			return
		}
		must(0, WriteJSON(io.Discard, transcript.All(entries)))
		again, _ := read(write(entries))
		if describe(again) != describe(entries) {
			t.Fatalf("first\n%sthen\n%s", describe(entries), describe(again))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	entries, _ := read(sample("chrome"))
	for range 8 {
		entries = append(entries, entries...)
	}
	file := write(entries)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		read(file)
	}
}

func TestABrowsersAbortOfA202IsNoCancellation(t *testing.T) {
	for status, want := range map[string]transcript.Outcome{"202": transcript.OK, "200": transcript.Cancelled} {
		file := `{"log":{"entries":[{"startedDateTime":"2026-01-02T03:04:05Z","request":{"method":"POST","url":"http://server.test/mcp",
			"postData":{"text":"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"}},
			"response":{"status":` + status + `,"content":{"size":0},"_error":"net::ERR_ABORTED"}}]}}`
		entries, _, err := ReadAll(strings.NewReader(file), limit.Default())
		if err != nil || entries[0].Outcome != want || (entries[0].Failure == nil) != (want == transcript.OK) {
			t.Errorf("%s: got %+v, %v", status, entries, err)
		}
	}
}
