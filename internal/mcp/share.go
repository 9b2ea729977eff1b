package mcp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Share returns a further Client on the same process or session, for one of several commands. It has its own lists,
// answers, time-outs, log level and listener. What opts says about the handshake has no effect.
func (c *Client) Share(ctx context.Context, opts Options) *Client {
	opts.Listen, opts.KeepSession = c.opts.Listen, c.opts.KeepSession
	guest := newClient(c.link, opts)
	c.changeGuests(func(all []*Client) []*Client { return append(all, guest) })
	if info := c.Info(); !info.Revision.Stateless && opts.LogLevel != c.LogLevel() && info.Offers("logging") {
		_ = guest.restore(transcript.WithScope(ctx, opts.Scope), "logging/setLevel", objectWith("level", opts.LogLevel))
	}
	return guest
}

func (c *Client) isGuest() bool { return c != c.owner }

func (l *link) allGuests() []*Client {
	if all := l.guests.Load(); all != nil {
		return *all
	}
	return nil
}

func (l *link) changeGuests(change func([]*Client) []*Client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guests.Store(new(change(slices.Clone(l.allGuests()))))
}

func (c *Client) leave() {
	c.changeGuests(func(all []*Client) []*Client {
		return slices.DeleteFunc(all, func(other *Client) bool { return other == c })
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.calls {
		if k.client == c {
			k.cancel(transport.ErrClosed)
		}
	}
}

// tellListeners gives an event to the owner, and to the guest whose call it belongs to. All guests get one that belongs to none.
func (l *link) tellListeners(e Event, during *call) {
	if l.owner.opts.OnEvent != nil {
		l.owner.opts.OnEvent(e)
	}
	for _, guest := range l.allGuests() {
		if guest.opts.OnEvent != nil && (during == nil || during.client == nil || during.client == guest) {
			guest.opts.OnEvent(e)
		}
	}
}

// Unadvertised returns the methods among answers whose capability the handshake did not announce, sorted.
func (i Info) Unadvertised(answers map[string]rawjson.Value) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(answers)), func(method string) bool {
		return i.Revision.Stateless || capabilityOf(method) == "" || i.Advertised.Get(string(capabilityOf(method))).Exists()
	})
}

// answersLike reports whether two clients give each question the same answer.
func (c *Client) answersLike(other *Client) bool {
	fixed := func(c *Client) bool { return c.opts.Ask == nil && len(c.opts.NextAnswer) == 0 }
	return c == other || fixed(c) && fixed(other) && maps.EqualFunc(c.opts.Answers, other.opts.Answers, slices.Equal)
}

var errWhoseQuestion = errors.New("it does not say which call it is for, and commands with different answers were running; they take turns from now on")

// answererOf returns the Client that answers a request from the server, or nil if that cannot be known. during may be nil.
func (l *link) answererOf(method string, during *call) *Client {
	if during != nil && during.client != nil {
		return during.client
	}
	running := l.owner.callsThatMayAsk()
	if len(running) == 0 || capabilityOf(method) == "" {
		return l.owner
	}
	if slices.ContainsFunc(running, func(k *call) bool { return !k.client.answersLike(running[0].client) }) {
		l.turns.enforce()
		return nil
	}
	return running[0].client
}

// turns keeps apart the calls of clients with different answers, where a question does not say which call it is for.
// One command's "yes" must never answer another's question. The zero value is ready.
type turns struct {
	mu       sync.Mutex
	enforced bool
	running  []*Client     // one for each call
	ended    chan struct{} // closed when one of them ends; nil if nobody waits
}

func (t *turns) enforce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enforced = true
}

// try adds a call, or else returns a channel that is closed when it is worth trying again.
func (t *turns) try(c *Client, needed bool) (again <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if (needed || t.enforced) && slices.ContainsFunc(t.running, func(other *Client) bool { return !c.answersLike(other) }) {
		if t.ended == nil {
			t.ended = make(chan struct{})
		}
		return t.ended
	}
	t.running = append(t.running, c)
	return nil
}

func (t *turns) end(c *Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.running, c)
	t.running = slices.Delete(t.running, i, i+1)
	if t.ended != nil {
		close(t.ended)
		t.ended = nil
	}
}

// awaitTurn returns when a request may be sent. Unless that fails, call end after the request.
func (c *Client) awaitTurn(ctx context.Context, method string) (end func(), err error) {
	if !c.isGuest() || !transcript.RunsServerCode(method) {
		return func() {}, nil
	}
	// Streamable HTTP can put a question on the stream of its call, and 2026-07-28 puts it into the result.
	info := c.Info()
	needed := !info.Revision.Stateless && info.Transport != transcript.HTTP
	for told := false; ; told = true {
		again := c.turns.try(c, needed)
		if again == nil {
			return func() { c.turns.end(c) }, nil
		}
		if !told && c.opts.OnEvent != nil {
			c.opts.OnEvent(Event{Kind: Noted, At: time.Now(), Text: "Waiting for a command with other answers, since this server's questions do not say which call they are for."})
		}
		select {
		case <-again:
		case <-ctx.Done():
			return nil, transport.Interrupted(ctx)
		}
	}
}
