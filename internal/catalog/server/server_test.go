//go:build unix

package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/catalog"
	"mcpscope/internal/catalog/scan"
	"mcpscope/internal/catalog/server"
	"mcpscope/internal/catalog/settings"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// connect serves a catalog of the commands tool000, tool001 and so on.
func connect(t *testing.T, commands int) *mcp.ClientSession {
	folder := t.TempDir()
	for i := range commands {
		must(0, os.WriteFile(filepath.Join(folder, fmt.Sprintf("tool%03d", i)), nil, 0o700))
	}
	c := catalog.New(settings.Settings{Path: scan.Path{Folders: []string{folder}}, PageSize: 100})
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- server.Run(context.Background(), c, in, out) }()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session := must(client.Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil))
	t.Cleanup(func() {
		_ = session.Close()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		c.Close()
	})
	return session
}

func TestResourcePagesGiveTheInventoryAndEachCommandOnce(t *testing.T) {
	session := connect(t, 620)
	first := must(session.ListResources(t.Context(), nil))
	second := must(session.ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: first.NextCursor}))
	var names []string
	for _, r := range slices.Concat(first.Resources, second.Resources) {
		names = append(names, r.Name)
	}
	if len(names) != 621 || len(slices.Compact(names)) != 621 || names[0] != "inventory" || !slices.IsSorted(names) || second.NextCursor != "" {
		t.Errorf("got %d and %d resources, then the cursor %q", len(first.Resources), len(second.Resources), second.NextCursor)
	}
}

func TestCompletionStopsAtAHundredAndGivesTheTotal(t *testing.T) {
	session := connect(t, 120)
	for prefix, want := range map[string]string{"tool": "100 of 120, more: true", "tool0": "100 of 100, more: false", "x": "0 of 0, more: false"} {
		c := must(session.Complete(t.Context(), &mcp.CompleteParams{
			Ref:      &mcp.CompleteReference{Type: "ref/resource", URI: "cli-catalog://commands/{name}"},
			Argument: mcp.CompleteParamsArgument{Name: "name", Value: prefix},
		})).Completion
		if got := fmt.Sprintf("%d of %d, more: %t", len(c.Values), c.Total, c.HasMore); got != want {
			t.Errorf("%q: got %s, want %s", prefix, got, want)
		}
	}
}

func TestToolAnswersWithAResultEvenForBadArguments(t *testing.T) {
	session := connect(t, 1)
	for _, c := range []struct {
		arguments, want string
		isError         bool
	}{
		{`{"name":"tool000","query":null}`, `"name":"tool000","status":"found"`, false},
		{`{"name":["<b>"]}`, `"name":"<b>","status":"not-found"`, false},
		{`{"names":["tool000"]}`, `did you mean "name"`, true},
		{`{"depth":1}`, "depth must be a string", true},
	} {
		result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_clis", Arguments: json.RawMessage(c.arguments)}))
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != c.isError || !strings.Contains(text, c.want) {
			t.Errorf("%s gave %s (isError: %t)", c.arguments, text, result.IsError)
		}
	}
}
