package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/wire/rawjson"
)

func (b *browser) echo(connection, text string) page {
	return b.call(connection, "echo", rawjson.Object(rawjson.M("message", rawjson.String(text))).String())
}

func TestJSONInATextBlockIsReadWithoutScript(t *testing.T) {
	b := start(t, "").browser()
	const text = `{"id": 9007199254740993, "<b>":"<i>", "rows":[{"n":1.10},{"n":2}], "inner":"{\"deep\":1e400}"}`
	call := b.echo(b.connect("demo", "plain"), text).has(`role="tree"`, "9007199254740993", "JSON text, 1 key", "about 24 tokens").lacks("<b>", "<i>")
	part := "?part=block-0&"
	b.get(call.path + "/viewer" + part + "view=tree&view=text").has(text)
	b.get(call.path+"/viewer"+part+"view=table").has("1.10", "2 rows", ".rows")
	b.get(call.path+"/viewer"+part+"find=DEEP").has(".inner | fromjson | .deep", "1 match")
	b.get(call.path + "/viewer" + part + "view=text&jq=" + url.QueryEscape(".id + 1, .rows[0].n")).has("9007199254740994\n1.10\n")
	b.get(call.path + "/viewer" + part + "jq=empty").has("The filter gives no value")
	b.get(call.path + part + "jq=" + url.QueryEscape(".rows | <b>")).has("At column 9").lacks("<b>")
	b.get(call.path+part+"jq="+url.QueryEscape(".id.x")).has("viewer-error", "object but got").status(http.StatusOK)
	for query, want := range map[string]string{"at=0": "9007199254740993", "at=1": "<i>", "at=1&path=true": `.["<b>"]`, "at=3.0": "1e400", "": text} {
		if got := b.get(call.path + "/value" + part + query); got.html != want || !strings.HasPrefix(got.Header.Get("Content-Disposition"), "attachment") {
			t.Errorf("%s: got %q, want %q as an attachment", query, got.html, want)
		}
	}
	for _, query := range []string{part + "at=9", "?part=block-7", "?part=structured", "?part=other"} {
		b.get(call.path + "/value" + query).status(http.StatusNotFound)
		b.get(call.path + query + "&jq=.&from=99999999&sort=x").status(http.StatusOK)
	}
}

func TestRenderedMarkdownRunsNothingAndLoadsNothing(t *testing.T) {
	b := start(t, "").browser()
	call := b.echo(b.connect("demo", "plain"), "# Title\n\n<script>alert(1)</script>\n\nText <img src=x onerror=alert(1)> ![chart](https://a.example/a.png)\n"+
		"[one](javascript:alert(1)) [two](/sign-out) [three](//a.example) [four](&#106;avascript:x) <mailto:a@b.example> <javascript:x>\n"+
		"[five](https://a.example/\"onclick=\"x 'a\"title') [![six](data:image/png,x)](https://a.example/b)\n\n```\"><script>\ncode\n```\n\n|a|\n|-:|\n|1|\n")
	rendered := b.get(call.path+"/viewer?part=block-0&view=markdown").has("<h1>Title</h1>", "<script>alert(1)</script>", "Image, not loaded: chart", "<table>")
	rendered.lacks("<script", "<img", " style=", ` onclick=`, `"onclick`)
	for _, link := range regexp.MustCompile(`(?:href|src)="([^"]*)"`).FindAllStringSubmatch(rendered.html, -1) {
		if !strings.HasPrefix(link[1], "https://a.example/") {
			t.Errorf("there is a link to %s", link[1])
		}
	}
}

func TestAnyTwoCallsCanBeCompared(t *testing.T) {
	console := start(t, "")
	b := console.browser()
	id := func(call page) string { return call.path[strings.LastIndex(call.path, "/")+1:] }
	older, newer := id(b.echo(b.connect("demo", "plain"), `{"a":1,"b":2}`)), id(b.echo(b.connect("demo", "plain"), `{"a":1,"b":3}`))
	offered := b.get("/compare?entry=" + newer).find(`href="(/compare\?[^"]*)"`)
	for _, link := range []string{offered, "/compare?entry=" + newer + "&entry=" + older} {
		if got := b.get(link).has("/arguments/message/b", "/result/content/0/text/b").find(`<del[^>]*><mark>(.)`); got != "2" {
			t.Errorf("%s: the older value is %s", link, got)
		}
	}
	b.get("/compare?entry="+older+"&entry="+older).has("The request is the same", "The reply is the same")
	c := b.connect("demo", "plain")
	b.echo(c, "tells them apart")
	b.get("/compare?entry=" + id(b.echo(c, "the other"))).has("tells them apart")
	b.get("/compare").status(http.StatusBadRequest).has("two calls")
	console.browser().get(offered).status(http.StatusNotFound)
}

func TestTheToolsFilterSearchesParameters(t *testing.T) {
	b := start(t, "").browser()
	c := b.connect("target", scripted(t, map[string]string{"tools/list": `{"tools":[{"name":"plain","description":"Has a type.","inputSchema":{"type":"object"}},
		{"name":"ship","inputSchema":{"type":"object","properties":{"to":{"$ref":"#/$defs/a"}},"$defs":{"a":{"properties":{"zip":{"type":"string","description":"Postal code"}}}}}}]}`}, nil))
	items := func(query string) page {
		p := b.get(c + "/tools?q=" + query)
		p.html = p.find(`(?s)id="items"(.*?)</nav>`)
		return p
	}
	items("zip").has("ship", "Parameter zip: Postal code").lacks("plain")
	items("ship+POSTAL").has("Parameter zip")
	items("type").has("plain").lacks("ship")
}

func TestAKeyThatComesTwiceIsMarkedAndAPathHasNoComment(t *testing.T) {
	b := start(t, "").browser()
	call := b.echo(b.connect("demo", "plain"), `{"a":1,"a":2,"rows":[{"n":1},{"n":2}]}`)
	if n := strings.Count(call.html, "overridden by a later key"); n != 1 {
		t.Errorf("%d rows are marked", n)
	}
	if got := b.get(call.path + "/value?part=block-0&at=1&path=true&jq=" + url.QueryEscape(".rows[] # all")).html; got != "[.rows[]] | .[1]" {
		t.Errorf("the path is %q", got)
	}
	b.get(call.path + "/viewer?part=block-0&view=table&sort=n&from=9223372036854775807").status(http.StatusOK)
}
