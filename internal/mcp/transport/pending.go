package transport

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// waiter is a request that awaits its reply.
type waiter struct {
	Request
	key       string                // "" for raw bytes with no id, which take any reply that nobody else awaits
	recording *transcript.Recording // on stdio
	done      chan struct{}
	reply     *jsonrpc.Message
	line      []byte // on stdio, the one that held the reply
	err       *Error
	notified  int // how many notifications had been sent before it
}

// pending matches replies with requests, on whichever stream they arrive.
type pending struct {
	handler Handler

	mu      sync.Mutex
	waiters []*waiter // oldest first
	ended   *Error

	// Naive servers answer a notification with an error that has no id. Of those sent, the first
	// settled can no longer draw one: they have, or a later request was answered.
	notified, settled int
	lastNotified      time.Time
}

// add registers a request. If the link has ended, the waiter has already failed.
func (p *pending) add(r Request, recording *transcript.Recording) *waiter {
	w := &waiter{Request: r, recording: recording, done: make(chan struct{})}
	if r.Message != nil && r.Message.Method != "" {
		w.key = jsonrpc.Key(r.Message.ID)
	}
	p.mu.Lock()
	p.waiters, w.notified = append(p.waiters, w), p.notified
	ended := p.ended
	p.mu.Unlock()
	if ended != nil {
		p.fail(w, ended)
	}
	return w
}

func (p *pending) remove(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiters, w)
	if i >= 0 {
		p.waiters = slices.Delete(p.waiters, i, i+1)
	}
	return i >= 0
}

// fail ends a request that is still waiting.
func (p *pending) fail(w *waiter, err *Error) {
	if !p.remove(w) {
		return
	}
	if w.recording != nil {
		end := transcript.End{Failure: err.failure()}
		if err.Kind == Closed && w.Background {
			end.Failure = nil
		}
		w.recording.Finish(end)
	}
	w.err = err
	close(w.done)
}

// end fails all requests, now and later. It reports whether this was the first call.
func (p *pending) end(err *Error) bool {
	p.mu.Lock()
	first := p.ended == nil
	if first {
		p.ended = err
	}
	waiters := slices.Clone(p.waiters)
	p.mu.Unlock()
	for _, w := range waiters {
		p.fail(w, err)
	}
	return first
}

// endedWith returns the error that ended the link, or nil.
func (p *pending) endedWith() *Error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ended
}

func (p *pending) noteNotification() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notified, p.lastNotified = p.notified+1, time.Now()
}

func (p *pending) wait(ctx context.Context, w *waiter, trail *transcript.Trail) (*jsonrpc.Message, error) {
	select {
	case <-w.done:
	case <-ctx.Done():
		p.fail(w, Interrupted(ctx))
		<-w.done
	}
	if w.err != nil {
		return nil, w.err.with(trail.IDs())
	}
	return w.reply, nil
}

// claim removes and returns the request that m answers, or nil. stream is the request on whose own
// stream m came, or nil.
func (p *pending) claim(m *jsonrpc.Message, stream *waiter) *waiter {
	if !m.IsResponse() {
		return nil
	}
	key := jsonrpc.Key(m.ID)
	p.mu.Lock()
	w := p.newest(func(w *waiter) bool { return w.key == key && key != "" })
	switch {
	case w != nil:
		p.settled = max(p.settled, w.notified)
	case stream != nil:
		if key == "" && m.Error != nil || stream.key == "" {
			w = stream
		}
	default:
		w = p.newest(func(w *waiter) bool { return w.key == "" })
		if w == nil && key == "" && m.Error != nil && !p.blameNotification(m.Error) {
			w = p.newest(func(w *waiter) bool { return !w.Background })
		}
	}
	p.mu.Unlock()
	if w == nil || !p.remove(w) {
		return nil
	}
	return w
}

