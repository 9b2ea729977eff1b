package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// Seen is what is known of a server.
type Seen struct {
	// Findings have their Breaks.
	Findings []finding.Finding
	// Tools are the names that the server lists.
	Tools []string
	// Handshake says that the server was tried with initialize, and HandshakeRefused that it refuses that.
	Handshake, HandshakeRefused bool
	// Doubt says why no client can be said to work, such as a list that was not read.
	Doubt string
	// Doubts is like Doubt, for single clients by name.
	Doubts map[string]string
	// HandshakeDoubt is like Doubt, for the clients that begin with initialize.
	HandshakeDoubt string
	// BeyondTools says that the verdict is on a resource or a prompt.
	BeyondTools bool
}

// Verdicts returns one for each of All.
func Verdicts(seen Seen) []finding.Verdict {
	var verdicts []finding.Verdict
	for _, p := range All() {
		verdicts = append(verdicts, p.verdict(seen))
	}
	return verdicts
}

// The codes of the findings which say that a server is not offered to a client.
const (
	CodeOutOfReach = "client-out-of-reach"
	CodeCORSOff    = "cors-off"
)

// IsOutOfReach reports whether a code is one of those.
func IsOutOfReach(code string) bool { return code == CodeOutOfReach || code == CodeCORSOff }

type cause struct {
	finding.Break
	of *finding.Finding
}

func (p *Profile) verdict(seen Seen) finding.Verdict {
	v := finding.Verdict{Name: p.Name, Version: p.Version, Verdict: finding.Works}
	var causes []cause
	for i := range seen.Findings {
		if b, ok := seen.Findings[i].BreakFor(p.Name); ok {
			causes = append(causes, cause{b, &seen.Findings[i]})
		}
	}
	if causes == nil {
		untried, unknown := cmp.Or(p.eraDoubt(seen), seen.Doubts[p.Name]), cmp.Or(p.unknownFault(seen.Findings), p.Doubt)
		if seen.BeyondTools && p.OnlyTools {
			unknown = "Only its use of tools is known."
		}
		if p.Era != StatelessFirst {
			unknown = cmp.Or(seen.HandshakeDoubt, unknown)
		}
		v.Reason, v.Untried = cmp.Or(seen.Doubt, unknown, untried), seen.Doubt+unknown == "" && untried != ""
		if v.Reason != "" {
			v.Verdict = finding.Unknown
		}
		return v
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return compare(a.Break, b.Break) })
	lost := map[string]bool{}
	for _, c := range causes {
		if !slices.Contains(v.Findings, c.of.Code) {
			v.Findings = append(v.Findings, c.of.Code)
		}
		if c.Lost != "" && !lost[c.Lost] {
			lost[c.Lost], v.Lost = true, append(v.Lost, c.Lost)
		}
	}
	worst := causes[0]
	v.Verdict, v.Stage, v.Reason, v.Fix = finding.Degraded, worst.Stage, reason(worst.of), worst.of.Fix
	v.OutOfReach = IsOutOfReach(worst.of.Code)
	if worst.Lost == "" || len(seen.Tools) > 0 && !slices.ContainsFunc(seen.Tools, func(name string) bool { return !lost[name] }) {
		v.Verdict, v.Lost = finding.Fails, nil
	}
	return v
}

func compare(a, b finding.Break) int {
	switch {
	case a.Worse(b):
		return -1
	case b.Worse(a):
		return 1
	}
	return 0
}

const reasonLength = 200

// reason returns a finding in a line.
func reason(f *finding.Finding) string {
	detail := limit.Text(strings.Join(strings.Fields(f.Detail), " "), reasonLength)
	if f.Subject != "" && detail != "" && !strings.HasPrefix(detail, f.Subject+" ") {
		detail = f.Subject + ": " + detail
	}
	return strings.TrimSpace(strings.TrimSuffix(f.Title, ".") + ". " + detail)
}

// eraDoubt returns why the revision in which the server was tried says nothing of the client, or "".
func (p *Profile) eraDoubt(seen Seen) string {
	switch {
	case seen.Handshake || p.Era == StatelessFirst:
		return ""
	case !seen.HandshakeRefused:
		return "It begins with initialize, and the server was tried only in 2026-07-28."
	case p.Era == StatelessIfTurnedOn:
		return "The server speaks only 2026-07-28, which this client does only with versionNegotiation turned on."
	}
	return "The server speaks only 2026-07-28, and it is not known whether this client does."
}

// unknownFault names a fault that stops other clients, if nothing says what this client does about it.
func (p *Profile) unknownFault(findings []finding.Finding) string {
	for i := range findings {
		f := &findings[i]
		stopsAnSDK := slices.ContainsFunc(All()[:sdks], func(sdk *Profile) bool { _, ok := f.BreakFor(sdk.Name); return ok })
		if f.Faulty() && (!p.Complete && stopsAnSDK || slices.Contains(p.Unsure, f.Code)) {
			return fmt.Sprintf("It is not known whether %s accepts this: %s", p.Title, reason(f))
		}
	}
	return ""
}

// OutOfReach returns the clients that have no such transport.
func OutOfReach(over transcript.Transport) (breaks []finding.Break) {
	stage := finding.Connect
	if over == transcript.Stdio {
		stage = finding.Start
	}
	for _, p := range All() {
		if !slices.Contains(p.Transports, over) {
			breaks = append(breaks, p.reachBreak(stage))
		}
	}
	return breaks
}

// NeedHandshake returns the clients that cannot connect to a server that refuses initialize.
func NeedHandshake() (breaks []finding.Break) {
	for _, p := range All() {
		if p.Era == HandshakeOnly {
			breaks = append(breaks, p.reachBreak(finding.Connect))
		}
	}
	return breaks
}

// NeedListing returns the clients that cannot call a tool which the server does not list: those in which a model chooses.
func NeedListing() (breaks []finding.Break) {
	for _, p := range All()[sdks:] {
		if p.Name != Browser {
			breaks = append(breaks, finding.Break{Client: p.Name, Stage: finding.List, Basis: string(Documented),
				Source: "https://modelcontextprotocol.io/specification/2025-11-25/server/tools#user-interaction-model"})
		}
	}
	return breaks
}

func (p *Profile) reachBreak(stage finding.Stage) finding.Break {
	return finding.Break{Client: p.Name, Stage: stage, Basis: string(p.Reach.Basis), Source: p.Reach.Source}
}

// InEra returns the breaks of the clients that use one kind of revision when a server speaks both.
func InEra(breaks []finding.Break, stateless bool) []finding.Break {
	return slices.DeleteFunc(slices.Clone(breaks), func(b finding.Break) bool {
		p := All()[slices.Index(Names(), b.Client)]
		return (p.Era == StatelessFirst) != stateless
	})
}
