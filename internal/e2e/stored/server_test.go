package stored

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"mcpscope/internal/e2e/peer"
)

// proxyToDemo starts a demo server, and returns a handler that passes requests on to it.
func (f *folder) proxyToDemo(modify func(*http.Response) error) http.Handler {
	f.Helper()
	address := peer.FreeAddress(f)
	peer.Serve(f, address, []string{peer.Binary(f, "mcpscope"), "demo", "--listen", address}, "MCPSCOPE_DATA_DIR="+f.TempDir())
	proxy := &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: address}) },
		ModifyResponse: modify,
		ErrorLog:       log.New(io.Discard, "", 0), // clients close their streams when they exit
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// net/http closes a request's body when the answer starts, which would cut off a request still being passed on.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	})
}

// serve returns the origin of a new server.
func (f *folder) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	return server.URL
}

// breakTools puts the two faults of baseline.json into a list of tools. The length stays the same.
func breakTools(response *http.Response) error {
	if response.Request.Header.Get("Mcp-Method") != "tools/list" {
		return nil
	}
	defer response.Body.Close()
	list, err := io.ReadAll(response.Body)
	faults := strings.NewReplacer(`"name":"echo"`, `"name":"ec o"`, `"type":"boolean"`, `"type":"logical"`)
	response.Body = io.NopCloser(strings.NewReader(faults.Replace(string(list))))
	return err
}
