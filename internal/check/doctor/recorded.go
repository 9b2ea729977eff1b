package doctor

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/access"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/check/doctor/remote"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
)

var noResult = cause.Kind{Code: "no-reply-recorded", Step: cause.Connect, Vague: true, Title: "A request never got its reply, and the recording does not show why.",
	Fix: "Run the doctor against the server itself, where it can make experiments."}

// Read gives recorded entries, oldest first, the reading of a walk, as far as they allow. It sends nothing. Of several
// servers it reports the first that has a root cause. The report is nil if there is no MCP exchange.
func Read(entries []*transcript.Entry, named clients.Selection) *finding.Report {
	// The probes of a check and of the doctor are faulty on purpose.
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *transcript.Entry) bool {
		return e.Purpose == transcript.Check || e.Purpose == transcript.Raw || e.Purpose == transcript.Gap
	})
	takeSharedReplies(entries)
	var first *finding.Report
	servers := serversIn(entries)
	for _, server := range servers {
		report := readServer(server, entries, named)
		if len(servers) > 1 {
			report.Notes = append(report.Notes, "The recording has other servers too. This is the first with a root cause, or else the first of all.")
		}
		if report.RootCause != "" {
			return report
		}
		if first == nil {
			first = report
		}
	}
	return first
}

// takeSharedReplies replaces each request whose reply came on another entry's stream by a copy that holds the reply.
func takeSharedReplies(entries []*transcript.Entry) {
	type place struct{ entry, id string }
	replies := map[place]*jsonrpc.Message{}
	shared := map[string]bool{}
	for _, e := range entries {
		if e.ReplyAt != nil {
			shared[e.ReplyAt.Entry] = true
		}
	}
	for _, e := range entries {
		if !shared[e.ID] {
			continue
		}
		for m := range e.Received() {
			if m.IsResponse() {
				replies[place{e.ID, jsonrpc.Key(m.ID)}] = m
			}
		}
	}
	for i, e := range entries {
		if e.ReplyAt == nil || e.Response == nil || e.Sent() == nil {
			continue
		}
		if reply := replies[place{e.ReplyAt.Entry, jsonrpc.Key(e.Sent().ID)}]; reply != nil {
			answered, response := *e, *e.Response
			response.Body, answered.Response, entries[i] = reply.Raw, &response, &answered
		}
	}
}

