package web

import (
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/views"
)

const (
	linesPerPage      = 100
	linesInPane       = 50
	connectionChoices = 50
)

// filter reads the transcript page's filters, which its exports and "clear" share. It returns once
// all that was recorded before is in the store.
func (v *visit) filter() (store.Filter, url.Values, error) {
	values := url.Values{}
	for _, name := range []string{"q", "connection", "source", "outcome", "method", "call"} {
		if value := v.query(name); value != "" {
			values.Set(name, value)
		}
	}
	f := v.ws.Filter()
	f.Query, f.Connection, f.Method, f.Call = v.query("q"), v.query("connection"), v.query("method"), v.query("call")
	f.Source = transcript.Source(v.query("source"))
	if !slices.Contains([]transcript.Source{"", transcript.Live, transcript.Tap, transcript.Import}, f.Source) {
		return f, nil, statusError{http.StatusBadRequest, fmt.Errorf("source is live, tap or import, not %q", f.Source)}
	}
	if f.Problems = v.query("outcome") == "problems"; !f.Problems {
		f.Outcome = transcript.Outcome(v.query("outcome"))
	}
	v.flush()
	return f, values, nil
}

// flush waits for the store's writer. Its failure shows on every page, and what is stored can still be read.
func (v *visit) flush() { _ = v.ws.Store.Flush(v.ctx) }

func (v *visit) pane(connection, marked string) *views.Pane {
	v.flush()
	f := v.ws.Filter()
	f.Connection, f.Limit = connection, linesInPane
	// A page is worth showing without its pane.
	lines, _ := v.ws.Store.Lines(v.ctx, f)
	return &views.Pane{Connection: connection, Lines: lines, Marked: marked}
}

func (v *visit) showPane() error {
	return v.show(views.PaneLines(*v.pane(v.query("connection"), v.query("marked"))))
}

func (v *visit) showTranscript() error {
	f, values, err := v.filter()
	if err != nil {
		return err
	}
	f.Before, f.After, f.Limit = store.Cursor(v.number("before", 0)), store.Cursor(v.number("after", 0)), linesPerPage+1
	t := views.Transcript{Filter: values, Confirm: v.query("clear") != "", Newer: f.Before != 0, Older: f.After != 0}
	if t.Lines, err = v.ws.Store.Lines(v.ctx, f); err != nil {
		return err
	}
	if more := len(t.Lines) > linesPerPage; more && f.After != 0 {
		t.Lines, t.Newer = t.Lines[1:], true
	} else if more {
		t.Lines, t.Older = t.Lines[:linesPerPage], true
	}
	if t.Connections, err = v.ws.Store.Connections(v.ctx, v.ws.Scope(), "", connectionChoices); err != nil {
		return err
	}
	if t.Trims, err = v.ws.Store.Trims(v.ctx, v.ws.Scope()); err != nil {
		return err
	}
	p := v.page("Transcript", "/transcript")
	p.Pane = nil
	return v.show(views.TranscriptPage(p, t))
}

func (v *visit) exportHAR() error { return v.export(".har", har.Write) }

func (v *visit) exportJSON() error { return v.export(".json", har.WriteJSON) }

func (v *visit) export(extension string, write func(io.Writer, iter.Seq2[*transcript.Entry, error]) error) error {
	f, _, err := v.filter()
	if err != nil {
		return err
	}
	v.attachment("mcpscope-"+time.Now().Format("20060102-150405")+extension, "application/json")
	if err := write(v.w, v.ws.Store.Entries(v.ctx, f)); err != nil {
		v.Manager.Log.Warn("an export broke off", "error", err)
		// Dropping the line makes the browser report a failed download, not save half a file.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (v *visit) clearTranscript() error {
	f, _, err := v.filter()
	if err != nil {
		return err
	}
	n, err := v.ws.Clear(v.ctx, f)
	return v.report(v.link("/transcript"), err, fmt.Sprintf("Deleted: %d.", n))
}

func (v *visit) dismissTrims() error {
	return v.report(v.link("/transcript"), v.ws.Store.DismissTrims(v.ctx, v.ws.Scope()), "")
}
