package web_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

// withTool starts a server whose one tool is t, and counts its calls.
func withTool(t *testing.T, properties string, calls *atomic.Int32) string {
	return scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"t","inputSchema":{"type":"object","properties":` + properties + `}}]}`,
		"tools/call": `{"content":[]}`,
	}, func(_ *http.Request, m *jsonrpc.Message) {
		if m.Method == "tools/call" {
			calls.Add(1)
		}
	})
}

func TestAFormWhoseSchemaHasChangedSendsNothingAndLosesNothing(t *testing.T) {
	var calls atomic.Int32
	b := start(t, "").browser()
	before := b.connect("target", withTool(t, `{"a.b":{"type":"string"},"kept":{"type":"string"}}`, &calls))
	after := b.connect("target", withTool(t, `{"kept":{"type":"string"}}`, &calls))
	const drawn = `name="drawn" value="(\w+)"`
	send := func(tool, digest string) page {
		return b.post(after+"/tools/call", "name", tool, "mode", "form", "drawn", digest, "f.a-2eb", "first", "f.kept", "second")
	}
	again := send("t", b.get(before+"/tools?name=t").find(drawn))
	again.status(http.StatusConflict).has("changed this tool's inputSchema", "a.b: first", "second</textarea>").lacks("kept: second")
	send("gone", "").status(http.StatusConflict).has("a.b: first", "kept: second")
	if calls.Load() != 0 {
		t.Fatal("a call was made")
	}
	b.finished(send("t", again.find(drawn))).has(`"kept": "second"`)
}

func TestANewRowOfObjectsTakesTheFocusInItsFirstField(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", withTool(t, `{"rows":{"type":"array","items":{"properties":{"k":{"type":"string"}}}}}`, new(atomic.Int32)))
	added := b.post(connection+"/tools/call", "name", "t", "mode", "form", "f.~action", "add f.rows")
	if name := added.find(`autofocus[^>]* name="([^"]*)"`); name != "f.rows.~r0.k" {
		t.Errorf("the focus is on %s", name)
	}
}

func TestZodsOptionalStringIsATextField(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", withTool(t, `{"x":{"anyOf":[{"not":{}},{"type":"string"}]}}`, new(atomic.Int32)))
	b.get(connection + "/tools?name=t").has("is-text").lacks("is-choice")
}

func TestANameCannotReverseItsOwnLetters(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", withTool(t, `{"x\u202eabc":{"type":"string"}}`, new(atomic.Int32)))
	b.get(connection + "/tools?name=t").has(`>x\u202eabc</label>`)
}
