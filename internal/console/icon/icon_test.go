package icon_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/icon"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
)

func with(source string) rawjson.Value { return fmt.Appendf(nil, `{"icons":[{"src":%q}]}`, source) }

func TestOnlyAnInlineOrOwnIconThatIsNoSVGIsShown(t *testing.T) {
	own, process := icon.NewCache("https://server.test/mcp", nil), icon.NewCache("", nil)
	for source, want := range map[string]bool{
		"https://server.test/a.png": true, "data:image/png;base64,AA==": true,
		"https://tracker.test/a.png": false, "http://server.test/a.png": false, "/a.png": false,
		"https://server.test/a.svg": false, "data:image/svg+xml;base64,AA==": false, "data:text/html;base64,AA==": false,
	} {
		if own.Has(with(source)) != want || process.Has(with(source)) != (want && source[0] == 'd') {
			t.Errorf("%s: %t for a URL, %t for a process", source, own.Has(with(source)), process.Has(with(source)))
		}
	}
	if own.Has([]byte(`{"icons":[{"src":"https://server.test/a","mimeType":"image/svg+xml"}]}`)) || (*icon.Cache)(nil).Has(with("data:image/png;base64,AA==")) {
		t.Error("an SVG by its type, or an icon of a recording, is shown")
	}
	if image, err := process.Get(t.Context(), with("data:image/png;base64,aWNvbg==")); string(image) != "icon" {
		t.Errorf("%q, %v", image, err)
	}
}

func TestAnIconIsFetchedOnceWithNoCredentialsAndNoRedirect(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusFound)
		fmt.Fprint(w, r.URL.Path, r.Header.Get("Authorization"))
	}))
	defer server.Close()
	conn := connecttest.To(t, connect.Profile{Target: target.Target{URL: server.URL, Header: http.Header{"Authorization": {"Bearer typed"}}}})
	cache := icon.NewCache(server.URL, conn.Options().HTTP)
	for range 2 {
		if image, err := cache.Get(t.Context(), with(server.URL+"/a.png")); string(image) != "/a.png" || requests.Load() != 1 {
			t.Errorf("%q, %v after %d requests", image, err, requests.Load())
		}
	}
	for i := range 100 {
		_, _ = cache.Get(t.Context(), with(fmt.Sprint(server.URL, "/", i)))
	}
	if requests.Load() != 64 {
		t.Errorf("a server had %d icons fetched", requests.Load())
	}
}
