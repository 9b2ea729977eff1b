package traffic

import (
	"context"
	"errors"
	"slices"
	"strings"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
)

// The bounds on what is read to show again what was in memory before a restart.
const (
	earlierLinesRead = 2000
	earlierCallBytes = 1 << 20
)

// Earlier selects the user's calls of one tool, prompt, resource or resource template.
type Earlier struct {
	Method, Key string
	Except      []string // the ids of calls
	Limit       int
}

// EarlierCalls returns the newest calls that match. Of a large one, only the subject and the outcome are read.
func (r Reader) EarlierCalls(ctx context.Context, q Earlier) (found []calls.Status, err error) {
	lines, err := r.linesOf(ctx, store.Filter{Limit: earlierLinesRead}, q.Method)
	r = r.sharingStreams(ctx)
	seen := slices.Clone(q.Except)
	for _, l := range lines {
		if len(found) >= q.Limit {
			break
		}
		if l.Call == "" || l.Purpose != "" || slices.Contains(seen, l.Call) || l.Name != q.Key && !isExpansion(l.Name, q) {
			continue
		}
		seen = append(seen, l.Call)
		if l.Size+l.RequestSize > earlierCallBytes {
			s := calls.Status{ID: l.Call, Request: mcp.Request{Method: l.Method, Params: rawjson.Object(rawjson.M("name", rawjson.String(l.Name)))}}
			s.Started, s.Result.Outcome = l.Started, l.Outcome
			found = append(found, s)
			continue
		}
		s, err := r.Call(ctx, l.Call)
		if err == nil {
			found = append(found, s)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return found, err
}

// isExpansion reports whether a URI has the literal parts of the URI template that q names, in their order.
func isExpansion(uri string, q Earlier) bool {
	start, rest, isTemplate := strings.Cut(q.Key, "{")
	uri, ok := strings.CutPrefix(uri, start)
	if !isTemplate || !ok || q.Method != "resources/read" {
		return false
	}
	parts := strings.Split(rest, "{")
	for i, part := range parts {
		_, literal, _ := strings.Cut(part, "}")
		if i == len(parts)-1 {
			return strings.HasSuffix(uri, literal)
		}
		_, uri, ok = strings.Cut(uri, literal)
		if !ok {
			break
		}
	}
	return false
}

// handshakeLines bounds the answered requests among which the handshake is sought.
const handshakeLines = 3

// Summary is Overview with only the numbers of entries, and the first handshake since the connection last
// started: later ones may be those of a check. If none succeeded, it has the faults instead.
func (r Reader) Summary(ctx context.Context) (o Overview, err error) {
	record, err := r.store.Connection(ctx, r.scope, r.connection)
	if err != nil {
		return o, err
	}
	var entriesErr, problemsErr error
	o.Entries, entriesErr = r.store.Count(ctx, r.filter(store.Filter{}))
	o.Problems, problemsErr = r.store.Count(ctx, r.filter(store.Filter{Problems: true}))
	lines, linesErr := r.linesOf(ctx, store.Filter{Limit: earlierLinesRead}, transcript.MethodInitialize, transcript.MethodDiscover)
	ids := idsOf(slices.DeleteFunc(lines, func(l store.Line) bool { return l.Started.Before(record.Started) || l.Outcome != transcript.OK }))
	for _, id := range ids[:min(len(ids), handshakeLines)] {
		var exchanges []*transcript.Exchange
		_, exchanges, err = r.pair(ctx, []string{id}, handshakeEvents)
		o.Handshake = recording.HandshakeOf(exchanges)
		if err != nil || o.Handshake.Revision != "" {
			for _, x := range exchanges {
				o.note(x.Findings)
			}
			return o, errors.Join(err, entriesErr, problemsErr)
		}
	}
	err = errors.Join(entriesErr, problemsErr, linesErr, r.readProblems(ctx, &o))
	return o, err
}
