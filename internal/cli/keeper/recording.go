package keeper

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// recording is the store, if it could be opened.
type recording struct{ store *store.Store }

func openRecording(settings *config.Config) (*recording, error) {
	opened, err := store.Open(filepath.Join(settings.DataDir, store.FileName),
		store.Options{Limits: settings.Limits, NewInspector: conformance.NewInspector})
	return &recording{opened}, err
}

// close may be called on nil.
func (r *recording) close() {
	if r != nil && r.store != nil {
		_ = r.store.Close() // nobody is left to tell
	}
}

// track is a transcript.Sink that stores the traffic as a tap's, which every browser of the data folder shows.
type track struct {
	store *store.Store // may be nil

	mu     sync.Mutex
	record store.Connection
}

func (r *recording) begin(label string, c *Choices) *track {
	t := &track{store: r.store, record: store.Connection{ID: transcript.NewID(), Source: transcript.Tap, Label: label,
		Transport: transportOf(c.Profile), Endpoint: connect.ForCommandLine(c.Settings).Endpoint(c.Profile), Started: time.Now()}}
	t.save(func(*store.Connection) {})
	return t
}

// Record returns the output for a command that makes a connection of its own to the server, and end for after its Close.
func (k *Keeper) Record(command string) (id string, sink transcript.Sink, end func()) {
	k.mu.Lock()
	recording, choices := k.recording, k.choices
	k.mu.Unlock()
	t := recording.begin("Connection "+k.Name+": "+command, choices)
	return t.id(), t, t.End
}

// RecordingError says why the traffic is not being stored, or is nil.
func (k *Keeper) RecordingError() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.recording == nil || k.recording.store == nil {
		return nil // "connection open" has said that
	}
	return k.recording.store.Health()
}

func (t *track) id() string { return t.record.ID }

func (t *track) save(change func(*store.Connection)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.record)
	if t.store != nil {
		_ = t.store.PutConnection(context.Background(), t.record) // Health has the error
	}
}

func (t *track) connected(over transcript.Transport) {
	t.save(func(c *store.Connection) { c.Transport = over })
}

// End may be called again.
func (t *track) End() {
	t.save(func(c *store.Connection) {
		if c.Ended.IsZero() {
			c.Ended = time.Now()
		}
	})
}

// asTapped is applied only here, so that the rules judge the traffic as that of a one-shot command.
func asTapped(e *transcript.Entry) *transcript.Entry {
	tapped := *e
	tapped.Source = transcript.Tap
	return &tapped
}

func (t *track) Put(e *transcript.Entry) {
	if t.store != nil {
		t.store.Put(asTapped(e))
	}
}

func (t *track) Append(e *transcript.Entry, event transcript.Event) {
	if t.store != nil {
		t.store.Append(asTapped(e), event)
	}
}

func (t *track) SetStderr(entry string, lines []transcript.StderrLine) {
	if t.store != nil {
		t.store.SetStderr(entry, lines)
	}
}

// handshakeSink keeps the traffic until end, and gives it to the command that starts the server.
type handshakeSink struct {
	until atomic.Pointer[handshakeTraffic]
}

type handshakeTraffic struct {
	kept   *transcript.Memory
	sinks  transcript.Sinks
	stderr func(string) // may be nil
}

func newHandshakeSink(out connect.Output) *handshakeSink {
	traffic := &handshakeTraffic{kept: &transcript.Memory{}, stderr: out.Stderr}
	traffic.sinks = transcript.Sinks{traffic.kept}
	if out.Sink != nil {
		traffic.sinks = append(traffic.sinks, out.Sink)
	}
	h := &handshakeSink{}
	h.until.Store(traffic)
	return h
}

// end returns the entries so far, the first time that it is called.
func (h *handshakeSink) end() []*transcript.Entry {
	if traffic := h.until.Swap(nil); traffic != nil {
		return traffic.kept.Entries()
	}
	return nil
}

func (h *handshakeSink) sinks() transcript.Sinks {
	if traffic := h.until.Load(); traffic != nil {
		return traffic.sinks
	}
	return nil
}

func (h *handshakeSink) Put(e *transcript.Entry) { h.sinks().Put(e) }

func (h *handshakeSink) Append(e *transcript.Entry, event transcript.Event) {
	h.sinks().Append(e, event)
}

func (h *handshakeSink) SetStderr(entry string, lines []transcript.StderrLine) {
	h.sinks().SetStderr(entry, lines)
}

func (h *handshakeSink) stderr(line string) {
	if traffic := h.until.Load(); traffic != nil && traffic.stderr != nil {
		traffic.stderr(line)
	}
}
