package apps

import (
	"maps"
	"slices"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

// Approval is a request of the app's that waits for the user: to open a link, or else to call a tool.
type Approval struct {
	ID        string
	Link      string
	Tool      mcp.Item // has no Raw if the server does not list it
	Arguments rawjson.Value
}

// Choice is the user's answer to an Approval.
type Choice string

const (
	AllowOnce   Choice = "once"
	AllowForApp Choice = "always"
	Deny        Choice = "deny"
)

// Trust is the tools that the user has allowed one app. The zero value allows only read-only tools. It is safe for concurrent use.
type Trust struct {
	// forNewCalls is set in the Trust of an earlier call. What the user decides here holds there too.
	forNewCalls *Trust

	mu      sync.Mutex
	allowed map[string]bool
}

// ForEarlierCall returns a Trust of the same app that allows no tool yet, not even a read-only one.
func (t *Trust) ForEarlierCall() *Trust { return &Trust{forNewCalls: t} }

func (t *Trust) asksAlways() bool { return t.forNewCalls != nil }

func (t *Trust) allows(tool mcp.Item) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	hints := tool.Hints()
	return t.allowed[tool.Key] || hints.ReadOnly && !hints.Destructive && !t.asksAlways()
}

func (t *Trust) allow(tool string) {
	for ; t != nil; t = t.forNewCalls {
		t.mu.Lock()
		if t.allowed == nil {
			t.allowed = map[string]bool{}
		}
		t.allowed[tool] = true
		t.mu.Unlock()
	}
}

func (t *Trust) revoke() {
	for ; t != nil; t = t.forNewCalls {
		t.mu.Lock()
		clear(t.allowed)
		t.mu.Unlock()
	}
}

// Allowed returns the names of the tools, sorted.
func (t *Trust) Allowed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.allowed))
}
