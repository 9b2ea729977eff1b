package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// TasksExtension is the key under which tasks are advertised from 2026-07-28.
const TasksExtension = "io.modelcontextprotocol/tasks"

func (c *Client) clientInfo() rawjson.Value {
	if c.opts.ClientInfo.IsObject() {
		return c.opts.ClientInfo.Compact()
	}
	return ownInfo()
}

func ownInfo() rawjson.Value {
	return rawjson.Object(rawjson.M("name", rawjson.String("mcpscope")), rawjson.M("version", rawjson.String(buildinfo.Version)))
}

func (c *Client) nextID() rawjson.Value { return rawjson.Int(c.lastID.Add(1)) }

// Prepare returns a request as Do would send it: with a fresh id, and the revision's _meta and
// headers. Probes alter it and send it with Raw.
func (c *Client) Prepare(method string, params rawjson.Value) (*jsonrpc.Message, http.Header) {
	r := c.prepare(c.Info(), method, params, nil)
	return r.Message, r.Header
}

// prepare builds a request. The members of meta win over ours.
func (c *Client) prepare(info Info, method string, params, meta rawjson.Value) transport.Request {
	id := c.nextID()
	var ours []rawjson.Member
	if reportsProgress(method) {
		ours = append(ours, rawjson.M("progressToken", id))
	}
	if info.Revision.Stateless {
		ours = append(ours,
			rawjson.M(revision.MetaProtocolVersion, rawjson.String(info.ProtocolVersion)),
			rawjson.M(revision.MetaClientInfo, c.clientInfo()),
			rawjson.M(revision.MetaClientCapabilities, info.Advertised),
			rawjson.M(revision.MetaLogLevel, rawjson.Optional(c.LogLevel())))
	}
	if len(ours) > 0 || meta.Len() > 0 {
		merged := rawjson.Object(ours...)
		for _, theirs := range []rawjson.Value{params.Get("_meta"), meta} {
			for key, value := range theirs.Members() {
				merged = merged.With(key, value)
			}
		}
		params = params.With("_meta", merged)
	}
	// On stdio a message is one line, and arguments may have been typed on several.
	if slices.Contains(params, '\n') || slices.Contains(params, '\r') {
		params = params.Compact()
	}
	m := jsonrpc.NewRequest(id, method, params)
	return transport.Request{Message: m, Header: c.header(info, m), Resume: !info.Revision.Stateless}
}

func reportsProgress(method string) bool {
	return method == "tools/call" || method == "resources/read" || method == "prompts/get"
}

func (c *Client) header(info Info, m *jsonrpc.Message) http.Header {
	header := versionHeader(info)
	if !info.Revision.Stateless || m.Method == "" {
		return header
	}
	header.Set("Mcp-Method", EncodeHeaderValue(m.Method))
	if reportsProgress(m.Method) || strings.HasPrefix(m.Method, "tasks/") {
		header.Set("Mcp-Name", EncodeHeaderValue(m.Subject()))
	}
	return header
}

// EncodeHeaderValue returns a value for Mcp-Name or Mcp-Param-*: as it is, or in the Base64
// sentinel form if HTTP could not carry it unchanged.
func EncodeHeaderValue(value string) string {
	plain := value == strings.TrimSpace(value) &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) &&
		(!strings.HasPrefix(value, "=?base64?") || !strings.HasSuffix(value, "?="))
	if plain {
		return value
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
}

// Raw sends bytes as they are. The revision's headers go with them, as far as the bytes can be
// read, unless r.Header says otherwise. ctx alone bounds the wait.
func (c *Client) Raw(ctx context.Context, r transport.RawRequest) (*transport.RawReply, error) {
	header := c.header(c.Info(), cmp.Or(jsonrpc.First(r.Body), &jsonrpc.Message{}))
	for name, values := range r.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	r.Header = header
	return c.Conn().Raw(ctx, r)
}
