package traffic

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// IsCall reports whether a method is one that a user calls from a form.
func IsCall(method string) bool { return slices.Contains(callMethods, method) }

var callMethods = []string{transcript.MethodCallTool, "resources/read", "prompts/get"}

// CallMethod returns the method that calls an item of a capability, such as "tools", or "".
func CallMethod(capability string) string {
	for _, method := range callMethods {
		if strings.HasPrefix(method, capability+"/") {
			return method
		}
	}
	return ""
}

// Call returns the call with an id. That may also be the id of the entry with which it begins, as in a tap.
func (r Reader) Call(ctx context.Context, id string) (calls.Status, error) {
	s := calls.Status{ID: id}
	r.leftOut = map[string]int{}
	call, all, err := r.storedCall(ctx, id)
	if err != nil {
		return s, err
	}
	first := call.Exchanges[0]
	s.Request, s.Started, s.Task = mcp.Request{Method: call.Method, Params: first.Request.Params.With("_meta", nil)}, first.Started, call.Task
	s.Result, s.Err = mcp.ResultOf(call)
	for _, entry := range s.Result.Entries {
		s.Result.ExtraCount += r.leftOut[entry]
	}
	if len(all.entries) > len(s.Result.Entries) {
		s.Result.Entries, s.Result.Findings = all.entries, all.findings
	}
	return s, nil
}

// underID is all that was recorded under a call's id. Beside the call, that may be a refusal and a new handshake.
type underID struct {
	entries  []string
	findings []finding.Finding
}

func (r Reader) storedCall(ctx context.Context, id string) (*transcript.Call, underID, error) {
	lines, err := r.store.Lines(ctx, r.filter(store.Filter{Call: id}))
	if err != nil {
		return nil, underID{}, err
	}
	all := underID{entries: idsOf(lines)}
	if len(all.entries) == 0 {
		call, err := r.callFrom(ctx, id)
		return call, all, err
	}
	entries, exchanges, err := r.pair(ctx, all.entries, allEvents)
	if err != nil {
		return nil, all, err
	}
	var findings [][]finding.Finding
	for _, e := range entries {
		findings = append(findings, e.Findings)
	}
	all.findings = transcript.MergeFindings(findings...)
	found := transcript.Calls(exchanges)
	// A request that was refused is sent again after a sign-in or a new handshake.
	for _, call := range slices.Backward(found) {
		if call.Method == found[0].Method {
			return call, all, nil
		}
	}
	return nil, all, store.ErrNotFound
}

// The bounds on the search for the later rounds of a call.
const (
	laterLinesRead  = 200
	laterRoundsRead = 32
)

// callFrom returns the call that begins with an entry. Another client's entries have no call id,
// so the later ones that may belong to it are read too.
func (r Reader) callFrom(ctx context.Context, entry string) (*transcript.Call, error) {
	call, err := r.roundsFrom(ctx, entry)
	if err != nil || call.Task == nil || call.Outcome() != transcript.Pending {
		return call, err
	}
	// Of a task that was polled for hours, only the newest requests matter. The quotes keep "t1" from finding "t10".
	polls, err := r.linesOf(ctx, store.Filter{Query: `"` + call.Task.ID + `"`, Limit: 2}, "tasks/get", "tasks/result", "tasks/cancel")
	if err != nil {
		return nil, err
	}
	return r.firstCallIn(ctx, append(call.Entries(), idsOf(polls)...)...)
}

// roundsFrom returns the call that begins with an entry, with the rounds that answer its questions.
func (r Reader) roundsFrom(ctx context.Context, entry string) (*transcript.Call, error) {
	call, err := r.firstCallIn(ctx, entry)
	if err != nil || !call.NeedsInput() {
		return call, err
	}
	lines, err := r.linesOf(ctx, store.Filter{AfterEntry: call.Last().Entry, Limit: laterLinesRead}, call.Method)
	candidates := idsOf(slices.DeleteFunc(lines, func(l store.Line) bool { return !strings.HasPrefix(call.Subject(), l.Name) }))
	for _, id := range candidates[:min(len(candidates), laterRoundsRead)] {
		if err != nil || !call.NeedsInput() {
			break
		}
		call, err = r.firstCallIn(ctx, append(call.Entries(), id)...)
	}
	return call, err
}

// firstCallIn returns store.ErrNotFound if the entries hold no request.
func (r Reader) firstCallIn(ctx context.Context, ids ...string) (*transcript.Call, error) {
	found, err := r.callsIn(ctx, ids)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, store.ErrNotFound
	}
	return found[0], nil
}

func (r Reader) callsIn(ctx context.Context, ids []string) ([]*transcript.Call, error) {
	_, exchanges, err := r.pair(ctx, ids, allEvents)
	return transcript.Calls(exchanges), err
}

// Evidence returns the entries that a replay of a call needs: the handshake, the call's own, and on
// stdio the server's questions. A reply that came on a shared stream is put with its request.
func (r Reader) Evidence(ctx context.Context, s calls.Status) ([]*transcript.Entry, error) {
	lines, err := r.linesOf(ctx, store.Filter{Limit: streamsRead}, transcript.MethodInitialize, transcript.MethodDiscover, mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots)
	if err != nil {
		return nil, err
	}
	hasHandshake := false
	lines = slices.DeleteFunc(lines, func(l store.Line) bool {
		if l.FromServer {
			return l.Started.Before(s.Started) && l.Method != mcp.MethodRoots || l.Started.After(s.Started.Add(s.Result.Took+time.Millisecond))
		}
		keep := !hasHandshake && l.Outcome == transcript.OK && l.Started.Before(s.Started)
		hasHandshake = hasHandshake || keep
		return !keep
	})
	entries, exchanges, err := r.pair(ctx, append(idsOf(lines), s.Result.Entries...), allEvents)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		for _, x := range exchanges {
			if x.Entry == e.ID && x.Reply != nil && e.Reply() == nil {
				e.Response, e.Events, e.ReplyAt = &transcript.Response{Status: http.StatusOK, Body: x.Reply.Raw}, nil, nil
			}
		}
	}
	return entries, nil
}
