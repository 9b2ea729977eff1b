package conformance

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	streamablePage = "basic/transports/streamable-http"
	sendingPage    = "basic/transports#sending-messages-to-the-server"
	eventStream    = "text/event-stream"
	// foreignOrigin is in a domain that is reserved never to exist.
	foreignOrigin = "https://mcpscope.invalid"
)

func transportRules() []Rule {
	return []Rule{{
		Code: "stdout-not-json-rpc", Level: finding.Fail, Over: overStdio, Page: "basic/transports#stdio", StatelessPage: "basic/transports/stdio",
		Holds: "Nothing but JSON-RPC is written to stdout.", Broken: "The server wrote something other than JSON-RPC to stdout.",
		Fix: "Write logs and banners to stderr.",
	}, {
		Code: "stdin-end-ignored", Level: finding.Warn, Over: overStdio, Since: revision.V20260728, Page: "basic/transports/stdio#shutdown",
		Holds: "The server exits when stdin ends.", Broken: "The server does not exit when stdin ends.",
		Fix: "Exit at the end of stdin, and stop the timers and threads that keep the process alive.", stage: endsConnection,
		probe: func(p *probe) {
			p.entries = p.run.client.Info().Entries
			if timeout := p.run.probeTimeout(); !p.run.client.Conn().(*transport.Stdio).EndInput(timeout) {
				p.fault("The server was still running %s after stdin was closed, so a client has to kill it.", timeout.Round(time.Millisecond))
			}
		},
	}, {
		Code: "notification-answered", Level: finding.Fail, Over: overOneStream, Page: "basic/index#notifications",
		Holds: "A notification gets no reply.", Broken: "The server replies to a notification.", Fix: "Send nothing for a message that has no id.",
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			// Only a message that the server could not read may get an error without an id.
			unread := a.Error != nil && (a.Error.Code == jsonrpc.CodeParseError || a.Error.Code == jsonrpc.CodeInvalidRequest)
			if a.entry.Transport == transcript.Stdio && a.entry.FromServer && jsonrpc.Key(a.ID) == "" && !unread {
				s.method = "notifications/initialized"
				s.fault("It sent a reply that has no request's id: %s", s.show(a.Raw))
			}
		},
		probe: func(p *probe) {
			if a := p.sendOptional(harmlessNotification(), shortGrace); a.Reply != nil {
				p.unexpected("notifications/cancelled", a, "no reply")
			}
		},
	}, {
		Code: "notification-status", Level: finding.Fail, Over: overStreamable, Before: revision.V20260728, Page: sendingPage,
		Remark: "A status from 400 to 499 passes: a server may refuse a notification.",
		Holds:  "A notification gets 202 with no body.", Broken: "A notification does not get 202 with no body.",
		Fix: "Answer notifications and responses with 202 Accepted, and no body.", exchange: judgeAcknowledgement,
		probe: func(p *probe) {
			r := harmlessNotification()
			r.HeadOnly = true
			if a := p.send(r); a.Status/100 != 4 && (a.Status != http.StatusAccepted || len(a.Body) > 0) {
				p.unexpected("notifications/cancelled", a, "HTTP 202 with no body")
			}
		},
	}, {
		Code: "content-type", Level: finding.Fail, Over: overStreamable, Page: sendingPage, StatelessPage: streamablePage + "#sending-messages",
		Holds: "Replies come as JSON or as an event stream.", Broken: "A reply has the wrong Content-Type.",
		Fix: "Send application/json or text/event-stream.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent == nil || !x.sent.IsRequest() || x.status != http.StatusOK {
				return
			}
			const wrong = "The Content-Type is %q; expected application/json or text/event-stream."
			written := x.header.Get("Content-Type")
			switch kind := mediaType(written); {
			case isReplyType(kind):
			case strings.HasPrefix(kind, "application/json"):
				s.faultIn(clients.LikeJSON, wrong, written)
			default:
				s.fault(wrong, written)
			}
		},
	}, {
		Code: "event-not-json-rpc", Level: finding.Warn, Over: overAnyHTTP, Page: "basic/transports", StatelessPage: streamablePage + "#receiving-messages",
		Holds: "Every event holds a JSON-RPC message.", Broken: "An event on the stream is not a JSON-RPC message.",
		Fix: `Send one whole message in each event, and use comments (": ping") to keep a stream alive.`,
	}, {
		Code: "origin-accepted", Level: finding.Fail, Over: overAnyHTTP, Page: "basic/transports#security-warning", StatelessPage: streamablePage + "#security--endpoint",
		Remark: "Any error status passes before 2025-11-25, and over HTTP+SSE. From then on it must be 403.",
		Holds:  "A foreign Origin is refused.", Broken: "A foreign Origin is accepted, so a web page can reach the server by DNS rebinding.",
		Fix: "Answer 403 if Origin is present and is not an allowed origin.", probe: probeOrigin,
	}, {
		Code: "get-endpoint", Level: finding.Fail, Over: overStreamable, Page: "basic/transports#listening-for-messages-from-the-server",
		StatelessPage: streamablePage + "#earlier-streamable-http-revisions",
		Remark:        "In 2026-07-28 only 405 passes, any other answer is a warning, and a server that also accepts initialize is skipped.",
		Holds:         "GET on the endpoint gets a stream or 405.", Broken: "GET on the endpoint gets neither an event stream nor 405.",
		Fix: "Answer GET with 405 or, before 2026-07-28, with an event stream.", probe: probeGET,
	}}
}

