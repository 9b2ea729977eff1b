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

// Trust is the tools that the user has allowed one app. It is safe for concurrent use.
type Trust struct {
	asksAlways bool

	mu      sync.Mutex
	allowed map[string]bool
}

// NewTrust returns one that allows read-only tools, or with asksAlways no tool.
func NewTrust(asksAlways bool) *Trust {
	return &Trust{asksAlways: asksAlways, allowed: map[string]bool{}}
}

func (t *Trust) allows(tool mcp.Item) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	hints := tool.Hints()
	return t.allowed[tool.Key] || hints.ReadOnly && !hints.Destructive && !t.asksAlways
}

func (t *Trust) allow(tool string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allowed[tool] = true
}

func (t *Trust) revoke() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.allowed)
}

// Allowed returns the names of the tools, sorted.
func (t *Trust) Allowed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.allowed))
}
