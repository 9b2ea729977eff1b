package conformance

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	codeCursorRepeated = "cursor-repeated"
	codeEndless        = "paging-endless"
	codeUnbacked       = "capability-unbacked"
	codeUndeclared     = "capability-undeclared"
)

func capabilityRules() []Rule {
	const negotiation, paging = "basic/lifecycle#capability-negotiation", "server/utilities/pagination"
	return []Rule{{
		Code: "ping-unanswered", Level: finding.Fail, Before: revision.V20260728, Page: "basic/utilities/ping#behavior-requirements",
		Holds: "ping is answered.", Broken: "ping does not get an empty result.", Fix: "Answer ping with {}.", probe: probePing,
	}, {
		Code: codeUnbacked, Level: finding.Fail, Page: negotiation, StatelessPage: "server/tools#capabilities",
		Remark: "A warning for templates, logging, completions, subscriptions and tasks, where the method is not a MUST. A server with no templates may answer their list with -32601.",
		Holds:  "Every declared capability has a working method.", Broken: "A declared capability has no working method.",
		Fix: "Implement the method, or stop declaring the capability.", probe: probeDeclared,
	}, {
		Code: codeUndeclared, Level: finding.Fail, Page: "server/tools#capabilities",
		Holds: "The server declares what it offers.", Broken: "The server has a feature that it does not declare, so clients never use it.",
		Fix: "Add the feature to the server's capabilities.", probe: probeUndeclared,
	}, {
		Code: codeCursorRepeated, Level: finding.Warn, Page: paging + "#implementation-guidelines",
		Holds: "No list repeats a cursor.", Broken: "A list repeats a cursor, so clients never reach its end.", Fix: "Leave nextCursor out on the last page.",
	}, {
		Code: codeEndless, Level: finding.Warn, Page: paging + "#implementation-guidelines",
		Holds: "Paging ends.", Broken: "A list does not end.", Fix: "Leave nextCursor out on the last page.",
	}}
}

func probePing(p *probe) {
	a := p.call(methodPing, nil)
	// Later, an error about the session means that it is lost.
	if a.Reply != nil && (a.Reply.Error == nil || !transcript.AboutSession(a.Reply.Error.Message)) {
		p.run.livenessMethod = methodPing
	}
	if !a.result().Exists() {
		p.unexpected("ping", a, "an empty result")
	}
}

func probeDeclared(p *probe) {
	for _, kind := range mcp.Kinds() {
		if l := p.run.lists[kind]; l != nil && l.cutShort() {
			p.skip("%s could not be tried in full.", kind.Method)
		}
	}
	probeOptionalCapabilities(p)
}

// cutShort reports whether the reading failed for a reason that another rule reports.
func (l *listing) cutShort() bool {
	kind := transport.KindOf(l.err)
	return kind == transport.Unauthorized || kind == transport.Exited || kind == transport.Cancelled
}

// reportUnlisted reports a declared list that could not be read.
func (r *run) reportUnlisted(kind mcp.Kind, l *listing) {
	resources := r.lists[mcp.Resources]
	// Templates have no capability of their own, so "method not found" is how a server says that it has none.
	if l.err == nil || l.cutShort() || kind == mcp.Templates && (mcp.IsMethodNotFound(l.err) || resources != nil && resources.err != nil) {
		return
	}
	s := r.newState(codeUnbacked, l.Entries[max(0, len(l.Entries)-1):])
	s.subject, s.method = kind.Method, kind.Method
	f := s.faultIn(failureCase(l.err, r.conn.Findings()), "The server declares %s, but %s failed. %s", kind.Capability, kind.Method, r.errorText(l.err))
	failure, _ := asFailure(l.err)
	if kind == mcp.Templates || failure != nil && (failure.Kind == transport.Limit || failure.Status == http.StatusTooManyRequests) {
		f.Status = finding.Warn
	}
	if s.rev.Stateless {
		f.Spec = s.rev.Spec("server/" + kind.Capability + "#capabilities")
	}
	r.collect(s)
}

