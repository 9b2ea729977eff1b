package store

import (
	"testing"

	"mcpscope/internal/transcript"
)

func refused(httpMethod, method string, status int) func(*transcript.Entry) {
	return func(e *transcript.Entry) {
		e.Request.Method, e.Method, e.Outcome, e.Response = httpMethod, method, transcript.HTTPError, &transcript.Response{Status: status}
	}
}

func TestA405ToAnOptionalRequestIsNoProblem(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("get", refused("GET", "", 405)), call("delete", refused("DELETE", "", 405)),
		call("post", refused("POST", "tools/call", 405)), call("get500", refused("GET", "", 500)),
		call("sse", refused("GET", "", 405), func(e *transcript.Entry) { e.Transport = transcript.SSE }))
	wantIDs(t, s, Filter{Owner: "ann", Problems: true}, "sse get500 post")
}

func TestTheRefusalThatLeadsToHTTPWithSSEIsNoProblem(t *testing.T) {
	traffic := func() []*transcript.Entry {
		return []*transcript.Entry{
			call("elsewhere", refused("POST", "initialize", 404), func(e *transcript.Entry) { e.Request.URL += "/other" }),
			call("crash", refused("POST", "initialize", 500)), call("post", refused("POST", "initialize", 405)),
			call("stream", func(e *transcript.Entry) {
				e.Request.Method, e.Request.Body, e.Method, e.Transport, e.Response.Body = "GET", nil, "", transcript.SSE, nil
				e.Events = []transcript.Event{{Raw: []byte("event: endpoint\ndata: /messages\n\n")}}
			}),
		}
	}
	s, live := openAt(t, tempPath(t), Options{}), traffic()
	record(t, s, live[:3]...)
	wantIDs(t, s, Filter{Owner: "ann", Problems: true}, "post crash elsewhere")
	record(t, s, live[3])
	wantIDs(t, s, Filter{Owner: "ann", Problems: true}, "crash elsewhere")

	imported, _, err := s.Import(t.Context(), Connection{Owner: "ann"}, file(traffic()...), nil)
	check(t, err)
	if n := must(s.Count(t.Context(), Filter{Owner: "ann", Connection: imported.ID, Problems: true})); n != 2 {
		t.Errorf("the import has %d problems, want 2", n)
	}
}