// serversIn returns the command lines and the origins of the servers, in the order of their first exchanges.
func serversIn(entries []*transcript.Entry) (servers []string) {
	for _, e := range entries {
		if server := serverOf(e); (e.Transport == transcript.Stdio || e.IsMCP()) && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

func serverOf(e *transcript.Entry) string {
	u, err := url.Parse(e.Request.URL)
	if e.Transport == transcript.Stdio || err != nil {
		return e.Request.URL
	}
	return target.Origin(u)
}

func readServer(server string, all []*transcript.Entry, named clients.Selection) *finding.Report {
	own := slices.DeleteFunc(slices.Clone(all), func(e *transcript.Entry) bool { return serverOf(e) != server })
	opening := own[max(0, slices.IndexFunc(own, (*transcript.Entry).IsMCP))]
	r := newRecord(opening.Request.URL, named)
	r.report.Notes = []string{"This is read from a recording, so no experiment was made."}
	r.report.Transport = string(opening.Transport)
	r.skip(cause.Config, "A recording does not show the config.")
	isProcess := opening.Transport == transcript.Stdio
	r.skipOthers(isProcess)
	if p, _, found := transcript.ProcessOf(own); found && p.Program != "" {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf("The program was %s, in the folder %s. Its variables were %s.",
			strings.TrimSpace(p.Interpreter+" "+cmp.Or(p.RealProgram, p.Program)), p.Dir, cmp.Or(strings.Join(p.Variables, ", "), "none")))
	}

	last := lastOfEachRequest(own)
	r.passRecorded(last, isProcess)
	failed := firstUnhealed(last)
	step := cause.Start
	if failed != nil && !transcript.IsHandshake(failed.Method) {
		step = stepOf(failed.Method)
	}
	var root finding.Finding
	var found bool
	if isProcess {
		root, found = local.Read(own, failed)
	} else {
		root, found = remote.Read(own, failed)
	}
	if !found && !isProcess && failed != nil {
		root, found = access.Read(all)
		root.Group = cause.Authorize
	}
	switch {
	case found && root.Code != cause.NotKnown.Code:
		r.add(step, root)
	case failed != nil:
		r.add(stepOf(failed.Method), explainRecorded(failed, root))
	}
	for _, e := range own {
		for _, f := range e.Findings {
			if f.Notable() && e.Purpose != transcript.Probe {
				r.addJudged(stepOf(e.Method), f)
			}
		}
	}
	r.doubt = "A recording shows only how its own client got on."
	r.conclude(nil)
	r.report.Mask(redact.Text)
	return r.report
}

// stepOf returns the step that a request belongs to.
func stepOf(method string) string {
	switch {
	case method == "" || transcript.IsHandshake(method) || method == "notifications/initialized":
		return cause.Connect
	case slices.ContainsFunc(mcp.Kinds(), func(kind mcp.Kind) bool { return kind.Method == method }):
		return cause.List
	}
	return cause.Call
}

// succeeded is false for a redirect, which a client may refuse to follow.
func succeeded(e *transcript.Entry) bool {
	return e.Outcome == transcript.OK && (e.Response == nil || e.Response.Status < http.StatusMultipleChoices)
}

// lastOfEachRequest returns the latest of the client's requests for each handshake, list and tool, in the order of the steps.
// Only that counts: a client that is refused signs in, and asks again.
func lastOfEachRequest(entries []*transcript.Entry) (last []*transcript.Entry) {
	seen, connected := map[[2]string]bool{}, false
	for _, e := range entries {
		connected = connected || succeeded(e) && e.Method != "" && !strings.HasPrefix(e.Method, "notifications/") && !e.FromServer
	}
	for _, e := range slices.Backward(entries) {
		key, step := [2]string{e.Method, e.Name}, stepOf(e.Method)
		handshake := transcript.IsHandshake(e.Method)
		switch {
		case e.FromServer || seen[key] || e.Outcome == transcript.Pending:
		case handshake && connected && !succeeded(e): // the other kind of handshake, or another transport, was used
		case handshake || step == cause.List || e.Method == transcript.MethodCallTool:
			seen[key], last = true, append(last, e)
		}
	}
	slices.SortStableFunc(last, func(a, b *transcript.Entry) int { return order(stepOf(a.Method)) - order(stepOf(b.Method)) })
	return last
}

func (r *record) passRecorded(last []*transcript.Entry, isProcess bool) {
	for _, e := range last {
		if !succeeded(e) {
			continue
		}
		r.report.Transport = string(e.Transport) // the first request may have tried another
		r.passOpening(isProcess)
		r.pass(cause.Connect, "The server answered.")
		r.pass(stepOf(e.Method), "%s was answered.", e.Method)
	}
	for i, step := range r.report.Steps {
		if step.Detail == "" && order(step.ID) > order(cause.Connect) {
			r.report.Steps[i].Detail = "The recording has no such request that succeeded."
		}
	}
}

// firstUnhealed returns the first of the requests that ended badly, or nil. Clients ask for lists that a server does not have,
// and users cancel calls.
func firstUnhealed(last []*transcript.Entry) *transcript.Entry {
	for _, e := range last {
		reply := e.Reply()
		refused := e.Outcome == transcript.RPCError || reply != nil && reply.Error != nil
		optional := refused && stepOf(e.Method) == cause.List && (e.Method != mcp.Tools.Method || !declaresTools(last))
		stopped := e.Outcome == transcript.Cancelled && e.Method == transcript.MethodCallTool
		if !succeeded(e) && e.Outcome != transcript.InvalidResult && !optional && !stopped {
			return e
		}
	}
	return nil
}

// declaresTools is true unless a handshake among the requests shows a server without tools.
func declaresTools(requests []*transcript.Entry) bool {
	return !slices.ContainsFunc(requests, func(e *transcript.Entry) bool {
		reply := e.Reply()
		if !transcript.IsHandshake(e.Method) || reply == nil || !reply.Result.Exists() {
			return false
		}
		return !mcp.Info{Capabilities: reply.Result.Get("capabilities")}.Offers(mcp.Tools.Capability)
	})
}

// explainRecorded says what was seen of a request whose cause nothing shows. seen may say more, unless it is zero.
func explainRecorded(e *transcript.Entry, seen finding.Finding) finding.Finding {
	entries, reply := []string{e.ID}, e.Reply()
	switch {
	case e.Outcome == transcript.ToolError && reply != nil:
		return explainToolError(e.Name, reply.Result, entries)
	case reply != nil && reply.Error != nil && transcript.IsHandshake(e.Method):
		return handshakeRefused.Finding(entries, "%s", describeRefusal("The handshake", reply.Error))
	case reply != nil && reply.Error != nil:
		return explainRefusal(e.Method, reply.Error, entries)
	// The reply is not at hand if it ended a task, or lies in the middle of a long stream.
	case e.Outcome == transcript.ToolError:
		return explainToolError(e.Name, nil, entries)
	case e.Outcome == transcript.RPCError:
		return requestRefused.Finding(entries, "%s was answered with an error, which the transcript shows.", e.Method)
	case seen.Code != "":
		return seen
	case e.Outcome == transcript.NotAuthorized:
		f := access.SignInNeeded.Finding(entries, "The last %s was refused, and the recording shows no fault in the OAuth chain.", e.Method)
		f.Group = cause.Authorize
		return f
	case e.Failure != nil:
		return noResult.Finding(entries, "%s: %s", e.Method, strings.TrimSuffix(e.Failure.Message, transport.BeforeStderr))
	case e.Response != nil && e.Response.Status != 0:
		return noResult.Finding(entries, "%s got HTTP %d.", e.Method, e.Response.Status)
	}
	return noResult.Finding(entries, "%s ended as %q.", e.Method, e.Outcome)
}