// probeOptionalCapabilities asks about things that do not exist. Any answer but "method not found" shows a handler.
func probeOptionalCapabilities(p *probe) {
	info := p.run.info
	try := func(declared, method string, params rawjson.Value) answer {
		if p.unanswered != nil {
			return answer{}
		}
		a := p.call(method, params)
		p.subject = method
		if a.is(jsonrpc.CodeMethodNotFound) || a.Reply == nil {
			p.warn("The server declares %s, but %s got %s.", declared, method, p.describe(a))
		}
		return a
	}
	if info.Offers("completions") {
		try("completions", "completion/complete", rawjson.Object(
			rawjson.M("ref", one("type", "ref/prompt").With("name", rawjson.String(p.unlisted(mcp.Prompts, noSuchPrompt)))),
			rawjson.M("argument", one("name", "none").With("value", rawjson.String("")))))
	}
	subscribes := info.Capabilities.Get("resources").Get("subscribe").IsTrue()
	if p.rev.Stateless {
		probeListen(p, subscribes)
		return
	}
	if info.Offers("logging") {
		try("logging", "logging/setLevel", one("level", "info"))
	}
	if uri := one("uri", noSuchResource); subscribes && try("resources.subscribe", "resources/subscribe", uri).result().Exists() {
		try("resources.subscribe", "resources/unsubscribe", uri)
	}
	if p.rev.Tasks == revision.CoreTasks && info.Capabilities.Get("tasks").Get("list").IsObject() {
		try("tasks.list", "tasks/list", nil)
	}
}

// listenGrace is how long a subscription stays open, so that what follows its acknowledgement at once is judged too.
const listenGrace = 10 * time.Millisecond

func probeListen(p *probe, subscribes bool) {
	const method = transcript.MethodListen
	filter := rawjson.Object()
	for _, name := range Lists() {
		if p.run.info.Capabilities.Get(name).Get("listChanged").IsTrue() {
			filter = filter.With(name+"ListChanged", rawjson.Bool(true))
		}
	}
	if filter.Len() == 0 && !subscribes || p.unanswered != nil {
		return
	}
	ctx, cancel := p.run.probeContext()
	defer cancel()
	var acknowledged atomic.Bool
	result, err := p.run.client.Do(ctx, mcp.Request{Method: method, Params: rawjson.Object(rawjson.M("notifications", filter)), Observe: func(e mcp.Event) {
		if e.Kind == mcp.Notified && e.Message.Method == methodAcknowledged && !acknowledged.Swap(true) {
			time.AfterFunc(listenGrace, cancel)
		}
	}})
	p.subject, p.entries = method, append(slices.Clip(p.entries), result.Entries...)
	if acknowledged.Load() || transport.KindOf(err) == transport.Unauthorized {
		return
	}
	if err == nil {
		err = errors.New("it ended at once")
	}
	p.unanswered = &answer{err: err}
	p.warn("The server declares change notifications, but %s was not acknowledged: %s", method, p.run.errorText(err))
}

func probeUndeclared(p *probe) {
	if !p.run.info.Capabilities.IsObject() {
		p.skip("The server sent no capabilities.")
		return
	}
	for _, kind := range []mcp.Kind{mcp.Tools, mcp.Resources, mcp.Prompts} {
		if p.run.info.Offers(kind.Capability) || p.unanswered != nil {
			continue
		}
		m, _ := p.run.client.Prepare(kind.Method, nil)
		if n := p.sendOptional(transport.RawRequest{Body: m.Raw}, longGrace).result().Get(kind.Field).Len(); n > 0 {
			reportUndeclared(p.ruleState, kind, n)
		}
	}
}

func reportUndeclared(s *ruleState, kind mcp.Kind, items int) {
	s.subject, s.method = kind.Method, kind.Method
	f := s.fault("%s returned a list of length %d, but the capabilities do not include %s.", kind.Method, items, kind.Capability)
	f.Spec = s.rev.Spec("server/" + kind.Capability + "#capabilities")
}
