package present_test

import (
	"errors"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func TestARequestThatMostClientsWouldNotSendGetsOneWarning(t *testing.T) {
	boom, answer, refusal := errors.New("boom"), &jsonrpc.Message{}, &jsonrpc.Message{Error: &jsonrpc.Error{}}
	for _, c := range []struct {
		capabilities, method string
		reply                *jsonrpc.Message
		listErr              error
		want                 string
	}{
		{`{"tools":{}}`, "tools/call", answer, nil, ""},
		{`{"tools":{}}`, "tools/call", answer, boom, "tools/list failed, so the call was sent without the tool's schema.\n  boom\n"},
		{`{"tools":{}}`, "tools/call", nil, boom, ""},
		{`{}`, "tools/call", answer, boom, "does not declare the tools capability"},
		{`{}`, "tools/call", refusal, boom, ""},
		{`{"tools":{}}`, "prompts/get", answer, nil, "does not declare the prompts capability"},
		{`{}`, "ping", answer, nil, ""},
	} {
		var out strings.Builder
		status := present.NewStatus(present.Printer{To: &out})
		for range 2 {
			status.Forget()
			status.NewFindings(conformance.Tolerated(mcp.Info{Capabilities: rawjson.Value(c.capabilities)}, mcp.Result{Sent: &jsonrpc.Message{Method: c.method}, Reply: c.reply, ListError: c.listErr}))
		}
		if !strings.Contains(out.String(), c.want) || strings.Count(out.String(), "warning:") != min(len(c.want), 1) {
			t.Errorf("%+v: got\n%s", c, &out)
		}
	}
}
