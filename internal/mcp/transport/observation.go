package transport

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/system/process"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// Observation is what has been seen of a process up to one moment. Secrets are masked in its output, but not in
// Command and Env.
type Observation struct {
	Command []string
	Dir     string // "" for our own folder
	Program string // the file that was started; "" if none was found
	Env     process.Environment

	Stderr Output
	Stray  Output // what it wrote to stdout that is no message
	// Sent are the latest requests and notifications that it was sent.
	Sent    []SentMessage
	Replies int
	// Echoed says that our first message came back on stdout.
	Echoed bool
	// InputUnread and InputClosed are false where the system does not tell.
	InputUnread, InputClosed bool
	FirstReply, LastOutput   time.Time
	Exit                     *Exit // nil while it runs
}

// Output is the end of what a process wrote to one stream.
type Output struct {
	Lines []string // each cut to a bounded length
	// Recent is how many of the last Lines came since the latest request that has been answered was sent.
	Recent int
	Rest   string // the start of a line that has no end yet
}

// SentMessage is a request or a notification.
type SentMessage struct {
	Method   string
	ID       string // as jsonrpc.Key gives it; "" for a notification
	Answered bool

	stderrBefore, strayBefore int
}

// Exit is how a process ended.
type Exit struct {
	transcript.Exit
	// ClosedStdout says that it still ran, and was ended by us because its stdout was closed.
	ClosedStdout bool
	// LeftChildren says that processes that it had started ran on.
	LeftChildren bool
}

// String returns the end as the rest of a sentence about the process.
func (e Exit) String() string {
	if e.ClosedStdout {
		return "closed its stdout"
	}
	return e.Exit.String()
}

// The bounds of an Observation. A Python traceback with its causes can have several hundred lines.
const (
	observedLines     = 500
	observedMessages  = 16
	observedRestBytes = 64 << 10
)

// observer collects the parts of an Observation that come from the streams. It is safe for concurrent use.
type observer struct {
	mu                     sync.Mutex
	stderr, stray          outputTail
	sent                   []SentMessage
	first                  []byte
	replies                int
	echoed                 bool
	writeFailed            bool
	firstReply, lastOutput time.Time

	writing   sync.Mutex // guards delivered
	delivered bool
}

type outputTail struct {
	lines         []string
	total, recent int // recent is the number of the first recent line
	rest          []byte
}

func (t *outputTail) output(scrub func(string) string) Output {
	return Output{Lines: slices.Clone(t.lines), Recent: min(t.total-t.recent, len(t.lines)), Rest: scrub(string(t.rest))}
}

// addLine takes a line whose secrets are masked.
func (o *observer) addLine(t *outputTail, line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t.lines = append(t.lines[max(0, len(t.lines)-observedLines+1):], strings.Clone(limit.Text(line, transcript.ExcerptBytes)))
	t.total++
}

// observedStream notes the line that has begun, which a line reader does not give before it ends.
type observedStream struct {
	in   io.Reader
	seen *observer
	tail *outputTail
}

func (s observedStream) Read(buffer []byte) (int, error) {
	n, err := s.in.Read(buffer)
	s.seen.mu.Lock()
	defer s.seen.mu.Unlock()
	text, t := buffer[:n], s.tail
	// At the end of the stream, the line reader gives the rest as a line.
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 || err != nil {
		text, t.rest = text[end+1:], t.rest[:0]
	}
	t.rest = append(t.rest, text[:min(len(text), observedRestBytes-len(t.rest))]...)
	s.seen.lastOutput = time.Now()
	return n, err
}

func (o *observer) addSent(m *jsonrpc.Message) {
	if m.Method == "" {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.first == nil {
		o.first = m.Raw
	}
	sent := SentMessage{Method: m.Method, ID: jsonrpc.Key(m.ID), stderrBefore: o.stderr.total, strayBefore: o.stray.total}
	o.sent = append(o.sent[max(0, len(o.sent)-observedMessages+1):], sent)
}

// addReceived reports whether m is the first message that was sent.
func (o *observer) addReceived(m *jsonrpc.Message) (isEcho bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !m.IsResponse() {
		isEcho = bytes.Equal(m.Raw, o.first)
		o.echoed = o.echoed || isEcho
		return isEcho
	}
	if o.replies == 0 {
		o.firstReply = time.Now()
	}
	o.replies++
	id := jsonrpc.Key(m.ID)
	for i, sent := range o.sent {
		if sent.ID == id && id != "" {
			o.sent[i].Answered, o.stderr.recent, o.stray.recent = true, sent.stderrBefore, sent.strayBefore
		}
	}
	return false
}

// watchWrite notes how a write to the process's stdin ends.
func (o *observer) watchWrite(write func() error) {
	o.writing.Lock()
	defer o.writing.Unlock()
	err := write()
	o.delivered = o.delivered || err == nil
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writeFailed = o.writeFailed || err != nil
}

// gotInput reports whether any write has succeeded. It waits for one that is under way, so close stdin first.
func (o *observer) gotInput() bool {
	o.writing.Lock()
	defer o.writing.Unlock()
	return o.delivered
}

// Observe returns what has been seen of the process so far.
func (p *child) Observe() *Observation {
	if last := p.last.Load(); last != nil {
		return last
	}
	seen := p.launch
	seen.InputUnread, seen.InputClosed = p.HasUnreadInput(), process.HasNoReader(p.stdin)
	o := &p.seen
	o.mu.Lock()
	defer o.mu.Unlock()
	seen.Stderr, seen.Stray = o.stderr.output(p.scrub), o.stray.output(p.scrub)
	seen.Sent, seen.Replies, seen.Echoed, seen.LastOutput = slices.Clone(o.sent), o.replies, o.echoed, o.lastOutput
	seen.FirstReply, seen.InputUnread = o.firstReply, seen.InputUnread || o.writeFailed
	return &seen
}

// Activity returns what the process and those that it has started are doing.
func (p *child) Activity() process.Activity { return p.group.Activity(p.stdin) }
