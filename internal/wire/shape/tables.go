package shape

import (
	"sync"

	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Tables are the shapes of one revision.
type Tables struct {
	Results       map[string]*Type // by the method that they answer
	Notifications map[string]*Type // their params, by method
	Requests      map[string]*Type // the params of a server's requests, by method
	ErrorData     map[int64]*Type  // by code

	// OtherResult and OtherParams are for the methods that the revision does not define.
	OtherResult, OtherParams *Type
	// UnmatchedResult is for a reply whose request is not known.
	UnmatchedResult *Type
	// InputRequired and Task stand in place of a final result. Each is nil in a revision without it.
	InputRequired, Task *Type
}

var tables sync.Map // by the revision's name

// Of returns the tables of a revision. Those of the zero Revision allow what any revision does.
func Of(rev revision.Revision) *Tables {
	t, ok := tables.Load(rev.Name)
	if !ok {
		t, _ = tables.LoadOrStore(rev.Name, builder{rev}.tables())
	}
	return t.(*Tables)
}

func (b builder) tables() *Tables {
	t := &Tables{Results: b.results(), Notifications: b.notifications(), Requests: b.requests(), ErrorData: b.errorData(),
		OtherResult: b.result("Result"), UnmatchedResult: named("Result", optional("_meta", object())),
		OtherParams: named("Params", optional("_meta", object()))}
	switch b.Tasks {
	case revision.CoreTasks:
		t.Task = b.result("CreateTaskResult", required("task", named("Task", taskFields()...)))
	case revision.TaskExtension:
		t.Task = b.result("CreateTaskResult", extensionTaskFields()...)
	}
	if b.Stateless {
		t.InputRequired = b.result("InputRequiredResult", optional("inputRequests", mapOf(b.inputRequest())), optional("requestState", text()))
	}
	return t
}

// The envelopes of JSON-RPC, which are the same in all revisions. They leave params and result to the Tables.
var envelopes = sync.OnceValue(func() (e struct{ request, notification, result, failure *Type }) {
	version, method := required("jsonrpc", oneOf("2.0")), required("method", text())
	params := optional("params", anything())
	e.request = named("Message", version, required("id", requestID()), method, params).closed()
	e.notification = named("Message", version, method, params).closed()
	e.result = named("Message", version, required("id", requestID()), required("result", anything())).closed()
	// JSON-RPC asks for a null id if the request's could not be read.
	e.failure = named("Message", version, optional("id", integer(rawjson.StringKind, rawjson.NullKind)),
		required("error", named("Error", required("code", integer()), required("message", text())))).closed()
	return e
})

func requestID() *Type { return integer(rawjson.StringKind) }

func (b builder) errorData() map[int64]*Type {
	if b.Tasks == revision.CoreTasks {
		return map[int64]*Type{-32042: named("URLElicitationRequiredError", required("elicitations", arrayOf(b.elicitURL())))}
	}
	if !b.Stateless {
		return nil
	}
	return map[int64]*Type{
		-32021: named("MissingRequiredClientCapabilityError", required("requiredCapabilities", object())),
		// The schema requires requested too, but it only repeats the request, and no client reads it.
		-32022: named("UnsupportedProtocolVersionError", required("supported", arrayOf(text())), optional("requested", text())),
	}
}
