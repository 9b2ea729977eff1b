//go:build e2e

package apps

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// model is the state of a fake model, which asks for one call and then ends its turn.
type model struct {
	tool      string
	arguments json.RawMessage

	mu      sync.Mutex
	reached bool
	called  bool
	tools   []Tool
	result  json.RawMessage
}

func newModel(tool string, arguments json.RawMessage) (*model, error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if !json.Valid(arguments) {
		return nil, fmt.Errorf("the arguments are not JSON: %s", arguments)
	}
	return &model{tool: tool, arguments: arguments}, nil
}

// next records one request to the model, and returns the tool to call, if any.
func (m *model) next(tools []Tool, result json.RawMessage) (name string, call bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.called {
		if m.result == nil {
			m.result = result
		}
		return "", false
	}
	m.reached, m.tools = true, tools
	name, m.called = offeredName(tools, m.tool)
	return name, m.called
}

// outcome returns what the model saw, once the application has ended. It fails if the application ended
// early, which says nothing about the server.
func (m *model) outcome(log string) (Outcome, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case !m.reached:
		return Outcome{}, fmt.Errorf("the application sent no request to the model:\n%s", log)
	case !m.called:
		return Outcome{Stage: StageList, Error: fmt.Sprintf("%q was not offered to the model", m.tool), Tools: m.tools}, nil
	case m.result == nil:
		return Outcome{}, fmt.Errorf("the application sent no result to the model:\n%s", log)
	}
	return Outcome{Tools: m.tools, Result: m.result}, nil
}

var (
	punctuation = regexp.MustCompile(`[^a-zA-Z0-9]`)
	hashSuffix  = regexp.MustCompile(`_[0-9a-f]{12}$`) // Codex adds it to names that would be equal.
)

// offeredName finds the name under which a tool was offered. Applications replace punctuation, and shorten a
// long name but keep its start. If several changed names fit, it takes the first.
func offeredName(tools []Tool, wanted string) (string, bool) {
	const long, kept = 57, 24 // Gemini CLI's limits after our prefix, which are the lower ones
	plain := func(name string) string { return punctuation.ReplaceAllString(name, "_") }
	for _, matches := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return plain(name) == plain(wanted) },
		func(name string) bool { return hashSuffix.ReplaceAllString(name, "") == plain(wanted) },
		func(name string) bool {
			return len(name) >= long && len(plain(wanted)) > long && strings.HasPrefix(plain(name), plain(wanted)[:kept])
		},
	} {
		for _, tool := range tools {
			if matches(tool.Name) {
				return tool.Name, true
			}
		}
	}
	return "", false
}

type object = map[string]any

func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, _ := json.Marshal(event) // newModel has checked the only raw JSON in it.
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
}
