package conformance

import (
	"context"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Attempt is one request that a command has made.
type Attempt struct {
	Request mcp.Request
	Result  mcp.Result
	Err     error
}

func (a Attempt) subject() string { return (&jsonrpc.Message{Params: a.Request.Params}).Subject() }

// listFor has the list from which a client would pick what a method asks for.
var listFor = map[string]mcp.Kind{"tools/call": mcp.Tools, "resources/read": mcp.Resources, "prompts/get": mcp.Prompts}

// AssessAttempt says which clients would have got the result of a request. A client fails or works: what else it
// loses does not count. It reads the request's list, and with tryBrowser probes CORS.
func AssessAttempt(ctx context.Context, conn *connect.Connection, client *mcp.Client, a Attempt, tryBrowser bool) Assessment {
	r, doubt := judgeWayTo(ctx, conn, client, a, tryBrowser), ""
	if a.Err != nil {
		s := r.newState(codeRequestFailed, a.Result.Entries)
		s.method, doubt = a.Request.Method, "mcpscope got no result."
		s.faultIn(failureCase(a.Err, conn.Findings()), "%s", r.errorText(a.Err))
		r.collect(s)
	}
	return r.assessStopping(r.withTraffic(r.conn.Findings()), a, doubt)
}

// judgeWayTo judges what a client does before it sends a request: the handshake, and the list that it picks from.
func judgeWayTo(ctx context.Context, conn *connect.Connection, client *mcp.Client, a Attempt, tryBrowser bool) *run {
	r := newRun(ctx, conn, Options{})
	r.client, r.only = client, a.subject()
	kind, lists := listFor[a.Request.Method], map[mcp.Kind]Listed{}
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
	return r
}

func (r *run) assessStopping(findings []finding.Finding, a Attempt, doubt string) Assessment {
	keepStopping(findings, listFor[a.Request.Method].Method, a.Request.Method, r.only)
	return r.assess(findings, doubt)
}

// Assessor is AssessAttempt for many requests over one client. It is not safe for concurrent use.
type Assessor struct {
	conn       *connect.Connection
	client     *mcp.Client
	tryBrowser bool
	ways       map[way]*run
	earlier    map[finding.Key]bool // the faults of earlier replies
}

// way is what judgeWayTo depends on.
type way struct {
	method, subject string
	list            *mcp.List
}

func NewAssessor(conn *connect.Connection, client *mcp.Client, tryBrowser bool) *Assessor {
	return &Assessor{conn: conn, client: client, tryBrowser: tryBrowser, ways: map[way]*run{}, earlier: map[finding.Key]bool{}}
}

// Assess takes a request that was answered, with a result or an error. A fault of an earlier reply counts only if it
// would have ended a client's connection.
func (s *Assessor) Assess(ctx context.Context, a Attempt) Assessment {
	key := func() way { return way{a.Request.Method, a.subject(), s.client.Cached(listFor[a.Request.Method])} }
	r := s.ways[key()]
	if r == nil {
		r = judgeWayTo(ctx, s.conn, s.client, a, s.tryBrowser)
		s.ways[key()] = r
	}
	traffic := s.conn.Findings()
	for i, f := range traffic {
		if s.earlier[f.Key()] {
			traffic[i].Breaks = slices.DeleteFunc(slices.Clone(f.Breaks), func(b finding.Break) bool { return b.Stage == finding.Call && b.Lost != "" })
		}
	}
	findings := r.withTraffic(slices.Concat(a.Result.Findings, traffic))
	if a.Result.Outcome == transcript.RPCError || a.Result.Outcome == transcript.ToolError {
		// The refusal of a tool that is not listed is what every client would end with.
		findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Code == codeNotListed })
	}
	return r.assessStopping(findings, a, "")
}

// Remember notes a request's faults as earlier ones. Call it after each request, also one that was not assessed.
func (s *Assessor) Remember(result mcp.Result) {
	for _, f := range result.Findings {
		s.earlier[f.Key()] = true
	}
}

// Tolerated returns the warnings for a request that was answered, and that most clients would not have sent: its
// capability is not declared, or the tools could not be listed.
func Tolerated(info mcp.Info, result mcp.Result) (warnings []finding.Finding) {
	if result.Sent == nil || result.Reply == nil {
		return nil
	}
	method := result.Sent.Method
	capability, _, _ := strings.Cut(method, "/")
	declared := info.Offers(capability)
	if _, picked := listFor[method]; !declared && result.Reply.Error == nil && picked {
		warnings = append(warnings, finding.Finding{Code: "answered-" + method, Status: finding.Warn,
			Title: "The server answered " + method + ", but does not declare the " + capability + " capability.",
			Fix:   `Add "` + capability + `": {} to its capabilities. Most clients use only what is declared.`})
	}
	// A server that declares no tools need not list any.
	if declared && result.ListError != nil {
		warnings = append(warnings, finding.Finding{Code: "called-without-list", Status: finding.Warn,
			Title: "tools/list failed, so the call was sent without the tool's schema.", Detail: result.ListError.Error(),
			Fix: "Make tools/list succeed. Most clients stop at the list, and call no tool."})
	}
	return warnings
}
