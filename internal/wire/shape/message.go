package shape

import (
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Message calls found for each departure of a server's message, until that returns false. Pointers start at the
// message. sent is the request that it answers, or nil. A message without Raw is judged without its envelope.
func (t *Tables) Message(m, sent *jsonrpc.Message, found func(Departure) bool) {
	more := true
	check := func(at, field string, expected *Type, v rawjson.Value) {
		if !more {
			return
		}
		Check(expected, v, func(d Departure) bool {
			if d.Field == "" {
				d.Field = field
			}
			d.Pointer, d.Path = at+d.Pointer, at+d.Path
			more = found(d)
			return more
		})
	}
	if m.Raw != nil && !hasPlainEnvelope(m) {
		check("", "", envelopeOf(m), m.Raw)
	}
	switch {
	case !m.IsResponse():
		if expected := t.paramsOf(m); m.Params.Exists() || expected.requiresFields() {
			check("/params", "Message.params", expected, m.Params)
		}
	case m.Error != nil:
		if expected := t.ErrorData[m.Error.Code]; expected != nil {
			check("/error/data", "Error.data", expected, m.Error.Data)
		}
	default:
		check("/result", "Message.result", t.resultOf(m.Result, sent), m.Result)
	}
}

// hasPlainEnvelope spares most messages a second reading: it is true if m has exactly the members that it should.
func hasPlainEnvelope(m *jsonrpc.Message) bool {
	members := 2 // jsonrpc, and method or result
	if m.ID.Exists() {
		members++
	}
	if m.Params.Exists() && m.Method != "" {
		members++
	}
	_, whole := m.ID.Int()
	goodID := whole || m.ID.IsString() || m.IsNotification()
	return m.Members == members && m.Error == nil && goodID && string(m.Version) == `"2.0"`
}

func envelopeOf(m *jsonrpc.Message) *Type {
	switch e := envelopes(); {
	case m.IsRequest():
		return e.request
	case m.IsNotification():
		return e.notification
	case m.Error != nil:
		return e.failure
	default:
		return e.result
	}
}

func (t *Tables) paramsOf(m *jsonrpc.Message) *Type {
	byMethod := t.Notifications
	if m.IsRequest() {
		byMethod = t.Requests
	}
	if params := byMethod[m.Method]; params != nil {
		return params
	}
	return t.OtherParams
}

func (t *Type) requiresFields() bool {
	for _, f := range t.Fields {
		if f.Required {
			return true
		}
	}
	return t.Variants != nil
}

func (t *Tables) resultOf(result rawjson.Value, sent *jsonrpc.Message) *Type {
	if sent == nil {
		return t.UnmatchedResult
	}
	if t.InputRequired != nil {
		switch kind := result.First("resultType"); kind.Text() {
		case "input_required":
			return t.InputRequired
		case "task":
			return t.Task
		case "complete", "":
		default:
			return t.OtherResult
		}
	} else if t.Task != nil && sent.Params.Get("task").Exists() && result.First("task").Exists() {
		return t.Task
	}
	if expected := t.Results[sent.Method]; expected != nil {
		return expected
	}
	return t.OtherResult
}
