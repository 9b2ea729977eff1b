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

const geminiPrefix = "mcp_" + serverName + "_"

// RunGemini makes Gemini CLI connect to the server, list its tools and call one. If the handshake fails, it
// also tries HTTP+SSE at the same URL. An error means that nothing was measured.
func RunGemini(ctx context.Context, program Program, mcpURL, tool string, arguments json.RawMessage) (Outcome, error) {
	m, err := newModel(tool, arguments)
	if err != nil {
		return Outcome{}, err
	}
	api := httptest.NewServer(http.HandlerFunc(m.serveGenerateContent))
	defer api.Close()

	server := object{"url": mcpURL, "trust": true}
	if program.Timeout > 0 {
		server["timeout"] = program.Timeout.Milliseconds()
	}
	settings, err := json.Marshal(object{
		"general":    object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":    object{"usageStatisticsEnabled": false},
		"telemetry":  object{"enabled": false},
		"security":   object{"auth": object{"selectedType": "gemini-api-key"}, "folderTrust": object{"enabled": false}},
		"tools":      object{"useRipgrep": false},
		"mcpServers": object{serverName: server},
	})
	if err != nil {
		return Outcome{}, fmt.Errorf("writing the settings: %w", err)
	}
	stdout, stderr, err := program.run(ctx, invocation{
		settingsPath: ".gemini/settings.json",
		settings:     settings,
		env: []string{
			"GEMINI_API_KEY=dummy",
			"GOOGLE_GEMINI_BASE_URL=" + api.URL,
			"GEMINI_CLI_NO_RELAUNCH=true",    // one process, which ends with the context
			"GEMINI_FORCE_FILE_STORAGE=true", // not the system's keyring
		},
		// Without a model's name it first asks a model which one to use. Only --debug prints why a server failed.
		args: []string{"--debug", "--model", "gemini-2.5-flash", "--prompt", "Call the tool."},
	})
	if err != nil {
		return Outcome{}, err
	}

	log := stdout + stderr
	outcome, err := m.outcome(log)
	if err != nil {
		return Outcome{}, err
	}
	if outcome.Stage == StageList {
		return geminiFailure(outcome, log), nil
	}
	var response struct{ Error string }
	if err := json.Unmarshal(outcome.Result, &response); err != nil {
		return Outcome{}, fmt.Errorf("reading the function response: %w", err)
	}
	if response.Error != "" {
		outcome.Stage, outcome.Error = StageCall, response.Error
	}
	return outcome, nil
}

// geminiFailure reads from the log why the tool was not offered. Gemini CLI tells this only in words.
func geminiFailure(outcome Outcome, log string) Outcome {
	switch {
	case strings.Contains(log, "Registering notification handlers for server"):
		// The handshake has succeeded, so the stage is right.
	case strings.Contains(log, "requires authentication"):
		outcome.Stage, outcome.Error = StageAuthorize, "the server requires authentication"
	default:
		outcome.Stage = StageConnect
	}
	if _, failure, failed := strings.Cut(log, "[MCP error] "); failed {
		failure, _, _ = strings.Cut(failure, "\n    at ")
		failure, _, _ = strings.Cut(failure, "\nMCP issues detected")
		outcome.Error = failure
	}
	return outcome
}

// serveGenerateContent answers as the Gemini API.
func (m *model) serveGenerateContent(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tools []struct {
			FunctionDeclarations []struct {
				Name                 string
				ParametersJSONSchema json.RawMessage
			}
		}
		Contents []struct {
			Parts []struct {
				FunctionResponse *struct{ Response json.RawMessage }
			}
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if strings.HasSuffix(r.URL.Path, ":countTokens") {
		fmt.Fprint(w, `{"totalTokens":1}`)
		return
	}
	var tools []Tool
	for _, group := range request.Tools {
		for _, function := range group.FunctionDeclarations {
			if name, ours := strings.CutPrefix(function.Name, geminiPrefix); ours {
				tools = append(tools, Tool{Name: name, Schema: function.ParametersJSONSchema})
			}
		}
	}
	var result json.RawMessage
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				result = part.FunctionResponse.Response
			}
		}
	}

	part := object{"text": "Done."}
	if name, call := m.next(tools, result); call {
		part = object{"functionCall": object{"name": geminiPrefix + name, "args": m.arguments}}
	}
	writeEvents(w, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
}
