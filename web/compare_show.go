package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

// comparedChoices is how many calls are offered to compare one with.
const comparedChoices = 50

// showComparison takes the id of a call, or of one of its entries, in each ?entry=. With one, it offers the others.
func (r *request) showComparison() error {
	ids := r.req.URL.Query()["entry"]
	if len(ids) == 0 || len(ids) > 2 {
		return statusError{http.StatusBadRequest, fmt.Errorf("tick two calls in the transcript to compare them, not %d", len(ids))}
	}
	var shown views.Comparison
	for _, id := range ids {
		side, err := r.comparedCall(id)
		if err != nil {
			return err
		}
		shown.Calls = append(shown.Calls, side)
	}
	slices.SortStableFunc(shown.Calls, func(a, b views.ComparedCall) int { return a.Started.Compare(b.Started) })
	first, second := shown.Calls[0], shown.Calls[len(ids)-1]
	if len(ids) == 1 {
		page, err := r.ws.History.Page(r.ctx, history.Query{Method: first.Request.Method}, 0, 0, 4*comparedChoices)
		if err != nil {
			return err
		}
		shown.Offer(page.Lines, comparedChoices)
		// Without these, the lines lack only their arguments.
		shown.Earlier, _ = r.ws.History.Traffic(first.Server.ID).EarlierCalls(r.ctx, traffic.Earlier{Method: first.Request.Method, Key: first.Subject(), Limit: comparedChoices})
		shown.Connections, _ = r.ws.History.Connections(r.ctx, "", connectionChoices) // they only give the lines their labels
	} else {
		before, now := mcp.EndingOf(first.Result, first.Err).JSON(), mcp.EndingOf(second.Result, second.Err).JSON()
		shown.Request = replay.ChangesOf(first.Request.Params.With("_meta", nil), second.Request.Params.With("_meta", nil))
		shown.HasReplies = before.Exists() && now.Exists()
		if shown.HasReplies {
			shown.Reply = replay.WithoutCopies(replay.Changes(before, now))
		}
	}
	return r.show(views.ComparisonPage(r.page("Compare", "/transcript"), shown))
}

func (r *request) comparedCall(id string) (side views.ComparedCall, err error) {
	page, err := r.ws.History.Page(r.ctx, history.Query{Entry: cmp.Or(id, "none")}, 0, 0, 1)
	if err == nil && len(page.Lines) == 0 {
		page, err = r.ws.History.Page(r.ctx, history.Query{Call: cmp.Or(id, "none")}, 0, 0, 1)
	}
	if err != nil || len(page.Lines) == 0 {
		return side, cmp.Or(err, history.ErrNotFound)
	}
	line := page.Lines[0]
	if line.Transport == transcript.PostMessage {
		return side, errors.New("this message is between an app and its host: tick the call to the server that follows it")
	}
	conn, err := r.ws.Connection(r.ctx, line.Connection)
	if err != nil {
		return side, err
	}
	side.Server = conn.Status().Connection
	side.Status, err = conn.Call(r.ctx, cmp.Or(line.Call, line.ID))
	if errors.Is(err, history.ErrNotFound) {
		err = fmt.Errorf("%s is not a request with a reply, so it cannot be compared", cmp.Or(line.Method, line.HTTPMethod, "this line"))
	}
	return side, err
}
