package transcript

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/revision"
)

// The HTTP headers of MCP.
const (
	SessionHeader = "Mcp-Session-Id"
	VersionHeader = "Mcp-Protocol-Version"
)

// The methods that decide how messages pair into calls.
const (
	MethodInitialize = "initialize"
	MethodDiscover   = "server/discover"
	MethodListen     = "subscriptions/listen"
	MethodCallTool   = "tools/call"
	methodListTools  = "tools/list"
	MethodProgress   = "notifications/progress"
	MethodCancelled  = "notifications/cancelled"
)

// IsMCP tells MCP with a server from the other traffic in a recording: OAuth, a page's own requests, an app's
// messages to its host, and JSON-RPC of another protocol.
func (e *Entry) IsMCP() bool {
	switch {
	case e.Purpose == OAuth || e.Purpose == Gap || e.Transport == PostMessage:
		return false
	case e.Transport == Stdio || e.Transport == SSE || e.Revision != "" || e.Request.Header.Get(SessionHeader) != "":
		return true
	}
	accept := e.Request.Header.Get("Accept")
	if strings.Contains(accept, "text/event-stream") {
		// Only Streamable HTTP accepts both types. A stream that was refused cannot show what it is
		// for, so it counts; one that opened is known by its transport or its revision.
		opened := e.Response != nil && e.Response.Status < 300
		if strings.Contains(accept, "application/json") || !opened {
			return true
		}
	}
	sent := e.Sent()
	return sent != nil && sent.Version.Exists() &&
		(sent.IsResponse() || sent.Method == MethodInitialize || sent.Method == "ping" || strings.Contains(sent.Method, "/"))
}

// HoldsMessages reports whether the bodies are JSON-RPC messages, which are kept as they were sent.
func (e *Entry) HoldsMessages() bool { return e.Transport == PostMessage || e.IsMCP() }

// IsOrdinary is IsMCP without what may be faulty on purpose. An HTTP+SSE stream that began as a probe carries a whole session.
func (e *Entry) IsOrdinary() bool {
	return (e.Purpose == "" || e.Purpose == Probe || e.Ordinary) && e.IsMCP()
}

// IsHandshake reports whether a method opens a connection, in either era.
func IsHandshake(method string) bool { return method == MethodInitialize || method == MethodDiscover }

// RevisionOf returns the revision that a stateless request names, or "" for any other message.
func RevisionOf(request *jsonrpc.Message) string {
	// This is asked several times for each call, and a search is far quicker than reading the JSON.
	if !bytes.Contains(request.Params, []byte("protocolVersion")) && !bytes.Contains(request.Params, []byte(`\u`)) {
		return ""
	}
	return request.Params.Get("_meta").Get(revision.MetaProtocolVersion).Text()
}

// IsStateless reports whether a request is of a revision without a handshake.
func IsStateless(request *jsonrpc.Message) bool { return RevisionOf(request) != "" }

// PurposeOfMethod labels another client's request. Clients send server/discover to learn the era.
func PurposeOfMethod(method string) Purpose {
	if method == MethodDiscover {
		return Probe
	}
	return ""
}

// MaxEventsBeforeEndpoint bounds the search for the endpoint event. Comments may come before it.
const MaxEventsBeforeEndpoint = 8

// PostURL returns where the stream of HTTP+SSE tells its client to post, or nil for any other entry.
func (e *Entry) PostURL() *url.URL {
	if e.Request.Method != http.MethodGet {
		return nil
	}
	for _, event := range e.Events[:min(len(e.Events), MaxEventsBeforeEndpoint)] {
		fields := e.Fields(event)
		if fields.Type != "endpoint" {
			continue
		}
		stream, err := url.Parse(e.Request.URL)
		if err != nil {
			return nil
		}
		post, _ := stream.Parse(string(bytes.TrimSpace(fields.Data)))
		return post
	}
	return nil
}
