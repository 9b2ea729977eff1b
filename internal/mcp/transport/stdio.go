package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// StdioOptions configure a link to a process.
type StdioOptions struct {
	Command  []string
	Env      map[string]string // on top of our own environment, less MCPSCOPE_*
	Dir      string
	Label    string // the command line, for the transcript
	Limits   limit.Limits
	Recorder *transcript.Recorder
	Handler  Handler
}

// Stdio is a link to a process over its standard streams.
type Stdio struct {
	pending
	*process
	opts   StdioOptions
	writes chan write
	over   chan struct{} // closed when the link has ended and its readers have returned

	asked     sync.Map // the id key of a request from the server → its *transcript.Recording
	strayOnce sync.Once
	closeOnce sync.Once
}

type write struct {
	line []byte
	done chan struct{}
}

// StartStdio starts the process.
func StartStdio(opts StdioOptions) (*Stdio, error) {
	for name, value := range opts.Env {
		if transcript.IsSecretName(name) {
			opts.Recorder.Hide(value)
		}
	}
	p, err := startProcess(opts)
	if err != nil {
		return nil, err
	}
	s := &Stdio{process: p, opts: opts, writes: make(chan write), over: make(chan struct{})}
	s.handler = opts.Handler
	go s.run()
	return s, nil
}

// Transport implements Conn.
func (s *Stdio) Transport() transcript.Transport { return transcript.Stdio }

func (s *Stdio) run() {
	defer close(s.over)
	go s.writeLines()
	err := s.supervise(s.readLines, s.handler.Stderr)
	s.asked.Range(func(_, recording any) bool {
		recording.(*transcript.Recording).Finish(transcript.End{Failure: err.failure()})
		return true
	})
	if s.end(err) {
		s.handler.lost(err)
	}
}

// writeLines keeps a server that does not read from blocking a caller past its time-out.
func (s *Stdio) writeLines() {
	for {
		select {
		case w := <-s.writes:
			// A failed write means that the process is ending, which supervise reports with its cause.
			_, _ = s.stdin.Write(append(w.line[:len(w.line):len(w.line)], '\n'))
			close(w.done)
		case <-s.over:
			return
		}
	}
}

func (s *Stdio) write(ctx context.Context, line []byte) *Error {
	w := write{line, make(chan struct{})}
	for queue := s.writes; ; queue = nil {
		select {
		case queue <- w:
		case <-w.done:
			return nil
		case <-ctx.Done():
			return Interrupted(ctx)
		case <-s.over:
			return s.endedWith()
		}
	}
}

func (s *Stdio) entry(line []byte, fromServer bool) transcript.Entry {
	return transcript.Entry{Transport: transcript.Stdio, FromServer: fromServer, Request: transcript.Request{URL: s.opts.Label, Body: line}}
}

// Call implements Conn.
func (s *Stdio) Call(ctx context.Context, r Request) (*jsonrpc.Message, error) {
	ctx, trail := transcript.WithTrail(ctx)
	w := s.add(r, s.opts.Recorder.Begin(ctx, s.entry(r.Message.Raw, false)))
	if err := s.write(ctx, r.Message.Raw); err != nil {
		s.fail(w, err)
	}
	return s.wait(ctx, w, trail)
}

// Send implements Conn.
func (s *Stdio) Send(ctx context.Context, r Request) error {
	if err := s.endedWith(); err != nil {
		return err
	}
	m := r.Message
	if recording, asked := s.asked.LoadAndDelete(jsonrpc.Key(m.ID)); asked {
		recording.(*transcript.Recording).Finish(transcript.End{Body: m.Raw, Messages: []*jsonrpc.Message{m}})
	} else {
		s.noteNotification()
		s.opts.Recorder.Add(ctx, s.entry(m.Raw, false))
	}
	if err := s.write(ctx, m.Raw); err != nil {
		return err
	}
	return nil
}

// Raw implements Conn.
func (s *Stdio) Raw(ctx context.Context, r RawRequest) (*RawReply, error) {
	ctx, trail := transcript.WithTrail(ctx)
	w := s.rawWaiter(r, s.opts.Recorder.Begin(ctx, s.entry(r.Body, false)))
	err := s.write(ctx, r.Body)
	if r.Written != nil {
		r.Written()
	}
	if err != nil {
		s.fail(w, err)
	}
	reply := &RawReply{Entries: trail.IDs()}
	select {
	case <-w.done:
	case <-ctx.Done():
		// Silence is a fair answer to such bytes, and no failure.
		if s.remove(w) {
			w.recording.Finish(transcript.End{})
			return reply, nil
		}
		<-w.done
	}
	if w.err != nil {
		return reply, w.err.with(reply.Entries)
	}
	reply.Reply, reply.Body = w.reply, w.line
	return reply, nil
}

