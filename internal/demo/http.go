package demo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/stdioguard"
)

// firstStateless is the first revision without initialize. Revisions are dates, so they sort as text.
const firstStateless = revision.V20260728

// Handler serves a new demo server over Streamable HTTP, at any path, with sessions and stateless.
func Handler() http.Handler { return HandlerFor(NewServer()) }

// HandlerFor is Handler for a server that the caller has changed.
func HandlerFor(server *mcp.Server) http.Handler {
	get := func(*http.Request) *mcp.Server { return server }
	// One handler of the SDK serves either sessions or stateless requests.
	e := &endpoint{
		sessions:  mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{SessionTimeout: time.Hour}),
		stateless: mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}),
	}
	server.AddReceivingMiddleware(e.trackCalls)
	return e
}

type endpoint struct {
	sessions, stateless http.Handler
	calls               sync.Map // the session's id, by the *context.CancelFunc of a running call
}

// trackCalls lets a DELETE stop its session's tool calls. The SDK would wait for them to finish.
func (e *endpoint) trackCalls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != "tools/call" {
			return next(ctx, method, req)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		e.calls.Store(&cancel, req.GetSession().ID())
		defer e.calls.Delete(&cancel)
		return next(ctx, method, req)
	}
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if foreignOrigin(r) {
		refuse(w, http.StatusForbidden, nil, "this Origin may not use the server")
		return
	}
	var message rawjson.Value
	if r.Method == http.MethodPost {
		message = readMessage(w, r)
		if !message.Exists() {
			return
		}
	}
	method := message.Get("method").Text()
	declared := message.Get("params").Get("_meta").Get(mcp.MetaKeyProtocolVersion).Text()
	inHeader, hasSession := r.Header.Get("Mcp-Protocol-Version"), r.Header.Get("Mcp-Session-Id") != ""
	switch {
	case declared >= firstStateless:
		e.stateless.ServeHTTP(w, r)
	case method == "initialize":
		e.sessions.ServeHTTP(w, r)
	case hasSession && inHeader > firstStateless:
		refuse(w, http.StatusBadRequest, message.Get("id"), "unsupported MCP-Protocol-Version")
	case hasSession && method != "" && message.Get("id").Exists() && !sessionMethod(method):
		reply(w, http.StatusOK, jsonrpc.NewError(message.Get("id"), jsonrpc.CodeMethodNotFound, "Method not found: "+method, nil))
	case hasSession:
		if r.Method == http.MethodDelete {
			e.cancelCalls(r.Header.Get("Mcp-Session-Id"))
		}
		e.sessions.ServeHTTP(w, r)
	// The SDK would answer these two, of an old revision and with no session, in plain text.
	case declared == inHeader && slices.Contains(revision.Names(), declared):
		refuse(w, http.StatusBadRequest, message.Get("id"), "revision "+declared+" needs a session; send initialize first")
	case declared == inHeader && declared != "":
		reply(w, http.StatusBadRequest, jsonrpc.NewError(message.Get("id"), jsonrpc.CodeUnsupportedVersion, "Unsupported protocol version",
			rawjson.Object(rawjson.M("supported", rawjson.Strings(revision.Names())), rawjson.M("requested", rawjson.String(declared)))))
	case declared != "" || inHeader >= firstStateless:
		e.stateless.ServeHTTP(w, r)
	case r.Method == http.MethodPost:
		refuse(w, http.StatusBadRequest, message.Get("id"), "Mcp-Session-Id is missing; send initialize first, or use revision "+firstStateless)
	default:
		e.sessions.ServeHTTP(w, r)
	}
}

// sessionMethod reports whether the SDK serves a request in a session. It would refuse any other in plain text.
func sessionMethod(method string) bool {
	return slices.Contains([]string{"ping", "tools/list", "tools/call", "prompts/list", "prompts/get", "resources/list",
		"resources/templates/list", "resources/read", "resources/subscribe", "resources/unsubscribe",
		"logging/setLevel", "completion/complete"}, method)
}

// readMessage leaves the body to be read again. When it returns no message, it has written the response.
func readMessage(w http.ResponseWriter, r *http.Request) rawjson.Value {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mcp.DefaultMaxRequestBodyBytes))
	if err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		refuse(w, status, nil, err.Error())
		return nil
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	message, refusal := stdioguard.Validate(body)
	if refusal != nil {
		reply(w, http.StatusBadRequest, refusal)
	} else if !message.Exists() {
		w.WriteHeader(http.StatusAccepted)
	}
	return message
}

// foreignOrigin admits the server's own origin and local pages. Against DNS rebinding, where Origin
// and Host agree, the SDK checks Host.
func foreignOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return false
	}
	origin, err := url.Parse(header)
	if err != nil || origin.Host == "" {
		return true
	}
	address, _ := netip.ParseAddr(origin.Hostname())
	return !strings.EqualFold(origin.Host, r.Host) && origin.Hostname() != "localhost" && !address.IsLoopback()
}

func refuse(w http.ResponseWriter, status int, id rawjson.Value, reason string) {
	reply(w, status, jsonrpc.NewError(id, jsonrpc.CodeInvalidRequest, "Invalid request: "+reason, nil))
}

func reply(w http.ResponseWriter, status int, m *jsonrpc.Message) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(m.Raw)
}

func (e *endpoint) cancelCalls(session string) {
	for cancel, id := range e.calls.Range {
		if id == session {
			(*cancel.(*context.CancelFunc))()
		}
	}
}
