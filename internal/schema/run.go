package schema

import (
	"time"

	"github.com/dlclark/regexp2/v2"

	"mcpscope/internal/wire/limit"
)

const (
	baseSteps         = 10_000
	maxSteps          = 4_000_000
	maxReferenceDepth = 4096
)

// run is one validation's budget.
type run struct {
	document        *document
	allowed         time.Duration
	deadline        time.Time
	steps, budget   int
	compiled, depth int
	patterns        map[string]*regexp2.Regexp
	assertFormats   bool
	formatMismatch  bool
	likeClients     bool // it also warns of what only the validators of clients refuse
}

func newRun(limits limit.Limits) *run {
	allowed := limits.Validation
	if allowed <= 0 {
		allowed = limit.Default().Validation
	}
	return &run{allowed: allowed, deadline: time.Now().Add(allowed), patterns: map[string]*regexp2.Regexp{}}
}

func (r *run) step() {
	r.steps++
	if r.steps > r.budget {
		panic(overLimit("validation takes more steps than the limit of %d for a schema and a value of this size", r.budget))
	}
	r.checkTime()
}

func (r *run) checkTime() {
	if time.Until(r.deadline) <= 0 {
		panic(overLimit("%v", &limit.Error{What: "validation takes longer", Limit: r.allowed.String(), Setting: "validation_time"}))
	}
}

func (r *run) countCompiled() {
	r.compiled++
	if r.compiled > maxSubschemas {
		panic(overLimit("its dynamic references give the schema more subschemas than the limit of %d", maxSubschemas))
	}
	r.checkTime()
}

func (r *run) enterReference() {
	r.depth++
	if r.depth > maxReferenceDepth {
		panic(overLimit("references within references go deeper than the limit of %d", maxReferenceDepth))
	}
}

func (r *run) leaveReference(failed bool) {
	r.depth--
	if failed {
		r.checkTime() // on the way back from a fault the library takes no steps, but builds long texts
	}
}
