package apps

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The methods of the entries that hold no message of the protocol, but what mcpscope has seen.
const (
	methodResource = "mcpscope/resource"
	methodObserved = "mcpscope/observed"
	methodStopped  = "mcpscope/stopped"
)

// observations are what a run knows about its app beyond the messages.
type observations struct {
	loaded           bool
	lastMethod       string
	otherAPI         string // see conformance.OtherAppAPI
	wrongHandshake   bool   // it sent MCP's initialize
	initializedEarly bool   // it sent the notification, but no ui/initialize before it
	hasResult        bool
	layout           *layout
	settled          *time.Timer
}

// layout is what the frame showed when it was last rendered.
type layout struct {
	drawn           bool
	content, window int64 // heights
}

// report records an observation that has a fault which is new. The entry is the evidence.
func (r *Run) report(method string, params rawjson.Value, found ...finding.Finding) {
	found = slices.DeleteFunc(found, r.knows)
	switch {
	case len(found) == 0:
	case len(r.status.Findings) >= maxFindings:
		r.status.MoreFindings += len(found)
	default:
		r.note(r.opts.Recorder.Single(jsonrpc.NewRequest(nil, method, params).Raw, true, found...), found...)
	}
}

// maxReports bounds what is read of one batch, and maxReportBytes each report in it.
const (
	maxReports     = 100
	maxReportBytes = 32 << 10
)

// observe takes a batch from the script that watches the app. The app can write these too, but only about itself.
func (r *Run) observe(batch string) {
	reports, _ := rawjson.Parse([]byte(batch), 4)
	read := 0
	for report := range reports.Elements() {
		if read == maxReports {
			return
		}
		read++
		if len(report) <= maxReportBytes {
			r.takeReport(report)
		}
	}
}

func (r *Run) takeReport(report rawjson.Value) {
	text, address, directive := report.Get("text").Text(), report.Get("address").Text(), report.Get("directive").Text()
	switch kind := report.Get("type").Text(); kind {
	case "console":
		r.log(report.Get("level").Text(), "console", text)
	case "error", "rejection":
		r.log("error", "uncaught", text)
		r.seen.otherAPI = cmp.Or(r.seen.otherAPI, conformance.OtherAppAPI([]byte(text)))
		r.report(methodObserved, report, r.scriptError(report, kind == "rejection"))
	case "blocked":
		r.report(methodObserved, report, r.blockedLoad(directive, address, report.Get("own").IsTrue()))
	case "failed":
		if f, isFault := r.failedLoad(directive, address, report.Get("own").IsTrue()); isFault {
			r.report(methodObserved, report, f)
		}
	case "feature":
		r.report(methodObserved, report, conformance.AppFault(conformance.AppFeatureBlocked, text, "It used %.200s, which does nothing in a sandboxed frame.", text))
	case "layout":
		content, _ := report.Get("content").Int()
		window, _ := report.Get("window").Int()
		r.seen.layout = &layout{report.Get("drawn").IsTrue(), content, window}
		r.diagnoseSoon()
	}
}

func (r *Run) scriptError(report rawjson.Value, isRejection bool) finding.Finding {
	text, place := r.opts.Recorder.Secrets.Text(report.Get("text").Text()), report.Get("place").Text()
	f := conformance.AppFault(conformance.AppScriptError, text, "%s", limit.Text(text, 600))
	if place != "" {
		f.Detail += "\nAt " + limit.Text(place, 300) + "."
	}
	if stack := report.Get("stack").Text(); strings.Count(stack, "\n") > 1 {
		f.Excerpt = limit.Text(r.opts.Recorder.Secrets.Text(stack), maxLineLength)
	}
	if isRejection && r.status.State == Running {
		f.Status, f.Fix = finding.Warn, "Handle the rejection. A host may refuse any request, and a tool may fail."
	}
	return f
}

// blockedLoad takes own for an address on the app's own origin, which the app has written as a relative URL.
func (r *Run) blockedLoad(directive, address string, own bool) finding.Finding {
	if own {
		return conformance.AppRelativeLoad(directive, address)
	}
	f := conformance.AppBlockedLoad(r.status.Policy, directive, address)
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return f
	}
	source, err := app.ParseSource(u.Scheme + "://" + u.Host)
	switch {
	case err == nil && r.opts.ReachesConsole(source):
		f.Fix, f.Excerpt = "This is an address of the console, which no policy can allow.", ""
	case r.status.Policy.Allows(app.FieldOf(directive), u):
		// A browser does not tell a page where a redirect has led.
		f.Fix, f.Excerpt = "The policy allows this origin, so the URL probably redirects to another. Declare that one too.", ""
	}
	return f
}

// failedLoad reports false for a load that the policy has blocked, since that has its own report.
func (r *Run) failedLoad(directive, address string, own bool) (f finding.Finding, isFault bool) {
	if own {
		return conformance.AppRelativeLoad(directive, address), true
	}
	u, err := url.Parse(address)
	if err != nil || !r.status.Policy.Allows(app.FieldOf(directive), u) {
		return f, false
	}
	return conformance.AppFailedLoad(directive, u), true
}

func (r *Run) noteNavigation(address string) {
	f := conformance.AppFault(conformance.AppFeatureBlocked, "navigation", "It tried to take its own frame to %.200s, by a link, a form or location. The frame now shows an error page.", address)
	f.Status = finding.Fail
	r.report(methodObserved, rawjson.Object(rawjson.M("type", rawjson.String("navigation")), rawjson.M("address", rawjson.String(limit.Text(address, 2000)))), f)
}

// noteOtherAPI takes a message that is not JSON-RPC.
func (r *Run) noteOtherAPI(text []byte, message rawjson.Value) {
	if message.Get("payload").IsObject() && slices.Contains([]string{"tool", "intent", "prompt", "notify", "link"}, message.Get("type").Text()) {
		text = []byte("ui-lifecycle-iframe-ready") // these are MCP-UI's too
	}
	r.seen.otherAPI = cmp.Or(r.seen.otherAPI, conformance.OtherAppAPI(text))
}
