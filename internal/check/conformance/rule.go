// Package conformance grades a server. Check probes one over connections of its own; Inspector judges
// traffic that happens anyway. Both read one table of rules.
package conformance

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

//go:generate go test -run TestThePageOfRulesIsUpToDate . -update

// The groups of rules, as Finding.Group names them.
const (
	Health      = "health"
	Handshake   = "handshake"
	Tools       = "tools"
	Resources   = "resources"
	Prompts     = "prompts"
	Apps        = "apps"
	RunningApps = "running-apps" // what only a browser can show, so a check leaves it out
	Probes      = "probes"
	Transport   = "transport"
	Messages    = "messages"
	Session     = "session"       // what only a real call can show, so a check leaves it out
	Connection  = "connection"    // what the client gets past; a check reports it only if it happens
	Limits      = "client-limits" // what the specification allows and a client refuses; a check reports it only if it happens
	// Authorization holds the findings of the OAuth diagnosis, and no rules.
	Authorization = "authorization"
)

// Lists returns the groups that a check can leave out.
func Lists() []string { return []string{Tools, Resources, Prompts} }

// Rule is one thing that a server can get wrong.
type Rule struct {
	Code  string // names the fault
	Group string
	Level finding.Status
	// MustFrom is the first revision in which a Level of Fail holds. Before it the fault is a warning.
	MustFrom string
	// ClientOnly marks a rule about what the specification allows. See finding.Finding.
	ClientOnly bool
	Remark     string // on the cases that get another level, or pass unexpectedly

	Since, Before string                 // the revisions to which it applies; "" is no bound
	Over          []transcript.Transport // nil is all

	Holds, Broken string // the finding's title when it passes, and when it does not
	Fix           string
	Page          string // in the specification
	StatelessPage string // where the stateless revisions have moved it
	Source        string // the URL of the report, for what a client rejects although the specification allows it

	// A rule has a function for each kind of thing that it checks. With none, the check or the client reports it.
	claims    []claim                   // the departures from the revision's schema that are its faults
	handshake func(*ruleState, members) // the result of initialize or server/discover
	item      func(*ruleState, *item)
	message   func(*ruleState, *message)
	exchange  func(*ruleState, *exchange)
	order     func(*ruleState, *arrival) // a message, given those before it
	probe     func(*probe)

	sees      messageKinds // those that message and order are given; 0 is all
	stage     stage
	needs     mcp.Kind // a list that must be declared and work, or its probe is skipped
	malformed bool     // its probe sends what a client must not
}

// stage orders the probes by what they do to the connection.
type stage int

const (
	keepsConnection stage = iota
	endsConnection
	ownConnection
)

var (
	overStdio      = []transcript.Transport{transcript.Stdio}
	overStreamable = []transcript.Transport{transcript.HTTP}
	overAnyHTTP    = []transcript.Transport{transcript.HTTP, transcript.SSE}
	overOneStream  = []transcript.Transport{transcript.Stdio, transcript.SSE}
)

// Section is a group of rules, with its heading and introduction.
type Section struct {
	Group, Title, About string

	rules []Rule
}

// table cannot be a sync.OnceValue: the rules' functions read it, which would be an initialization cycle.
var table struct {
	sync.Once
	sections []Section
	rules    []*Rule
}

// Sections returns the groups in the order of a report. Do not change them.
func Sections() []Section {
	table.Do(buildTable)
	return table.sections
}

// Rules returns all rules, in the order of a report. Do not change them.
func Rules() []*Rule {
	table.Do(buildTable)
	return table.rules
}

// rulesWhere returns a new list of the rules that match.
func rulesWhere(match func(*Rule) bool) []*Rule {
	return slices.DeleteFunc(slices.Clone(Rules()), func(r *Rule) bool { return !match(r) })
}

