package conformance

import (
	"context"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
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
	findings := s.run.withTraffic(s.run.conn.Findings())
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
func (s *Survey) Assess() Assessment {
	return s.run.assess(s.run.withTraffic(s.run.conn.Findings()), "")
}

// withTraffic returns the run's findings that break a client, and those of its connection's traffic.
func (r *run) withTraffic(traffic []finding.Finding) (all []finding.Finding) {
	at := map[finding.Key]int{}
	for _, f := range slices.Concat(r.notable(), traffic) {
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
