package transcript

import (
	"context"
	"slices"
	"sync"
)

// The bounds on what a Sample holds until it is kept or dropped.
const (
	maxSampleEntries = 20
	maxSampleEvents  = 100 // of one entry
)

// SetSampling says whether the sink gets only a selection of the entries that begin from now on: those of a Sample that
// is kept, and those that show a fault which is new to the connection. All are judged as before.
func (r *Recorder) SetSampling(on bool) { r.sampling.Store(on) }

// wasTaught reports whether a header is the same as that of the entry before, whose secrets are known by now.
func (r *Recorder) wasTaught(header Header) bool {
	if latest := r.taught.Load(); latest != nil && slices.Equal(*latest, header) {
		return true
	}
	r.taught.Store(new(header))
	return false
}

// Sample holds the exchanges of one call, so that its caller can decide at the end whether to keep them.
type Sample struct {
	mu     sync.Mutex
	drafts []*Draft
}

// WithSample returns a context and the Sample of the exchanges that begin under it.
func WithSample(ctx context.Context) (context.Context, *Sample) {
	ctx, trail := WithTrail(ctx)
	trail.sample = &Sample{}
	return ctx, trail.sample
}

func (s *Sample) add(d *Draft) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Of a task's many polls, the last one has the result.
	s.drafts = append(s.drafts[:min(len(s.drafts), maxSampleEntries-1)], d)
}

// Keep gives the sink the entries that it does not have yet, and returns them all, masked and with their events.
func (s *Sample) Keep() []*Entry {
	s.mu.Lock()
	drafts := slices.Clone(s.drafts)
	s.mu.Unlock()
	entries := make([]*Entry, len(drafts))
	for i, d := range drafts {
		entries[i] = d.keep()
	}
	return entries
}

// withheld is what a Draft has beside its entry, while the sink may not get that.
type withheld struct {
	events  []Event // the latest
	trimmed int
	stderr  []StderrLine
	// reply is the event with the reply, if that came on the stream of another entry which has left it out.
	reply   Event
	replyIn *Draft
}

func (w *withheld) addEvent(event Event) {
	if len(w.events) == maxSampleEvents {
		w.events, w.trimmed = slices.Delete(w.events, 0, 1), w.trimmed+1
	}
	w.events = append(w.events, event)
}

func (d *Draft) keep() *Entry {
	d.mu.Lock()
	reply, stream := d.withheld.reply, d.withheld.replyIn
	d.withheld.replyIn = nil
	d.mu.Unlock()
	var place *Place
	if stream != nil {
		place = stream.appendLeftOut(reply)
	}

	d.mu.Lock()
	defer d.unlock()
	if place != nil {
		d.entry.ReplyAt = place
	}
	d.release()
	d.put()
	e := new(d.entry)
	e.Events = d.withheld.events
	e.Mask(d.recorder.secrets)
	return e
}

// release gives the sink an entry that was held back, with all that it has so far.
func (d *Draft) release() {
	if !d.held {
		return
	}
	d.held, d.entry.TrimmedEvents = false, d.withheld.trimmed
	d.put()
	for _, event := range d.withheld.events {
		d.appendEvent(event, true)
	}
	if sink := d.recorder.sink; sink != nil && len(d.withheld.stderr) > 0 {
		sink.SetStderr(d.entry.ID, d.withheld.stderr)
	}
}

// leavesOutEvents reports whether the entry is a stream that all calls share, while the Recorder is sampling.
func (d *Draft) leavesOutEvents() bool { return d.sample == nil && d.recorder.sampling.Load() }

// appendLeftOut gives the sink an event that was left out when it came, and returns its place.
func (d *Draft) appendLeftOut(event Event) *Place {
	d.mu.Lock()
	defer d.unlock()
	d.release()
	d.appendEvent(event, true)
	d.events++
	return &Place{Entry: d.entry.ID, Event: d.events - 1}
}

// setStderr is Sink.SetStderr for an entry that may be held back.
func (d *Draft) setStderr(lines []StderrLine) {
	d.mu.Lock()
	defer d.unlock()
	if d.held {
		d.withheld.stderr = lines
	} else {
		d.recorder.sink.SetStderr(d.entry.ID, lines)
	}
}

// noteLeftOutReply takes the event of another entry's stream that answers the request.
func (d *Draft) noteLeftOutReply(stream *Draft, event Event) {
	d.mu.Lock()
	defer d.unlock()
	d.withheld.reply, d.withheld.replyIn = event, stream
}