func buildTable() {
	add := func(group, title, about string, rules ...[]Rule) {
		section := Section{group, title, about, slices.Concat(rules...)}
		for i := range section.rules {
			section.rules[i].Group = group
			table.rules = append(table.rules, &section.rules[i])
		}
		table.sections = append(table.sections, section)
	}
	add(Health, "Health", "", healthRules())
	add(Authorization, "Authorization", "If the server refuses the check's requests, the report includes the [OAuth diagnosis](oauth-findings.md).")
	add(Handshake, "Handshake", "", handshakeRules())
	add(Tools, "Tools", "A rule with a source warns about something that the specification allows but a widely used client rejects.",
		toolRules(), schemaRules())
	add(Resources, "Resources", "", resourceRules())
	add(Prompts, "Prompts", "", promptRules())
	add(Apps, "MCP Apps", "A check reports these for a server that has an [app](apps.md). It reads each app's resource, and runs nothing.", appRules())
	add(RunningApps, "Running apps", "The console reports these while it runs an [app](apps.md).", runningAppRules())
	add(Probes, "Probes", "", capabilityRules(), errorRules(), orderProbes())
	add(Transport, "Transport", "", transportRules(), sessionIDRules(), headerRules())
	add(Messages, "Messages", "A check applies these to the replies that it gets.", messageRules(), deliveryRules())
	add(Session, "Results and notifications", "A check calls no tool, so it reports these only if it happens to see the fault.", contentRules(), orderRules())
	add(Connection, "Connection", "The client continues after these faults, and warns about them. A check reports the ones that it meets.",
		clientRules())
	add(Limits, "Limits of single clients", "The specification allows these, and [some clients](clients.md) refuse them. They change an exit code only with "+
		"`--client`. One with the level pass is a normal use of the protocol, and shows as a note.", limitRules(), corsRules())
}

// ruleOf returns nil for a code that is no rule's.
func ruleOf(code string) *Rule {
	if i := slices.IndexFunc(Rules(), func(r *Rule) bool { return r.Code == code }); i >= 0 {
		return Rules()[i]
	}
	return nil
}

// appliesTo is false for a rule that depends on the revision if that is not known.
func (r *Rule) appliesTo(rev revision.Revision, over transcript.Transport) bool {
	if r.Over != nil && !slices.Contains(r.Over, over) {
		return false
	}
	if rev.Name == "" {
		return r.Since == "" && r.Before == ""
	}
	return rev.AtLeast(r.Since) && (r.Before == "" || !rev.AtLeast(r.Before))
}

// skipReason says why a rule does not apply.
func (r *Rule) skipReason(rev revision.Revision, over transcript.Transport) string {
	if r.Over != nil && !slices.Contains(r.Over, over) {
		return fmt.Sprintf("This does not apply over %s.", over.Name())
	}
	return fmt.Sprintf("This does not apply in revision %s.", rev.Name)
}

func (r *Rule) level(rev revision.Revision) finding.Status {
	if r.Level == finding.Fail && !rev.AtLeast(r.MustFrom) {
		return finding.Warn
	}
	return r.Level
}

// link returns the URL of the rule's section in the given revision, or in the nearest that has it.
func (r *Rule) link(rev revision.Revision, over transcript.Transport) string {
	if r.Group == Apps || r.Group == RunningApps {
		return app.Spec(r.Page)
	}
	name, page := rev.Name, r.Page
	if name == "" || r.Before != "" && name >= r.Before {
		name = revision.LatestWithHandshake().Name
	}
	name = max(name, r.Since)
	if strings.HasPrefix(page, "basic/transports") && over == transcript.SSE && r.Since == "" && slices.Contains(r.Over, over) {
		name = revision.V20241105
	} else if slices.Equal(r.Over, overStreamable) || page == "basic/authorization" {
		// A server may agree on the oldest revision, and use what only the next one describes.
		name = max(name, revision.V20250326)
	}
	rev, _ = revision.Lookup(name)
	if rev.Stateless && r.StatelessPage != "" {
		page = r.StatelessPage
	}
	if name == revision.V20241105 {
		page = strings.Replace(page, "basic/index#", "basic/messages#", 1)
	}
	return rev.Spec(page)
}
