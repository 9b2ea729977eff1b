// Package tap stands between another program's MCP client and its server. It forwards the bytes first. A copy
// goes to a bounded queue, from which one goroutine records, so a fault in recording never stops the traffic.
package tap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/revision"
)

type Options struct {
	// Open opens the store. It is called in the background, and traffic does not wait for it.
	Open      func() (*store.Store, error)
	Limits    limit.Limits
	Inspector transcript.Inspector
	// Secrets are those of the server's command line, variables and headers. It may be nil.
	Secrets *redact.Secrets
	Name    string // for the console; the server's own name if empty
	// Warn is called when recording has failed or fallen behind, once for each cause.
	Warn func(error)
	// Found is called with the first warning or failure of each code. It may be nil.
	Found func(finding.Finding)
}

// Tap records one run. Call either Run or Proxy, once, and then Close.
type Tap struct {
	opts     Options
	queue    *queue
	done     chan struct{} // closed when all is written
	warnings sync.Map
	stderr   stderrLog

	// These belong to the goroutine that records.
	store    *store.Store
	recorder *transcript.Recorder
	lines    transcript.StdioRecorder // on stdio
	record   store.Connection
	reported map[string]bool // the codes that Found has had
	revision string          // from the latest answer to initialize

	process         transcript.Process // on stdio
	processRecorded bool               // an entry has it
}

func New(opts Options) *Tap {
	opts.Secrets = cmp.Or(opts.Secrets, &redact.Secrets{})
	return &Tap{opts: opts, reported: map[string]bool{}, queue: &queue{wake: make(chan struct{}, 1)}}
}

func (t *Tap) start(over transcript.Transport, endpoint string) {
	endpoint = transcript.MaskEndpoint(over, endpoint, t.opts.Secrets)
	t.record = store.Connection{ID: transcript.NewID(), Source: transcript.Tap, Label: cmp.Or(t.opts.Name, endpoint),
		Transport: over, Endpoint: endpoint, Started: time.Now()}
	t.done = make(chan struct{})
	go func() {
		defer close(t.done)
		defer t.queue.discard()
		t.warn(t.write())
	}()
}

func (t *Tap) write() (err error) {
	defer func() {
		// A bug in recording must not disconnect the client from its server.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("recording has stopped at a bug in mcpscope: %v", cause)
		}
	}()
	t.store, err = t.opts.Open()
	if err != nil {
		return fmt.Errorf("nothing is being recorded: %w", err)
	}
	t.recorder = transcript.NewRecorder(t.store, transcript.RecorderOptions{Source: transcript.Tap, Connection: t.record.ID, Inspector: t.opts.Inspector,
		Secrets: t.opts.Secrets, Limits: t.opts.Limits, OnFinding: t.report})
	t.lines = transcript.StdioRecorder{Recorder: t.recorder, Command: t.record.Endpoint, MaxDepth: t.opts.Limits.JSONDepth}
	t.save()
	for steps, more := []step(nil), true; more; {
		steps, more = t.queue.take(steps)
		for i, s := range steps {
			if s.lostBefore > 0 {
				t.markGap(s.lostBefore)
			}
			s.do()
			steps[i] = step{}
			t.queue.release(s.size)
		}
		t.warnOfStore(t.store.Health())
	}
	t.recorder.Close()
	t.record.Ended = time.Now()
	t.save()
	t.warnOfStore(t.store.Close())
	return nil
}

func (t *Tap) save() { t.warnOfStore(t.store.PutConnection(context.Background(), t.record)) }

func (t *Tap) warnOfStore(err error) {
	if err != nil {
		t.warn(fmt.Errorf("recording is failing: %w", err))
	}
}

func (t *Tap) warn(err error) {
	if err == nil || t.opts.Warn == nil {
		return
	}
	if _, said := t.warnings.LoadOrStore(err.Error(), true); !said {
		t.opts.Warn(err)
	}
}

func (t *Tap) report(f finding.Finding) {
	if t.opts.Found != nil && !t.reported[f.Code] {
		t.reported[f.Code] = true
		t.opts.Found(f)
	}
}

func (t *Tap) markGap(lost int) {
	t.warn(errors.New("recording fell behind, so the transcript has a gap"))
	t.recorder.Add(context.Background(), transcript.Entry{Transport: t.record.Transport, Purpose: transcript.Gap,
		Request: transcript.Request{URL: t.record.Endpoint}},
		transcript.End{Failure: gap(fmt.Sprintf("messages were not recorded here (up to %d): recording fell behind", lost))})
}

func gap(message string) *transcript.Failure {
	return &transcript.Failure{Kind: transcript.GapKind, Message: message}
}

// closeTimeout is how long the end waits for a recording that makes no progress.
const closeTimeout = 4 * time.Second

// Close writes what is left. It gives up on a database that accepts nothing, since a client is waiting
// for the process to end.
func (t *Tap) Close() {
	if t.done == nil {
		return
	}
	t.queue.close()
	for before := int64(-1); ; {
		left := t.queue.bytes.Load()
		if left == before {
			t.warn(errors.New("the end of the traffic was not recorded: the database was too slow"))
			return
		}
		select {
		case <-t.done:
			return
		case <-time.After(closeTimeout):
			before = left
		}
	}
}

const maxLabel = 80

// readHandshake takes the revision and the server's name from an answer to a handshake.
func (t *Tap) readHandshake(m *jsonrpc.Message) {
	server := m.Result.Get("serverInfo")
	if named := m.Result.Get("protocolVersion").Text(); named != "" {
		t.revision = named
	} else if m.Result.Get("supportedVersions").Exists() {
		server = m.Result.Get("_meta").Get(revision.MetaServerInfo)
	} else {
		return
	}
	name := limit.Start(t.recorder.Scrub(mcp.Info{ServerInfo: server}.Name()), maxLabel)
	if t.opts.Name == "" && name != "" && name != t.record.Label {
		t.record.Label = name
		t.save()
	}
}

func (t *Tap) oversize() *transcript.Failure {
	return gap("this message was forwarded whole, but only its start was recorded: " + limit.Message(t.opts.Limits.MessageBytes).Error())
}
