package conformance

import (
	"math/bits"
	"sync"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/shape"
)

// messageKinds is a set of kinds of a server's message. Those that come in floods have a kind of their own.
type messageKinds uint8

const (
	replies messageKinds = 1 << iota
	requests
	progressNotices
	logNotices
	otherNotices

	kindCount = iota
)

func kindOf(m *jsonrpc.Message) messageKinds {
	switch {
	case m.IsResponse():
		return replies
	case m.IsRequest():
		return requests
	case m.Method == transcript.MethodProgress:
		return progressNotices
	case m.Method == methodLog:
		return logNotices
	}
	return otherNotices
}

// plan is what messages are judged by, in one revision and over one transport.
type plan struct {
	planKey
	shapes *shape.Tables
	byKind [kindCount]kindRules
}

type planKey struct {
	revision string
	over     transcript.Transport
}

// kindRules are the rules for one kind of message, by the function that they have.
type kindRules struct{ message, order []*Rule }

func (p *plan) forMessage(m *jsonrpc.Message) *kindRules {
	return &p.byKind[bits.TrailingZeros8(uint8(kindOf(m)))]
}

var plans sync.Map // by planKey

func (s *ruleState) plan() *plan {
	if s.lastPlan == nil || s.lastPlan.revision != s.rev.Name || s.lastPlan.over != s.over {
		key := planKey{s.rev.Name, s.over}
		p, made := plans.Load(key)
		if !made {
			p, _ = plans.LoadOrStore(key, s.newPlan(key))
		}
		s.lastPlan = p.(*plan)
	}
	return s.lastPlan
}

func (s *ruleState) newPlan(key planKey) *plan {
	p := &plan{planKey: key, shapes: shape.Of(s.rev)}
	for i := range p.byKind {
		applies := func(r *Rule) bool { return (r.sees == 0 || r.sees&(1<<i) != 0) && r.appliesTo(s.rev, s.over) }
		p.byKind[i].message = rulesWhere(func(r *Rule) bool { return r.message != nil && applies(r) })
		p.byKind[i].order = rulesWhere(func(r *Rule) bool { return r.order != nil && applies(r) })
	}
	return p
}
