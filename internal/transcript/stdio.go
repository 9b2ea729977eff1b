package transcript

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// StdioRecorder turns the lines of a stdio connection into entries: a request with its reply and the
// notifications between them, or a line on its own. It is safe for concurrent use.
type StdioRecorder struct {
	Recorder *Recorder
	Command  string // the server's command line
	MaxDepth int    // of JSON
	Revision string // the negotiated one, for a client's request that names none

	Client, Server Matcher // the open requests of each side

	processMu sync.Mutex
	process   *Process // the latest from SetProcess
	first     *Draft

	stderr stderrRecorder
}

// Line is a line of either stream, without its end.
type Line struct {
	Text       []byte
	At         time.Time
	FromServer bool
}

// Recorded says what a line held.
type Recorded struct {
	Text     []byte // the line, less any stray text in front of its message
	Messages []*jsonrpc.Message
	Answered []*OpenRequest // for each of Messages, the request that it answers, or nil
	Owner    *OpenRequest   // the request that the other messages belong to, or nil

	Stray      *finding.Finding // set if the server wrote something other than JSON-RPC
	Unreadable *OpenRequest     // the request that such a line was meant to answer, or nil
	Cause      error            // why the line is not JSON-RPC
}

// Begin starts the entry of a line that the client sends. The caller adds it to Client, with its Waiter.
func (s *StdioRecorder) Begin(ctx context.Context, text []byte) *Draft {
	return s.begin(ctx, s.entry(Line{Text: text}))
}

func (s *StdioRecorder) begin(ctx context.Context, e Entry) *Draft {
	d := s.keepFirst(s.Recorder.prepareAs(ctx, s.stderr.nextID(), e)).announce()
	s.stderr.offer(d, !e.FromServer)
	return d
}

// Record takes any other line. If its JSON is nested too deeply, it records nothing and returns the limit.
func (s *StdioRecorder) Record(ctx context.Context, l Line) (Recorded, *limit.Error) {
	var result Recorded
	messages, err := jsonrpc.Parse(l.Text, s.MaxDepth)
	if tooDeep, ok := errors.AsType[*limit.Error](err); ok {
		return result, tooDeep
	}
	if err != nil && !l.FromServer {
		s.Client.AddNotification(nil, l.At)
		// A blank line is no exchange. The server may still answer it with an error.
		if len(bytes.TrimSpace(l.Text)) > 0 {
			s.Single(ctx, l, End{})
		}
		return result, nil
	}
	if err != nil {
		stray := l
		stray.Text, l.Text, messages = cutGluedMessage(l.Text, s.MaxDepth)
		result = s.recordStray(ctx, stray, err, len(messages) > 0 && messages[0].IsResponse())
	}
	if len(messages) > 0 {
		result.Text, result.Messages = l.Text, messages
		result.Answered, result.Owner = s.recordMessages(ctx, l, messages)
	}
	return result, nil
}

// cutGluedMessage finds the message that follows a print with no line end. Without one, all is stray.
func cutGluedMessage(line []byte, maxDepth int) (stray, text []byte, messages []*jsonrpc.Message) {
	at := bytes.Index(line, []byte(`{"`))
	if at > 0 {
		messages, _ = jsonrpc.Parse(line[at:], maxDepth)
	}
	if len(messages) != 1 || !messages[0].Version.Exists() {
		return line, nil, nil
	}
	return line[:at], line[at:], messages
}

// The codes of the findings about a process's stdout.
const (
	StrayCode  = "stdout-not-json-rpc"
	EchoedCode = "stdin-echoed"
)

// InputEchoed is the finding for an entry in which the client's own request came back.
func InputEchoed(entry string) finding.Finding {
	return finding.Finding{Code: EchoedCode, Title: "What is written to the server's stdin comes back on its stdout.", Entries: []string{entry},
		Detail: "A client takes its own request for one from the server.", Fix: "Start the server on pipes, without a terminal."}
}

const strayDetailStart = "It wrote "

// StrayText returns the start of the line that a finding with StrayCode is about, or "".
func StrayText(f finding.Finding) string {
	quoted, _ := strconv.QuotedPrefix(strings.TrimPrefix(f.Detail, strayDetailStart))
	text, _ := strconv.Unquote(quoted)
	return text
}

