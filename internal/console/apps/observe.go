package apps

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// observations are what a run knows about its app beyond the messages.
type observations struct {
	loaded             bool
	navigated          bool
	lastMethod         string
	otherAPI           string        // see conformance.OtherAppAPI
	readsOpenAIField   bool          // an error says that it read a field of window.openai's from something undefined
	wrongHandshake     bool          // it sent MCP's initialize
	initializedEarly   bool          // it sent the notification, but no ui/initialize before it
	result             rawjson.Value // that the app was given
	layout             *layout
	growth, equalSteps int // by how much its height last grew, and how often in a row by just that
	focusTaken         int
	settled            *time.Timer
}

// layout is what the frame showed when it was last rendered.
type layout struct {
	drawn           bool
	placeholder     string // all of its text, if that only says to wait
	content, window int64  // heights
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
	text := report.Get("text").Text()
	switch report.Get("type").Text() {
	case "console":
		r.log(report.Get("level").Text(), "console", text)
		if strings.Contains(text, "handler registered after connect()") {
			r.report(report, conformance.AppFault(conformance.AppHandlerLate, "", "The SDK says: %.300s", text))
		}
	case "error", "rejection":
		r.noteError(report)
	case "blocked":
		r.noteBlockedLoad(report)
	case "failed":
		r.noteFailedLoad(report)
	case "feature":
		r.report(report, conformance.AppFault(conformance.AppFeatureBlocked, text, "It used %.200s, which does nothing in a sandboxed frame.", text))
	case "no storage":
		r.status.NoStorage = true
	case "escape":
		r.chooseMode(Inline)
	case "layout":
		content, _ := report.Get("content").Int()
		window, _ := report.Get("window").Int()
		r.seen.layout = &layout{report.Get("drawn").IsTrue(), text, content, window}
		r.diagnoseSoon()
	}
}

// noteError takes an error or a rejection that the app has not handled.
func (r *Run) noteError(report rawjson.Value) {
	text := r.opts.Recorder.Secrets.Text(report.Get("text").Text())
	mentions := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	}
	r.log("error", "uncaught", text)
	if report.Get("ofFetch").IsTrue() {
		return // the request has its own finding
	}
	r.seen.otherAPI = cmp.Or(r.seen.otherAPI, conformance.OtherAppAPI([]byte(text)))
	r.seen.readsOpenAIField = r.seen.readsOpenAIField || mentions("'toolOutput'", "'toolInput'", "'widgetState'")
	f := conformance.AppFault(conformance.AppScriptError, text, "%s", limit.Text(text, 600))
	var excerpt []string
	if line, found := report.Get("line").Int(); found && line > 0 {
		column, _ := report.Get("column").Int()
		file := report.Get("file").Text()
		f.Detail += fmt.Sprintf("\nAt %.300s, line %d, column %d.", file, line, column)
		if file == ownFile {
			f.Fix += " " + ownFile + " is the HTML of the app's resource."
			excerpt = append(excerpt, sourceAt(r.document.HTML, line, column))
		}
	}
	if stack := report.Get("stack").Text(); strings.Count(stack, "\n") > 1 {
		excerpt = append(excerpt, stack)
	}
	f.Excerpt = limit.Text(r.opts.Recorder.Secrets.Text(strings.Join(excerpt, "\n\n")), maxLineLength)
	switch {
	case mentions("EvalError", "'unsafe-eval'", "blocked by CSP"):
		f.Fix = "The policy blocks eval, and no line of _meta.ui.csp allows it. Build the app without eval and new Function."
	case mentions("module specifier", "bare specifier"):
		f.Case, f.Fix = isEffect, "Bundle the package into the HTML, or import it by a full URL."
	case r.status.NoStorage && mentions("indexedDB", "IDBFactory", "CacheStorage", "'caches'"):
		f.Fix = "This may work in other hosts: here the app's frame has no storage. See Sandbox, below."
	case report.Get("type").Text() == "rejection" && r.status.State == Running:
		f.Status, f.Fix = finding.Warn, "Handle the rejection. A host may refuse any request, and a tool may fail."
	}
	r.report(report, f)
}

// ownFile is what the script that watches the app calls the app's own page.
const ownFile = "app.html"

// sourceAt returns the part of a line around a column, with a mark before that. Both count from 1. A mark on a
// line of its own would point elsewhere once the text wraps.
func sourceAt(page []byte, line, column int64) string {
	const before, after = 30, 40
	for text := range bytes.Lines(page) {
		line--
		if line > 0 {
			continue
		}
		letters := []rune(strings.ReplaceAll(strings.TrimRight(string(text), "\r\n"), "\t", " "))
		at := int(max(0, min(column-1, int64(len(letters)))))
		return string(letters[max(0, at-before):at]) + "▶" + string(letters[at:min(len(letters), at+after)])
	}
	return ""
}

func (r *Run) noteNavigation(address string) {
	r.seen.navigated = true
	f := conformance.AppFault(conformance.AppFeatureBlocked, "navigation", "It tried to take its own frame to %.200s, by a link, a form or location. The frame now shows an error page.", address)
	f.Status = finding.Fail
	r.report(observed("navigation"), f)
}

func (r *Run) noteSilence() {
	// A page that has not loaded has the finding about its start, and an error page has no script.
	if r.status.State != Starting && !r.seen.navigated {
		r.report(observed("silence"), conformance.AppFault(conformance.AppUnresponsive, "", "None of its timers has run for five seconds."))
	}
}

// maxFocusTaken leaves room for an app that only puts the caret into its first field.
const maxFocusTaken = 5

func (r *Run) noteFocusTaken() {
	r.seen.focusTaken++
	if r.seen.focusTaken < maxFocusTaken {
		return
	}
	f := conformance.AppFault(conformance.AppFeatureBlocked, "focus", "It took the keyboard from a field of the console %d times, and could read what you type.", maxFocusTaken)
	f.Status, f.Fix = finding.Fail, "Call focus() only after the user has clicked in the app."
	r.report(observed("focus"), f)
	r.end("It kept taking the keyboard.")
}

// noteOtherAPI takes a message that is not JSON-RPC.
func (r *Run) noteOtherAPI(text []byte, message rawjson.Value) {
	if message.Get("payload").IsObject() && slices.Contains([]string{"tool", "intent", "prompt", "notify", "link"}, message.Get("type").Text()) {
		text = []byte("ui-lifecycle-iframe-ready") // these are MCP-UI's too
	}
	r.seen.otherAPI = cmp.Or(r.seen.otherAPI, conformance.OtherAppAPI(text))
}
