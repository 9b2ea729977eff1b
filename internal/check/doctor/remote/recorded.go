package remote

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/gateway"
)

// Read returns the root cause that the entries of one server show, oldest first. failed is the request that ended
// badly and was not made good, or nil. It sends nothing.
func Read(entries []*transcript.Entry, failed *transcript.Entry) (root finding.Finding, found bool) {
	if root, found := readSessions(entries); found {
		return root, true
	}
	if root, found := readHeldStream(entries); found || failed == nil {
		return root, found
	}
	got := answerOfEntry(failed)
	from, err := url.Parse(failed.Request.URL)
	if err != nil {
		return root, false
	}
	if root, found := got.explainRedirect(from); found {
		return root, true
	}
	if kind := networkKinds[got.failed]; kind != nil {
		return kind.Finding(got.entries, "%s", failed.Failure.Message), true
	}
	if got.status >= http.StatusMultipleChoices || got.reply == nil {
		root, found = got.explain(append(transcript.Header{}, failed.Request.Header...))
	}
	if !found && transcript.IsHandshake(failed.Method) {
		root, found = got.explainClosedTransport()
	}
	switch handshake := transcript.IsHandshake(failed.Method); {
	case found:
	case got.refusesSession() && !handshake:
		root = got.finding(sessionEnded, "")
	case handshake && (got.status == http.StatusNotFound || got.status == http.StatusMethodNotAllowed):
		root = got.finding(noEndpoint, "")
		root.Title = "There is no MCP endpoint at this URL."
	case (got.failed == transport.Dropped || got.failed == "" && failed.Outcome == transcript.NoReply) && isRound(got.silent):
		root = got.idleFinding(gateway.ProxyOf(got.header.Get), "The connection was closed after %s without a byte. This is a guess from the round time.")
	case got.status >= http.StatusInternalServerError:
		root = explainServerError(got, handshake)
	default:
		return root, false
	}
	return root, true
}

// sessionOf returns the session that a request names, on either transport.
func sessionOf(e *transcript.Entry) string {
	id := e.Request.Header.Get(transcript.SessionHeader)
	if u, err := url.Parse(e.Request.URL); err == nil && id == "" {
		return u.Query().Get("sessionId") + u.Query().Get("session_id")
	}
	return id
}

// readSessions finds a session that is accepted after it was refused, and sessions that are refused from their start.
func readSessions(entries []*transcript.Entry) (finding.Finding, bool) {
	tallies, order := map[string]*tally{}, []*tally(nil)
	for _, e := range entries {
		id, got := sessionOf(e), answerOfEntry(e)
		// A server without a GET stream may refuse that with 404 too.
		if id == "" || e.Request.Method != http.MethodPost && (e.Request.Method != http.MethodGet || got.status != http.StatusOK) {
			continue
		}
		if tallies[id] == nil {
			tallies[id] = &tally{}
			order = append(order, tallies[id])
		}
		t := tallies[id]
		before := *t
		t.add(got)
		if before.refused > 0 && t.accepted > before.accepted {
			return t.explain(true)
		}
	}
	if len(order) > 0 && !slices.ContainsFunc(order, func(t *tally) bool { return t.accepted > 0 }) {
		f, found := order[0].explain(true)
		f.Notes = []string{"Instances that do not share their sessions can look the same in so few requests. Run the doctor against the server to tell."}
		return f, found
	}
	return finding.Finding{}, false
}

// shortestHold is how long a stream must have stayed empty in a recording to count as held back.
const shortestHold = 2 * time.Second

// readHeldStream finds a client that waited for the endpoint of an HTTP+SSE stream, and never got further.
func readHeldStream(entries []*transcript.Entry) (f finding.Finding, found bool) {
	if slices.ContainsFunc(entries, func(e *transcript.Entry) bool { return e.Method != "" && e.Outcome == transcript.OK }) {
		return f, false
	}
	var proxy gateway.Proxy
	for _, e := range entries {
		if e.Response != nil && proxy.Name == "" {
			proxy = gateway.ProxyOf(e.Response.Header.Get)
		}
		got := answerOfEntry(e)
		waited := e.Request.Method == http.MethodGet && e.Request.Header.Get("Accept") == "text/event-stream" && len(e.Events) == 0 && got.silent >= shortestHold
		if !waited || e.Partial() || got.status != 0 && !isStream(got.header) || networkKinds[got.failed] != nil {
			continue
		}
		kind := streamHeld
		if got.header.Get("Content-Encoding") != "" {
			kind = streamCompressed
		}
		f = kind.Finding(got.entries, "A GET for the stream stayed open for %s, and no event came. This is a guess: the server itself may have sent none.", got.silent.Round(time.Second))
		return withProxy(f, proxy, proxy.Streaming), true
	}
	return f, false
}
