package apps

import (
	"fmt"
	"net/url"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/rawjson"
)

// A report of a load has its "directive" and its "address". It is "own" if that is on the app's own origin, which means that
// the app has written a relative URL.

func (r *Run) noteBlockedLoad(report rawjson.Value) {
	directive, address := report.Get("directive").Text(), report.Get("address").Text()
	f := conformance.AppBlockedLoad(r.status.Policy, directive, address)
	u, err := url.Parse(address)
	switch {
	case directive == "form-action":
		f = conformance.AppFault(conformance.AppFeatureBlocked, "form", "It submitted a form, which a sandboxed frame cannot do.")
		f.Fix = "Call preventDefault() in the form's submit handler, and call a tool there."
	case report.Get("ownPolicy").IsTrue():
		f.Detail = fmt.Sprintf("A meta element in the app's HTML has a policy of its own, whose %.50s blocks %.200s.", directive, address)
		f.Fix, f.Excerpt = "Remove that element. A host applies the policy in _meta.ui.csp.", ""
	case report.Get("own").IsTrue():
		f = conformance.AppRelativeLoad(directive, address)
	case err != nil || u.Host == "":
	case r.isConsole(u):
		f.Fix, f.Excerpt = "This is an address of the console, which no policy can allow.", ""
	case r.status.Policy.Allows(app.FieldOf(directive), u):
		// A browser does not tell a page where a redirect has led.
		f.Detail = fmt.Sprintf("It allows %.300s, and yet the browser has blocked that. So the URL probably redirects to another origin.", address)
		f.Fix, f.Excerpt = "Open the URL in a tab, and declare the origin that it leads to as well.", ""
	}
	r.status.Findings = slices.DeleteFunc(r.status.Findings, func(old finding.Finding) bool {
		return old.Code == conformance.AppLoadFailed && old.Subject == f.Subject
	})
	r.report(report, f)
}

func (r *Run) isConsole(u *url.URL) bool {
	source, err := app.ParseSource(u.Scheme + "://" + u.Host)
	return err == nil && r.opts.ReachesConsole(source)
}

// noteFailedLoad leaves out a load that the policy has blocked, since that has its own report.
func (r *Run) noteFailedLoad(report rawjson.Value) {
	directive, address := report.Get("directive").Text(), report.Get("address").Text()
	u, err := url.Parse(address)
	switch {
	case report.Get("own").IsTrue():
		r.report(report, conformance.AppRelativeLoad(directive, address))
	case address == "" && r.missingScript() == "":
		f := conformance.AppFault(conformance.AppLoadFailed, "import", "A module in the HTML did not run, because one of its imports did not load.")
		f.Case = conformance.AboutScript
		r.report(report, f)
	case err == nil && r.status.Policy.Allows(app.FieldOf(directive), u):
		f := conformance.AppFailedLoad(directive, u)
		if !r.knows(finding.Finding{Code: conformance.AppLoadBlocked, Subject: f.Subject}) {
			r.report(report, f)
		}
	}
}
