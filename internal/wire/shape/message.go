package shape

import (
	"cmp"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Message calls found for each departure of a server's message, until that returns false. Pointers start at the
// message. sent is the request that it answers, or nil. A message without Raw is judged without its envelope.
func (t *Tables) Message(m, sent *jsonrpc.Message, found func(Departure) bool) {
	more := true
	check := func(p part) {
		if !more || p.expected == nil {
			return
		}
		Check(p.expected, p.value, func(d Departure) bool {
			d.Field, d.Pointer, d.Path = cmp.Or(d.Field, p.field), p.pointer+d.Pointer, p.pointer+d.Path
			more = found(d)
			return more
		})
	}
	if m.Raw != nil && !hasPlainEnvelope(m) {
		check(part{expected: envelopeOf(m), value: m.Raw})
	}
	check(t.bodyOf(m, sent))
}

// Fits reports whether Message would find nothing. It is much quicker.
func (t *Tables) Fits(m, sent *jsonrpc.Message) bool {
	if m.Raw != nil && !hasPlainEnvelope(m) && !fits(envelopeOf(m), m.Raw) {
		return false
	}
	body := t.bodyOf(m, sent)
	return body.expected == nil || fits(body.expected, body.value)
}

// part is a value in a message, with its place and type. The zero part has nothing to check.
type part struct {
	pointer, field string
	expected       *Type
	value          rawjson.Value
}

// bodyOf returns a message's params, result or error data.
func (t *Tables) bodyOf(m, sent *jsonrpc.Message) part {
	switch {
	case m.Method != "":
		if expected := t.paramsOf(m); m.Params.Exists() || expected.requiresFields() {
			return part{"/params", "Message.params", expected, m.Params}
		}
		return part{}
	case m.Error != nil:
		return part{"/error/data", "Error.data", t.ErrorData[m.Error.Code], m.Error.Data}
	}
	return part{"/result", "Message.result", t.resultOf(m.Result, sent), m.Result}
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
	goodID := m.IsNotification() || m.ID.IsString()
	if !goodID {
		_, goodID = m.ID.Int()
	}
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
