package apps

import (
	"bytes"
	"cmp"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/rawjson"
)

// How long an app has before its state counts as a fault. A finding is withdrawn if the app gets further after all.
const (
	loadWait      = 10 * time.Second // from the making of its frame, if that does not finish loading
	handshakeWait = 3 * time.Second  // from the end of loading, and from ui/initialize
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
	r.report(observed("no handshake").With("loaded", rawjson.Bool(r.seen.loaded)), f)
}

func (r *Run) whyNotInitialized() finding.Finding {
	fault := func(detail string) finding.Finding {
		return conformance.AppFault(conformance.AppNotInitialized, r.URI(), "%s", detail)
	}
	// because is for a fault that has its own finding, whose fix comes first.
	because := func(detail string) finding.Finding {
		f := fault(detail)
		f.Case, f.Fix = isEffect, "Correct that first."
		return f
	}
	html, other := r.document.HTML, r.seen.otherAPI
	hasHandshake := bytes.Contains(html, []byte(methodInitialize))
	if !hasHandshake && r.missingScript() == "" {
		other = cmp.Or(other, conformance.OtherAppAPI(html))
		if r.seen.readsOpenAIField && len(r.status.Policy[app.ResourceDomains]) > 0 {
			other = cmp.Or(other, "what looks like window.openai, in a script that it loads")
		}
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
	if hasHandshake {
		f := fault("Its page has loaded without an error, and its script mentions " + methodInitialize + ", but none has reached the host.")
		f.Fix = `Check that connect() is called, and that it posts to window.parent with the target origin "*".`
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
			return "is not bundled"
		}
		return "did not load"
	}
	return ""
}
