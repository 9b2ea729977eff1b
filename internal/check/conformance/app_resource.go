package conformance

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// AppRead is the reading of an app's resource.
type AppRead struct {
	URI       string
	Result    mcp.Result
	Err       error
	Resources *mcp.List // the server's; may be nil
	Limits    limit.Limits
}

// AppDocument is an app that a host can run.
type AppDocument struct {
	app.Resource
	HTML   []byte
	Policy app.Policy
}

// JudgeAppResource returns the faults of an app's resource, and the app unless a fault keeps hosts from running it.
func JudgeAppResource(read AppRead) (*AppDocument, []finding.Finding) {
	s := &ruleState{entries: read.Result.Entries}
	document, runs := judgeAppResource(s, read)
	if !runs {
		return nil, s.found
	}
	return &document, s.found
}

const appContentPointer = "/result/contents/0"

func judgeAppResource(s *ruleState, read AppRead) (d AppDocument, runs bool) {
	s.subject = read.URI
	var listed mcp.Item
	if read.Resources != nil {
		listed, _ = read.Resources.Find(read.URI)
	}
	d.Resource = app.ReadResource(read.Result.Value, listed.Raw)
	if crossed, ok := errors.AsType[*limit.Error](read.Err); ok {
		s.appFault(AppTooLarge, "", "It was not read: %v.", crossed)
		return d, false
	}
	if read.Err != nil || d.Count == 0 {
		reportMissingApp(s, read, listed)
		return d, false
	}
	if !judgeAppType(s, d.Resource) {
		return d, false
	}
	if size, most := int64(d.Size()), read.Limits.AppBytes; size > most {
		s.appFault(AppTooLarge, "", "Its HTML has %s: %v.", limit.Bytes(size), &limit.Error{What: "that is more", Limit: limit.Bytes(most), Setting: "app_bytes"})
		return d, false
	}
	var err error
	d.HTML, err = d.Bytes()
	page := app.ReadPage(d.HTML)
	switch {
	case !d.Text.Exists() && !d.Data.Exists():
		s.appFault(AppResourceInvalid, appContentPointer, "The content has neither text nor blob as a string.")
	case err != nil:
		s.appFault(AppResourceInvalid, appContentPointer+"/blob", "blob is not valid Base64. HTML as it is belongs in text.")
	case !page.HasTags:
		s.appFault(AppResourceInvalid, appContentPointer, "The content has no HTML tag. It is %q.", s.truncate(string(limit.Start(d.HTML, longestSecret)), valueLength))
	default:
		if d.Count > 1 {
			s.appFault(AppResourceInvalid, "/result/contents", "There are %d contents. Some hosts refuse more than one, and this one runs the first.", d.Count).Status = finding.Warn
		}
		d.Policy = judgeAppPolicy(s, d.Resource, read.Result.Value)
		judgeAppPage(s, d, page)
		return d, true
	}
	return d, false
}

func reportMissingApp(s *ruleState, read AppRead, listed mcp.Item) {
	got := "a result with no contents"
	if read.Err != nil {
		got = strings.TrimSuffix(s.truncate(read.Err.Error(), 2*valueLength), ".")
	}
	f := s.appFault(AppResourceMissing, "", "resources/read of %s gave: %s.", s.truncate(read.URI, valueLength), got)
	if _, refused := errors.AsType[*jsonrpc.Error](read.Err); read.Err != nil && !refused {
		f.Fix = "The server did not answer, so the resource may well exist. Read it under Resources, or with \"mcpscope read\", to see the cause."
		return
	}
	if listed.Raw.Exists() {
		f.Fix = "The server lists this resource, so look at the code that reads it. If that opens a file, check that the file is built, " +
			"and that its path does not depend on the current folder."
		return
	}
	if read.Resources == nil {
		return
	}
	apps := slices.DeleteFunc(read.Resources.Keys(), func(uri string) bool { return !strings.HasPrefix(uri, app.Scheme) })
	if len(apps) == 1 {
		f.Expected, f.Found = s.truncate(apps[0], valueLength), s.truncate(read.URI, valueLength)
	} else if nearest := suggest.Nearest(read.URI, apps); nearest != "" {
		f.Expected, f.Found = s.truncate(nearest, valueLength), s.truncate(read.URI, valueLength)
	}
	if f.Expected != "" {
		f.Detail += " The server does list " + f.Expected + "."
	}
}

// judgeAppType reports whether a host would run the resource.
func judgeAppType(s *ruleState, r app.Resource) bool {
	const pointer = appContentPointer + "/mimeType"
	var f *finding.Finding
	switch {
	case r.MIMEType == mcp.AppMIMEType:
		return true
	case app.MeansAppType(r.MIMEType):
		f = s.appFault(AppMIMEType, pointer, "Hosts that compare the type as text show no app.")
		f.Status = finding.Warn
	case strings.Contains(r.MIMEType, "+skybridge"):
		f = s.appFault(AppOtherHost, pointer, "The MIME type is ChatGPT's. Other hosts show no app.")
	default:
		f = s.appFault(AppMIMEType, pointer, "Hosts run only a resource of the type %s.", mcp.AppMIMEType)
	}
	f.Expected, f.Found = mcp.AppMIMEType, cmp.Or(s.truncate(r.MIMEType, valueLength), "(none)")
	return f.Status == finding.Warn
}

// maxPolicyFaults bounds the findings about the entries of one policy, and about its members.
const maxPolicyFaults = 10

func judgeAppPolicy(s *ruleState, r app.Resource, result rawjson.Value) app.Policy {
	const metaPointer = appContentPointer + "/_meta"
	const cspPointer = metaPointer + "/ui/csp"
	csp, meta := r.UI.Get("csp"), r.Raw.Get("_meta")
	policy, refusals := app.ReadPolicy(csp)
	for _, refusal := range refusals[:min(len(refusals), maxPolicyFaults)] {
		s.appFault(AppPolicyInvalid, cspPointer+refusal.Pointer, "%s %s. It was left out.", s.show(refusal.Value), refusal.Why)
	}
	var names []string
	for _, field := range app.Fields() {
		names = append(names, string(field))
	}
	misplaced := func(pointer, format string, args ...any) {
		s.appFault(AppMetaMisplaced, pointer, format, args...).Status = finding.Warn
	}
	unknown := 0
	for key := range csp.Members() {
		if !slices.Contains(names, key) && unknown < maxPolicyFaults {
			unknown++
			misplaced(schema.Child(cspPointer, key), "Hosts ignore %q in csp. They read %s.", s.truncate(key, valueLength), cmp.Or(suggest.Nearest(key, names), strings.Join(names, ", ")))
		}
	}
	if csp.Exists() {
		return policy
	}
	for _, place := range []struct {
		pointer string
		value   rawjson.Value
	}{
		{metaPointer + "/csp", meta.Get("csp")},
		{schema.Child(metaPointer, "ui/csp"), meta.Get("ui/csp")},
		{schema.Child(metaPointer, "openai/widgetCSP"), meta.Get("openai/widgetCSP")},
		{metaPointer + "/ui/connectDomains", r.UI.Get("connectDomains")},
		{metaPointer + "/ui/resourceDomains", r.UI.Get("resourceDomains")},
		{appContentPointer + "/meta/ui/csp", r.Raw.Get("meta").Get("ui").Get("csp")},
		{"/result/_meta/ui/csp", result.Get("_meta").Get("ui").Get("csp")},
	} {
		if place.value.Len() > 0 {
			misplaced(place.pointer, "The policy is at %s. Hosts read it at %s, so they allow no origin.", place.pointer, cspPointer)
		}
	}
	return policy
}
