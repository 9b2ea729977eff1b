//go:build e2e

package clients_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/transcript"
)

// job is what a driver reads.
type job struct {
	Targets  []target `json:"targets"`
	Tool     string   `json:"tool"`
	Resource string   `json:"resource"`
	Prompt   string   `json:"prompt"`
	Seconds  int      `json:"seconds"` // for each request
	Parallel int      `json:"parallel"`
}

type target struct {
	faulty.Target
	Stateless bool `json:"stateless"`
}

// stop says where a client stopped: at "connect", at a method, or with "" nowhere.
type stop struct {
	Step  string `json:"step"`
	Error string `json:"error"`
}

// driver runs a real client against each target of a job. It connects, reads the four lists, calls the tool, reads
// the resource and gets the prompt, until one of these fails.
type driver func(*testing.T, job) []stop

var drivers = map[string]driver{
	"typescript-sdk": func(t *testing.T, j job) []stop {
		return runScript(t, j, peer.Program(t, "node"), "testdata/typescript.mjs", peer.Modules(t), "v1")
	},
	"typescript-sdk-v2": func(t *testing.T, j job) []stop {
		return runScript(t, j, peer.Program(t, "node"), "testdata/typescript.mjs", peer.Modules(t), "v2")
	},
	"python-sdk": func(t *testing.T, j job) []stop {
		return runScript(t, j, peer.Program(t, "python3"), "testdata/python.py")
	},
	"go-sdk": func(t *testing.T, j job) []stop {
		return each(j.Targets, j.Parallel, func(to target) stop { return runGo(t.Context(), j, to) })
	},
}

func runScript(t *testing.T, j job, program string, args ...string) (stops []stop) {
	t.Helper()
	input, err := json.Marshal(j)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &stops)
	}
	if err != nil || len(stops) != len(j.Targets) {
		t.Fatalf("%s gave %d results for %d servers: %v\n%s", args[0], len(stops), len(j.Targets), err, &stderr)
	}
	return stops
}

// each maps a list, with several workers.
func each[In, Out any](list []In, workers int, f func(In) Out) []Out {
	out, slots := make([]Out, len(list)), make(chan struct{}, workers)
	var group sync.WaitGroup
	for i, in := range list {
		slots <- struct{}{}
		group.Go(func() {
			out[i] = f(in)
			<-slots
		})
	}
	group.Wait()
	return out
}

func runGo(ctx context.Context, j job, to target) stop {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(j.Seconds)*time.Second)
	defer cancel()
	var over sdk.Transport = &sdk.StreamableClientTransport{Endpoint: to.URL}
	switch to.Over {
	case transcript.SSE:
		over = &sdk.SSEClientTransport{Endpoint: to.URL}
	case transcript.Stdio:
		over = &sdk.CommandTransport{Command: exec.Command(to.Command[0], to.Command[1:]...)}
	}
	s, err := sdk.NewClient(&sdk.Implementation{Name: "driver", Version: "1"}, nil).Connect(ctx, over, nil)
	if err != nil {
		return stop{"connect", err.Error()}
	}
	defer s.Close()
	for _, step := range []struct {
		method string
		take   func() (any, error)
	}{
		{"tools/list", func() (any, error) { return s.ListTools(ctx, nil) }},
		{"resources/list", func() (any, error) { return s.ListResources(ctx, nil) }},
		{"resources/templates/list", func() (any, error) { return s.ListResourceTemplates(ctx, nil) }},
		{"prompts/list", func() (any, error) { return s.ListPrompts(ctx, nil) }},
		{"tools/call", func() (any, error) {
			return s.CallTool(ctx, &sdk.CallToolParams{Name: j.Tool, Arguments: map[string]string{"city": "Bern"}})
		}},
		{"resources/read", func() (any, error) { return s.ReadResource(ctx, &sdk.ReadResourceParams{URI: j.Resource}) }},
		{"prompts/get", func() (any, error) { return s.GetPrompt(ctx, &sdk.GetPromptParams{Name: j.Prompt}) }},
	} {
		if _, err := step.take(); err != nil {
			return stop{step.method, err.Error()}
		}
	}
	return stop{}
}
