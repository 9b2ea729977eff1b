package conformance

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/revision"
)

// Inspector applies the passive rules to traffic as it is recorded. It is safe for concurrent use.
type Inspector struct {
	order *tracker
	scrub func(string) string
	// latest is the method of the client's latest request, which a fault outside any exchange is likely to break.
	latest atomic.Value
}

// NewInspector returns the Inspector for one connection, tap or file.
func NewInspector() transcript.Inspector { return &Inspector{order: newTracker()} }

func (i *Inspector) Begin(scrub func(string) string) { i.scrub = scrub }

func (i *Inspector) Sent(e *transcript.Entry, sent *jsonrpc.Message) {
	i.order.noteSent(e, sent)
	if sent.IsRequest() {
		i.latest.Store(sent.Method)
	}
}

// states spares a flood of messages an allocation for each.
var states = sync.Pool{New: func() any { return new(ruleState) }}

// newState returns the state for judging something in an entry. Call release when that is done.
func (i *Inspector) newState(e *transcript.Entry, rev revision.Revision) *ruleState {
	s := states.Get().(*ruleState)
	s.rev, s.over, s.scrub, s.live, s.method = rev, e.Transport, i.scrub, true, e.Method
	if e.FromServer || e.Method == "" {
		s.method, _ = i.latest.Load().(string)
	} else if e.Method == transcript.MethodCallTool {
		s.tool = limit.Text(e.Name, valueLength)
	}
	return s
}

// release ends the use of a state from newState, and returns its findings.
func (s *ruleState) release() []finding.Finding {
	found, plan := s.found, s.lastPlan
	*s = ruleState{}
	s.lastPlan = plan
	states.Put(s)
	return found
}

func (i *Inspector) Breaks(e *transcript.Entry, f finding.Finding) []finding.Break {
	s := i.newState(e, revisionOf(e, nil))
	if e.Method == transcript.MethodDiscover {
		s.rev = revision.Revision{} // the revision is not agreed yet, and initialize would meet the same
	}
	if s.method == "" && f.Code == transcript.StrayCode {
		s.method = transcript.MethodInitialize // a banner can be read before the first request is sent
	}
	defer s.release()
	s.rule = &Rule{Code: f.Code}
	return s.breaks(clients.Fault{Case: f.Case})
}

func (i *Inspector) Message(e *transcript.Entry, sent, m *jsonrpc.Message) []finding.Finding {
	if e.FromServer {
		sent = nil
	}
	// Every message is noted, since later ones depend also on those that are not judged.
	if !judged(e, sent) {
		i.order.receive(nil, e, sent, m)
		return nil
	}
	s := i.newState(e, revisionOf(e, sent))
	rev, method := s.rev, s.method
	inspectMessage(s, e, sent, m)
	if !m.Version.Exists() || e.Method == transcript.MethodDiscover {
		i.order.receive(nil, e, sent, m)
	} else {
		s.rev, s.method, s.unasked = rev, method, false
		i.order.receive(s, e, sent, m)
	}
	return s.release()
}

// inspectMessage applies the rules that need no earlier message.
func inspectMessage(s *ruleState, e *transcript.Entry, sent, m *jsonrpc.Message) {
	if !m.Version.Exists() && (e.Response != nil && e.Response.Status >= 400 || sent == nil && e.Source == transcript.Import) {
		return
	}
	if sent != nil && (!sent.IsRequest() || !m.IsResponse() || jsonrpc.Key(sent.ID) != jsonrpc.Key(m.ID)) {
		sent = nil
	}
	switch {
	case e.Method == transcript.MethodDiscover:
		// An older server may say anything to server/discover.
		if sent == nil || !slices.Contains(m.Result.Get("supportedVersions").Texts(), s.rev.Name) {
			return
		}
	case sent != nil && sent.Method == transcript.MethodInitialize:
		s.rev = revision.LatestWithHandshake()
		if named, known := revision.Lookup(m.Result.Get("protocolVersion").Text()); known && !named.Stateless {
			s.rev = named
		}
	}
	s.streamed = e.Transport == transcript.SSE || e.Response != nil && e.Response.Body == nil && e.Transport == transcript.HTTP
	if m.IsResponse() && sent == nil && !e.FromServer && e.Request.Method == http.MethodPost && strings.HasPrefix(e.Method, "notifications/") {
		s.method = "" // clients do not read the answer to a notification
	}
	judgeMessage(s, sent, m)
}

func (i *Inspector) Exchange(e *transcript.Entry, sent *jsonrpc.Message) []finding.Finding {
	if e.Purpose == transcript.Gap || e.Failure != nil && e.Failure.Kind == transcript.GapKind {
		i.order.noteGap()
	}
	if sent == nil || e.FromServer || e.Response == nil || e.Failure != nil && e.Failure.Kind != transcript.UnreadableKind || e.Purpose == transcript.Probe ||
		e.Method == transcript.MethodDiscover || !judged(e, sent) {
		return nil
	}
	s := i.newState(e, revisionOf(e, sent))
	if s.rev.Name == "" && e.Request.Header.Get(transcript.SessionHeader)+e.Response.Header.Get(transcript.SessionHeader) != "" {
		s.rev, _ = revision.Lookup(revision.V20250326) // the first with sessions, and the only one with no header to name it
	}
	judgeExchange(s, &exchange{sent: sent, batch: isBatch(e.Request.Body), status: e.Response.Status, header: e.Response.Header, body: e.Response.Body,
		answered: e.Outcome == transcript.OK || e.Outcome == transcript.ToolError || e.Outcome == transcript.InvalidResult})
	return s.release()
}

// judged is false for what is faulty on purpose, and for what is not MCP.
func judged(e *transcript.Entry, sent *jsonrpc.Message) bool {
	return e.IsOrdinary() && (sent != nil || e.Transport == transcript.Stdio || e.Request.Method == http.MethodGet)
}

// revisionOf returns the zero Revision if neither the entry nor its request names one.
func revisionOf(e *transcript.Entry, sent *jsonrpc.Message) revision.Revision {
	name := e.Revision
	if sent != nil && (name == "" || sent.Method == transcript.MethodDiscover) {
		name = transcript.RevisionOf(sent)
	}
	if name == "" {
		name = e.Request.Header.Get(transcript.VersionHeader)
	}
	rev, _ := revision.Lookup(name)
	return rev
}
