package conformance

import (
	"fmt"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// scene is what a rule's judge knows of the connection, and where it leaves its findings.
type scene struct {
	rev    revision.Revision // zero if it is not known
	over   transcript.Transport
	limits limit.Limits
	scrub  func(string) string // may be nil

	rule    *Rule
	subject string
	entries []string
	found   []finding.Finding
	live    bool // it judges a session, not a check
}

// turnTo makes r the rule that is being judged, and reports whether it applies.
func (s *scene) turnTo(r *Rule) bool {
	s.rule = r
	return r.appliesTo(s.rev, s.over)
}

// The most characters of a finding's detail, and of a value that it quotes.
const (
	detailLength = 1200
	valueLength  = 200
)

// fault notes a breach of the current rule. The result is valid until the next finding.
func (s *scene) fault(format string, args ...any) *finding.Finding {
	f := s.verdict(s.rule.level(s.rev), s.rule.Broken, fmt.Sprintf(format, args...))
	f.Subject, f.Fix = s.clip(s.subject, valueLength), s.rule.Fix
	if s.rule.Source != "" {
		f.Notes = []string{"Source: " + s.rule.Source}
	}
	return f
}

// faultAt is fault for one value of a message or an item.
func (s *scene) faultAt(pointer, format string, args ...any) *finding.Finding {
	f := s.fault(format, args...)
	f.Pointer = s.clip(pointer, valueLength)
	return f
}

// risk is fault for a case that no MUST covers.
func (s *scene) risk(format string, args ...any) *finding.Finding {
	f := s.fault(format, args...)
	f.Status = finding.Warn
	return f
}

func (s *scene) pass(format string, args ...any) {
	s.verdict(finding.Pass, s.rule.Holds, fmt.Sprintf(format, args...))
}

func (s *scene) skip(format string, args ...any) {
	s.verdict(finding.Skip, s.rule.Holds, fmt.Sprintf(format, args...))
}

func (s *scene) verdict(status finding.Status, title, detail string) *finding.Finding {
	if s.live && len(s.found) >= findingsPerMessage {
		return &finding.Finding{}
	}
	s.found = append(s.found, finding.Finding{Code: s.rule.Code, Group: s.rule.Group, Status: status, Title: title,
		Detail: s.clip(detail, detailLength), Spec: s.rule.link(s.rev, s.over), Entries: s.entries})
	return &s.found[len(s.found)-1]
}

// clip masks before it cuts, since half a secret would no longer be recognised.
func (s *scene) clip(text string, length int) string {
	if s.scrub != nil {
		text = s.scrub(text)
	}
	return strings.ToValidUTF8(limit.Text(text, length), "\uFFFD")
}

// show puts a value in a sentence.
func (s *scene) show(v rawjson.Value) string {
	if !v.Exists() {
		return "missing"
	}
	return s.clip(v.String(), valueLength)
}

// need notes a fault unless the value at pointer has the given type. It reports whether it has.
func (s *scene) need(pointer string, v rawjson.Value, kind rawjson.Kind) bool {
	if v.Kind() == kind {
		return true
	}
	article := "a"
	if kind == rawjson.ObjectKind || kind == rawjson.ArrayKind {
		article = "an"
	}
	s.faultAt(pointer, "%s is %s, where %s %s is due.", strings.TrimPrefix(pointer, "/"), s.show(v), article, kind)
	return false
}

// allow is need for a value that may be left out.
func (s *scene) allow(pointer string, v rawjson.Value, kind rawjson.Kind) bool {
	return v.Exists() && s.need(pointer, v, kind)
}

// members is an object that has been read once. Each Get on a Value would scan all of it again.
type members []rawjson.Member

func membersOf(v rawjson.Value) members {
	var all members
	for key, value := range v.Members() {
		all = append(all, rawjson.M(key, value))
	}
	return all
}

func (m members) get(key string) (value rawjson.Value) {
	for _, member := range m {
		if member.Key == key {
			value = member.Value
		}
	}
	return value
}

// one makes an object with a single member, whose value is a string.
func one(key, text string) rawjson.Value { return rawjson.Object(rawjson.M(key, rawjson.String(text))) }