func harmlessNotification() transport.RawRequest {
	params := one("requestId", "mcpscope-no-such-request").With("reason", rawjson.String("conformance check"))
	return transport.RawRequest{Body: jsonrpc.NewRequest(nil, "notifications/cancelled", params).Raw}
}

func mediaType(contentType string) string {
	if isReplyType(contentType) {
		return contentType
	}
	name, _, _ := mime.ParseMediaType(contentType)
	return name
}

func isReplyType(kind string) bool { return kind == "application/json" || kind == eventStream }

func judgeAcknowledgement(s *ruleState, x *exchange) {
	switch {
	case x.sent == nil || x.sent.IsRequest() || x.batch || x.status/100 != 2:
	case x.status != http.StatusAccepted:
		s.faultIn(strconv.Itoa(x.status), "A notification or a response got HTTP %d; expected 202.", x.status)
	case len(x.body) > 0:
		s.faultIn(clients.StatusAccepted, "A notification or a response got HTTP 202 with the body %q; expected no body.", s.truncate(string(x.body), valueLength))
	}
}

// fromOrigin returns a harmless request as a web page at an origin would send it.
func (r *run) fromOrigin(origin string) transport.RawRequest {
	request := transport.RawRequest{Header: http.Header{"Origin": {origin}}, HeadOnly: true}
	if auth := r.target.Auth; auth != nil && r.target.Target.Header.Get("Authorization") == "" {
		// With the header set here, a 403 does not make the Authorizer ask for a new token.
		request.Header.Set("Authorization", auth.Authorization(r.ctx))
	}
	if r.info.Transport == transcript.SSE {
		request.Method = http.MethodGet
	} else {
		request.Body = r.harmlessRequest().Raw
	}
	return request
}

func probeOrigin(p *probe) {
	r := p.run.fromOrigin(foreignOrigin)
	if p.over == transcript.SSE {
		// Many such servers keep only one stream, and close ours when the new one opens.
		defer p.run.disconnect()
	}
	switch a := p.send(r); {
	case a.Status/100 == 2 && a.Reply == nil || a.result().Exists():
		p.fault("A request with Origin: %s got HTTP %d; expected HTTP 403.", foreignOrigin, a.Status)
	case a.Status != http.StatusForbidden && p.over == transcript.HTTP && p.rev.AtLeast(revision.V20251125):
		p.unexpected("A request with Origin: "+foreignOrigin, a, "HTTP 403").Title = "A foreign Origin is refused, but not with 403."
	}
}

// minStatusTimeout is the least time that the status of a GET gets. Some servers hold it back until their first event.
const minStatusTimeout = 150 * time.Millisecond

func probeGET(p *probe) {
	ctx, cancel := context.WithTimeout(p.run.ctx, min(p.run.probeTimeout(), max(minStatusTimeout, 4*p.run.recordLatency(0))))
	defer cancel()
	a := p.roundTrip(ctx, transport.RawRequest{Method: http.MethodGet, HeadOnly: true})
	streams := a.Status/100 == 2 && mediaType(a.Header.Get("Content-Type")) == eventStream
	switch {
	case a.Status == http.StatusMethodNotAllowed || streams && !p.rev.Stateless:
	case transport.KindOf(a.err) == transport.Timeout && a.Status == 0:
		p.skip("The server did not send a status in time. It may be a stream that waits for its first event.")
	case !p.rev.Stateless:
		p.unexpected("GET on the endpoint", a, "an event stream or HTTP 405")
	case len(p.run.olderRevisions()) > 0 || p.initialize(revision.LatestWithHandshake().Name).result().Exists():
		p.skip("The server also speaks older revisions, which allow GET.")
	default:
		p.warn("GET on the endpoint got %s; expected HTTP 405.", p.describe(a)).Title = "GET on the endpoint does not get 405."
	}
}
