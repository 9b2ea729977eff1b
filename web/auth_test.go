package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/demo/demoauth"
)

func TestRecordingIsDiagnosedWithItsServerGone(t *testing.T) {
	handler, err := demoauth.Handler(demoauth.Options{Break: "pkce-no-s256"})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	b := start(t, "").browser()
	b.post("/connect", "target", server.URL+"/mcp").has(`data-cause="pkce-no-s256"`)
	server.Close()

	upload, _ := http.NewRequest(http.MethodPost, b.URL+"/recordings", strings.NewReader(b.get("/transcript.har").html))
	b.get(b.do(upload).path+"/auth").has(`data-cause="pkce-no-s256"`, "nothing was sent").lacks(`id="sign-in"`, "Run again")
}

func TestAFileWithoutTokensIsNotAllClear(t *testing.T) {
	handler, err := demoauth.Handler(demoauth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	b := start(t, "").browser()
	b.post("/connect", "target", server.URL+"/mcp")

	ours := b.get("/transcript.har").html
	upload, _ := http.NewRequest(http.MethodPost, b.URL+"/recordings", strings.NewReader(ours))
	b.do(upload).has("no broken link")
	sanitized := strings.NewReplacer(`"_mcpscope"`, `"_other"`, `"Authorization"`, `"X-Other"`).Replace(ours)
	upload, _ = http.NewRequest(http.MethodPost, b.URL+"/recordings", strings.NewReader(sanitized))
	recording := b.do(upload)
	recording.has("cannot be judged from this file").lacks("no broken link")
	b.get(recording.path+"/auth").has("cannot be judged from this file", "sensitive data").lacks("diagnosis good")
}

func TestServersWordsStayTextOnTheAuthPage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			w.Header().Set("WWW-Authenticate", `Bearer realm="<i>challenge</i>"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = w.Write([]byte(strings.ReplaceAll(`{"resource":"<i>resource</i>","authorization_servers":["BASE"],"issuer":"BASE",
			"authorization_endpoint":"javascript:<i>endpoint</i>"}`, "BASE", "http://"+r.Host)))
	}))
	defer server.Close()
	auth := start(t, "").browser().post("/connect", "target", server.URL+"/mcp")
	auth.has("<i>challenge</i>", "<i>resource</i>", "<i>endpoint</i>").lacks("<i>", `href="javascript`)
}
