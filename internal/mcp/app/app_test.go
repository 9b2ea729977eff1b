package app_test

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/rawjson"
)

func TestALinkNamesTheAppAndWhoMayCall(t *testing.T) {
	for meta, want := range map[string]app.Link{
		``:                                   {ForModel: true, ForApp: true},
		`{"ui":{"resourceUri":"ui://a"}}`:    {URI: "ui://a", ForModel: true, ForApp: true},
		`{"ui/resourceUri":"ui://a"}`:        {URI: "ui://a", ForModel: true, ForApp: true},
		`{"ui":{"resourceUri":"https://a"}}`: {ForModel: true, ForApp: true},
		`{"ui":{"resourceUri":"ui://new"},"ui/resourceUri":"ui://old"}`: {URI: "ui://new", ForModel: true, ForApp: true},
		`{"ui":{"visibility":["app"]}}`:                                 {ForApp: true},
		`{"ui":{"visibility":"model"}}`:                                 {ForModel: true},
		`{"ui":{"visibility":[]}}`:                                      {},
		`{"ui":{"visibility":null}}`:                                    {ForModel: true, ForApp: true},
	} {
		if got := app.LinkOf(rawjson.Value(meta)); got != want {
			t.Errorf("%s: got %+v, want %+v", meta, got, want)
		}
	}
}

func TestAPolicyAddsOnlyItsOriginsToTheDefault(t *testing.T) {
	policy, refusals := app.ReadPolicy(rawjson.Value(`{"connectDomains":["wss://live.example","https://a.example; script-src *","'unsafe-eval'",7],
		"resourceDomains":["https://*.cdn.example","https://a.example https://b.example"],"frameDomains":"https://video.example"}`))
	const resources = " https://*.cdn.example"
	want := "default-src 'none'; script-src 'self' 'unsafe-inline' 'report-sample'" + resources + "; style-src 'self' 'unsafe-inline'" + resources +
		"; img-src 'self' data:" + resources + "; media-src 'self' data:" + resources + "; font-src" + resources +
		"; connect-src wss://live.example; frame-src 'none'; base-uri 'self'; object-src 'none'; form-action 'none'"
	if policy.Header() != want {
		t.Errorf("got  %s\nwant %s", policy.Header(), want)
	}
	var refused []string
	for _, r := range refusals {
		refused = append(refused, r.Pointer)
	}
	if want := []string{"/connectDomains/1", "/connectDomains/2", "/connectDomains/3", "/resourceDomains/1", "/frameDomains"}; !slices.Equal(refused, want) {
		t.Errorf("refused %v, want %v", refused, want)
	}
}

func TestASourceAllowsWhatABrowserWould(t *testing.T) {
	for _, c := range []struct {
		source, address string
		want            bool
	}{
		{"https://cdn.example", "https://CDN.example:443/a.js", true},
		{"https://cdn.example", "http://cdn.example/a.js", false},
		{"https://cdn.example", "https://cdn.example:8443/", false},
		{"http://cdn.example", "https://cdn.example/", true},
		{"cdn.example", "https://cdn.example/", true},
		{"https://*.example", "https://a.b.example/", true},
		{"https://*.cdn.example", "https://cdn.example/", false},
		{"https://*.cdn.example", "https://othercdn.example/", false},
		{"http://localhost:*", "http://localhost:5173/", true},
		{"https://cdn.example/lib/", "https://cdn.example/lib/a.js", true},
		{"https://cdn.example/lib", "https://cdn.example/lib/a.js", false},
		{"https:", "https://any.example:1/", true},
		{"*", "https://any.example:1/", true},
		{"https://api.example", "wss://api.example/", false},
	} {
		source, err := app.ParseSource(c.source)
		u, _ := url.Parse(c.address)
		if err != nil || source.Allows(u) != c.want {
			t.Errorf("%s for %s: want %v (%v)", c.source, c.address, c.want, err)
		}
	}
}

func FuzzASourceIsOneWordOfAHeader(f *testing.F) {
	for _, seed := range []string{"https://a.example", "data:", "https://a.example/;x", "a,b", "https://\u212a.example/x", "a\n", "'self'", "http://*:*/%3b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		source, err := app.ParseSource(text)
		unsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`;,'"`, r) }
		if err == nil && (source.Text == "" || strings.ContainsFunc(source.Text, unsafe)) {
			t.Errorf("%q was accepted", text)
		}
	})
}

func TestAPageNamesWhatItsTagsLoad(t *testing.T) {
	page := app.ReadPage([]byte(`<link rel="Stylesheet" href=" a.css "><link rel=icon href=i.png><script>"<img src=no.png>"</script>
		<!-- <script src=old.js></script> --><template><img src=later.png></template><script type=application/json src=data.json></script>
		<IMG SRC="b.png"><script type=module src=c.js></script><script nomodule src=legacy.js></script><img src="#">
		<script type=module>// The SDK
		import { App, a as b } from "https://esm.example/apps"; /* too */ import*as z from'zod'
		const help = "import x from 'text'"</script>
		<script type=importmap>{}</script><script type=module>import "mapped"</script>`))
	want := []app.Load{{"style-src", "a.css", false}, {"img-src", "b.png", false}, {"script-src", "c.js", false},
		{"script-src", "https://esm.example/apps", false}, {"script-src", "zod", true}}
	if !slices.Equal(page.Loads, want) || !page.LoadsScript {
		t.Errorf("got %+v", page)
	}
}

const script = `<script src="/s.js"></script>`

func TestAScriptGoesInAfterTheDoctype(t *testing.T) {
	for page, want := range map[string]string{
		"<!DOCTYPE html>\n<p>":                   "<!DOCTYPE html>" + script + "\n<p>",
		"\ufeff\n<!-- a > b --><!doctype html>x": "\n<!-- a > b --><!doctype html>" + script + "x",
		"<p><!doctype html>":                     script + "<p><!doctype html>",
		"<!doctype html":                         script + "<!doctype html",
		"":                                       script,
	} {
		if got := string(app.WithScript([]byte(page), "/s.js")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzAScriptChangesNothingElse(f *testing.F) {
	for _, seed := range []string{"<!doctype html><p>", " <!--", "<!", "\x00<!DOCTYPE>"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		app.ReadPage(page)
		rest := bytes.Replace(app.WithScript(page, "/s.js"), []byte(script), nil, 1)
		if !bytes.Contains(page, []byte(script)) && !bytes.Equal(rest, bytes.TrimPrefix(page, []byte("\ufeff"))) {
			t.Errorf("%q became %q", page, rest)
		}
	})
}
