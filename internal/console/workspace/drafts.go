package workspace

import (
	"net/url"
	"sync"

	"mcpscope/internal/transcript"
)

// Draft carries a message, and what was typed, across a redirect. It may hold secrets, so it stays
// in memory.
type Draft struct {
	id      string
	Notice  string
	Problem string
	Values  url.Values
	// Destination is an authorization request that the browser is about to be sent to.
	Destination string
}

// Drafts are a browser's latest drafts.
type Drafts struct {
	mu     sync.Mutex
	drafts [16]Draft
	added  int
}

// Add keeps a draft in place of the oldest, and returns its id.
func (l *Drafts) Add(d Draft) string {
	d.id = transcript.NewID()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drafts[l.added%len(l.drafts)] = d
	l.added++
	return d.id
}

// Get returns a draft, or the zero one if it is gone.
func (l *Drafts) Get(id string) Draft {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.drafts {
		if d.id == id {
			return d
		}
	}
	return Draft{}
}
