package conformance

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

const (
	methodPing = "ping"

	codeVersionMissing  = "protocol-version-missing"
	codeRevisionUnknown = "revision-unknown"
	codeDiscover        = "discover-broken"

	// Neither will ever exist. A stateless probe needs the late date: a server that also has the handshake may
	// take an early date as a sign of an old client.
	noSuchRevision, noSuchStatelessRevision = "1999-01-01", "2999-01-01"
)

func handshakeRules() []Rule {
	const initialization, negotiation = "basic/lifecycle#initialization", "basic/lifecycle#version-negotiation"
	return []Rule{{
		Code: codeVersionMissing, Level: finding.Fail, Before: revision.V20260728, Page: negotiation,
		Holds: "The answer to initialize names a revision.", Broken: "The answer to initialize has no protocolVersion.",
		Fix:    "Return the revision that the client asked for, or the newest that the server supports.",
		claims: at(transcript.MethodInitialize, "/result/protocolVersion"),
	}, {
		Code: codeRevisionUnknown, Level: finding.Warn, Before: revision.V20260728, Page: negotiation,
		Holds: "The agreed revision is a published one.", Broken: "The server chose a revision that has no handshake, or does not exist.",
		Fix: "Return the revision that the client asked for, or the newest that the server supports.",
		handshake: func(s *ruleState, result members) {
			named := result["protocolVersion"]
			if rev, known := revision.Lookup(named.Text()); named.IsString() && (!known || rev.Stateless) {
				s.faultWith(clients.Fault{Departure: shape.Departure{Found: named}}, "The server answered initialize with the revision %s. "+
					"Most clients would disconnect.", s.show(named))
			}
		},
	}, {
		Code: codeDiscover, Level: finding.Fail, Since: revision.V20260728, Page: "server/discover",
		Holds: "server/discover lists the supported revisions.", Broken: "server/discover is missing or malformed.",
		Fix: "Answer server/discover with supportedVersions, an array of revisions.", claims: at(transcript.MethodDiscover, "/result/supportedVersions"),
	}, {
		Code: "capabilities-malformed", Level: finding.Fail, Page: "basic/lifecycle#capability-negotiation", StatelessPage: "server/discover#discoverresult",
		Holds: "The capabilities are well-formed.", Broken: "The capabilities are missing or malformed.",
		Fix: `Send an object with an object for each feature, such as {"tools": {}}. Leave out the features that the server does not have.`, claims: inHandshake("/result/capabilities"),
	}, {
		Code: "server-info-missing", Level: finding.Fail, Page: initialization, StatelessPage: "server/discover#discoverresult",
		Remark: "A warning in 2026-07-28, where it is a SHOULD and belongs in _meta.",
		Holds:  "The server gives its name and version.", Broken: "serverInfo lacks a name or a version.",
		Fix: `Send {"name": …, "version": …} as serverInfo; from 2026-07-28, in _meta as "io.modelcontextprotocol/serverInfo".`,
		claims: append(at(transcript.MethodInitialize, "/result/serverInfo", "/result/serverInfo/name", "/result/serverInfo/version"),
			at(transcript.MethodDiscover, serverInfoInMeta, serverInfoInMeta+"/name", serverInfoInMeta+"/version")...),
		handshake: func(s *ruleState, result members) {
			if s.rev.Stateless && !result["_meta"].Get(revision.MetaServerInfo).Exists() {
				s.warn("The result's _meta has no io.modelcontextprotocol/serverInfo.")
			}
		},
	}, {
		Code: "handshake-malformed", Level: finding.Fail, Page: initialization, StatelessPage: "server/discover#discoverresult",
		Holds: "The other fields of the handshake have the right types.", Broken: "A field of the handshake has the wrong type.", Fix: wrongTypeFix,
		claims: slices.Concat(inHandshake("/result/instructions", "/result/_meta"), serverInfoDetails("/result/serverInfo"), serverInfoDetails(serverInfoInMeta)),
	}, {
		Code: "revision-not-negotiated", Level: finding.Fail, Before: revision.V20260728, Page: negotiation,
		Remark: "A warning if the server answers with an error, as an example in the specification does.",
		Holds:  "The server answers an unknown revision with one that it supports.", Broken: "The server does not negotiate an unknown revision.",
		Fix:   "If the revision that initialize asks for is not supported, answer with the newest that is.",
		probe: probeNegotiation, stage: ownConnection,
	}, {
		Code: "revision-not-refused", Level: finding.Fail, Since: revision.V20260728, Page: "basic/versioning#protocol-version-negotiation",
		Remark: "A warning if the SDK causes it, by looking only at the first request of a process.",
		Holds:  "An unknown revision is refused with -32022.", Broken: "An unknown revision is not refused with -32022.",
		Fix: `Answer with error -32022, over HTTP with status 400, and list the server's revisions in data.supported.`, probe: probeUnsupportedRevision,
	}}
}

const serverInfoInMeta = "/result/_meta/io.modelcontextprotocol~1serverInfo"

func serverInfoDetails(path string) []claim {
	return inHandshake(path+"/title", path+"/description", path+"/icons", path+"/websiteUrl")
}

