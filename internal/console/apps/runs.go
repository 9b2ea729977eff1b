package apps

import (
	"slices"
	"sync"
)

// maxRuns bounds the runs that one browser keeps, stopped ones too.
const maxRuns = 16

// Runs are those of one browser. The zero value is ready to use.
type Runs struct {
	mu  sync.Mutex
	all []*Run // oldest first
}

// Add keeps a run. If there are too many, it drops the oldest that has ended, or else the oldest.
func (s *Runs) Add(r *Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.all) == maxRuns {
		i := max(0, slices.IndexFunc(s.all, func(old *Run) bool { return old.ctx.Err() != nil }))
		s.all[i].Close("Too many apps were open in this browser.")
		s.all = slices.Delete(s.all, i, i+1)
	}
	s.all = append(s.all, r)
}

// Find returns the newest run that matches, or nil.
func (s *Runs) Find(matches func(*Run) bool) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Backward(s.all) {
		if matches(r) {
			return r
		}
	}
	return nil
}

// Remove ends and drops the runs that match.
func (s *Runs) Remove(matches func(*Run) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(r *Run) bool {
		if matches(r) {
			r.Close("")
		}
		return matches(r)
	})
}
