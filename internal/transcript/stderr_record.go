package transcript

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A sink gets all of an entry's lines at each change. Past stderrPromptBytes, it gets them once in stderrDelay.
const (
	stderrPromptBytes = 8 << 10
	stderrDelay       = 200 * time.Millisecond
)

// stderrRecorder holds the lines of the entry that takes a process's stderr now: the client's latest request.
type stderrRecorder struct {
	mu            sync.Mutex
	holder        *stderrHolder // nil before the first entry
	firstID       string        // of the process's first entry; a line that comes before that entry chooses it
	hasEntry      bool
	origin        time.Time // from which the times in the windows count
	during, after stderrWindow
	changed       bool // since the sink got the lines
	timer         *time.Timer
	exit          *ExitInfo
}

// stderrHolder is what is needed of a Draft, which itself would keep a large reply in memory.
type stderrHolder struct {
	id         string
	started    time.Time
	finishedAt *atomic.Pointer[time.Time]
	sink       Sink
	scope      *Scope // may be nil
	held       *Draft // set if the sink did not have the entry at its start
}

func holderOf(d *Draft) *stderrHolder {
	holder := &stderrHolder{id: d.ID(), started: d.entry.Started, finishedAt: d.finishedAt, sink: d.recorder.sink, scope: d.scope}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held {
		holder.held = d
	}
	return holder
}

// AddStderr records a masked line of the process's stderr, which follows skipped lines that the caller has dropped.
// It returns the id of the entry that takes the line. That is the first entry's, also before it begins.
func (s *StdioRecorder) AddStderr(at time.Time, text string, skipped int) (entry string) {
	r := &s.stderr
	r.mu.Lock()
	defer r.mu.Unlock()
	window := &r.during
	if r.holder == nil {
		entry = r.idOfFirst()
	} else {
		entry = r.holder.id
		if ended := r.holder.finishedAt.Load(); ended != nil && at.Sub(*ended) > ReplyGrace {
			window = &r.after
		}
	}
	if s.Recorder.sink == nil {
		return entry
	}
	if r.origin.IsZero() {
		r.origin = at
	}
	window.add(StderrLine{At: at.Sub(r.origin), Text: cutStderrLine(text), Skipped: skipped})
	r.changed = true
	switch {
	case r.during.bytes()+r.after.bytes() <= stderrPromptBytes:
		r.flush()
	case r.timer == nil:
		r.timer = time.AfterFunc(stderrDelay, s.FlushStderr)
	}
	return entry
}

func (r *stderrRecorder) idOfFirst() string {
	if r.firstID == "" {
		r.firstID = NewID()
	}
	return r.firstID
}

// nextID returns the id for a new entry of the process.
func (r *stderrRecorder) nextID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasEntry {
		return NewID()
	}
	r.hasEntry = true
	return r.idOfFirst()
}

// FlushStderr gives the sink the lines that it does not have yet. Call it when the process has ended.
func (s *StdioRecorder) FlushStderr() {
	s.stderr.mu.Lock()
	defer s.stderr.mu.Unlock()
	s.stderr.flush()
}

func (r *stderrRecorder) flush() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if !r.changed || r.holder == nil {
		return
	}
	lines := slices.Concat(r.during.head, r.during.tail, r.after.head, r.after.tail)
	for i := range lines {
		lines[i].At += r.origin.Sub(r.holder.started)
	}
	r.changed = false
	if r.holder.held != nil {
		r.holder.held.setStderr(lines)
	} else {
		r.holder.sink.SetStderr(r.holder.id, lines)
	}
	if r.holder.scope != nil {
		r.holder.scope.setStderr(r.holder.id, lines)
	}
}

// offer is told of each entry that the sink has. The first takes the lines so far, and a client's request those
// from now on.
func (r *stderrRecorder) offer(d *Draft, isClientRequest bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.holder == nil:
		r.holder = holderOf(d)
		r.flush()
	case isClientRequest:
		r.flush()
		r.holder, r.origin, r.during, r.after = holderOf(d), time.Time{}, stderrWindow{}, stderrWindow{}
	}
	if r.exit != nil && isClientRequest {
		d.setExitInfo(*r.exit)
	}
}

// NoteExit puts how the process has ended on the requests that it will not answer. Call it before they are finished.
func (s *StdioRecorder) NoteExit(info ExitInfo) {
	s.stderr.mu.Lock()
	s.stderr.exit = &info
	s.stderr.mu.Unlock()
	s.Client.mu.Lock()
	open := slices.Clone(s.Client.open)
	s.Client.mu.Unlock()
	for _, r := range open {
		r.Draft.setExitInfo(info)
	}
}

func (d *Draft) setExitInfo(info ExitInfo) {
	d.mu.Lock()
	defer d.unlock()
	d.entry.setExitInfo(info)
}