// Ended returns what ended the link, or nil while it is open.
func (s *Stdio) Ended() error {
	if err := s.endedWith(); err != nil {
		return err
	}
	return nil
}

// Close implements Conn.
func (s *Stdio) Close() {
	s.closeOnce.Do(func() {
		s.end(errClosed)
		s.stop()
	})
	<-s.over
}

func (s *Stdio) readLines() {
	lines := NewLineReader(s.stdout, s.opts.Limits.MessageBytes)
	for {
		line, cut, err := lines.Next()
		switch {
		case err != nil:
			return
		case cut:
			s.refuse(line, limit.Message(s.opts.Limits.MessageBytes))
		default:
			s.receive(line)
		}
	}
}

// refuse fails the request that an unreadable line most likely answered.
func (s *Stdio) refuse(line []byte, cause *limit.Error) {
	err := LimitError(cause)
	e := s.entry(bytes.Clone(line[:min(len(line), keptOfRefused)]), true)
	e.Failure = err.failure()
	s.opts.Recorder.Add(context.Background(), e)
	if w := s.owner(nil); w != nil {
		s.fail(w, err)
	}
}

func (s *Stdio) receive(line []byte) {
	messages, err := jsonrpc.Parse(line, s.opts.Limits.JSONDepth)
	if tooDeep, ok := errors.AsType[*limit.Error](err); ok {
		s.refuse(line, tooDeep)
		return
	}
	if err != nil {
		// A print with no line end leaves its text in front of the next message.
		if at := bytes.Index(line, []byte(`{"`)); at > 0 {
			if glued, _ := jsonrpc.Parse(line[at:], s.opts.Limits.JSONDepth); len(glued) == 1 && glued[0].Version.Exists() {
				s.stray(line[:at], err)
				s.dispatch(line[at:], glued)
				return
			}
		}
		s.stray(line, err)
		s.failGarbled(line, err)
		return
	}
	s.dispatch(line, messages)
}

// StrayLine returns the finding for a line on a server's stdout that cannot be read as JSON-RPC.
func StrayLine(line []byte, cause error) finding.Finding {
	f := finding.Finding{
		Code: "stdout-not-json-rpc", Status: finding.Warn, Title: "The server wrote something other than JSON-RPC to stdout.",
		Detail: fmt.Sprintf("It wrote %q (%v). Many clients drop the connection at such a line.", excerpt(line), cause),
		Fix:    "Logs and banners belong on stderr.",
	}
	if string(bytes.TrimSpace(line)) == "{" {
		f.Fix = "Write each message on one line, without indentation. " + f.Fix
	}
	return f
}

func (s *Stdio) stray(line []byte, cause error) {
	f := StrayLine(line, cause)
	f.Detail = s.opts.Recorder.Scrub(f.Detail)
	e := s.entry(line, true)
	e.Findings = []finding.Finding{f}
	f.Entries = []string{s.opts.Recorder.Add(context.Background(), e)}
	s.strayOnce.Do(func() { s.handler.warn(f, nil) })
}

// dispatch records a line once, and then passes on each message in it.
func (s *Stdio) dispatch(line []byte, messages []*jsonrpc.Message) {
	claimed := make([]*waiter, len(messages))
	recorded := false
	for i, m := range messages {
		if claimed[i] = s.claim(m, nil); claimed[i] != nil {
			claimed[i].recording.Finish(transcript.End{Body: line, Messages: messages})
			claimed[i].line, recorded = line, true
		}
	}
	first := messages[0]
	owner := s.owner(first)
	switch {
	case recorded:
	case first.IsRequest():
		recording := s.opts.Recorder.Begin(context.Background(), s.entry(line, true))
		if earlier, reused := s.asked.Swap(jsonrpc.Key(first.ID), recording); reused {
			earlier.(*transcript.Recording).Finish(transcript.End{})
		}
	case first.IsNotification() && owner != nil:
		owner.recording.Event(line, messages)
	default:
		s.opts.Recorder.Add(context.Background(), s.entry(line, true))
	}
	for i, m := range messages {
		if claimed[i] != nil {
			s.answer(claimed[i], m)
		} else {
			s.deliver(m, owner)
		}
	}
}

// Ignore ends the entry of a request from the server that will get no response.
func (s *Stdio) Ignore(m *jsonrpc.Message) {
	if recording, asked := s.asked.LoadAndDelete(jsonrpc.Key(m.ID)); asked {
		recording.(*transcript.Recording).Finish(transcript.End{})
	}
}
