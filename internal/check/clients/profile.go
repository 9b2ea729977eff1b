// Package clients knows what real MCP clients refuse. A Profile is data. Breaks says which clients a fault
// stops, and Verdicts sums that up for each client.
package clients

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/shape"
)

//go:generate go test -run TestThePageOfProfilesIsUpToDate . -update

// Basis says how something is known.
type Basis string

const (
	Measured   Basis = "measured"   // the client was run against such a server
	Source     Basis = "source"     // its source code says so
	Documented Basis = "documented" // its makers say so
	Reported   Basis = "reported"   // its users say so
)

// Evidence is a Basis with the place to look it up.
type Evidence struct {
	Basis  Basis  `json:"basis"`
	Source string `json:"source"` // a URL, or the package that was run
}

// Era says whether a client speaks the stateless revisions.
type Era int

const (
	HandshakeOnly       Era = iota
	StatelessFirst          // it sends initialize only if server/discover fails
	StatelessIfTurnedOn     // by default it sends only initialize
	EraUnknown              // it sends initialize, and may speak more
)

// Profile is one client.
type Profile struct {
	Name, Title, Version string
	// Base is the SDK whose rules it inherits, or nil.
	Base *Profile
	// Evidence is for the Base, or for a client without one for its rules.
	Evidence
	// Complete says that its rules, with the inherited ones, cover how it reads messages. Otherwise nothing is known
	// of what they do not name.
	Complete bool
	// OnlyTools says that nothing is known of how it reads a resource or a prompt.
	OnlyTools bool
	// Unsure are the codes of findings about which nothing is known, unless a rule breaks the client.
	Unsure []string
	Remark string // for the manual
	// Doubt says why the verdict is never "works". It is empty for most.
	Doubt string

	Transports []transcript.Transport
	Era        Era
	Reach      Evidence // for Transports and Era

	// Rules are tried in order, and then those of the Base. The first that matches decides.
	Rules []Rule
}

// Effect is what a client does about a fault.
type Effect int

const (
	Refuses   Effect = iota // the request fails; the loss depends on what it was for
	LosesItem               // it goes on without the tool
	Stops                   // it gives up the server, though only one of its features fails
	Accepts                 // an exception to a later or inherited rule
)

// Rule says what a client does about a kind of fault. Each of its conditions that is set must hold.
type Rule struct {
	About string // the fault, in words

	Codes    []string // of findings
	Cases    []string // see Fault
	Problems []shape.Problem
	// Fields are as in shape.Departure. One that ends in a dot stands for the field and all that is inside it.
	Fields []string
	Over   []transcript.Transport
	When   func(Fault) bool

	// AnyEra marks a limit on what a server offers. It holds even if that was seen in a revision that the client does not speak.
	AnyEra bool

	Effect Effect
	Stage  finding.Stage // if the client stops elsewhere than at the request that shows the fault
	// Evidence is the profile's if it is empty.
	Evidence
}

// All returns the profiles, SDKs first. Do not change them.
var All = sync.OnceValue(func() []*Profile {
	ts, ts2 := typescriptSDK(), typescriptSDKv2()
	return append([]*Profile{ts, ts2, pythonSDK(), goSDK()}, applications(ts, ts2)...)
})

// sdks is how many of All are SDKs.
const sdks = 4

// Browser is the name of the profile for a web page.
const Browser = "browser"

// Everyone is the name that stands for all clients.
const Everyone = "all"

// Names returns the names of All.
func Names() []string {
	var names []string
	for _, p := range All() {
		names = append(names, p.Name)
	}
	return names
}

// Selection is the clients that a user has named.
type Selection struct {
	named    []string
	everyone bool
}

// Select reads the values of --client.
func Select(names []string) (Selection, error) {
	var s Selection
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		switch {
		case name == Everyone:
			s.everyone = true
		case slices.Contains(Names(), name):
			s.named = append(s.named, name)
		default:
			return s, fmt.Errorf("there is no client %q%s\nThe names are %s and %s", name, suggest.Hint(name, Names()), strings.Join(Names(), ", "), Everyone)
		}
	}
	return s, nil
}

// Empty reports whether no client was named.
func (s Selection) Empty() bool { return !s.everyone && s.named == nil }

// Has reports whether a client was named, by itself or by "all".
func (s Selection) Has(name string) bool { return s.everyone || slices.Contains(s.named, name) }

// Required returns the names of the clients that must work. "all" leaves out those that the server is not
// offered to: it would otherwise fail for every server.
func (s Selection) Required(verdicts []finding.Verdict) (names []string) {
	for _, v := range verdicts {
		if slices.Contains(s.named, v.Name) || s.everyone && !v.OutOfReach {
			names = append(names, v.Name)
		}
	}
	return names
}

// NeedsHandshake reports whether one of the clients begins with initialize.
func (s Selection) NeedsHandshake() bool {
	return slices.ContainsFunc(All(), func(p *Profile) bool { return s.Has(p.Name) && p.Era != StatelessFirst })
}
