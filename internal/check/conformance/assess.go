package conformance

import (
	"context"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Assessment says how each client would get on with a server that is in use.
type Assessment struct {
	Clients []finding.Verdict
	// Findings are those that break a client, the worst first.
	Findings []finding.Finding
	// Notable has the other faults too.
	Notable []finding.Finding
}

// Listed is a list as it was read, with the error that ended the reading, if any.
type Listed struct {
	List *mcp.List
	Err  error
}

// Survey holds what a connection's handshake and lists say of each client. Judging thousands of tools takes a
// moment, so it is done once. It is safe for concurrent use.
type Survey struct{ run *run }

// NewSurvey judges what a client has read. It sends nothing.
func NewSurvey(conn *connect.Connection, info mcp.Info, lists map[mcp.Kind]Listed) *Survey {
	r := newRun(context.Background(), conn, Options{})
	r.take(info, lists)
	// Of those that break no client, a verdict names one at most.
	for code, found := range r.findings {
		r.findings[code] = append(found[:1:1], slices.DeleteFunc(found[1:], func(f finding.Finding) bool { return len(f.Breaks) == 0 })...)
	}
	r.seen = nil
	return &Survey{r}
}

// SurveyClient is NewSurvey for a client that is open. It also probes CORS, and tries a stateless server with
// initialize, so that no client is left untried.
func SurveyClient(ctx context.Context, conn *connect.Connection, client *mcp.Client, lists map[mcp.Kind]Listed) *Survey {
	r := newRun(ctx, conn, Options{})
	r.client = client
	r.take(client.Info(), lists)
	r.tryBrowser()
	if client.Info().HandshakeRefusal == nil {
		r.tryOtherClients()
	}
	return &Survey{r}
}

// AssessFor is Assess for the calls of one tool, or with "" for the whole server.
func (s *Survey) AssessFor(tool string) Assessment {
	findings := s.run.withTraffic()
	if tool != "" {
		keepStopping(findings, mcp.Tools.Method, transcript.MethodCallTool, tool)
	}
	return s.run.assess(findings, "")
}

// keepStopping leaves each finding the breaks that keep a client from one request.
func keepStopping(findings []finding.Finding, listMethod, method, item string) {
	for i, f := range findings {
		findings[i].Breaks = clients.Stopping(f.Breaks, listMethod, method, item)
	}
}

// take judges what another client has read.
func (r *run) take(info mcp.Info, lists map[mcp.Kind]Listed) {
	r.info = info
	r.reportReach(info.Transport)
	if info.HandshakeRefusal != nil {
		r.reportRefusedHandshake(info)
	}
	for _, kind := range mcp.Kinds() {
		read, ok := lists[kind]
		if !ok {
			continue
		}
		l := &listing{List: read.List, err: read.Err}
		r.lists[kind] = l
		r.judgeList(kind, l)
		if info.Offers(kind.Capability) {
			r.reportUnlisted(kind, l)
		} else if len(l.Items) > 0 && kind != mcp.Templates {
			s := r.newState(codeUndeclared, l.Entries)
			reportUndeclared(s, kind, len(l.Items))
			r.collect(s)
		}
	}
}

// Assess adds the findings of the connection's traffic so far.
func (s *Survey) Assess() Assessment { return s.run.assess(s.run.withTraffic(), "") }

// withTraffic returns the run's findings that break a client, and those of its connection's traffic.
func (r *run) withTraffic() (all []finding.Finding) {
	at := map[finding.Key]int{}
	for _, f := range slices.Concat(r.notable(), r.conn.Findings()) {
		i, known := at[f.Key()]
		if known {
			all[i].AddBreaks(f.Breaks)
		} else {
			at[f.Key()], all = len(all), append(all, f)
		}
	}
	return all
}

func (r *run) assess(findings []finding.Finding, doubt string) Assessment {
	findings = finding.FailuresFirst(findings)
	a := Assessment{Clients: r.verdicts(findings, doubt)}
	for i, v := range a.Clients {
		a.Clients[i] = v.Masked(r.conn.Scrub)
	}
	a.Notable = findings
	a.Findings = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return len(f.Breaks) == 0 })
	return a
}

// Attempt is one request that a command has made.
type Attempt struct {
	Request mcp.Request
	Result  mcp.Result
	Err     error
}

// listFor has the list from which a client would pick what a method asks for.
var listFor = map[string]mcp.Kind{"tools/call": mcp.Tools, "resources/read": mcp.Resources, "prompts/get": mcp.Prompts}

// AssessAttempt says which clients would have got the result of a request. A client fails or works: what else it
// loses does not count. It reads the request's list, and with tryBrowser probes CORS.
func AssessAttempt(ctx context.Context, conn *connect.Connection, client *mcp.Client, a Attempt, tryBrowser bool) Assessment {
	r, method := newRun(ctx, conn, Options{}), a.Request.Method
	r.client, r.only = client, (&jsonrpc.Message{Params: a.Request.Params}).Subject()
	kind, lists := listFor[method], map[mcp.Kind]Listed{}
	if kind == mcp.Tools || client.Info().Offers(kind.Capability) {
		list, err := client.List(ctx, kind)
		lists[kind] = Listed{list, err}
	}
	r.take(client.Info(), lists)
	r.beyondTools = kind != mcp.Tools
	if l := r.lists[mcp.Tools]; l != nil && l.err == nil && !slices.Contains(l.Keys(), r.only) {
		s := r.newState(codeNotListed, l.Entries)
		s.subject = r.only
		s.fault("tools/list does not have it.").Breaks = clients.NeedListing()
		r.collect(s)
	}
	if tryBrowser {
		r.tryBrowser()
	}
	doubt := ""
	if a.Err != nil {
		s := r.newState(codeRequestFailed, a.Result.Entries)
		s.method, doubt = method, "mcpscope got no result."
		s.faultIn(failureCase(a.Err, conn.Findings()), "%s", r.errorText(a.Err))
		r.collect(s)
	}
	findings := r.withTraffic()
	keepStopping(findings, kind.Method, method, r.only)
	return r.assess(findings, doubt)
}
