//go:build e2e

package console_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
)

// flawedServer accepts any Origin and has many tools with no description. Its answer to an unknown
// method waits for release.
func flawedServer(t *testing.T) (url string, release func()) {
	server := mcp.NewServer(&mcp.Implementation{Name: "Flawed", Version: "1"}, nil)
	for i := range 12 {
		server.AddTool(&mcp.Tool{Name: fmt.Sprintf("tool_%02d", i), InputSchema: map[string]any{"type": "object"}}, nil)
	}
	server.AddTool(&mcp.Tool{Name: "<img src=x onerror=alert(1)>", Description: "Odd.", InputSchema: map[string]any{"type": "object", "required": []string{"gone"}}}, nil)
	handler, released := demo.HandlerFor(server), make(chan struct{})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("no-such-method")) {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		r.Header.Del("Origin")
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	return listener.URL, sync.OnceFunc(func() { close(released) })
}

func TestConformancePageFollowsACheckAndShowsFailuresFirst(t *testing.T) {
	url, release := flawedServer(t)
	b := drive.StartConsole(t).Browser(t)
	c := b.Connect(url)
	b.Follow(".tabs a", "Conformance")
	b.Look("conformance-empty")
	b.Follow("#send", "Run the check")
	b.See("#progress", "unknown method")
	release()
	b.See(`#verdict[data-overall="fail"]`, "1 failure", "13 tools")
	order := drive.Eval[string](b, `[...document.querySelectorAll(".finding")].slice(0, 2).map((f) => f.dataset.code).join()`)
	if order != "tool-name-format,origin-accepted" {
		t.Errorf("the findings begin with %s; expected the one that breaks a client, and then the failure", order)
	}
	b.See(`.finding[data-code="tool-description-missing"]`, "tool_00", "7 more")
	if !b.Has(".place", "<img src=x") || b.Has("#check img", "") {
		t.Error("a tool's name did not stay text")
	}
	b.Click("#rules-transport summary", "")
	b.Look("conformance-fail")

	report, err := finding.Read(strings.NewReader(b.Fetch(c + "/conformance/report.json")))
	if err != nil || report.Summary.Failed != 1 {
		t.Errorf("the JSON report: %v, %v", report, err)
	}
	for extension, want := range map[string]string{"md": "**Overall: FAIL**", "xml": "<failure ", "txt": "Overall: FAIL\n"} {
		if !b.Has(`a[download][href$="report.`+extension+`"]`, "") || !strings.Contains(b.Fetch(c+"/conformance/report."+extension), want) {
			t.Errorf("the download as %s lacks %q", extension, want)
		}
	}
	b.Follow(`.finding[data-code="origin-accepted"] a`, "See the exchange")
	b.See("#work", "mcpscope.invalid")

	b.Open(c + "/conformance")
	b.Click(`input[value="tools"]`, "")
	b.Until(`!document.querySelector('input[value="tools"]').checked`)
	b.Follow("#send", "Check again")
	b.See("#rules-tools", "left out")
}

func TestACheckCanBeStopped(t *testing.T) {
	url, _ := flawedServer(t)
	b := drive.StartConsole(t).Browser(t)
	b.Open(b.Connect(url) + "/conformance")
	b.Follow("#send", "")
	b.See("#progress", "unknown method")
	b.Follow("#check button", "Stop")
	b.See("#verdict", "STOPPED", "so far")
	b.See(`.finding[data-code="tool-description-missing"]`)
	if b.Has(".finding.bad", "") {
		t.Error("stopping the check made it fail")
	}
	b.Look("conformance-stopped")
}

func TestTheSDKsWarningsHaveASectionOfTheirOwn(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	b.Open(b.Connect(peer.GoEverythingHTTP(t, false)) + "/conformance")
	b.Follow("#send", "")
	b.See("#verdict", "4 warnings from the SDK")
	b.See(`section[aria-label="Faults that break a client"] ~ section[aria-label="From the SDK, not your code"]`, "From the SDK, not your code", "Go SDK", "parse-error")
	if b.Has(`section[aria-label="Warnings"]`, "parse-error") || b.Has(`section[aria-label="Faults that break a client"]`, "parse-error") {
		t.Error("the SDK's warning is among the author's")
	}
	b.Look("conformance-sdk")
}

func TestACheckOfTheDemoPassesAndLeavesTheSessionAlone(t *testing.T) {
	b, c := openDemo(t)
	b.Open(c + "/conformance")
	b.Follow("#send", "")
	b.See(`#verdict[data-overall="pass"]`)
	b.Look("conformance-pass")
	call(b, c, "echo", "message", "still here")
	b.See("#result", "still here")
}

func TestACheckOfAFailedConnectionShowsTheDiagnosis(t *testing.T) {
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer locked.Close()
	b := drive.StartConsole(t).Browser(t)
	b.Open(b.Connect(locked.URL) + "/conformance")
	b.Follow("#send", "")
	b.See(`.finding[data-code="locked-out"]`, "No token was given")
	b.See("#check .notice", "OAuth diagnosis")
	b.Look("conformance-locked")
}