func judgeHandshake(s *ruleState, result rawjson.Value) {
	fields := membersOf(result)
	s.subject = ""
	for _, rule := range Rules() {
		if rule.handshake != nil && s.setRule(rule) {
			rule.handshake(s, fields)
		}
	}
}

// reportMissingDiscover recognises a stateless server that could not be reached because it lacks server/discover.
func (r *run) reportMissingDiscover(s *ruleState, err error) {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return
	}
	pinned, _ := revision.Lookup(r.target.Revision)
	offered, _ := revision.Newest(refusal.Data.Get("supported").Texts())
	s.rule = ruleOf(codeDiscover)
	if pinned.Stateless && refusal.Code == jsonrpc.CodeMethodNotFound {
		s.fault("The server does not know the method, which every server of %s must implement.", pinned.Name)
	} else if pinned.Name == "" && offered.Stateless {
		s.fault("The server says that it speaks %s, but server/discover did not work.", offered.Name)
	}
}

func probeNegotiation(p *probe) {
	a := p.initialize(noSuchRevision)
	named := a.result().Get("protocolVersion")
	switch {
	case named.Text() == noSuchRevision:
		p.fault("The server agreed to revision %s, which does not exist. It will also agree to future revisions that it does not support.", noSuchRevision)
	case named.IsString():
		p.pass("initialize asked for %s, and the server offered %s.", noSuchRevision, p.show(named))
	case a.result().Exists():
		p.skip("The answer names no revision.")
	case p.run.ctx.Err() != nil:
		p.unanswered = &a
	default:
		p.refusedNegotiation(a)
	}
}

// refusedNegotiation first makes sure that the revision was the cause: some servers take only one
// initialize in their life.
func (p *probe) refusedNegotiation(a answer) {
	evidence := p.entries
	control := p.initialize(p.rev.Name)
	switch {
	case transport.KindOf(control.err) == transport.Refused && transport.KindOf(a.err) != transport.Refused:
		p.run.reportServerLost(p.rule.Code, p.entries, control.err, false)
		p.skip("The server stopped working during this probe.")
		return
	case !control.result().Exists():
		p.skip("The server did not accept another initialize, not even for %s.", p.rev.Name)
		return
	}
	p.entries = evidence
	if a.Reply != nil {
		p.warn("initialize for %s got %s; expected a result with a supported revision. A newer client cannot connect at all.", noSuchRevision, p.describe(a))
	} else {
		p.fault("initialize for %s got no JSON-RPC answer. %s", noSuchRevision, p.run.errorText(a.err))
	}
}

// initialize asks for a revision on a connection of its own, and closes that again.
func (p *probe) initialize(asked string) (a answer) {
	ctx, cancel := context.WithTimeout(p.run.ctx, p.run.probeTimeout()+p.run.startTimeout())
	defer cancel()
	ctx, trail := transcript.WithTrail(ctx)
	defer func() { p.entries = append(slices.Clip(p.entries), trail.IDs()...) }()
	conn, err := p.run.dial(ctx)
	if err != nil {
		return answer{err: err}
	}
	defer conn.Close()
	params := rawjson.Object(rawjson.M("protocolVersion", rawjson.String(asked)), rawjson.M("capabilities", rawjson.Object()),
		rawjson.M("clientInfo", one("name", "mcpscope").With("version", rawjson.String(buildinfo.Version))))
	a.Reply, a.err = conn.Call(ctx, transport.Request{Message: jsonrpc.NewRequest(rawjson.Int(1), transcript.MethodInitialize, params)})
	if streamable, ok := conn.(*transport.Streamable); ok {
		ending, cancel := p.run.probeContext()
		defer cancel()
		streamable.EndSession(ending, nil)
	}
	return a
}

func (r *run) dial(ctx context.Context) (transport.Conn, error) {
	t := r.target.Target
	overHTTP := transport.HTTPOptions{URL: t.URL, Header: t.Header, Client: r.target.HTTP, Auth: r.target.Auth}
	switch r.info.Transport {
	case transcript.HTTP:
		return transport.NewStreamable(overHTTP), nil
	case transcript.SSE:
		return transport.DialSSE(ctx, overHTTP)
	}
	return transport.StartStdio(r.target.Stdio())
}

// withMeta returns a request in whose _meta a key has another value, or none.
func withMeta(m *jsonrpc.Message, key string, value rawjson.Value) []byte {
	return m.Raw.With("params", m.Params.With("_meta", m.Params.Get("_meta").With(key, value)))
}

func probeUnsupportedRevision(p *probe) {
	a := p.send(transport.RawRequest{Header: http.Header{transcript.VersionHeader: {noSuchStatelessRevision}},
		Body: withMeta(p.run.harmlessRequest(), revision.MetaProtocolVersion, rawjson.String(noSuchStatelessRevision))})
	if !a.is(jsonrpc.CodeUnsupportedVersion) || !a.has(http.StatusBadRequest) {
		p.unexpected("A request in revision "+noSuchStatelessRevision, a, "error -32022, over HTTP with status 400")
	} else if supported := a.Reply.Error.Data.Get("supported"); len(supported.Texts()) == 0 {
		p.fault("The error's data.supported is %s, so a client cannot choose another revision.", p.show(supported))
	}
}
