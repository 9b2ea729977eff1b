package transport

import (
	"bufio"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

type StdioOptions struct {
	Command   []string
	Env       map[string]string // on top of Inherited, less MCPSCOPE_*
	Inherited []string          // our own environment if nil
	Dir       string
	Label     string // the command line, for the transcript
	Limits    limit.Limits
	Recorder  *transcript.Recorder
	Handler   Handler
}

// Stdio is a connection to a process over its standard streams.
type Stdio struct {
	pending
	*child
	limits  limit.Limits
	lines   transcript.StdioRecorder
	writes  chan write
	stopped chan struct{} // closed when the connection has ended and its readers have returned

	strayOnce sync.Once
	closeOnce sync.Once
}

type write struct {
	line []byte
	done chan struct{}
}

func StartStdio(opts StdioOptions) (*Stdio, error) {
	p, err := startProcess(opts)
	if err != nil {
		return nil, err
	}
	s := &Stdio{child: p, limits: opts.Limits, writes: make(chan write), stopped: make(chan struct{})}
	s.lines = transcript.StdioRecorder{Recorder: opts.Recorder, Command: opts.Label, MaxDepth: opts.Limits.JSONDepth}
	s.handler, s.requests = opts.Handler, &s.lines.Client
	go s.run()
	return s, nil
}

func (s *Stdio) Transport() transcript.Transport { return transcript.Stdio }

func (s *Stdio) run() {
	defer close(s.stopped)
	go s.writeLines()
	err := s.supervise(s.readLines, s.receiveStderr)
	s.lines.FlushStderr()
	if exit := err.Process.Exit; !exit.ClosedStdout {
		dir, _ := filepath.Abs(s.launch.Dir)
		s.lines.NoteExit(transcript.ExitInfo{Exit: exit.Exit, Dir: dir})
	}
	s.lines.Server.FinishAll(err.Failure())
	s.end(err)
}

func (s *Stdio) receiveStderr(line string) {
	entry := s.lines.AddStderr(time.Now(), line, 0)
	if s.handler.Stderr != nil {
		s.handler.Stderr(line, entry)
	}
}

// writeLines keeps a server that does not read from blocking a caller past its time-out.
func (s *Stdio) writeLines() {
	out := bufio.NewWriter(s.stdin)
	for {
		select {
		case w := <-s.writes:
			// A failed write means that the process is ending, which supervise reports with its cause.
			_, _ = out.Write(w.line)
			_ = out.WriteByte('\n')
			s.seen.watchWrite(out.Flush)
			close(w.done)
		case <-s.stopped:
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
		case <-s.stopped:
			return s.ended.Load()
		}
	}
}

func (s *Stdio) Call(ctx context.Context, r Request) (*jsonrpc.Message, error) {
	ctx, trail := transcript.WithTrail(ctx)
	s.seen.addSent(r.Message)
	w := s.add(ctx, r, s.lines.Begin(ctx, r.Message.Raw))
	if err := s.write(ctx, r.Message.Raw); err != nil {
		s.fail(w, err)
	}
	return s.wait(ctx, w, trail)
}

func (s *Stdio) Send(ctx context.Context, r Request) error {
	if err := s.ended.Load(); err != nil {
		return err
	}
	s.seen.addSent(r.Message)
	line := transcript.Line{Text: r.Message.Raw, At: time.Now()}
	if _, tooDeep := s.lines.Record(ctx, line); tooDeep != nil {
		s.lines.Single(ctx, line, transcript.End{})
	}
	if err := s.write(ctx, line.Text); err != nil {
		return err
	}
	return nil
}

func (s *Stdio) Raw(ctx context.Context, r RawRequest) (*RawReply, error) {
	ctx, trail := transcript.WithTrail(ctx)
	w := s.add(ctx, Request{Message: jsonrpc.First(r.Body)}, s.lines.Begin(ctx, r.Body))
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
		// A server may ignore such bytes, so no reply is no failure.
		if s.requests.Remove(w.open) {
			w.open.Draft.Finish(transcript.End{})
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

// Ended returns what ended the connection, or nil while it is open.
func (s *Stdio) Ended() error {
	if err := s.ended.Load(); err != nil {
		return err
	}
	return nil
}

func (s *Stdio) Close() {
	s.closeOnce.Do(func() {
		s.end(ErrClosed)
		s.stop()
	})
	<-s.stopped
}

func (s *Stdio) readLines() {
	lines := limit.NewLineReader(observedStream{s.stdout, &s.seen, &s.seen.stray}, s.limits.MessageBytes)
	for {
		line, cut, err := lines.Next()
		switch {
		case err != nil:
			return
		case cut:
			s.refuse(line, lines.End, limit.Message(s.limits.MessageBytes))
		default:
			s.receive(line)
		}
	}
}

// replyHeadBytes is enough for the members of a reply that come before its result.
const replyHeadBytes = 64

// refuse fails the request that an unreadable line most likely answered. end is the last choice, since it may wait for the server.
func (s *Stdio) refuse(line []byte, end func() []byte, cause *limit.Error) {
	err := LimitError(cause)
	start := transcript.Line{Text: transcript.KeepStart(line), FromServer: true}
	s.lines.Single(context.Background(), start, transcript.End{Failure: err.Failure()})
	head := limit.Start(line, replyHeadBytes)
	named := s.requests.TakeUnreadable(head)
	if named == nil {
		named = s.requests.TakeNewest()
	}
	if named == nil {
		named = s.requests.TakeUnreadable(slices.Concat(head, []byte("\n"), end()))
	}
	reject(named, err)
}

// receive records a line, and then passes on each message in it.
func (s *Stdio) receive(line []byte) {
	recorded, tooDeep := s.lines.Record(context.Background(), transcript.Line{Text: line, At: time.Now(), FromServer: true})
	if tooDeep != nil {
		s.refuse(line, func() []byte { return line[max(len(line)-limit.KeptEnd, 0):] }, tooDeep)
	}
	if recorded.Stray != nil {
		s.seen.addLine(&s.seen.stray, s.scrub(string(transcript.KeepStart(line[:len(line)-len(recorded.Text)]))))
		s.warnOfStray(*recorded.Stray)
		reject(recorded.Unreadable, unreadableReply(line, recorded.Cause))
	}
	for i, m := range recorded.Messages {
		if s.seen.addReceived(m) {
			s.handler.warn(transcript.InputEchoed(m.Entry), nil)
		}
		w := waiterOf(recorded.Answered[i])
		if w == nil {
			s.deliver(m, recorded.Owner)
			continue
		}
		w.line = recorded.Text
		s.answer(w, m)
	}
}

// warnOfStray tells the connection of its first stray line, and each tool call of the first that comes while it runs.
func (s *Stdio) warnOfStray(f finding.Finding) {
	w := waiterOf(s.lines.Client.Owner(&jsonrpc.Message{}))
	if w == nil || w.open.Message == nil || w.open.Message.Method != transcript.MethodCallTool {
		s.strayOnce.Do(func() { s.handler.warn(f, nil) })
	} else if !w.sawStray {
		w.sawStray = true
		s.handler.warn(f, w.tag())
	}
}

// Ignore ends the entry of a request from the server that will get no response.
func (s *Stdio) Ignore(m *jsonrpc.Message) {
	if r := s.lines.Server.TakeID(m.ID); r != nil {
		r.Draft.Finish(transcript.End{})
	}
}
