package web_test

import "testing"

func TestAServersNameCannotReverseThePage(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, map[string]string{"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{},` +
		`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"a\u202eb\u2067c","version":"1"}}}`}, nil))
	b.get(connection).has(`<h1>a\u202eb\u2067c</h1>`, `"chip-label">a\u202eb\u2067c<`).lacks("\u202e")
	b.get("/").lacks("\u202e")
	b.get("/transcript").lacks("\u202e")
}
