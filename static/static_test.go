package static_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"mcpscope/static"
)

func get(path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	static.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestTheStyleSheetsAreOneFileThatStartsWithTheBase(t *testing.T) {
	base, baseErr := os.ReadFile("base.css")
	auth, authErr := os.ReadFile("auth.css")
	sheet := get(static.Path() + "/app.css").Body.String()
	if baseErr != nil || authErr != nil || !strings.HasPrefix(sheet, string(base)) || strings.Count(sheet, string(auth)) != 1 {
		t.Errorf("%v, %v: %.200s", baseErr, authErr, sheet)
	}
}

func TestOnlyThePathOfThisVersionMayBeCached(t *testing.T) {
	for path, cached := range map[string]bool{static.Path() + "/main.js": true, "/static/older/main.js": false} {
		w := get(path)
		if w.Code != http.StatusOK || strings.Contains(w.Header().Get("Cache-Control"), "immutable") != cached {
			t.Errorf("%s: %d, %v", path, w.Code, w.Header())
		}
	}
	if w := get(static.Path() + "/static.go"); w.Code != http.StatusNotFound {
		t.Errorf("a file that is no asset: %d", w.Code)
	}
}
