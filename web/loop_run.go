package web

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/workspace"
)

// The headers of a page's live update, and of a form that its script sends.
const (
	liveHeader = "X-Live-Update"
	// restartsHeader has the number of the latest restart that had made its call when the page was loaded.
	restartsHeader = "X-Restarts"
	// shownHeader has the id of the call whose result the page shows.
	shownHeader = "X-Shown-Call"
)

func (r *request) isLiveUpdate() bool { return r.req.Header.Get(liveHeader) != "" }

// repeatedCall returns the call that a live update shows in place of its page's own: the one that a restart has made
// since the page was loaded, if it is of the same item.
func (r *request) repeatedCall(tab, item string) (id string, found bool) {
	known, err := strconv.Atoi(r.req.Header.Get(restartsHeader))
	latest := r.conn.Loop.Status().Latest
	call := calls.Status{Request: latest.Request, Typed: latest.Typed}
	return latest.Call, err == nil && latest.Number > known && latest.Call != "" && tabOf(call) == tab && itemOf(call) == item
}

// restart takes the field "call" to repeat that call, or "repeat" to repeat the last one.
func (r *request) restart() error {
	repeat := workspace.RepeatNothing
	switch {
	case r.field("call") != "":
		if err := r.conn.Loop.Choose(r.ctx, r.field("call")); err != nil {
			return err
		}
		repeat = workspace.RepeatShown
	case r.field("repeat") != "":
		repeat = workspace.RepeatLast
	}
	return r.followRestart(r.conn.Loop.Restart(repeat))
}

func (r *request) answerRestart() error {
	number, _ := strconv.Atoi(r.field("restart"))
	return r.followRestart(r.conn.Loop.Answer(number, r.field("answer") == "yes"))
}

// restartWait is how long a browser without script waits for a restart, before it gets a page that reloads itself.
const restartWait = 15 * time.Second

func (r *request) followRestart(restart *job.Job[workspace.Restart]) error {
	if !r.isLiveUpdate() {
		restart.Wait(r.ctx, restartWait)
	}
	if latest, _ := restart.Read(); latest.Call != "" && !r.isLiveUpdate() {
		return r.redirect(r.in("/calls/"+latest.Call, r.readingOfReferrer()...))
	}
	return r.backToBench()
}

// backToBench ends a POST of the loop. A page with script stays as it is, and its live regions show the outcome.
func (r *request) backToBench() error {
	switch {
	case r.isLiveUpdate():
		r.w.WriteHeader(http.StatusNoContent)
		return nil
	case r.field("call") != "":
		return r.redirect(r.in("/calls/"+url.PathEscape(r.field("call")), r.readingOfReferrer()...))
	case len(kindsOf(r.field("tab"))) > 0:
		return r.redirect(r.in("/"+r.field("tab"), "name", r.field("name")))
	}
	return r.redirect(r.in("/tools"))
}

func (r *request) cancelRestart() error {
	r.conn.Loop.Cancel()
	return r.backToBench()
}

func (r *request) watchFolder() error {
	if id := r.field("call"); id != "" {
		_ = r.conn.Loop.Choose(r.ctx, id) // if it was cleared meanwhile, a save repeats the last call
	}
	if err := r.conn.Loop.Watch(r.field("path")); errors.Is(err, workspace.ErrNoWatching) {
		return statusError{http.StatusForbidden, err}
	}
	return r.backToBench() // which shows any other failure
}

func (r *request) stopWatching() error {
	r.conn.Loop.StopWatching()
	return r.backToBench()
}
