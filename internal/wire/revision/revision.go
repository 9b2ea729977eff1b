// Package revision is the one place that says how the protocol's revisions differ.
package revision

import (
	"fmt"
	"slices"
	"strings"
)

const (
	V20241105 = "2024-11-05"
	V20250326 = "2025-03-26"
	V20250618 = "2025-06-18"
	V20251125 = "2025-11-25"
	V20260728 = "2026-07-28"
)

// TaskForm is the way in which a revision runs tasks.
type TaskForm int

const (
	NoTasks       TaskForm = iota
	CoreTasks              // the client asks with "task", and fetches the outcome with tasks/result
	TaskExtension          // the server decides, and tasks/get carries the outcome
)

// Revision is what one revision has.
type Revision struct {
	Name string
	// Stateless revisions have no initialize, sessions, GET stream, resumption, ping or requests from
	// the server. They have server/discover, _meta and headers on each request, input_required
	// results, subscriptions/listen and cache hints.
	Stateless      bool
	VersionHeader  bool // MCP-Protocol-Version is sent over HTTP
	Elicitation    bool
	URLElicitation bool
	AnyStructured  bool // structuredContent may be any JSON value, not only an object
	Tasks          TaskForm
}

var known = []Revision{
	{Name: V20241105},
	{Name: V20250326},
	{Name: V20250618, VersionHeader: true, Elicitation: true},
	{Name: V20251125, VersionHeader: true, Elicitation: true, URLElicitation: true, Tasks: CoreTasks},
	{Name: V20260728, Stateless: true, VersionHeader: true, Elicitation: true, URLElicitation: true, AnyStructured: true, Tasks: TaskExtension},
}

// Names returns the known revisions, oldest first.
func Names() []string {
	names := make([]string, len(known))
	for i, r := range known {
		names[i] = r.Name
	}
	return names
}

func Lookup(name string) (Revision, bool) {
	for i := len(known) - 1; i >= 0; i-- { // the newest are asked for most
		if known[i].Name == name {
			return known[i], true
		}
	}
	return Revision{}, false
}

// Pin reads a user's choice of revision. It returns "" for "" and "auto".
func Pin(choice string) (string, error) {
	choice = strings.TrimSpace(choice)
	if choice == "" || strings.EqualFold(choice, "auto") {
		return "", nil
	}
	if _, ok := Lookup(choice); !ok {
		return "", fmt.Errorf("unknown protocol revision %q: choose auto, %s", choice, strings.Join(Names(), ", "))
	}
	return choice, nil
}

// Newest returns the newest known revision in a server's list.
func Newest(offered []string) (Revision, bool) {
	for _, r := range slices.Backward(known) {
		if slices.Contains(offered, r.Name) {
			return r, true
		}
	}
	return Revision{}, false
}

func Latest() Revision { return known[len(known)-1] }

// LatestWithHandshake returns the newest revision that begins with initialize.
func LatestWithHandshake() Revision { return ForHandshake(Latest().Name) }

// ForHandshake returns the revision to speak with a server that named one in its answer to
// initialize: that one, or the nearest before it that has a handshake.
func ForHandshake(name string) Revision {
	nearest := known[0]
	for _, r := range known {
		if !r.Stateless && r.Name <= name {
			nearest = r
		}
	}
	return nearest
}

// AtLeast reports whether r is the named revision or a later one.
func (r Revision) AtLeast(name string) bool { return r.Name >= name }

// Spec returns the URL of a page of the revision's specification, such as "server/tools#tool".
func (r Revision) Spec(page string) string {
	return "https://modelcontextprotocol.io/specification/" + r.Name + "/" + page
}

// The keys of _meta that 2026-07-28 reserves.
const (
	MetaProtocolVersion    = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo         = "io.modelcontextprotocol/clientInfo"
	MetaClientCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel           = "io.modelcontextprotocol/logLevel"
	MetaServerInfo         = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID     = "io.modelcontextprotocol/subscriptionId"
)

// MetaRelatedTask is the key of _meta that ties a message to a task.
const MetaRelatedTask = "io.modelcontextprotocol/related-task"
