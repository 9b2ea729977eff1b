package demo_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/suite"
	client "mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

// To accept a new reply: mcpscope test internal/demo/testdata/demo.yaml --update
func TestTheDemoPassesItsTestFile(t *testing.T) {
	const path = "testdata/demo.yaml"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := suite.Parse(path, text)
	if err != nil {
		t.Fatal(err)
	}
	snapshots, err := suite.ReadSnapshots(suite.SnapshotPath(path))
	if err != nil {
		t.Fatal(err)
	}
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		server := httptest.NewServer(demo.Handler())
		t.Cleanup(server.Close)
		conn := connecttest.Inspected(t, client.Profile{Target: target.Target{URL: server.URL}, Revision: revision}, conformance.NewInspector())
		report := suite.Combine(suite.Run(t.Context(), file, conn, suite.Options{Snapshots: snapshots}))
		if report.Overall != finding.Pass || report.Summary.Passed != len(file.Tests) {
			var shown strings.Builder
			_ = report.Write(&shown, finding.Text, finding.Options{})
			t.Error(shown.String())
		}
	}
}
