package views

import (
	"context"
	"slices"
	"strconv"

	"mcpscope/internal/console/apps"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// App is what the page of a tool knows about its app before that runs.
type App struct {
	URI      string // "" if the tool has none
	Findings []finding.Finding
	// Sandbox is the origin of the frame around apps, or "" if apps are off.
	Sandbox       string
	HasSecondPort bool // there is another place for apps, if the browser cannot reach that origin
}

// appKey changes when the app's region must be drawn again. A running app has to stay as it is.
func (w Workbench) appKey() string {
	key := w.App.URI
	if w.Call != nil {
		key += " " + w.Call.ID
	}
	if w.App.URI == "" || w.Call == nil {
		for _, f := range w.App.Findings {
			key += " " + f.Code + f.Pointer
		}
	}
	return key
}

// AppRun is one start of an app.
type AppRun struct {
	apps.Status
	ID           string
	SharesOrigin bool
}

func (a AppRun) link(ctx context.Context) string { return Link(ctx, "/apps/"+a.ID) }

// verdict is green only for an app that runs without a finding.
func (a AppRun) verdict() verdict {
	failed := slices.ContainsFunc(a.Findings, func(f finding.Finding) bool { return f.Status == finding.Fail })
	v := verdict{Busy, string(a.State)}
	switch {
	case failed || a.State == apps.Refused:
		v.tone = Bad
	case a.State == apps.Stopped:
		v.tone = Plain
	case a.State == apps.Running:
		v.tone = pick(len(a.Findings) > 0, Warn, Good)
	}
	if failed && (a.State == apps.Starting || a.State == apps.Initializing) {
		v.text = "not initialized"
	}
	return v
}

func (a AppRun) consoleTitle() string {
	title := "Console output: " + count(a.ConsoleTotal, "line")
	if faults := slices.DeleteFunc(slices.Clone(a.Console), func(l apps.Line) bool { return levelTone(l.Level) == Plain }); len(faults) > 0 {
		title += ", " + number(len(faults)) + " with a warning or an error"
	}
	return title
}

func (a AppRun) storage() string {
	const inMemory = "localStorage and sessionStorage last until the app stops. There are no cookies and no IndexedDB"
	switch {
	case a.SharesOrigin:
		return "Apps share one address here, so each runs without an origin. " + inMemory + ", and requests have the Origin null."
	case a.NoStorage:
		return "This browser blocks the storage of third parties. " + inMemory + "."
	}
	return "The app has an origin of its own, with its own storage."
}

// forModelShown bounds each text that an app has for the model. Its entry has all of it.
const forModelShown = 4 << 10

func blocksForModel(params rawjson.Value) []block {
	if one := params.Get("content"); one.IsObject() {
		params = params.With("content", rawjson.Array(one))
	}
	all, _ := content.Of(transcript.MethodCallTool, params)
	prepared, _ := blocks(all, forModelShown)
	return prepared
}

func permissionKeys(all []app.Permission) (keys []string) {
	for _, p := range all {
		keys = append(keys, p.Key)
	}
	return keys
}

// AppFrameScript is the script of AppFramePage.
const AppFrameScript = "app-frame.js"

// AppFrame is the page between the console's and an app, on the sandbox's origin.
type AppFrame struct {
	Console        string // the only origin that it talks to
	Source         string // of the app
	Sandbox, Allow string // the attributes of the app's frame
	MessageBytes   int64
	BurstMessages  int
	BurstBytes     int64
}

func digits[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
