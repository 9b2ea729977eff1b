// Package recording reads a transcript as a conversation with one server: its handshake and its calls.
package recording

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Recording is the MCP traffic between clients and one server.
type Recording struct {
	Server    string
	Others    []string               // the other servers in the entries
	Exchanges []*transcript.Exchange // in the order of their requests
	Calls     []*transcript.Call     // without the handshakes and the requests that were refused
	Questions []*transcript.Question
	Handshake Handshake
}

// ErrNoTraffic is the error for entries that hold no MCP request.
var ErrNoTraffic = errors.New("the recording holds no MCP request")

// Read pairs requests with replies. Of entries with several servers it takes the one whose URL or
// command line contains from, or with "" the one that was asked most.
func Read(entries iter.Seq2[*transcript.Entry, error], from string) (*Recording, error) {
	exchanges, questions, err := transcript.Pair(withoutChecks(entries))
	if err != nil {
		return nil, err
	}
	servers := serversOf(exchanges)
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
	r.Exchanges = slices.DeleteFunc(exchanges, func(x *transcript.Exchange) bool { return x.Server != r.Server })
	r.Questions = slices.DeleteFunc(questions, func(q *transcript.Question) bool { return q.Server != r.Server })
	r.Handshake = HandshakeOf(r.Exchanges)
	for _, c := range transcript.Calls(r.Exchanges) {
		if !transcript.IsHandshake(c.Method) && !c.Exchanges[0].Refused() {
			r.Calls, r.Questions = append(r.Calls, c), append(r.Questions, c.Questions...)
		}
	}
	return r, nil
}

// withoutChecks leaves out the probes of a conformance check, which are faulty on purpose.
func withoutChecks(entries iter.Seq2[*transcript.Entry, error]) iter.Seq2[*transcript.Entry, error] {
	return func(yield func(*transcript.Entry, error) bool) {
		for e, err := range entries {
			if (err != nil || e.Purpose != transcript.Check) && !yield(e, err) {
				return
			}
		}
	}
}

// serversOf returns the servers, the one that was asked most first. One that only refused or
// redirected counts only if there is no other.
func serversOf(exchanges []*transcript.Exchange) []string {
	counts := map[string]int{}
	var servers []string
	for _, x := range exchanges {
		if x.Refused() {
			continue
		}
		counts[x.Server]++
		if counts[x.Server] == 1 {
			servers = append(servers, x.Server)
		}
	}
	if len(servers) == 0 && len(exchanges) > 0 {
		return []string{exchanges[0].Server}
	}
	slices.SortStableFunc(servers, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	return servers
}

// Handshake is what the two sides said about themselves.
type Handshake struct {
	Exchange           *transcript.Exchange // the initialize or server/discover that succeeded, or nil
	Revision           string
	Stateless          bool
	ServerInfo         rawjson.Value
	Capabilities       rawjson.Value
	Instructions       string
	ClientInfo         rawjson.Value
	ClientCapabilities rawjson.Value
}

// HandshakeOf reads the handshake of the era in which the first other request was made. A
// stateless client need not make one, and then its requests hold the same facts.
func HandshakeOf(exchanges []*transcript.Exchange) Handshake {
	var h Handshake
	var first, initialized, discovered *transcript.Exchange
	for _, x := range exchanges {
		switch method := x.Request.Method; {
		case method == transcript.MethodInitialize && x.Result().Exists():
			initialized = cmp.Or(initialized, x)
		case method == transcript.MethodDiscover && x.Result().Get("supportedVersions").Len() > 0:
			discovered = cmp.Or(discovered, x)
		case !transcript.IsHandshake(method) && !x.Refused():
			first = cmp.Or(first, x)
		}
	}
	h.Stateless = first != nil && transcript.IsStateless(first.Request) || first == nil && initialized == nil && discovered != nil
	if h.Stateless {
		h.Exchange = discovered
		meta := cmp.Or(first, discovered).Request.Params.Get("_meta")
		h.Revision = meta.Get(revision.MetaProtocolVersion).Text()
		h.ClientInfo, h.ClientCapabilities = meta.Get(revision.MetaClientInfo), meta.Get(revision.MetaClientCapabilities)
		h.ServerInfo = cmp.Or(discovered, first).Result().Get("_meta").Get(revision.MetaServerInfo)
	} else if initialized != nil {
		h.Exchange = initialized
		h.Revision, h.ServerInfo = initialized.Result().Get("protocolVersion").Text(), initialized.Result().Get("serverInfo")
		h.ClientInfo, h.ClientCapabilities = initialized.Request.Params.Get("clientInfo"), initialized.Request.Params.Get("capabilities")
	}
	h.Capabilities, h.Instructions = h.Exchange.Result().Get("capabilities"), h.Exchange.Result().Get("instructions").Text()
	return h
}
