package mcp_test

import (
	"testing"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

func TestACostDoesNotDependOnHowTheServerEscapes(t *testing.T) {
	const plain = `{"name":"a","description":"Zürich\n東京 <b>/","inputSchema":{"title":"ü","maximum":1.10}}`
	const escaped = `{"name": "a", "description": "Z\u00fcrich\n\u6771\u4eac \u003cb\u003e\/", "inputSchema": {"title": "\u00fc", "maximum": 1.10}}`
	for _, text := range []string{plain, escaped} {
		if got := (mcp.Item{Raw: rawjson.Value(text)}).Cost(); int(got) != len(plain) {
			t.Errorf("the tool %s costs %d bytes, want %d", text, got, len(plain))
		}
		if got := mcp.ResultCost("tools/call", rawjson.Value(`{"structuredContent":`+text+`}`)); int(got) != len(plain) {
			t.Errorf("the result %s costs %d bytes, want %d", text, got, len(plain))
		}
	}
}
