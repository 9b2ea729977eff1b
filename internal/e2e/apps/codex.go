//go:build e2e

package apps

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

// A model that Codex does not know gets the tools as functions; its default model reaches them from
// JavaScript. The file stores keep Codex away from the system's keyring. With "required", Codex waits for
// the server and prints why it failed.
const codexSettings = `model = "fake"
model_provider = "fake"
approval_policy = "never"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false
shell_snapshot = false

[model_providers.fake]
name = "fake"
base_url = %q

[mcp_servers.%s]
url = %q
required = true
default_tools_approval_mode = "approve"
`

const codexNamespace = "mcp__" + serverName

// RunCodex makes Codex connect to the server, list its tools and call one. An error means that nothing was
// measured.
func RunCodex(ctx context.Context, program Program, mcpURL, tool string, arguments json.RawMessage) (Outcome, error) {
	m, err := newModel(tool, arguments)
	if err != nil {
		return Outcome{}, err
	}
	api := httptest.NewServer(http.HandlerFunc(m.serveResponses))
	defer api.Close()

	settings := fmt.Appendf(nil, codexSettings, api.URL, serverName, mcpURL)
	if program.Timeout > 0 {
		settings = fmt.Appendf(settings, "startup_timeout_sec = %[1]f\ntool_timeout_sec = %[1]f\n", program.Timeout.Seconds())
	}
	stdout, stderr, err := program.run(ctx, invocation{
		settingsPath: ".codex/config.toml",
		settings:     settings,
		// With --strict-config, a release that renames one of the settings above fails instead of ignoring it.
		args: []string{"exec", "--strict-config", "--json", "--ephemeral", "--skip-git-repo-check", "Call the tool."},
	})
	if err != nil {
		return Outcome{}, err
	}

	_, failure, failed := strings.Cut(stderr, "Failed to initialize session: required MCP servers failed to initialize: "+serverName+": ")
	if failed {
		return Outcome{Stage: codexStage(stderr), Error: strings.TrimSpace(failure)}, nil
	}
	outcome, err := m.outcome(stdout + stderr)
	if err == nil && outcome.Stage == "" && !codexCallCompleted(stdout) {
		outcome.Stage, outcome.Error = StageCall, string(outcome.Result)
	}
	return outcome, err
}

// codexStage reads from the log where the server's start failed. Codex tells this only in words.
func codexStage(log string) string {
	switch {
	case strings.Contains(log, `reason="authentication required`):
		return StageAuthorize
	case strings.Contains(log, "handshaking with MCP server"):
		return StageConnect
	}
	return StageList
}

// codexCallCompleted reads the call's status from Codex's events. The model's input does not have it.
func codexCallCompleted(events string) bool {
	for line := range strings.Lines(events) {
		var event struct{ Item struct{ Type, Status string } }
		err := json.Unmarshal([]byte(line), &event)
		if err == nil && event.Item.Type == "mcp_tool_call" && event.Item.Status == "completed" {
			return true
		}
	}
	return false
}

// serveResponses answers as OpenAI's Responses API.
func (m *model) serveResponses(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tools []struct {
			Name  string
			Tools []struct {
				Name       string
				Parameters json.RawMessage
			}
		}
		Input []struct {
			Type   string
			Output json.RawMessage
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var tools []Tool
	for _, namespace := range request.Tools {
		if namespace.Name != codexNamespace {
			continue
		}
		for _, tool := range namespace.Tools {
			tools = append(tools, Tool{Name: tool.Name, Schema: tool.Parameters})
		}
	}
	var result json.RawMessage
	for _, item := range request.Input {
		if item.Type == "function_call_output" {
			result = item.Output
		}
	}

	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if name, call := m.next(tools, result); call {
		item = object{"type": "function_call", "call_id": "call", "namespace": codexNamespace, "name": name, "arguments": string(m.arguments)}
	}
	writeEvents(w,
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": "response"}})
}
