package apps

import (
	"bytes"
	"cmp"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

// How long an app has before its state counts as a fault. A finding is withdrawn if the app gets further after all.
const (
	loadWait      = 10 * time.Second // from the making of its frame, if that does not finish loading
	handshakeWait = 3 * time.Second  // from the end of loading, and from ui/initialize
	settleWait    = time.Second      // from the last change of its size or content
)

func (r *Run) noteLoaded() {
	r.seen.loaded = true
	r.after(handshakeWait, r.diagnoseStart)
}

// diagnoseStart says why an app has not initialized.
func (r *Run) diagnoseStart() {
	state := r.status.State
	if state != Starting && state != Initializing {
		return
	}
	f := r.whyNotInitialized()
	if old, found := r.first(f.Code); found && old.Detail == f.Detail {
		return
	}
	r.withdraw(conformance.AppNotInitialized, conformance.AppOtherHost)
	r.report(methodObserved, rawjson.Object(rawjson.M("type", rawjson.String("no handshake")), rawjson.M("loaded", rawjson.Bool(r.seen.loaded))), f)
}

func (r *Run) whyNotInitialized() finding.Finding {
	fault := func(detail string) finding.Finding {
		return conformance.AppFault(conformance.AppNotInitialized, r.URI(), "%s", detail)
	}
	// because is for a fault that has its own finding, whose fix comes first.
	because := func(detail string) finding.Finding {
		f := fault(detail)
		f.Fix = "Correct that first."
		return f
	}
	other := r.seen.otherAPI
	if html := r.document.HTML; !bytes.Contains(html, []byte(methodInitialize)) && r.missingScript() == "" {
		other = cmp.Or(other, conformance.OtherAppAPI(html))
	}
	_, threw := r.first(conformance.AppScriptError)
	_, malformed := r.first(conformance.AppMessageMalformed)
	switch {
	case r.status.State == Initializing:
		f := fault("It sent " + methodInitialize + " and got the result, but did not send " + methodInitialized + ". A host sends nothing before that.")
		f.Fix = "Post the notification " + methodInitialized + " when the result has come."
		return f
	case r.seen.wrongHandshake:
		return fault("It sent initialize, which is MCP's own. An app begins with " + methodInitialize + ".")
	case r.seen.initializedEarly:
		return fault("It sent " + methodInitialized + ", but no " + methodInitialize + " before it.")
	case other != "":
		return conformance.AppFault(conformance.AppOtherHost, r.URI(), "It uses %s, and has not sent %s.", other, methodInitialize)
	case r.missingScript() != "":
		return because("The likely cause is that one of its scripts " + r.missingScript() + ".")
	case threw:
		return because("The likely cause is the error that its script threw.")
	case malformed:
		return because("The likely cause is its malformed message.")
	case !r.seen.loaded:
		f := fault("Its page has not finished loading. A script may be in an endless loop, or a file may be slow to come.")
		f.Fix = "Look at the frame in the browser's own developer tools."
		return f
	}
	return fault("Its page has loaded without an error, but it has not sent " + methodInitialize + " to window.parent.")
}

// missingScript says what became of a script that did not load, or returns "".
func (r *Run) missingScript() string {
	for _, f := range r.status.Findings {
		if f.Case != conformance.AboutScript {
			continue
		}
		switch f.Code {
		case conformance.AppLoadBlocked:
			return "is blocked by its policy"
		case conformance.AppRelativeURL:
			return "has a relative URL"
		}
		return "did not load"
	}
	return ""
}

// diagnoseSoon judges the app's looks once they have stopped changing.
func (r *Run) diagnoseSoon() {
	if r.seen.settled != nil {
		r.seen.settled.Stop()
	}
	r.seen.settled = r.after(settleWait, r.diagnoseLayout)
}

// marginsHeight is what an empty page reports, if its body has the usual margins.
const marginsHeight = 16

func (r *Run) diagnoseLayout() {
	if r.status.State != Running || r.delivering || r.status.Mode != Inline {
		return
	}
	height, seen := r.status.Height, r.seen.layout
	drawn, blank := seen != nil && seen.drawn, seen != nil && !seen.drawn
	var f finding.Finding
	switch {
	case blank && r.seen.hasResult:
		f = conformance.AppFault(conformance.AppNothingDrawn, "", "Its page has no visible text or element.")
		if height == 0 {
			f.Status, f.Detail = finding.Fail, f.Detail+" So it reports a height of zero."
		}
	case !blank && height == 0 || drawn && height > 0 && height <= marginsHeight && seen.content > seen.window:
		f = conformance.AppFault(conformance.AppHeightZero, "", "Its last %s has the height %d.", methodSizeChanged, height)
		if drawn {
			f.Detail += " The page does have content."
		}
	case height < 0 && drawn && seen.content > seen.window:
		f = conformance.AppFault(conformance.AppSizeNotReported, "", "Its content is %d pixels high. A host cannot know that, and gives the frame a height of its own choice.", seen.content)
	}
	if r.knows(f) {
		return
	}
	r.withdraw(conformance.AppNothingDrawn, conformance.AppHeightZero, conformance.AppSizeNotReported)
	if f.Code != "" {
		r.report(methodObserved, rawjson.Object(rawjson.M("type", rawjson.String("layout")), rawjson.M("reportedHeight", rawjson.Int(int64(height))), rawjson.M("drawn", rawjson.Bool(drawn))), f)
	}
}
