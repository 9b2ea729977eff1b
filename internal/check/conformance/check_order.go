package conformance

import (
	"slices"
	"sync"
	"sync/atomic"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// orderObserver applies the rules about order to the traffic of a check, which the Inspector leaves alone.
type orderObserver struct {
	tracker *tracker
	scrub   func(string) string
	// paused is set while a probe sends what a client must not, since the server may then react in any way.
	paused atomic.Bool

	mu    sync.Mutex
	found []finding.Finding // the first of each code and subject
}

func (o *orderObserver) Sent(e *transcript.Entry, sent *jsonrpc.Message) { o.tracker.noteSent(e, sent) }

func (o *orderObserver) Message(e *transcript.Entry, sent, m *jsonrpc.Message) {
	if o.paused.Load() || !e.IsMCP() || e.Purpose == transcript.Probe && e.Method == transcript.MethodDiscover {
		o.tracker.receive(nil, e, sent, m)
		return
	}
	s := &ruleState{rev: revisionOf(e, sent), over: e.Transport, scrub: o.scrub, entries: []string{e.ID}}
	o.tracker.receive(s, e, sent, m)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range s.found {
		known := slices.ContainsFunc(o.found, func(old finding.Finding) bool { return old.Code == f.Code && old.Subject == f.Subject })
		// A rule that has a probe is decided by that.
		if !known && len(o.found) < maxEvents && ruleOf(f.Code).probe == nil {
			o.found = append(o.found, f)
		}
	}
}

func (o *orderObserver) findings() []finding.Finding {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.found)
}
