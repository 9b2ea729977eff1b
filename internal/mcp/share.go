package mcp

import (
	"context"
	"errors"
	"maps"
	"slices"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Share returns a further Client on the same process or session, for one of several commands. It has its own lists,
// answers, time-outs, log level and listener. What opts says about the handshake has no effect.
func (c *Client) Share(ctx context.Context, opts Options) (*Client, error) {
	opts.Listen, opts.KeepSession = c.opts.Listen, c.opts.KeepSession
	guest, info := newClient(c.link, opts), c.Info()
	if err := guest.refuseRepaired(info.Findings); err != nil {
		return nil, err
	}
	c.changeGuests(func(all []*Client) []*Client { return append(all, guest) })
	if !info.Revision.Stateless && opts.LogLevel != c.sessionLevel.Load() {
		guest.restoreLogLevel(transcript.WithScope(ctx, opts.Scope), opts.LogLevel)
	}
	return guest, nil
}

// confirmLoss takes a 404 in a session that is not to be replaced. Some servers also give that status for an unknown
// tool or resource, so the session counts as lost only if a ping is refused too.
func (c *Client) confirmLoss(ctx context.Context, failure *transport.Error) error {
	info := c.Info()
	err := c.send(ctx, info.Revision, c.prepare(info, "ping", nil, nil)).err
	if transport.KindOf(err) == transport.SessionExpired {
		c.emit(Event{Kind: Lost, Err: failure}, nil)
	}
	if transport.KindOf(err) != "" {
		return failure
	}
	other := *failure
	other.Kind, other.Message = transport.Status, "The server answered the request with 404, although it still knows the session."
	other.Fix = "Use 404 only for a session that has ended: at that status, a client opens a new one. Send other errors with 200."
	return &other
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
func (l *link) tellListeners(e *Event, during *call) {
	if l.owner.opts.OnEvent != nil {
		l.owner.opts.OnEvent(*e)
	}
	for _, guest := range l.allGuests() {
		if guest.opts.OnEvent != nil && (during == nil || during.client == nil || during.client == guest) {
			guest.opts.OnEvent(*e)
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
