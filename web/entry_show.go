package web

import (
	"bufio"
	"cmp"
	"net/http"

	"mcpscope/internal/console/history"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

// entry reads an exchange with the window of events that the query asks for.
func (r *request) entry(id string) (views.Entry, error) {
	shown := views.Entry{From: r.number("from", 0), Shown: r.shown(), Exact: r.query("exact") != ""}
	if event := r.number("event", 0); event > 0 {
		// A link to a reply counts the events that have been trimmed since, too.
		e, total, err := r.ws.History.EntryWindow(r.ctx, id, 0, 1)
		if err != nil {
			return shown, err
		}
		shown.From = max(0, min(event-e.TrimmedEvents, total-1))
	}
	var err error
	shown.Entry, shown.Total, err = r.ws.History.EntryWindow(r.ctx, id, shown.From, views.EventsShown)
	return shown, err
}

func (r *request) showEntry() error {
	e, err := r.entry(r.param("entry"))
	if err != nil {
		return err
	}
	// An exchange can outlive the record of its connection.
	var flags []string
	if r.useConnection(e.Connection) == nil {
		flags = r.conn.Status().Profile.TLSFlags("--insecure", "--cacert", "--cert", "--key", func(word string) string { return word })
		switch {
		case e.Transport == transcript.PostMessage:
		case traffic.IsCall(e.Method) && e.Name != "" && !e.FromServer:
			e.Again = r.in("/calls/" + cmp.Or(e.Call, e.ID))
		case r.conn.Source == transcript.Live && len(e.Request.Body) > 0 && !e.FromServer && e.Purpose != transcript.OAuth:
			e.Again = r.in("/raw", "from", e.ID)
		}
	}
	if e.Transport.IsHTTP() && e.Purpose != transcript.Gap && len(e.Request.Body) <= views.MaxShown {
		r.addCurl(&e, flags)
	}
	p := r.page(cmp.Or(e.Method, "Exchange"), "/transcript")
	p.Pane.Marked = e.ID
	return r.show(views.EntryPage(p, e))
}

// addCurl gives an entry a line that runs as it is pasted, whether or not its session is still open.
func (r *request) addCurl(e *views.Entry, flags []string) {
	var status workspace.Status
	if r.conn != nil {
		status = r.conn.Status()
	}
	open, session := status.State == workspace.Open, e.Request.Header.Get(transcript.SessionHeader)
	switch {
	case e.Transport == transcript.SSE && e.Request.Method == http.MethodPost && (!open || e.Started.Before(status.Started)):
		e.CurlNote = "There is no curl line: over HTTP+SSE the reply comes on the session's stream, and this console does not have that open."
	case session == "" || open && status.Client.Info().SessionID == session:
		e.Curl, e.Variables = transcript.Curl(e.Entry, flags...)
	default:
		var handshake []byte
		if r.conn != nil {
			handshake = r.conn.Traffic.HandshakeBefore(r.ctx, e.Entry)
		}
		e.Curl, e.Variables = transcript.CurlInNewSession(e.Entry, handshake, flags...)
		e.CurlNote = "The request's session may have ended, so the line first opens a new one."
	}
}

func (r *request) downloadBody() error {
	sent := false
	for e, err := range r.ws.History.Export(r.ctx, history.Query{Entry: r.param("entry")}) {
		if err != nil && sent {
			panic(http.ErrAbortHandler) // as in an export
		}
		if err != nil {
			return err
		}
		r.attachment(r.param("part")+"-"+e.ID+".txt", "application/octet-stream")
		r.sendPart(e, r.param("part"))
		sent = true
	}
	if !sent {
		return history.ErrNotFound
	}
	return nil
}

// sendPart sends an entry's request, response or events. The response of a stream is its events.
func (r *request) sendPart(e *transcript.Entry, part string) {
	hasEvents := len(e.Events) > 0 || e.LongStream != nil
	switch stdio := e.Transport == transcript.Stdio; {
	case part == "request":
		_ = r.sendBytes(e.Request.Body)
	case stdio && part == "events" || !stdio && hasEvents:
		out, separator := bufio.NewWriterSize(download{r.w}, 64<<10), ""
		for event := range e.AllEvents() {
			_, _ = out.WriteString(separator)
			if _, err := out.Write(event.Raw); err != nil {
				return
			}
			if stdio {
				separator = "\n"
			}
		}
		_ = out.Flush()
	default:
		_ = r.sendBytes(e.ResponseBytes())
	}
}
