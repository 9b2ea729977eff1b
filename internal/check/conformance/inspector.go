package conformance

import (
	"cmp"
	"net/http"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/revision"
)

// Inspector applies the passive rules to traffic as it is recorded. It is safe for concurrent use.
type Inspector struct{ order *tracker }

// NewInspector returns the Inspector for one connection, tap or file.
func NewInspector() transcript.Inspector { return &Inspector{order: newTracker()} }

func (i *Inspector) Sent(e *transcript.Entry, sent *jsonrpc.Message) { i.order.noteSent(e, sent) }

// findingsPerMessage bounds the work on a message that repeats one fault in thousands of places.
const findingsPerMessage = 20

// itemsPerMessage is how many items of a page are judged.
const itemsPerMessage = 250_000

func (i *Inspector) Message(e *transcript.Entry, sent, m *jsonrpc.Message) []finding.Finding {
	if e.FromServer {
		sent = nil
	}
	return append(inspectMessage(e, sent, m), i.inspectOrder(e, sent, m)...)
}

// inspectOrder notes every message, since later ones depend also on those that are not judged.
func (i *Inspector) inspectOrder(e *transcript.Entry, sent, m *jsonrpc.Message) []finding.Finding {
	if !judged(e, sent) || !m.Version.Exists() || e.Method == transcript.MethodDiscover {
		i.order.receive(nil, e, sent, m)
		return nil
	}
	s := ruleState{rev: revisionOf(e, sent), over: e.Transport, live: true}
	i.order.receive(&s, e, sent, m)
	return s.found
}

// inspectMessage applies the rules that need no earlier message.
func inspectMessage(e *transcript.Entry, sent, m *jsonrpc.Message) []finding.Finding {
	if !judged(e, sent) || !m.Version.Exists() && (e.Response != nil && e.Response.Status >= 400 || sent == nil && e.Source == transcript.Import) {
		return nil
	}
	rev := revisionOf(e, sent)
	if sent != nil && (!sent.IsRequest() || !m.IsResponse() || jsonrpc.Key(sent.ID) != jsonrpc.Key(m.ID)) {
		sent = nil
	}
	switch {
	case e.Method == transcript.MethodDiscover:
		// An older server may say anything to server/discover.
		if sent == nil || !slices.Contains(m.Result.Get("supportedVersions").Texts(), rev.Name) {
			return nil
		}
	case sent != nil && sent.Method == transcript.MethodInitialize:
		rev = revision.LatestWithHandshake()
		if named, known := revision.Lookup(m.Result.Get("protocolVersion").Text()); known && !named.Stateless {
			rev = named
		}
	}
	s := ruleState{rev: rev, over: e.Transport, live: true}
	judgeMessage(&s, sent, m)
	return s.found
}

func (i *Inspector) Exchange(e *transcript.Entry, sent *jsonrpc.Message) []finding.Finding {
	if e.Purpose == transcript.Gap || e.Failure != nil && e.Failure.Kind == transcript.GapKind {
		i.order.noteGap()
	}
	if sent == nil || e.FromServer || e.Response == nil || e.Failure != nil || e.Purpose != "" ||
		e.Method == transcript.MethodDiscover || !judged(e, sent) {
		return nil
	}
	s := ruleState{rev: revisionOf(e, sent), over: e.Transport, live: true}
	if s.rev.Name == "" && e.Request.Header.Get(transcript.SessionHeader)+e.Response.Header.Get(transcript.SessionHeader) != "" {
		s.rev, _ = revision.Lookup(revision.V20250326) // the first with sessions, and the only one with no header to name it
	}
	judgeExchange(&s, &exchange{sent: sent, batch: isBatch(e.Request.Body), status: e.Response.Status, header: e.Response.Header, body: e.Response.Body})
	return s.found
}

// judged is false for what is faulty on purpose, and for what is not MCP. An HTTP+SSE stream that
// began as a probe carries the whole session.
func judged(e *transcript.Entry, sent *jsonrpc.Message) bool {
	if e.Purpose != "" && e.Purpose != transcript.Probe {
		return false
	}
	return e.IsMCP() && (sent != nil || e.Transport == transcript.Stdio || e.Request.Method == http.MethodGet)
}

// revisionOf returns the zero Revision if neither the entry nor its request names one.
func revisionOf(e *transcript.Entry, sent *jsonrpc.Message) revision.Revision {
	name := e.Revision
	if sent != nil && (name == "" || sent.Method == transcript.MethodDiscover) {
		name = transcript.RevisionOf(sent)
	}
	rev, _ := revision.Lookup(cmp.Or(name, e.Request.Header.Get(transcript.VersionHeader)))
	return rev
}
