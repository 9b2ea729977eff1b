package transcript

import (
	"slices"
	"sync"
)

// Sink receives masked entries as they change. Its methods are called from many goroutines, in
// order for any one entry, and should return quickly. What they are given never changes afterwards.
type Sink interface {
	// Put adds an entry, or replaces the one with its ID and keeps that one's events. An entry is
	// put when it begins, when it ends, and when it gains a response or a finding. Events is empty.
	Put(e *Entry)
	// Append adds an event to the entry, which is as it was last put. That may be after its end:
	// an exchange ends with its reply, and the stream can continue.
	Append(e *Entry, event Event)
	// SetStderr gives an entry that was put all of its stderr so far. A later Put keeps that.
	SetStderr(entry string, lines []StderrLine)
}

// Sinks hands everything to each of its members.
type Sinks []Sink

func (s Sinks) Put(e *Entry) {
	for _, sink := range s {
		sink.Put(e)
	}
}

func (s Sinks) Append(e *Entry, event Event) {
	for _, sink := range s {
		sink.Append(e, event)
	}
}

func (s Sinks) SetStderr(entry string, lines []StderrLine) {
	for _, sink := range s {
		sink.SetStderr(entry, lines)
	}
}

// Memory is a Sink that keeps all entries. The zero value is ready for use.
type Memory struct {
	mu      sync.Mutex
	entries []Entry
	index   map[string]int
}

func (m *Memory) Put(e *Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, ok := m.index[e.ID]; ok {
		old := m.entries[i]
		m.entries[i] = *e
		m.entries[i].Events, m.entries[i].Stderr = old.Events, old.Stderr
		return
	}
	if m.index == nil {
		m.index = map[string]int{}
	}
	m.index[e.ID] = len(m.entries)
	m.entries = append(m.entries, *e)
}

func (m *Memory) Append(e *Entry, event Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, ok := m.index[e.ID]; ok {
		m.entries[i].Events = append(m.entries[i].Events, event)
	}
}

func (m *Memory) SetStderr(entry string, lines []StderrLine) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, ok := m.index[entry]; ok {
		m.entries[i].Stderr = lines
	}
}

// Entries returns a snapshot of the entries, oldest first.
func (m *Memory) Entries() []*Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := make([]*Entry, len(m.entries))
	for i, e := range m.entries {
		e.Events = slices.Clip(e.Events)
		entries[i] = &e
	}
	return entries
}
