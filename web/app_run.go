package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

// appOf returns what the page of a tool says about its app.
func (r *request) appOf(w views.Workbench) (a views.App) {
	if w.Kind != mcp.Tools {
		return a
	}
	if r.ws.Policy().Allows(connect.RunApps) {
		r.allowAppFrames()
		a.Sandbox, a.HasSecondPort = r.frameOrigin(), r.Manager.Settings().AppsURL == ""
	}
	if w.Item == nil {
		return a
	}
	var result rawjson.Value
	if w.Call != nil {
		result = w.Call.Result.Value
	}
	a.URI, a.Findings = app.LinkOf(w.Item.Raw.Get("_meta")).URI, conformance.JudgeAppTool(w.Item.Item, result)
	return a
}

// appStart is the page's request to start an app.
type appStart struct {
	Previous   string        `json:"previous"` // the id of the run that the page had
	Reread     bool          `json:"reread"`
	SecondPort bool          `json:"secondPort"`
	Sensitive  bool          `json:"sensitive"`
	Delivery   apps.Delivery `json:"delivery"`
	Context    apps.Context  `json:"context"`
}

// appStarted is the answer. It has either a Problem or all the rest.
type appStarted struct {
	Problem string `json:"problem,omitempty"`
	ID      string `json:"id"`
	Link    string `json:"link"`
	Frame   string `json:"frame"` // "" if the app is not run
	Allow   string `json:"allow"`
}

func (r *request) startApp(call calls.Status) error {
	var start appStart
	if err := r.readJSON(&start, formRoom); err != nil {
		return err
	}
	site, err := r.siteOf(start.SecondPort)
	var run *apps.Run
	if err == nil {
		opts := apps.Options{Delivery: start.Delivery, Context: start.Context, Sensitive: start.Sensitive, ReachesConsole: r.reachesConsole(), SiteOf: site}
		run, err = r.conn.StartApp(r.ctx, call, opts, r.appRun(start.Previous), start.Reread)
	}
	if err != nil {
		return r.sendJSON(appStarted{Problem: "The app was not started: " + err.Error() + "."})
	}
	started := appStarted{ID: run.ID, Link: r.link("/apps/" + run.ID), Allow: allowedFeatures(run)}
	if run.Document() != nil {
		started.Frame = run.Site().Frame + "/frame/" + run.Ticket
	}
	return r.sendJSON(started)
}

func (r *request) appRun(id string) *apps.Run {
	return r.ws.Apps.Find(func(run *apps.Run) bool { return run.ID == id })
}

var errNoRun = statusError{http.StatusNotFound, errors.New("this app is no longer running")}

// appPollWait is short, since a browser has only six connections to the console.
const appPollWait = time.Second

// exchangeWithApp takes the page's events, and answers with what the app is to get. With no events it may wait for that.
func (r *request) exchangeWithApp() error {
	run := r.appRun(r.param("run"))
	if run == nil {
		return errNoRun
	}
	var posted struct {
		Has    int          `json:"has"` // how many messages the page has got so far
		Events []apps.Event `json:"events"`
	}
	// The sandbox counts characters, and JSON may take six bytes for each.
	if err := r.readJSON(&posted, 6*(r.limits().AppMessageBytes+formRoom)); err != nil {
		return err
	}
	run.Take(posted.Events)
	wait := appPollWait
	if len(posted.Events) > 0 {
		wait = 0
	}
	return r.sendJSON(run.Next(r.ctx, posted.Has, wait))
}

func (r *request) readJSON(into any, most int64) error {
	if err := json.NewDecoder(http.MaxBytesReader(r.w, r.req.Body, most)).Decode(into); err != nil {
		return unreadableRequest(err)
	}
	return nil
}

func (r *request) showAppRun() error {
	run := r.appRun(r.param("run"))
	if run == nil {
		return errNoRun
	}
	if err := r.useConnection(run.Connection()); err != nil {
		return err
	}
	return r.show(views.AppRunParts(r.fragmentPage(), views.AppRun{ID: run.ID, Status: run.Status(), SharesOrigin: run.Site().IsShared()}))
}
