package load

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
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
	// gotOtherID counts the calls that failed for a reply with another id. That reply is also misplaced or unawaited,
	// unless the run ended before it was read.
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

// noteCall takes a call that has ended, and reports whether it got a reply that was not its own.
func (w *replyWatch) noteCall(call *endedCall) bool {
	failure, _ := errors.AsType[*transport.Error](call.err)
	misplaced, otherID := errors.Is(call.err, errMisplaced), failure != nil && jsonrpc.Key(failure.OtherID) != ""
	givenUp := call.result.Reply == nil && mayStillBeAnswered(call.err)
	if call.result.Sent == nil || !misplaced && !otherID && !givenUp {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if otherID {
		w.gotOtherID++
		return true
	}
	if misplaced {
		w.misplaced++
	}
	// Its own reply may still come.
	if !w.add(replyID{call.connection, jsonrpc.Key(call.result.Sent.ID)}, -1) || givenUp && call.result.Task != nil {
		w.unsure = true // giving up a task sends one more request, whose id is not known here
	}
	return misplaced
}

// errMisplaced fails a call whose reply may be meant for another.
var errMisplaced = errors.New("its reply came in the response to another request, or with the id of another")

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
		return max(w.misplaced, w.gotOtherID), 0, nil
	}
	keys := map[string]bool{}
	for id, n := range w.unawaited {
		if n > 0 {
			unawaited, keys[strings.TrimPrefix(id.key, "=")] = unawaited+n, true
		}
	}
	ids = slices.Sorted(maps.Keys(keys))
	unawaited += w.overflow
	return max(w.misplaced, w.gotOtherID-unawaited), unawaited, ids[:min(len(ids), idsShown)]
}
