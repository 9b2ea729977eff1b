package conformance

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// forVerdicts is what a run knows for the verdicts, beside its findings.
type forVerdicts struct {
	only      string // the one tool that matters, or ""
	handshake bool   // the server was also tried with initialize
	doubts    map[string]string

	handshakeDoubt string // what went wrong in that try
	beyondTools    bool   // a resource or a prompt is what matters
}

// doubtCORS is the verdict on a web page until CORS has been probed.
const doubtCORS = "CORS was not tried."

// tryOtherClients learns what the check's own connection cannot show: whether a web page gets through, and what
// happens to the clients that begin with initialize.
func (r *run) tryOtherClients() {
	if !r.info.Revision.Stateless || !r.canContinue() {
		return
	}
	other := newRun(r.ctx, r.conn, r.Options)
	other.Progress, other.Wait, other.slowest = nil, 0, r.recordLatency(0)
	options := other.clientOptions()
	options.Revision, options.HandshakeFirst = "auto", true
	ctx, cancel := context.WithTimeout(r.ctx, 2*r.probeTimeout()+r.startTimeout())
	connected := other.connect(ctx, options)
	cancel()
	defer other.disconnect()
	if !connected {
		// The cause may be a server that takes only one process or connection, which a user's client would not meet.
		r.handshakeDoubt = "It begins with initialize, and a second connection with initialize failed." + other.firstFailure()
		return
	}
	if other.info.Revision.Stateless {
		r.reportRefusedHandshake(other.info)
		return
	}
	other.reportReach(other.info.Transport)
	for _, kind := range mcp.Kinds() {
		other.list(kind)
	}
	other.tryBrowser()
	other.disconnect()
	other.judgeEvents()
	r.handshake, r.doubts = other.canContinue(), other.doubts
	if doubt := other.doubt(); doubt != "" {
		r.handshakeDoubt = "It begins with initialize. " + doubt + other.firstFailure()
	}
	r.adopt(other)
}

// firstFailure returns a space and the detail of the first finding that fails, or "".
func (r *run) firstFailure() string {
	for _, f := range r.notable() {
		if f.Status == finding.Fail {
			return " " + limit.Text(strings.Join(strings.Fields(f.Detail), " "), valueLength)
		}
	}
	return ""
}

// adopt takes the findings of a run in another revision that break a client, and leaves each client only those of the
// revision that it would choose.
func (r *run) adopt(other *run) {
	for _, found := range r.findings {
		for i := range found {
			found[i].Breaks = clients.InEra(found[i].Breaks, true)
		}
	}
	s := r.newState("", nil)
	for _, f := range other.notable() {
		f.Breaks = clients.InEra(f.Breaks, false)
		if len(f.Breaks) == 0 {
			continue
		}
		if f.Faulty() {
			f.Status, f.ClientOnly = finding.Warn, true
			f.Notes = append(slices.Clip(f.Notes), "Seen in revision "+other.info.Revision.Name+", which these clients speak.")
		}
		s.found = append(s.found, f)
	}
	r.collect(s)
	for code, found := range r.findings {
		r.findings[code] = slices.DeleteFunc(found, func(f finding.Finding) bool { return f.Group == Limits && len(f.Breaks) == 0 })
	}
}

// notable returns the faults and the notes so far, in the order of the rules.
func (r *run) notable() (found []finding.Finding) {
	for _, rule := range Rules() {
		for _, f := range r.findings[rule.Code] {
			if f.Notable() {
				found = append(found, f)
			}
		}
	}
	return found
}

func (r *run) tryBrowser() {
	if r.info.Transport != transcript.Stdio && !r.info.Revision.Stateless && r.ready() {
		r.doubts[clients.Browser] = r.probeCORS()
	}
}

// reportReach reports the clients that do not have the server's transport.
func (r *run) reportReach(over transcript.Transport) {
	if breaks := clients.OutOfReach(over); breaks != nil {
		s := r.newState(clients.CodeOutOfReach, r.info.Entries)
		s.fault("The server uses %s.", over.Name()).Breaks = breaks
		r.collect(s)
	}
}

func (r *run) reportRefusedHandshake(info mcp.Info) {
	s := r.newState(codeHandshakeRefused, info.Entries)
	s.fault("initialize was refused (%s).", s.truncate(r.errorText(info.HandshakeRefusal), valueLength)).Breaks = clients.NeedHandshake()
	r.collect(s)
}

// failureCase tells the failures that every client meets from those that may be ours alone. seen are the findings
// of the connection.
func failureCase(err error, seen []finding.Finding) string {
	ours := []transport.Kind{transport.Timeout, transport.Limit, transport.Cancelled, transport.Closed, transport.Blocked, transport.Unauthorized, transport.TLS}
	switch {
	case slices.ContainsFunc(seen, func(f finding.Finding) bool { return f.Case == transcript.NotFinite }):
		return transcript.NotFinite
	case slices.Contains(ours, transport.KindOf(err)):
		return clients.NoVerdict
	case mcp.IsMethodNotFound(err):
		return clients.MethodNotFound
	}
	return ""
}

// markDiagnosis gives the findings of an OAuth diagnosis the clients that they stop.
func (r *run) markDiagnosis() {
	for i, f := range r.diagnosis.Findings {
		if f.Faulty() {
			r.diagnosis.Findings[i].Breaks = clients.Breaks(clients.Fault{Code: f.Code, Method: clients.SignIn})
		}
		if f.Case == oauth.DocumentsOnly {
			s := r.newState(codeDocumentsOnly, f.Entries)
			s.method = clients.SignIn
			s.fault("Its metadata has no registration_endpoint.")
			r.collect(s)
		}
	}
}

// doubt says why no client can be said to work, or "".
func (r *run) doubt() string {
	tools := r.lists[mcp.Tools]
	switch {
	case r.diagnosis != nil && r.diagnosis.Cause() != nil:
		return "The server wants authorization, and the sign-in may fail. " + r.diagnosis.Cause().Title
	case r.diagnosis != nil:
		return "The server wants authorization. Sign in, and check again."
	case !r.connected():
		return "mcpscope could not connect."
	case r.info.Offers(Tools) && (tools == nil && r.only == "" || tools != nil && tools.err != nil):
		return "The tools were not listed."
	case r.cancelled:
		return "The check was stopped."
	case slices.Contains(r.Without, Tools):
		return "The tools were left out of this check."
	}
	return ""
}

// verdicts returns one for each client, from findings that have their Breaks.
func (r *run) verdicts(findings []finding.Finding, doubt string) []finding.Verdict {
	stateless := r.info.Revision.Stateless
	seen := clients.Seen{Findings: findings, Handshake: r.handshake || !stateless, HandshakeRefused: len(r.findings[codeHandshakeRefused]) > 0,
		Doubt: cmp.Or(doubt, r.doubt()), Doubts: r.doubts, HandshakeDoubt: r.handshakeDoubt, BeyondTools: r.beyondTools}
	if l := r.lists[mcp.Tools]; l != nil {
		seen.Tools = l.Keys()
	}
	return clients.Verdicts(seen)
}
