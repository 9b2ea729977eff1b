package transcript

import (
	"maps"
	"slices"
	"sync"
)

// The bounds on what a Recorder remembers of other entries.
const (
	maxSessions = 1024
	maxTasks    = 256 // in one session
)

// sessionState is what the entries of one session need to know of each other. It is safe for concurrent use.
type sessionState struct {
	// open holds the requests over HTTP whose reply can still come, in whichever entry.
	open Matcher
	used int // guarded by the table

	mu       sync.Mutex
	revision string
	tasks    []startedTask // oldest first
}

// startedTask is a task that has not ended, with the request that it stands for.
type startedTask struct {
	id   string
	call *awaited
}

func (s *sessionState) knownRevision() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

func (s *sessionState) setRevision(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision = name
}

func (s *sessionState) addTask(id string, call *awaited) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tasks) == maxTasks {
		s.tasks = slices.Delete(s.tasks, 0, 1)
	}
	s.tasks = append(s.tasks, startedTask{id, call})
}

// takeTask removes a task and returns its request, or nil.
func (s *sessionState) takeTask(id string) *awaited {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.tasks, func(t startedTask) bool { return t.id == id })
	if i < 0 {
		return nil
	}
	call := s.tasks[i].call
	s.tasks = slices.Delete(s.tasks, i, i+1)
	return call
}

// giveUpAll ends the requests that still wait.
func (s *sessionState) giveUpAll(failure *Failure) {
	for _, r := range s.open.TakeAll() {
		r.Draft.giveUp(failure)
	}
}

// sessionTable holds the sessions that were used last. The zero value is ready, and it is safe for concurrent use.
type sessionTable struct {
	mu    sync.Mutex
	byKey map[sessionKey]*sessionState
	uses  int
}

// of returns the session of an entry. A post of HTTP+SSE that no stream has asked for is in unplaced: it
// was redirected, or a file has its stream later or not at all.
func (t *sessionTable) of(e *Entry) *sessionState {
	key := sessionOf(e)
	if e.Transport == Stdio && e.Purpose == Check {
		key.session = string(Check) // a check starts a process of its own, which may be a newer build
	}
	t.mu.Lock()
	known := t.byKey[key] != nil
	t.mu.Unlock()
	if !known && e.Transport == SSE && len(e.Request.Body) > 0 {
		return t.unplaced(e)
	}
	return t.get(key)
}

func (t *sessionTable) unplaced(e *Entry) *sessionState {
	return t.get(sessionKey{connection: sessionOf(e).connection, session: ServerOf(SSE, e.Request.URL) + " unplaced"})
}

func (t *sessionTable) get(key sessionKey) *sessionState {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byKey[key]
	if s == nil {
		if t.byKey == nil {
			t.byKey = map[sessionKey]*sessionState{}
		}
		if len(t.byKey) >= 2*maxSessions {
			maps.DeleteFunc(t.byKey, func(_ sessionKey, old *sessionState) bool {
				return old.used < t.uses-maxSessions && old.open.len() == 0
			})
		}
		s = &sessionState{}
		if len(t.byKey) < 2*maxSessions {
			t.byKey[key] = s
		}
	}
	t.uses++
	s.used = t.uses
	return s
}

func (t *sessionTable) all() []*sessionState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byKey))
}