func (s *StdioRecorder) recordStray(ctx context.Context, l Line, cause error, beforeReply bool) Recorded {
	f := finding.Finding{
		Code: StrayCode, Status: finding.Warn, Title: "The server wrote something other than JSON-RPC to stdout.",
		Detail: strayDetailStart + fmt.Sprintf("%q (%v). Many clients drop the connection at such a line.", Excerpt([]byte(s.Recorder.Scrub(string(KeepStart(l.Text))))), cause),
		Fix:    "Write logs and banners to stderr.",
	}
	switch text := bytes.TrimSpace(l.Text); {
	case len(text) == 0:
		f.Case = StrayBlank
	case beforeReply:
		f.Case, f.Detail = StrayBeforeReply, f.Detail+" It has no line end, so other clients lose the reply that follows it."
	case string(text) == "{":
		f.Fix = "Write each message on one line, without indentation. " + f.Fix
	default:
		f.Case = CaseOfUnreadable(text, cause)
	}
	f.Entries = []string{s.Single(ctx, l, End{Findings: []finding.Finding{f}})}
	unreadable := s.Client.TakeUnreadable(l.Text)
	unreadable.finish(l.At, End{Failure: UnreadableReply(cause)})
	return Recorded{Stray: &f, Unreadable: unreadable, Cause: cause}
}

func (s *StdioRecorder) recordMessages(ctx context.Context, l Line, messages []*jsonrpc.Message) (answered []*OpenRequest, owner *OpenRequest) {
	sender, receiver := &s.Client, &s.Server
	if l.FromServer {
		sender, receiver = receiver, sender
	}
	answered = make([]*OpenRequest, len(messages))
	var others []*jsonrpc.Message
	for i, m := range messages {
		answered[i] = receiver.TakeAnswered(m, nil, l.At)
		if answered[i] == nil {
			others = append(others, m)
		}
	}
	isReply := len(others) < len(messages)
	for i, r := range answered {
		if r != nil {
			// Each message of a batch is judged once: the rest goes with its first reply.
			r.finish(l.At, End{Body: l.Text, Messages: append([]*jsonrpc.Message{messages[i]}, others...)})
			others = nil
		}
	}
	first := messages[0]
	owner = receiver.Owner(first)
	entry := ""
	switch {
	case isReply:
	case first.IsRequest():
		entry = s.open(ctx, l, first, sender)
	case first.Method == MethodCancelled:
		// A request with a Waiter stays open: if it were removed here, nothing would wake its caller.
		named := withID(jsonrpc.Key(first.Params.Get("requestId")))
		sender.take(func(r *OpenRequest) bool { return named(r) && r.Waiter == nil }).finish(l.At, End{Failure: cancelledBySender})
		fallthrough
	default:
		sender.AddNotification(first, l.At)
		if l.FromServer && first.IsNotification() && owner != nil {
			owner.Draft.Event(l.At, l.Text, messages)
			entry = owner.Draft.ID()
		} else {
			entry = s.Single(ctx, l, End{})
		}
	}
	for _, m := range messages {
		m.Entry = entry
	}
	return answered, owner
}

// open begins the entry of a request for whose reply nobody here waits, and returns its id.
func (s *StdioRecorder) open(ctx context.Context, l Line, request *jsonrpc.Message, sender *Matcher) string {
	e := s.entry(l)
	if !l.FromServer {
		e.Purpose = PurposeOfMethod(request.Method)
		s.Recorder.SetRevision(cmp.Or(RevisionOf(request), s.Revision))
	}
	sender.TakeID(request.ID).finish(l.At, End{Failure: &Failure{Kind: UnreadableKind, Message: "its id was used again before a reply came"}})
	draft := s.begin(ctx, e)
	sender.Add(&OpenRequest{Message: request, Draft: draft})
	sender.takeExcess().finish(l.At, End{Failure: tooManyOpen})
	return draft.ID()
}

// Single records a line that is an entry on its own, and returns the entry's id.
func (s *StdioRecorder) Single(ctx context.Context, l Line, end End) string {
	end.Timings.Wait = 1 // with zero, the time until it is recorded would count
	d := s.keepFirst(s.Recorder.prepareAs(ctx, s.stderr.nextID(), s.entry(l)))
	d.Finish(end)
	s.stderr.offer(d, false)
	return d.ID()
}

// FinishAll removes the open requests and ends their Drafts. A subscription ends without a failure.
func (p *Matcher) FinishAll(failure *Failure) {
	for _, r := range p.TakeAll() {
		end := End{Failure: failure}
		if r.IsSubscription() {
			end.Failure = nil
		}
		r.finish(time.Now(), end)
	}
}

func (s *StdioRecorder) entry(l Line) Entry {
	return Entry{Transport: Stdio, FromServer: l.FromServer, Started: l.At, Request: Request{URL: s.Command, Body: l.Text}}
}

// finish ends the request's entry at a time. r may be nil.
func (r *OpenRequest) finish(at time.Time, end End) {
	if r != nil {
		end.Timings.Wait = max(at.Sub(r.Draft.entry.Started), 1)
		r.Draft.Finish(end)
	}
}
