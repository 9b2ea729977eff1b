package transcript

import (
	"cmp"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// answer judges the reply to one of the entry's requests. place is nil if the entry holds it. It reports
// whether the entry has gained a finding.
func (d *Draft) answer(a *awaited, m *jsonrpc.Message, place *Place) bool {
	a.answered = true
	ending := endingOf(m, nil)
	var from origin
	if a.Message != nil && m.Error == nil {
		from.list = d.learn(a, m.Result)
	}
	findings := d.judge(a.Message, m)
	var call *awaited
	if a.Message != nil {
		var more []finding.Finding
		ending, more, call = d.follow(a, ending)
		findings = append(findings, more...)
	}
	ending.Invalid = MakesInvalid(findings)
	outcome := ending.Outcome()
	if a == d.requests[0] {
		d.replied = outcome
		if !d.decided {
			d.entry.ReplyAt = place
		}
	}
	if call != nil {
		end := cmp.Or(place, &Place{Entry: d.entry.ID})
		d.later = append(d.later, func() { call.Draft.endTask(outcome, end) })
	}
	return d.note(from, findings...)
}

// list returns the entry's method if it reads a list whose findings the connection keeps, or else "".
func (d *Draft) list() string {
	if d.entry.Purpose != "" || !strings.HasSuffix(d.entry.Method, "/list") {
		return ""
	}
	return d.entry.Method
}

// learn notes what later entries need to know of a result. It returns the method, if that reads a list.
func (d *Draft) learn(a *awaited, result rawjson.Value) (list string) {
	if a.Message.Method == MethodCallTool {
		return ""
	}
	e, firstPage := &d.entry, !a.Message.Params.Get("cursor").Exists() || a.Message.Params.Get("cursor").IsNull()
	switch a.Message.Method {
	case MethodInitialize:
		named := result.Get("protocolVersion").Text()
		_, known := revision.Lookup(named)
		if !known && e.Source == Live || named == "" || e.Purpose == Raw || e.Purpose == Check {
			break // our client chooses another, and tells the Recorder
		}
		e.Revision = named
		opened := a.session
		if e.Response != nil && e.Response.Header.Get(SessionHeader) != "" {
			opened = d.recorder.sessions.get(sessionKey{sessionOf(e).connection, e.Response.Header.Get(SessionHeader)})
		}
		opened.setRevision(named)
	case methodListTools:
		d.recorder.schemas.addPage(a.session, result, firstPage)
	}
	list = d.list()
	if list != "" && firstPage {
		d.recorder.findings.forgetList(list)
		if d.scope != nil {
			d.scope.findings.forgetList(list)
		}
	}
	return list
}

// follow checks a tool's final result against its outputSchema. If the reply ends a task, it returns that
// task's ending, and the request that started it.
func (d *Draft) follow(a *awaited, reply Ending) (ending Ending, findings []finding.Finding, call *awaited) {
	request := a.Message
	switch request.Method {
	case "tasks/result":
		call = a.session.takeTask(request.Subject())
	case "tasks/get", "tasks/cancel":
		state := ReadTask(reply.Result).Ending()
		if reply.Error != nil && request.Method == "tasks/get" {
			state = reply
		}
		if state.Outcome() == Pending {
			return reply, nil, nil
		}
		started := a.session.takeTask(request.Subject())
		if started == nil {
			return reply, nil, nil
		}
		if request.Method == "tasks/cancel" {
			// This request has succeeded, whatever became of the task.
			d.later = append(d.later, func() { started.Draft.endTask(state.Outcome(), &Place{Entry: d.entry.ID}) })
			return reply, nil, nil
		}
		reply, call = state, started
	case MethodCallTool:
		ending, findings = d.followCall(a, reply)
		return ending, findings, nil
	}
	if call == nil {
		return reply, nil, nil
	}
	return reply, d.checkOutput(call, reply.Result), call
}

// followCall is follow for the reply to tools/call itself.
func (d *Draft) followCall(a *awaited, reply Ending) (Ending, []finding.Finding) {
	request, result := a.Message, reply.Result
	reply.Result = outline(result)
	kind := ResultType(request, reply.Result)
	if kind == InputRequired {
		return reply, nil
	}
	if kind == "task" || request.Params.Get("task").Exists() {
		if task, ok := TaskIn(request, result); ok {
			return d.followTask(a, task, reply)
		}
	}
	if a.listed && !a.schema.Exists() && !reply.Result.Get("structuredContent").Exists() {
		result = reply.Result // there is nothing to check in the rest
	}
	return reply, d.checkOutput(a, result)
}

// outline returns what decides a result's outcome. A result may be megabytes, and each Get would scan all of it.
func outline(result rawjson.Value) rawjson.Value {
	if !result.IsObject() {
		return result
	}
	var members []rawjson.Member
	for key, value := range result.Members() {
		switch key {
		case "isError", "resultType":
			members = append(members, rawjson.M(key, value))
		case "structuredContent":
			members = append(members, rawjson.M(key, rawjson.Bool(true)))
		}
	}
	return rawjson.Object(members...)
}

// followTask notes a task that a call has started. It may have ended already.
func (d *Draft) followTask(a *awaited, task Task, reply Ending) (Ending, []finding.Finding) {
	a.session.addTask(task.ID, a)
	end := task.Ending()
	if end.Outcome() == Pending {
		return reply, nil
	}
	return end, d.checkOutput(a, end.Result)
}

func (d *Draft) checkOutput(call *awaited, result rawjson.Value) []finding.Finding {
	if !result.Exists() || d.entry.Partial() || !d.entry.IsMCP() {
		return nil
	}
	tool, outputSchema := call.Message.Subject(), call.schema
	if !call.listed {
		// The list may have been under way when the call began.
		outputSchema, _ = d.recorder.schemas.find(call.session, tool)
	}
	rev, _ := revision.Lookup(cmp.Or(RevisionOf(call.Message), d.entry.Revision))
	findings := schema.Output(outputSchema, result, rev.AnyStructured, d.recorder.opts.Limits)
	for i := range findings {
		findings[i].Subject, findings[i].InvalidResult = tool, findings[i].Status == finding.Fail
	}
	return findings
}

// endTask gives the request that started a task the outcome of that task.
func (d *Draft) endTask(outcome Outcome, place *Place) {
	d.mu.Lock()
	defer d.unlock()
	if !d.decided {
		d.replied, d.entry.ReplyAt = outcome, place
		d.settle()
		d.put()
	}
}
