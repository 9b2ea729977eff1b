package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

// ruleState holds the current rule, what is known of the connection, and the findings so far.
type ruleState struct {
	rev   revision.Revision // zero if it is not known
	over  transcript.Transport
	scrub func(string) string // may be nil

	rule    *Rule
	subject string
	entries []string
	found   []finding.Finding
	live    bool // it judges a session, not a check

	// These save a search and an allocation for each message.
	lastPlan *plan
	message  message

	method   string // of the client's request in whose exchange it judges, if that is known
	tool     string // the one that this request calls
	probing  bool   // it judges the answer to a probe
	streamed bool   // the message came in an SSE event
	unasked  bool   // it judges a notification or a request from the server

	server      string   // its name, as a client would put it before a tool's
	without     []string // the groups whose items are not judged
	itemsBefore int      // on the earlier pages of the list
	lastBreaks  map[*Rule][]finding.Break
}

// setRule makes r the rule that is being judged, and reports whether it applies.
func (s *ruleState) setRule(r *Rule) bool {
	s.rule = r
	return r.appliesTo(s.rev, s.over)
}

// The most characters of a finding's detail, and of a value that it quotes.
const (
	detailLength = 1200
	valueLength  = 200
)

// fault reports that the current rule is broken. The result is valid until the next finding.
func (s *ruleState) fault(format string, args ...any) *finding.Finding {
	return s.faultWith(clients.Fault{}, format, args...)
}

// faultWith is fault with the details that decide which clients it breaks: the Case and the Departure.
func (s *ruleState) faultWith(details clients.Fault, format string, args ...any) *finding.Finding {
	f := s.add(s.rule.level(s.rev), s.rule.Broken, fmt.Sprintf(format, args...))
	f.Subject, f.Pointer, f.Fix = s.truncate(s.subject, valueLength), s.truncate(details.Pointer, valueLength), s.rule.Fix
	f.ClientOnly, f.Case, f.Breaks = s.rule.ClientOnly, details.Case, s.breaks(details)
	if s.rule.Source != "" {
		f.Notes = []string{"Source: " + s.rule.Source}
	}
	return f
}

// faultAt is fault for one value of a message or an item.
func (s *ruleState) faultAt(pointer, format string, args ...any) *finding.Finding {
	return s.faultWith(clients.Fault{Departure: shape.Departure{Pointer: pointer}}, format, args...)
}

// faultIn is fault for one of a rule's cases.
func (s *ruleState) faultIn(kind, format string, args ...any) *finding.Finding {
	return s.faultWith(clients.Fault{Case: kind}, format, args...)
}

func (s *ruleState) breaks(f clients.Fault) []finding.Break {
	// A client sends no probe, and its handshake and lists have been judged. Only a call may go the same way.
	if s.probing && !transcript.RunsServerCode(s.method) {
		return nil
	}
	f.Code, f.Method, f.Over, f.Stateless, f.Unasked = s.rule.Code, s.method, s.over, s.rev.Stateless, s.unasked
	if f.Item == "" && s.method == mcp.Tools.Method {
		f.Item = s.truncate(s.subject, valueLength)
	}
	f.Item = cmp.Or(f.Item, s.tool)
	// Thousands of items can have one fault, and then share its list.
	breaks := clients.Breaks(f)
	if slices.Equal(breaks, s.lastBreaks[s.rule]) {
		return s.lastBreaks[s.rule]
	}
	if s.lastBreaks == nil {
		s.lastBreaks = map[*Rule][]finding.Break{}
	}
	s.lastBreaks[s.rule] = slices.Clip(breaks)
	return s.lastBreaks[s.rule]
}

// warn is like fault, but gives a warning: for a case that no MUST covers.
func (s *ruleState) warn(format string, args ...any) *finding.Finding {
	f := s.fault(format, args...)
	f.Status = finding.Warn
	return f
}

func (s *ruleState) pass(format string, args ...any) {
	s.add(finding.Pass, s.rule.Holds, fmt.Sprintf(format, args...))
}

func (s *ruleState) skip(format string, args ...any) {
	s.add(finding.Skip, s.rule.Holds, fmt.Sprintf(format, args...))
}

func (s *ruleState) add(status finding.Status, title, detail string) *finding.Finding {
	s.found = append(s.found, finding.Finding{Code: s.rule.Code, Group: s.rule.Group, Status: status, Title: title,
		Detail: s.truncate(detail, detailLength), Spec: s.rule.link(s.rev, s.over), Entries: s.entries})
	return &s.found[len(s.found)-1]
}

// longestSecret is how far past a cut a text is searched for a secret that begins before it.
const longestSecret = 16 << 10

// truncate masks before it cuts, since half a secret would no longer be recognised.
func (s *ruleState) truncate(text string, length int) string {
	if s.scrub != nil {
		text = s.scrub(limit.Text(text, length+longestSecret))
	}
	return strings.ToValidUTF8(limit.Text(text, length), "\uFFFD")
}

// show puts a value in a sentence.
func (s *ruleState) show(v rawjson.Value) string {
	if !v.Exists() {
		return "missing"
	}
	return s.truncate(string(limit.Start(v, valueLength+longestSecret+1)), valueLength)
}

// members is an object that has been read once. Each Get on a Value would scan all of it again.
type members map[string]rawjson.Value

func membersOf(v rawjson.Value) members { return maps.Collect(v.Members()) }

// one makes an object with a single member, whose value is a string.
func one(key, text string) rawjson.Value { return rawjson.Object(rawjson.M(key, rawjson.String(text))) }
