package apps

import (
	"cmp"
	"fmt"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

// settleWait is how long an app's size and content must stay the same before they are judged.
const settleWait = time.Second

// diagnoseSoon judges the app's looks once they have stopped changing.
func (r *Run) diagnoseSoon() {
	if r.seen.settled != nil {
		r.seen.settled.Stop()
	}
	r.seen.settled = r.after(settleWait, r.diagnoseLayout)
}

func (r *Run) noteHeight(height int) {
	if growth := height - r.status.Height; growth > 0 && growth == r.seen.growth {
		r.seen.equalSteps++
	} else if growth != 0 {
		r.seen.growth, r.seen.equalSteps = growth, 0
	}
	r.status.Height = height
	r.diagnoseSoon()
}

const (
	// marginsHeight is what an empty page reports, if its body has the usual margins.
	marginsHeight = 16
	// loopSteps is how often a height grows by the same amount before that counts as a loop.
	loopSteps = 6
)

func (r *Run) diagnoseLayout() {
	if r.status.State != Running || r.stopDelivery != nil || r.status.Mode != Inline || r.seen.navigated {
		return
	}
	f := r.layoutFault()
	if r.knows(f) {
		return
	}
	r.withdraw(conformance.AppNothingDrawn, conformance.AppHeightZero, conformance.AppHeightLoop, conformance.AppSizeNotReported)
	if f.Code != "" {
		r.report(observed("layout").With("reportedHeight", rawjson.Int(int64(r.status.Height))), f)
	}
}

// layoutFault returns the zero value if there is none.
func (r *Run) layoutFault() (f finding.Finding) {
	height, seen := r.status.Height, cmp.Or(r.seen.layout, &layout{})
	blank, overflows := r.seen.layout != nil && !seen.drawn, seen.drawn && seen.content > seen.window
	switch {
	case (blank || seen.placeholder != "") && len(r.requests) > 0: // it may draw when it has its answer
	case blank && height == 0:
		f = r.nothingDrawn("Its page has no visible text or element, so it reports a height of zero.")
		f.Status = finding.Fail
	case blank:
		f = r.nothingDrawn("Its page has no visible text or element.")
	case height == 0 || overflows && height > 0 && height <= marginsHeight:
		f = conformance.AppFault(conformance.AppHeightZero, "", "Its last %s has the height %d.", methodSizeChanged, height)
		if seen.drawn {
			f.Detail += " The page does have content."
		}
	case seen.placeholder != "":
		f = r.nothingDrawn(fmt.Sprintf("Its page says only %.100q.", seen.placeholder))
	case height > maxHeight && r.seen.equalSteps >= loopSteps:
		f = conformance.AppFault(conformance.AppHeightLoop, "", "Each time that its frame grew, it reported %d pixels more, up to the host's maximum.", r.seen.growth)
	case height < 0 && overflows:
		f = conformance.AppFault(conformance.AppSizeNotReported, "", "Its content is %d pixels high. A host cannot know that, and gives the frame a height of its own choice.", seen.content)
	}
	return f
}

// nothingDrawn adds what the app was given.
func (r *Run) nothingDrawn(detail string) finding.Finding {
	f := conformance.AppFault(conformance.AppNothingDrawn, detail, "%s", detail)
	_, late := r.first(conformance.AppHandlerLate)
	switch result := r.seen.result; {
	case !result.Exists():
		f.Detail += " It got " + methodToolCancelled + " in place of a result."
		f.Fix = "Handle that notification, and show its reason."
	case late:
		f.Case, f.Fix = isEffect, "Set the handler for the result before connect()."
	case result.Get("isError").IsTrue():
		f.Detail += " The result has isError."
		f.Fix = "Show the text in the result's content when isError is true."
	case !result.Get("structuredContent").Exists():
		f.Detail += " The result has no structuredContent, which the app may be reading."
	}
	return f
}
