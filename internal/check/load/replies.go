package load

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

const (
	// maxWatchedIDs bounds the ids that one run remembers.
	maxWatchedIDs = 50_000
	maxIDBytes    = 60
)

// replyID is a JSON-RPC id, as jsonrpc.Key gives it, on one of the run's connections.
type replyID struct {
	connection int
	key        string
}

// replyWatch notices the replies that did not come to their own request. It is safe for concurrent use.
type replyWatch struct {
	mu sync.Mutex
	// misplaced counts the calls whose reply came in the response to another request, or with another's id.
	misplaced int
	// gotOtherID counts the calls that failed for a reply with another id. Their own replies may be among the unawaited.
	gotOtherID int
	// unawaited counts the replies that no call was waiting for, less the calls that were given up and may still be
	// answered. Which of the two is noted first is a matter of chance, so they are only compared at the end.
	unawaited map[replyID]int
	overflow  int // the unawaited replies that did not fit into the map
	// unsure says that a request was given up whose id is not in the map, so any reply may be a late one.
	unsure bool
}

// noteEvent takes an event of a connection.
func (w *replyWatch) noteEvent(connection int, e mcp.Event) {
	if e.Kind != mcp.Notified || !e.Message.IsResponse() || jsonrpc.Key(e.Message.ID) == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.add(replyID{connection, limit.Text(jsonrpc.Key(e.Message.ID), maxIDBytes)}, 1) {
		w.overflow++
	}
}

// add reports false if there is no room for the id.
func (w *replyWatch) add(id replyID, n int) bool {
	old, known := w.unawaited[id]
	switch {
	case !known && len(w.unawaited) >= maxWatchedIDs:
		return false
	case old+n == 0:
		delete(w.unawaited, id)
	default:
		w.unawaited[id] = old + n
	}
	return true
}

// noteCall takes a call that has ended, and reports whether its reply was misplaced.
func (w *replyWatch) noteCall(call *endedCall, over transcript.Transport) bool {
	result := &call.result
	if result.Sent == nil {
		return false
	}
	misplaced := result.Reply != nil && over == transcript.HTTP && isMisplaced(result)
	if failure, ok := errors.AsType[*transport.Error](call.err); ok && jsonrpc.Key(failure.OtherID) != "" {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.gotOtherID++
		return true
	}
	givenUp := result.Reply == nil && mayStillBeAnswered(call.err)
	if !misplaced && !givenUp {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if misplaced {
		w.misplaced++
	} else if !w.add(replyID{call.connection, jsonrpc.Key(result.Sent.ID)}, -1) || result.Task != nil {
		w.unsure = true // giving up a task sends one more request, whose id is not known here
	}
	return misplaced
}

// isMisplaced is for Streamable HTTP, where each request has a response of its own.
func isMisplaced(result *mcp.Result) bool {
	reply := result.Reply
	// Servers put a word or null into an error if they did not read the id. Our ids are numbers.
	id, isNumber := reply.ID.Int()
	sent, _ := result.Sent.ID.Int()
	return reply.Entry != "" && !slices.Contains(result.Entries, reply.Entry) || isNumber && id != sent
}

func mayStillBeAnswered(err error) bool {
	kind := transport.KindOf(err)
	return kind == transport.Timeout || kind == transport.Cancelled || kind == transport.Dropped || kind == transport.Limit
}

// counts returns how many replies were misplaced and how many were not awaited, with a few ids of the latter.
func (w *replyWatch) counts() (misplaced, unawaited int, ids []string) {
	const idsShown = 5
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsure {
		return w.misplaced + w.gotOtherID, 0, nil
	}
	keys := map[string]bool{}
	for id, n := range w.unawaited {
		if n > 0 {
			unawaited, keys[strings.TrimPrefix(id.key, "=")] = unawaited+n, true
		}
	}
	ids = slices.Sorted(maps.Keys(keys))
	return w.misplaced + w.gotOtherID, max(unawaited+w.overflow-w.gotOtherID, 0), ids[:min(len(ids), idsShown)]
}