// blameNotification reports whether an error with no id answers a notification. Any other is about
// a request that the server could not read.
func (p *pending) blameNotification(e *jsonrpc.Error) bool {
	if p.settled == p.notified || time.Since(p.lastNotified) > 2*time.Second || e.Code == jsonrpc.CodeParseError {
		return false
	}
	p.settled++
	return true
}

var idMember = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"id"\s*:\s*"?([\w-]+)`) })

// idReach is how far from either end of a broken reply its id is looked for.
const idReach = 100

// failGarbled ends the request that text, which is not JSON, was meant to answer. No other reply will come.
func (p *pending) failGarbled(text []byte, cause error) {
	has := func(name string) bool { return bytes.Contains(text, []byte(`"`+name+`"`)) }
	if !bytes.HasPrefix(text, []byte("{")) || !has("jsonrpc") || !has("result") && !has("error") {
		return
	}
	ends := slices.Concat(text[:min(len(text), idReach)], []byte{'\n'}, text[max(len(text)-idReach, 0):])
	for _, match := range idMember().FindAllSubmatch(ends, -1) {
		key := jsonrpc.Key(rawjson.String(string(match[1])))
		p.mu.Lock()
		w := p.newest(func(w *waiter) bool { return w.key == key })
		p.mu.Unlock()
		if w != nil {
			p.fail(w, &Error{Kind: Unreadable, Message: fmt.Sprintf("The reply cannot be read (%v).", cause), Excerpt: excerpt(text),
				Fix: "Have the server write it with a JSON encoder. JSON has no NaN or Infinity, and no line breaks in strings."})
			return
		}
	}
}

// answer hands a claimed request its reply.
func (p *pending) answer(w *waiter, m *jsonrpc.Message) {
	if w.key != "" && w.key == jsonrpc.Key(m.ID) && w.Message.ID.Kind() != m.ID.Kind() {
		p.handler.warn(finding.Finding{
			Code: "response-id-type", Title: "The reply's id has another type than the request's.",
			Detail:   fmt.Sprintf("The request had the id %s and the reply %s. Most clients would wait for ever.", w.Message.ID, m.ID),
			Expected: w.Message.ID.String(), Found: m.ID.String(), Fix: "Echo the id exactly as it came.",
		}, w.Tag)
	}
	w.reply = m
	close(w.done)
}

// owner returns the request to which a message on a shared stream most likely belongs, or nil.
func (p *pending) owner(m *jsonrpc.Message) *waiter {
	var named string
	if m != nil {
		if named = jsonrpc.Key(m.Params.Get("progressToken")); named == "" {
			named = jsonrpc.Key(m.Params.Get("_meta").Get("io.modelcontextprotocol/subscriptionId"))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if named != "" {
		return p.newest(func(w *waiter) bool { return w.key == named })
	}
	return p.newest(func(w *waiter) bool { return !w.Background })
}

func (p *pending) newest(match func(*waiter) bool) *waiter {
	for _, w := range slices.Backward(p.waiters) {
		if match(w) {
			return w
		}
	}
	return nil
}

// deliver passes on a message that is nobody's reply. owner may be nil.
func (p *pending) deliver(m *jsonrpc.Message, owner *waiter) {
	if p.handler.Message != nil {
		p.handler.Message(Incoming{Message: m, Tag: owner.tag()})
	}
}

func (w *waiter) tag() any {
	if w == nil {
		return nil
	}
	return w.Tag
}

// route answers or delivers the messages of an HTTP response. stream is as for claim.
func (p *pending) route(messages []*jsonrpc.Message, stream *waiter) {
	var claimed *waiter
	var reply *jsonrpc.Message
	for _, m := range messages {
		w := p.claim(m, stream)
		switch {
		case w != nil && w == stream:
			// The rest of a batch belongs to this call's result too.
			claimed, reply = w, m
		case w != nil:
			p.answer(w, m)
		case stream != nil:
			p.deliver(m, stream)
		default:
			p.deliver(m, p.owner(m))
		}
	}
	if claimed != nil {
		p.answer(claimed, reply)
	}
}

func (w *waiter) finished() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}
