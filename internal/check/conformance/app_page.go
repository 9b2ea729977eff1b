package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// importKeyword shows that a module may bring the handshake from elsewhere.
var importKeyword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`import\b`) })

func judgeAppPage(s *ruleState, d AppDocument, page app.Page) {
	base, _ := url.Parse(page.Base)
	reported := map[finding.Key]bool{}
	for _, load := range page.Loads {
		u, err := url.Parse(load.Address)
		if err != nil {
			continue
		}
		if base != nil && base.Host != "" {
			u = base.ResolveReference(u)
		}
		if u.Scheme == "" && u.Host != "" {
			u.Scheme = "https" // as that of hosts
		}
		var f finding.Finding
		switch {
		case load.IsPackage:
			f = AppRelativeLoad(load.Directive, load.Address)
			f.Detail = fmt.Sprintf("A module imports the package %.200q by its name, which only a bundler or an import map can resolve.", load.Address)
		case u.Scheme == "" && load.Directive != "base-uri":
			f = AppRelativeLoad(load.Directive, load.Address)
		case u.Host != "" && !d.Policy.Allows(app.FieldOf(load.Directive), u):
			f = AppBlockedLoad(d.Policy, load.Directive, u.String())
		default:
			continue
		}
		f.Entries = s.entries
		if !reported[f.Key()] {
			reported[f.Key()], s.found = true, append(s.found, f)
		}
	}
	other := OtherAppAPI(d.HTML)
	switch {
	case !page.HasScript:
		s.appFault(AppNotInitialized, "", "Its HTML has no script that a browser runs. Some hosts keep the frame hidden until the app has initialized.")
	case page.LoadsScript || bytes.Contains(d.HTML, []byte("ui/initialize")) || importKeyword().Match(d.HTML):
	case other != "":
		s.appFault(AppOtherHost, "", "Its script uses %s, and does not mention ui/initialize.", other)
	default:
		s.appFault(AppNotInitialized, "", "This is a guess from its HTML: no script there mentions ui/initialize.").Status = finding.Warn
	}
}

// OtherAppAPI names the API of another host that a script, a message or the text of an error shows, or returns "".
func OtherAppAPI(text []byte) string {
	mentions := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
	}
	switch {
	case mentions("window.openai", "openai:set_globals", "openai is not defined"):
		return "window.openai, which only ChatGPT has"
	case mentions("ui-lifecycle-iframe-", "ui-size-change", "ui-request-render-data"):
		return "the messages of MCP-UI, which came before MCP Apps"
	}
	return ""
}

// AboutScript is the Case of a finding about the load of a script.
const AboutScript = "script"

func loadKind(directive string) string {
	kind, _, _ := strings.Cut(directive, "-")
	return kind
}

// loadFault returns a finding about a load. Its format takes the name of what is loaded.
func loadFault(code, place, format, directive, address string) finding.Finding {
	kind := loadKind(directive)
	nouns := map[string]string{"script": "the script", "style": "the style sheet", "img": "the image", "font": "the font", "media": "the sound or video",
		"connect": "the request to", "frame": "the frame", "base": "the base URL", "worker": "the worker"}
	f := AppFault(code, place, format, cmp.Or(nouns[kind], "the load of")+" "+limit.Text(address, valueLength))
	f.Case = kind
	if kind == "img" || kind == "font" || kind == "media" {
		f.Status = finding.Warn // an app can work without these
	}
	return f
}

// AppRelativeLoad returns the finding for a file that an app looks for beside its HTML.
func AppRelativeLoad(directive, address string) finding.Finding {
	// A browser reports the address that it has resolved, so the name is all that stays the same.
	path, _, _ := strings.Cut(address, "?")
	f := loadFault(AppRelativeURL, path[strings.LastIndexByte(path, '/')+1:], "A host has only the HTML, so it cannot serve %s.", directive, address)
	if f.Case == "connect" {
		f.Fix = "Call a tool for the data. Or give the request a full URL, and declare that origin in connectDomains."
	}
	return f
}

// AppFailedLoad returns the finding for a file that the policy allows, and that did not come.
func AppFailedLoad(directive string, u *url.URL) finding.Finding {
	return loadFault(AppLoadFailed, loadKind(directive)+" "+target.Origin(u), "The browser failed to load %s. It does not tell a page why, but its own network panel shows that.", directive, u.String())
}

// AppBlockedLoad returns the finding for something that a policy blocks, with the line that would allow it.
// address is a URL, or a browser's word for one: "eval", "data" or "blob".
func AppBlockedLoad(policy app.Policy, directive, address string) finding.Finding {
	field, origin := app.FieldOf(directive), ""
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		origin = target.Origin(u)
	} else if scheme, _, _ := strings.Cut(address, ":"); scheme == "data" || scheme == "blob" {
		origin, address = scheme+":", "at a "+scheme+": URL"
	}
	f := loadFault(AppLoadBlocked, loadKind(directive)+" "+cmp.Or(origin, address), "It blocks %s.", directive, address)
	switch {
	case address == "eval" || address == "wasm-eval":
		f.Status, f.Case = finding.Warn, ""
		f.Detail = "It blocks eval, new Function and WebAssembly, one of which the app has tried."
		f.Fix = "No line of _meta.ui.csp allows these. Some hosts do and others do not, so build the app without them."
	case field == "" || origin == "":
		f.Fix = "No line of _meta.ui.csp allows this. Call a tool, or send ui/open-link."
	default:
		f.Fix = "Put the line above in _meta.ui.csp of the content that resources/read returns."
		f.Excerpt = fmt.Sprintf("%q: %s", field, rawjson.Strings(append(policy.Texts(field), limit.Text(origin, valueLength))))
		if strings.HasSuffix(origin, ":") {
			f.Notes = []string{"The specification speaks only of origins here, so not every host takes " + origin}
		}
	}
	return f
}
