package transcript

import (
	"bytes"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Mask teaches known the secrets in the entry's command line, URL and headers, and then masks all that
// known takes for a secret. MCP messages stay verbatim; a known secret in one is noted for Export.
// The entry's slices and Response may be shared, so it swaps them for new ones and never writes into them.
func (e *Entry) Mask(known *redact.Secrets) {
	e.teachHeaders(known)
	e.Request.URL = MaskEndpoint(e.Transport, e.Request.URL, known)
	// The bodies come before the headers and the texts, since OAuth's make further secrets known.
	isMCP := e.HoldsMessages()
	if !isMCP || e.Method == "" && !isMessage(e.Request.Body) {
		e.Request.Body = known.Body(e.Request.Body, !e.FromServer)
	}
	if e.Response != nil {
		response := *e.Response
		switch {
		case !isMCP || !looksLikeReply(response.Body):
			response.Body = known.Body(response.Body, false)
		case response.Status >= 300: // a refusal may quote the credential that it refuses
			response.Body = known.Message(response.Body)
		}
		response.Header, response.StatusText = maskHeader(response.Header, known), known.Text(response.StatusText)
		e.Response = &response
	}
	e.Request.Header, e.Name = maskHeader(e.Request.Header, known), MaskName(e.Method, e.Name, known)
	if e.Failure != nil {
		e.Failure = &Failure{Kind: e.Failure.Kind, Message: known.Text(e.Failure.Message)}
	}
	e.Findings = finding.Masked(e.Findings, known.Text)
	e.maskProcess(known)
	e.maskStderr(known)
	e.maskExitInfo(known)
	e.mapEvents(func(raw []byte) []byte { return e.maskEvent(raw, isMCP, known) })
	if isMCP {
		for text := range e.messageTexts(slices.Values(e.Events)) {
			e.noteSecrets(known.In(text))
		}
	}
}

// MaskEndpoint teaches known the secrets in a command line or a URL, and masks them.
func MaskEndpoint(over Transport, endpoint string, known *redact.Secrets) string {
	if over == Stdio {
		return known.LearnCommand(endpoint)
	}
	known.AddURL(endpoint)
	return known.URL(endpoint)
}

// MaskName masks the URI or the task that a request names. A tool's name stays, since calls are found by it.
func MaskName(method, name string, known *redact.Secrets) string {
	if method == MethodCallTool || method == "prompts/get" {
		return name
	}
	return known.Text(name)
}

func (e *Entry) teachHeaders(known *redact.Secrets) {
	for _, f := range e.Request.Header {
		known.AddNamed(f.Name, f.Value)
	}
	if e.Response != nil {
		for _, f := range e.Response.Header {
			known.AddNamed(f.Name, f.Value)
		}
	}
}

func isMessage(body []byte) bool { return jsonrpc.First(body) != nil }

// looksLikeReply tells a reply, even a faulty one, from a page or a gateway's JSON, without parsing it.
func looksLikeReply(body []byte) bool {
	start := bytes.TrimLeft(body, "\xef\xbb\xbf \t\r\n")
	return len(start) > 0 && (start[0] == '{' || start[0] == '[') &&
		slices.ContainsFunc([]string{`"jsonrpc"`, `"id"`, `"result"`}, func(key string) bool { return bytes.Contains(start, []byte(key)) })
}

func maskHeader(h Header, known *redact.Secrets) Header {
	h = slices.Clone(h)
	for i, f := range h {
		h[i].Value = known.Value(f.Name, f.Value)
		// A line that was sent with no colon is all name.
		if name, rest, spaced := strings.Cut(f.Name, " "); spaced {
			h[i].Name = name + " " + known.Value(name, rest)
		}
	}
	return h
}

// maskEvent masks an event that holds no MCP message: a comment, or the URL that HTTP+SSE names for posts.
func (e *Entry) maskEvent(raw []byte, isMCP bool, known *redact.Secrets) []byte {
	if isMCP && bytes.Contains(raw, []byte(`{`)) {
		return raw
	}
	fields := e.Fields(Event{Raw: raw})
	if fields.Type == "endpoint" {
		address := bytes.TrimSpace(fields.Data)
		known.AddURL(string(address))
		return bytes.Replace(raw, address, []byte(known.URL(string(address))), 1)
	}
	return known.Body(raw, false)
}

// mapEvents gives the entry events of its own, each changed by change.
func (e *Entry) mapEvents(change func(raw []byte) []byte) {
	e.Events = slices.Clone(e.Events)
	for i, event := range e.Events {
		e.Events[i].Raw = change(event.Raw)
	}
	if stream := e.LongStream; stream != nil {
		e.LongStream = func(yield func(Event) bool) {
			stream(func(event Event) bool { return yield(Event{At: event.At, Raw: change(event.Raw)}) })
		}
	}
}

// secretsKey is the member of Extra that lists the known secrets in the entry's MCP messages. Secrets
// live in memory only, so an export could not find them later. The messages beside it hold the same values.
const secretsKey = "secrets"

// noteSecrets reports whether one of the values is new.
func (e *Entry) noteSecrets(values []string) bool {
	if len(values) == 0 {
		return false
	}
	noted := e.Extra.Get(secretsKey).Texts()
	values = slices.DeleteFunc(values, func(value string) bool { return slices.Contains(noted, value) })
	if len(values) > 0 {
		e.Extra = e.Extra.With(secretsKey, rawjson.Strings(append(noted, values...)))
	}
	return len(values) > 0
}
