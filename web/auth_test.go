package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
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

	kept := b.manager.Store
	sessions, err := kept.Sessions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var entries []*transcript.Entry
	for e, err := range kept.Entries(t.Context(), store.Filter{Owner: sessions[0].ID}) {
		if err != nil {
			t.Fatal(err)
		}
		entries = append(entries, e)
	}
	record, _, err := kept.Import(t.Context(), store.Connection{Owner: sessions[0].ID, Label: "file"}, transcript.All(entries))
	if err != nil {
		t.Fatal(err)
	}
	b.get("/c/"+record.ID+"/auth").has(`data-cause="pkce-no-s256"`, "nothing was sent").lacks(`id="sign-in"`, "Run again")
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
