package web

import (
	"bytes"
	"cmp"

	"mcpscope/internal/console/traffic"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

// entry reads an exchange with the window of events that the query asks for.
func (r *request) entry(id string) (views.Entry, error) {
	shown := views.Entry{From: r.number("from", 0), Shown: r.shown(), Exact: r.query("exact") != ""}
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
		case traffic.IsCall(e.Method) && e.Name != "" && !e.FromServer:
			e.Again = r.in("/calls/" + cmp.Or(e.Call, e.ID))
		case r.conn.Source == transcript.Live && len(e.Request.Body) > 0 && !e.FromServer && e.Purpose != transcript.OAuth:
			e.Again = r.in("/raw", "from", e.ID)
		}
	}
	if e.Transport != transcript.Stdio && e.Purpose != transcript.Gap && len(e.Request.Body) <= views.MaxShown {
		e.Curl, e.Variables = transcript.Curl(e.Entry, flags...)
	}
	p := r.page(cmp.Or(e.Method, "Exchange"), "/transcript")
	p.Pane.Marked = e.ID
	return r.show(views.EntryPage(p, e))
}

func (r *request) downloadBody() error {
	e, err := r.ws.History.Entry(r.ctx, r.param("entry"))
	if err != nil {
		return err
	}
	body := e.ResponseBytes()
	switch part := r.param("part"); {
	case part == "request":
		body = e.Request.Body
	case part == "events" && e.Transport == transcript.Stdio:
		var lines [][]byte
		for _, event := range e.Events {
			lines = append(lines, event.Raw)
		}
		body = bytes.Join(lines, []byte("\n"))
	}
	r.attachment(r.param("part")+"-"+e.ID+".txt", "application/octet-stream")
	return r.sendBytes(body)
}
