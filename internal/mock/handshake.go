package mock

import (
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// handshake gives the recorded handshake to a client of its era, and builds one for a client of the
// other. server/discover is refused for a recording with sessions, so that a client that speaks both
// eras falls back as it would with the real server.
func (m *Mock) handshake(request *jsonrpc.Message) *jsonrpc.Message {
	h := m.recording.Handshake
	pinned, _ := revision.Lookup(m.opts.Revision)
	info, capabilities := h.ServerInfo, h.Capabilities
	if !info.Exists() {
		info = rawjson.Object(rawjson.M("name", rawjson.String("mcpscope-mock")), rawjson.M("version", rawjson.String("0")))
	}
	if !capabilities.Exists() {
		capabilities = rawjson.Object()
		for _, kind := range mcp.Kinds() {
			if slices.ContainsFunc(m.answering, func(x *transcript.Exchange) bool { return strings.HasPrefix(x.Request.Method, kind.Capability+"/") }) {
				capabilities = capabilities.With(kind.Capability, rawjson.Object())
			}
		}
	}
	result := rawjson.Object(rawjson.M("capabilities", capabilities), rawjson.M("instructions", rawjson.Optional(h.Instructions)))
	if request.Method == transcript.MethodDiscover {
		switch {
		case !pinned.Stateless && (pinned.Name != "" || !h.Stateless):
			return jsonrpc.NewError(request.ID, jsonrpc.CodeMethodNotFound, "Method not found: this mock begins with initialize. "+
				"For a stateless client, start it with --protocol "+revision.Latest().Name, nil)
		case h.Stateless && h.Exchange != nil:
			return jsonrpc.NewResult(request.ID, h.Exchange.Result())
		}
		return jsonrpc.NewResult(request.ID, m.inFormOf(request, result.With("supportedVersions", rawjson.Strings([]string{revision.Latest().Name})).
			With("_meta", rawjson.Object(rawjson.M(revision.MetaServerInfo, info)))))
	}
	offered := revision.LatestWithHandshake().Name
	result = result.With("serverInfo", info)
	if !h.Stateless && h.Exchange != nil {
		result, offered = h.Exchange.Result(), h.Revision
	}
	asked, known := revision.Lookup(request.Params.Get("protocolVersion").Text())
	if pinned.Name != "" && !pinned.Stateless {
		offered = pinned.Name
	} else if known && asked.Name < offered {
		offered = asked.Name // an older client would disconnect at a newer revision
	}
	return jsonrpc.NewResult(request.ID, result.With("protocolVersion", rawjson.String(offered)))
}
