package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/wire/rawjson"
)

const (
	anyInput  = `"inputSchema":{"type":"object"}`
	cacheable = `"resultType":"complete","ttlMs":0,"cacheScope":"private",`
)

const awkwardTools = `{` + cacheable + `"tools":[
{"name":"escapes","description":"Clears \u001b[2J the screen","inputSchema":{"type":"object"}},
{"name":"exact",` + anyInput + `},{"name":"large",` + anyInput + `},{"name":"hang",` + anyInput + `},
{"name":"structured",` + anyInput + `},{"name":"pictures",` + anyInput + `},{"name":"mirror",` + anyInput + `},
{"name":"bad_header","inputSchema":{"type":"object","properties":{"a":{"type":"string","x-mcp-header":"no spaces"}}}}]}`

// startAwkward serves what no SDK would. At /locked it wants a token, and with ?careless its handshake and
// its lists lack their cache hints.
func startAwkward(t testing.TB) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/locked" && r.Header.Get("Authorization") != "Bearer open-sesame" {
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		request, _ := rawjson.Parse(body, 0)
		params := request.Get("params")
		member := `"result":`
		switch request.Get("method").Text() {
		case "server/discover":
			member += `{` + cacheable + `"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"awkward","version":"1"}},
"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"resources":{},"prompts":{}}}`
		case "tools/list":
			member += awkwardTools
		case "prompts/list":
			member += `{` + cacheable + `"prompts":[{"name":"still_here"}]}`
		case "tools/call":
			if params.Get("name").Text() == "hang" {
				<-r.Context().Done()
				return
			}
			if params.Get("name").Text() == "dump" {
				http.Error(w, fmt.Sprint(r.URL.Query(), r.Header), http.StatusInternalServerError)
				return
			}
			member += strings.TrimSuffix(awkwardResult(params), "}") + `,"resultType":"complete"}`
		default:
			member = `"error":{"code":-32603,"message":"the disk is on fire"}`
		}
		if r.URL.Query().Has("careless") {
			member = strings.Replace(member, `"ttlMs":0,`, "", 1)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id"), strings.ReplaceAll(member, "\n", ""))
	}))
	t.Cleanup(server.Close)
	return server
}

func awkwardResult(params rawjson.Value) string {
	text := func(s string) string {
		return `{"content":[{"type":"text","text":` + rawjson.String(s).String() + `}]}`
	}
	switch params.Get("name").Text() {
	case "escapes":
		return text("a\x1b]0;title\x07b")
	case "large":
		lines, _ := params.Get("arguments").Get("lines").Int()
		return `{"content":[{"type":"text","text":"` + strings.Repeat(strings.Repeat("é", 49)+` \n`, int(lines)) + `"}]}`
	case "structured":
		return `{"structuredContent":{"n":9007199254740993}}`
	case "pictures":
		return `{"content":[{"type":"image","mimeType":"image/png","data":"b25lCg=="},{"type":"text","text":"between"},{"type":"audio","data":"dHdvCg"}]}`
	case "mirror":
		return text(params.String())
	}
	return `{"z": 9007199254740993,"content":[{"type":"text","text":" no line end "}]}`
}
