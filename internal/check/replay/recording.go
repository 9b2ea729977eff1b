// Package replay uses a recording again: Run sends its requests to a server and compares the
// replies, and Mock answers a client with its replies. Both read it with Read, which is the one
// place that knows where each transport and revision puts a reply.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodListen     = "subscriptions/listen"
	methodCallTool   = "tools/call"
	methodProgress   = "notifications/progress"
)

// Exchange is one request of the client with what answered it, whichever entries hold them.
type Exchange struct {
	Entry   string // the id of the request's entry
	Server  string // its URL without a query, or its command line
	Session string // Mcp-Session-Id, if any
	Request *jsonrpc.Message
	Reply   *jsonrpc.Message // nil if the recording has none
	Status  int              // HTTP's
	Failure *transcript.Failure
	// Notifications are those that belong to the request.
	Notifications []*jsonrpc.Message
	// Questions are the requests that the server made meanwhile, as messages of their own.
	Questions []*Question
	Call      *Call // nil for a handshake, and for what was refused before it ran

	link         link
	began, ended time.Time
}

// Stateless reports whether the request is of a revision without a handshake.
func (x *Exchange) Stateless() bool { return isStateless(x.Request) }

func isStateless(m *jsonrpc.Message) bool {
	return m.Params.Get("_meta").Get(mcp.MetaProtocolVersion).Exists()
}

func (x *Exchange) result() rawjson.Value {
	if x == nil || x.Reply == nil {
		return nil
	}
	return x.Reply.Result
}

// refused reports that the request never ran, for a reason that is not in its method or parameters.
func (x *Exchange) refused() bool {
	if x.Reply != nil && x.Reply.Error != nil && (x.Reply.Error.Code == jsonrpc.CodeHeaderMismatch || x.Reply.Error.Code == jsonrpc.CodeUnsupportedVersion) {
		return true
	}
	unaddressed := x.Reply == nil || jsonrpc.Key(x.Reply.ID) == ""
	return x.Status == http.StatusUnauthorized || x.Status == http.StatusForbidden || x.Status == http.StatusNotFound && x.Session != "" ||
		x.Status >= 300 && x.Status < 500 && unaddressed
}

// Question is something that the server asked, in either era, with the client's answer.
type Question struct {
	Method string
	Params rawjson.Value
	Answer rawjson.Value // absent if the client refused, or did not answer
}

// Recording is the MCP traffic between clients and one server.
type Recording struct {
	Server    string
	Others    []string    // the other servers in the entries
	Exchanges []*Exchange // in the order of their requests
	Calls     []*Call
	Questions []*Question
	Handshake Handshake
}

// ErrNoTraffic is the error for entries that hold no MCP request.
var ErrNoTraffic = errors.New("the recording holds no MCP request")

// Read pairs requests with replies. Of entries with several servers it takes the one whose URL or
// command line contains from, or with "" the one that was asked most.
func Read(entries iter.Seq2[*transcript.Entry, error], from string) (*Recording, error) {
	var p pairing
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		p.add(e)
	}
	p.finish()
	servers := serversOf(p.exchanges)
	if len(servers) == 0 {
		return nil, ErrNoTraffic
	}
	chosen := slices.Index(servers, from)
	if chosen < 0 {
		chosen = slices.IndexFunc(servers, func(server string) bool { return strings.Contains(server, from) })
	}
	if chosen < 0 {
		return nil, fmt.Errorf("the recording has no server with %q in its URL or command line; it has %s", from, strings.Join(servers, ", "))
	}
	r := &Recording{Server: servers[chosen], Others: slices.Delete(slices.Clone(servers), chosen, chosen+1)}
	r.Exchanges = slices.DeleteFunc(p.exchanges, func(x *Exchange) bool { return x.Server != r.Server })
	for _, q := range p.asked {
		if q.server == r.Server {
			r.Questions = append(r.Questions, q.question)
		}
	}
	r.Handshake = handshakeOf(r.Exchanges)
	r.foldCalls()
	return r, nil
}

// serversOf returns the servers, the one that was asked most first. One that only refused or
// redirected counts only if there is no other.
func serversOf(exchanges []*Exchange) []string {
	counts := map[string]int{}
	var servers []string
	for _, x := range exchanges {
		if x.refused() {
			continue
		}
		if counts[x.Server]++; counts[x.Server] == 1 {
			servers = append(servers, x.Server)
		}
	}
	if len(servers) == 0 && len(exchanges) > 0 {
		return []string{exchanges[0].Server}
	}
	slices.SortStableFunc(servers, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	return servers
}

// Handshake is what the two sides said of themselves.
type Handshake struct {
	Exchange           *Exchange // the initialize or server/discover that succeeded, or nil
	Revision           string
	Stateless          bool
	ServerInfo         rawjson.Value
	Capabilities       rawjson.Value
	Instructions       string
	ClientInfo         rawjson.Value
	ClientCapabilities rawjson.Value
}

func isHandshake(method string) bool { return method == methodInitialize || method == methodDiscover }

// handshakeOf reads the handshake of the era in which the first other request was made. A
// stateless client need not make one, and then its requests tell.
func handshakeOf(exchanges []*Exchange) Handshake {
	var h Handshake
	var first, initialized, discovered *Exchange
	for _, x := range exchanges {
		switch method := x.Request.Method; {
		case method == methodInitialize && x.result().Exists():
			initialized = cmp.Or(initialized, x)
		case method == methodDiscover && x.result().Get("supportedVersions").Len() > 0:
			discovered = cmp.Or(discovered, x)
		case !isHandshake(method) && !x.refused():
			first = cmp.Or(first, x)
		}
	}
	if h.Stateless = first != nil && first.Stateless() || first == nil && initialized == nil && discovered != nil; h.Stateless {
		h.Exchange = discovered
		meta := cmp.Or(first, discovered).Request.Params.Get("_meta")
		h.Revision, h.ClientInfo, h.ClientCapabilities = meta.Get(mcp.MetaProtocolVersion).Text(), meta.Get(mcp.MetaClientInfo), meta.Get(mcp.MetaClientCapabilities)
		h.ServerInfo = cmp.Or(discovered, first).result().Get("_meta").Get(mcp.MetaServerInfo)
	} else if h.Exchange = initialized; initialized != nil {
		h.Revision, h.ServerInfo = initialized.result().Get("protocolVersion").Text(), initialized.result().Get("serverInfo")
		h.ClientInfo, h.ClientCapabilities = initialized.Request.Params.Get("clientInfo"), initialized.Request.Params.Get("capabilities")
	}
	h.Capabilities, h.Instructions = h.Exchange.result().Get("capabilities"), h.Exchange.result().Get("instructions").Text()
	return h
}
