package transcript

import (
	"context"
	"slices"
	"sync"

	"mcpscope/internal/finding"
)

type (
	purposeKey  struct{}
	ordinaryKey struct{}
	callKey     struct{}
	trailKey    struct{}
)

// WithPurpose labels the exchanges that begin under ctx.
func WithPurpose(ctx context.Context, p Purpose) context.Context {
	if ctx.Value(fixedPurposeKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, purposeKey{}, p)
}

type fixedPurposeKey struct{}

// WithFixedPurpose is WithPurpose for a label that no later call replaces.
func WithFixedPurpose(ctx context.Context, p Purpose) context.Context {
	return context.WithValue(WithPurpose(ctx, p), fixedPurposeKey{}, true)
}

// PurposeOf returns the label set by WithPurpose.
func PurposeOf(ctx context.Context) Purpose {
	p, _ := ctx.Value(purposeKey{}).(Purpose)
	return p
}

// AsOrdinaryTraffic sets Entry.Ordinary on the exchanges that begin under ctx.
func AsOrdinaryTraffic(ctx context.Context) context.Context {
	return context.WithValue(ctx, ordinaryKey{}, true)
}

func isOrdinaryTraffic(ctx context.Context) bool { return ctx.Value(ordinaryKey{}) != nil }

// WithCall ties the exchanges that begin under ctx to one of the user's calls.
func WithCall(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, callKey{}, id)
}

// CallOf returns the id set by WithCall.
func CallOf(ctx context.Context) string {
	id, _ := ctx.Value(callKey{}).(string)
	return id
}

// Trail collects the ids of entries, so that a result or a finding can point to its evidence, and what
// was decided about them.
type Trail struct {
	outer    *Trail
	sample   *Sample // of the innermost trail that has one, or nil
	scope    *Scope  // may be nil
	findings findingSet

	mu      sync.Mutex
	ids     []string
	request *Draft // the latest entry that awaits a reply, or nil
}

// maxTrail bounds a trail under a context that lives as long as a connection.
const maxTrail = 1000

// WithTrail returns a context and the trail of the exchanges that begin under it. Trails nest.
func WithTrail(ctx context.Context) (context.Context, *Trail) {
	trail := &Trail{outer: trailOf(ctx), scope: ScopeOf(ctx)}
	if trail.outer != nil {
		trail.sample = trail.outer.sample
	}
	return context.WithValue(ctx, trailKey{}, trail), trail
}

// IDs returns the entries so far, oldest first.
func (t *Trail) IDs() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.ids)
}

// Last returns the newest entry as a list of one, or of none.
func (t *Trail) Last() []string {
	ids := t.IDs()
	return ids[max(0, len(ids)-1):]
}

// Findings returns those of the entries so far, with each fault once.
func (t *Trail) Findings() []finding.Finding { return t.findings.all() }

// Outcome returns that of the latest request, or "" if there was none.
func (t *Trail) Outcome() Outcome {
	d := t.latestRequest()
	if d == nil {
		return ""
	}
	d.mu.Lock()
	defer d.unlock()
	return d.entry.Outcome
}

// GiveUp says why the reply to the latest request is no longer awaited. Over HTTP, the request's own exchange
// may have ended long before.
func (t *Trail) GiveUp(failure *Failure) {
	if d := t.latestRequest(); d != nil {
		d.giveUp(failure)
	}
}

// EndCall notes that the call of the latest request has ended without a result, although that request was
// answered: with a task, or with a question.
func (t *Trail) EndCall(failure *Failure) {
	if d := t.latestRequest(); d != nil {
		d.endCall(failure)
	}
}

func (t *Trail) latestRequest() *Draft {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.request
}

// WithoutTrail returns a context whose exchanges belong to none of the trails of ctx.
func WithoutTrail(ctx context.Context) context.Context {
	return context.WithValue(ctx, trailKey{}, (*Trail)(nil))
}

func trailOf(ctx context.Context) *Trail {
	t, _ := ctx.Value(trailKey{}).(*Trail)
	return t
}

// add notes an entry in t, which may be nil, and in the trails around it.
func (t *Trail) add(d *Draft) {
	for ; t != nil; t = t.outer {
		t.mu.Lock()
		if len(t.ids) == maxTrail {
			t.ids = slices.Delete(t.ids, maxTrail/2, maxTrail/2+1)
		}
		t.ids = append(t.ids, d.ID())
		if len(d.requests) > 0 {
			t.request = d
		}
		t.mu.Unlock()
	}
}
