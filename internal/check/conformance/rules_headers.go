package conformance

import (
	"fmt"
	"net/http"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	methodHeader = "Mcp-Method"
	nameHeader   = "Mcp-Name"
)

func headerRules() []Rule {
	const (
		versionPage = "basic/transports#protocol-version-header"
		validation  = streamablePage + "#server-validation"
		mismatchFix = "Answer with status 400 and error -32020."
	)
	return []Rule{{
		Code: "version-header-missing", Level: finding.Warn, Over: overStreamable, Since: revision.V20250618, malformed: true,
		Page: versionPage, StatelessPage: streamablePage + "#protocol-version-header", Remark: "A result and status 400 both pass.",
		Holds: "A request without MCP-Protocol-Version is served or gets 400.", Broken: "A request without MCP-Protocol-Version is neither served nor refused with 400.",
		Fix: "Use the session's revision, assume 2025-03-26, or answer 400.",
		probe: func(p *probe) {
			if a := p.sendWithHeader(transcript.VersionHeader, ""); a.Status != http.StatusBadRequest && (a.Status/100 != 2 || a.Reply == nil) {
				p.unexpected("A request without MCP-Protocol-Version", a, "a JSON-RPC reply or HTTP 400")
			}
		},
	}, {
		Code: "version-header-unsupported", Level: finding.Fail, Over: overStreamable, Since: revision.V20250618, malformed: true,
		Page: versionPage, StatelessPage: streamablePage + "#protocol-version-header",
		Holds: "An unsupported MCP-Protocol-Version gets 400.", Broken: "An unsupported MCP-Protocol-Version does not get 400.",
		Fix: "Compare the header with the revisions that the server supports, and answer 400 to any other.",
		probe: func(p *probe) {
			a := p.sendWithHeader(transcript.VersionHeader, noSuchRevision)
			p.expectStatus("A request with MCP-Protocol-Version: "+noSuchRevision, a, http.StatusBadRequest)
		},
	}, {
		Code: "header-missing", Level: finding.Fail, Over: overStreamable, Since: revision.V20260728, Page: validation, malformed: true,
		Holds: "A request without Mcp-Method or Mcp-Name is refused.", Broken: "A request without a required header is not refused with -32020.",
		Fix: mismatchFix, probe: func(p *probe) { probeMirrored(p, "", "", "without %s") },
	}, {
		Code: "header-mismatch", Level: finding.Fail, Over: overStreamable, Since: revision.V20260728, Page: validation, malformed: true,
		Holds: "Headers that contradict the body are refused.", Broken: "A header that contradicts the body is not refused with -32020.",
		Fix: mismatchFix, probe: probeMismatches,
	}}
}

// probeMirrored sends requests with the given Mcp-Method and Mcp-Name, one wrong at a time.
func probeMirrored(p *probe, method, name, how string) {
	expect := func(header string, a answer) {
		p.subject = header
		if a.Status != http.StatusBadRequest || !a.is(jsonrpc.CodeHeaderMismatch) {
			p.unexpected(fmt.Sprintf("A request "+how, header), a, "HTTP 400 with error -32020")
		}
	}
	expect(methodHeader, p.sendWithHeader(methodHeader, method))
	var named mcp.Request
	switch info := p.run.info; {
	case p.unanswered != nil:
		return
	case info.Offers(Prompts):
		named = mcp.GetPrompt(p.unlisted(mcp.Prompts, noSuchPrompt), nil)
	case info.Offers(Resources):
		named = mcp.ReadResource(p.unlisted(mcp.Resources, noSuchResource))
	case info.Offers(Tools):
		named = mcp.CallTool(p.unlisted(mcp.Tools, noSuchTool), nil)
	default:
		return
	}
	m, _ := p.run.client.Prepare(named.Method, named.Params)
	expect(nameHeader, p.send(transport.RawRequest{Body: m.Raw, Header: http.Header{nameHeader: {name}}}))
}

func probeMismatches(p *probe) {
	method := transcript.MethodDiscover
	if p.run.harmlessMethod == "" {
		method = mcp.Tools.Method
	}
	probeMirrored(p, method, p.unlisted(mcp.Tools, noSuchTool+"-either"), "whose %s differs from the body")
	if p.unanswered != nil {
		return
	}
	// The body's revision is also unsupported, and the server may notice that first.
	a := p.send(transport.RawRequest{Body: withMeta(p.run.harmlessRequest(), revision.MetaProtocolVersion, rawjson.String(noSuchStatelessRevision))})
	p.subject = "MCP-Protocol-Version"
	if a.Status != http.StatusBadRequest || !a.is(jsonrpc.CodeHeaderMismatch, jsonrpc.CodeUnsupportedVersion) {
		p.unexpected("A request whose MCP-Protocol-Version differs from the body", a, "HTTP 400 with error -32020")
	}
}
