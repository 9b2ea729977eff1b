package testfiles

import (
	"slices"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// DraftOf returns the test that repeats a request, with the answers and the outcome that its entries show. It reports
// false for a method that a test cannot send.
func DraftOf(request mcp.Request, evidence []*transcript.Entry, secrets *redact.Secrets) (d suite.Draft, ok bool) {
	d.Action, ok = suite.ActionOf(request.Method)
	params := rawjson.Value(secrets.Message(request.Params))
	d.Subject, d.Args = (&jsonrpc.Message{Params: params}).Subject(), params.Get("arguments")
	d.Name, d.Meta = d.Subject, secrets.Message(request.Meta)
	if !ok {
		return d, false
	}
	recorded, err := recording.Read(transcript.All(evidence), "")
	if err != nil || len(recorded.Calls) == 0 {
		return d, true // a request that got nowhere can still be a test of the fix
	}
	d.Answers = map[string][]rawjson.Value{}
	for _, q := range recorded.Questions {
		method := q.Request.Method
		// A server may ask for roots once, long before the call, so they are no answer of one test.
		if (method == mcp.MethodElicit || method == mcp.MethodSample || method == mcp.MethodRoots && recorded.Handshake.Stateless) && q.Answer.IsObject() {
			d.Answers[method] = append(d.Answers[method], secrets.Message(q.Answer.With("_meta", nil)))
		}
	}
	i := slices.IndexFunc(recorded.Calls, func(c *transcript.Call) bool { return c.Method == request.Method })
	if i >= 0 && slices.Contains(suite.Outcomes(), recorded.Calls[i].Outcome()) {
		d.Outcomes = []transcript.Outcome{recorded.Calls[i].Outcome()}
	}
	// Only the entry knows this, since the tool's outputSchema is not among the evidence.
	if slices.ContainsFunc(evidence, func(e *transcript.Entry) bool {
		return e.Method == request.Method && e.Outcome == transcript.InvalidResult
	}) {
		d.Outcomes = []transcript.Outcome{transcript.InvalidResult}
	}
	return d, true
}
