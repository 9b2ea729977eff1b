package workspace_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/store"
)

func TestOneCheckRunsAtATimeAndEndsWithItsConnection(t *testing.T) {
	stuck := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-stuck }))
	defer server.Close()
	defer close(stuck)
	kept, err := store.OpenMemory(store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer kept.Close()
	settings := &config.Config{Settings: config.Default()}
	manager := workspace.NewManager(workspace.Options{Settings: settings, Store: kept, Log: slog.New(slog.DiscardHandler)})
	defer manager.Close()
	var connections [2]*workspace.Connection
	for i := range connections {
		if connections[i], err = manager.Workspace("browser").Connect(connect.Profile{Target: target.Target{URL: server.URL}}); err != nil {
			t.Fatal(err)
		}
	}
	first, second := connections[0], connections[1]

	if err := first.StartCheck(t.Context(), nil, time.Millisecond); err != nil || !first.Check().Running {
		t.Fatalf("the check is not running: %v", err)
	}
	if err := second.StartCheck(t.Context(), nil, 0); !errors.Is(err, workspace.ErrChecking) {
		t.Errorf("a second check: %v", err)
	}
	first.Disconnect()
	if check := first.Check(); check.Running || check.Report.Overall != finding.Fail {
		t.Errorf("after the disconnect: %+v", check)
	}
	if err := first.StartCheck(t.Context(), nil, 0); !errors.Is(err, workspace.ErrNotOpen) {
		t.Errorf("a check of an ended connection: %v", err)
	}
}
