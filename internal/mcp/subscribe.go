package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Subscriptions returns the URIs of the resources that are subscribed to.
func (c *Client) Subscriptions() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.subscriptions
}

// SubscriptionRefusal returns why the server refused or ended the subscription to a resource, or nil.
func (c *Client) SubscriptionRefusal(uri string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusals[uri]
}

// Subscribe starts or ends the notifications about a resource's updates.
func (c *Client) Subscribe(ctx context.Context, uri string, on bool) error {
	c.listening.Lock()
	defer c.listening.Unlock()
	c.mu.Lock()
	delete(c.refusals, uri)
	c.mu.Unlock()
	uris := slices.DeleteFunc(slices.Clone(c.Subscriptions()), func(other string) bool { return other == uri })
	method := "resources/unsubscribe"
	if on {
		uris, method = append(uris, uri), "resources/subscribe"
	}
	var err error
	if c.revision().Stateless {
		err = c.listen(ctx, uris, c.opts.Limits.RequestTimeout)
	} else {
		_, err = c.do(ctx, Request{Method: method, Params: objectWith("uri", uri)})
	}
	if err != nil {
		_, refused := errors.AsType[*jsonrpc.Error](err)
		if on && refused && !slices.Contains(c.Subscriptions(), uri) {
			c.dropSubscriptions(err, uri)
		}
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Those that the server has left out or ended in the meantime are among the refusals.
	c.subscriptions = slices.DeleteFunc(uris, func(other string) bool { return c.refusals[other] != nil })
	return c.refusals[uri]
}

// dropSubscriptions notes that no updates will come for these resources, and why.
func (c *Client) dropSubscriptions(why error, uris ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusals == nil {
		c.refusals = map[string]error{}
	}
	for _, uri := range uris {
		c.refusals[uri] = why
	}
	c.subscriptions = slices.DeleteFunc(slices.Clone(c.subscriptions), func(uri string) bool { return slices.Contains(uris, uri) })
}

// ErrNotAcknowledged is the refusal of a resource that the acknowledgement of subscriptions/listen leaves out.
var ErrNotAcknowledged = errors.New("the server refused the subscription: its acknowledgement of subscriptions/listen leaves the resource out")

// acknowledgeTimeout is how long a connection's start waits for subscriptions/listen.
const acknowledgeTimeout = time.Second

// CodeListenLost is the code of the finding for a subscriptions/listen that is not open.
const CodeListenLost = "listen-lost"

func (c *Client) warnNotListening(err error) {
	c.warn(finding.Finding{Code: CodeListenLost, Title: "subscriptions/listen is not open, so notifications about changes will not arrive.",
		Detail: err.Error(), Spec: c.revision().Spec("basic/patterns/subscriptions")}, nil)
}

// listen opens subscriptions/listen for the given resources and the lists that can change. Once it
// is acknowledged it replaces the earlier one.
func (c *Client) listen(ctx context.Context, uris []string, timeout time.Duration) error {
	filter := rawjson.Object()
	for _, name := range []string{"tools", "prompts", "resources"} {
		if c.opts.Listen && c.Info().Capabilities.Get(name).Get("listChanged").IsTrue() {
			filter = filter.With(name+"ListChanged", rawjson.Bool(true))
		}
	}
	if len(uris) > 0 {
		filter = filter.With("resourceSubscriptions", rawjson.Strings(uris))
	}
	streamCtx, stop := context.WithCancelCause(c.ctx)
	if filter.Len() > 0 {
		opened := make(chan error, 1)
		c.spawn(func() { c.keepListening(streamCtx, filter, opened) })
		var err error
		select {
		case err = <-opened:
		case <-time.After(timeout):
			err = &transport.Error{Kind: transport.Timeout, Message: fmt.Sprintf("The server did not acknowledge subscriptions/listen within %s.", timeout)}
		case <-ctx.Done():
			err = transport.Interrupted(ctx)
		}
		if err != nil {
			stop(transport.ErrClosed)
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopListening != nil {
		c.stopListening(transport.ErrClosed)
	}
	c.stopListening = stop
	return nil
}

// keepListening reports the first acknowledgement or failure to opened, and reopens a dropped stream.
func (c *Client) keepListening(ctx context.Context, filter rawjson.Value, opened chan<- error) {
	var once sync.Once
	uris := filter.Get("resourceSubscriptions").Texts()
	report := func(err error) (first bool) {
		once.Do(func() { first = true; opened <- err })
		return first
	}
	for drops := 0; ; drops++ {
		began, info := time.Now(), c.Info()
		r := c.prepare(info, "subscriptions/listen", rawjson.Object(rawjson.M("notifications", filter)), nil)
		r.Tag = &call{observer: func(e Event) {
			if e.Kind == Notified && e.Message.Method == "notifications/subscriptions/acknowledged" {
				agreed := e.Message.Params.Get("notifications").Get("resourceSubscriptions").Texts()
				c.dropSubscriptions(ErrNotAcknowledged, slices.DeleteFunc(slices.Clone(uris), func(uri string) bool { return slices.Contains(agreed, uri) })...)
				report(nil)
			}
		}}
		err := c.send(ctx, info.Revision, r).err
		if ctx.Err() != nil {
			if c.ctx.Err() == nil {
				c.cancelRequest(ctx, info, r.Message)
			}
			return
		}
		if err == nil {
			err = errors.New("the server ended the subscription")
		}
		if time.Since(began) > time.Minute {
			drops = 0
		}
		kind := transport.KindOf(err)
		if report(err) || kind == transport.Exited {
			return
		}
		if kind != transport.Dropped || drops >= c.opts.Limits.Resumptions {
			c.dropSubscriptions(err, uris...)
			c.warnNotListening(err)
			return
		}
		if !transport.Sleep(ctx, time.Second) {
			return
		}
	}
}
