package workspace

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// ErrNotOpen is the error for using a connection that is not open.
var ErrNotOpen = errors.New("the connection is not open: reconnect first")

// Client returns the client of an open connection. It waits for one that is being made.
func (c *Connection) Client(ctx context.Context) (*mcp.Client, error) {
	s := c.Wait(ctx, c.ws.limits().StartTimeout)
	if s.State != Open {
		return nil, ErrNotOpen
	}
	return s.Client, nil
}

const maxRunningCalls = 256

func (c *Connection) runningCalls() (n int) {
	for _, call := range c.Calls.All() {
		if call.Running() {
			n++
		}
	}
	return n
}

// StartCall begins a call. ctx bounds only the wait for a connection that is being made.
func (c *Connection) StartCall(ctx context.Context, request mcp.Request, typed url.Values) (*calls.Call, error) {
	call, err := c.startCall(ctx, request, typed)
	if err == nil {
		c.Loop.noteCall(repeated{call.ID, request, typed})
		c.Loop.Answer(c.Loop.Status().Latest.Number, false) // the user has gone on without an answer
	}
	return call, err
}

func (c *Connection) startCall(ctx context.Context, request mcp.Request, typed url.Values) (*calls.Call, error) {
	c.Wait(ctx, c.ws.limits().StartTimeout)
	// The call is added under the lock, so that a disconnect either refuses it or waits for it.
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status.State != Open {
		return nil, ErrNotOpen
	}
	if c.runningCalls() >= maxRunningCalls {
		return nil, &limit.Error{What: "cancel one first: this connection would have more calls running", Limit: strconv.Itoa(maxRunningCalls)}
	}
	client, conn := c.status.Client, c.attempt.conn
	send := func(ctx context.Context, request mcp.Request) (mcp.Result, error) {
		result, err := client.Do(ctx, request)
		err = doctor.Explain(ctx, cause.Failure{Attempt: cause.Attempt{Conn: conn}, Err: err, Client: client, Request: request, Result: result})
		c.Loop.noteFailure(conn, err)
		// A result is never shown before it would survive a crash. If it cannot be stored, it is
		// still shown, under the store's own warning.
		if err := c.ws.manager.store.Flush(context.WithoutCancel(ctx)); err != nil {
			c.ws.manager.Log.Warn("a call was not stored", "connection", c.ID, "error", err)
		}
		return result, conn.ScrubError(err)
	}
	return c.Calls.Start(c.attempt.ctx, send, request, typed), nil
}

// Call returns a call from memory, or else from the transcript.
func (c *Connection) Call(ctx context.Context, id string) (calls.Status, error) {
	if call := c.Calls.Get(id); call != nil {
		return call.Status(), nil
	}
	return c.Traffic.Call(ctx, id)
}

// List returns a list as lists.Set.Get does, or from the transcript: for a recording, and after a restart.
func (c *Connection) List(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	if s := c.Status(); c.Source != transcript.Live || s.State == Ended && s.Client == nil {
		return c.Traffic.List(ctx, kind, c.ws.limits())
	}
	return c.Status().Lists.Get(ctx, kind)
}

// Refresh has lists read again, whether or not the server declares them.
func (c *Connection) Refresh(kinds ...mcp.Kind) error {
	s := c.Status()
	if s.State != Open {
		return ErrNotOpen
	}
	s.Lists.Refresh(kinds...)
	return nil
}

// SetRoots replaces the roots, now and for a reconnect.
func (c *Connection) SetRoots(ctx context.Context, roots []mcp.Root) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	c.update(func(s *Status) { s.Profile.Roots = roots })
	return client.SetRoots(ctx, roots)
}

// SetLogLevel asks the server for a level, now and after a reconnect.
func (c *Connection) SetLogLevel(ctx context.Context, level string) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	if err := client.SetLogLevel(ctx, level); err != nil {
		return err
	}
	c.update(func(s *Status) { s.Profile.LogLevel = level })
	return nil
}

// SendRaw sends bytes as they were typed, waits up to timeout for a reply, and returns the id of the
// exchange. Header lines that HTTP allows replace ours, or with no value remove them; the others
// are written as they are.
func (c *Connection) SendRaw(ctx context.Context, method, headerLines string, body []byte, timeout time.Duration) (string, error) {
	c.Wait(ctx, c.ws.limits().StartTimeout)
	c.mu.Lock()
	conn, s := c.attempt.conn, c.status
	c.mu.Unlock()
	if s.State != Open {
		return "", ErrNotOpen
	}
	r := transport.RawRequest{Method: method, Header: http.Header{}, Body: body}
	for line := range strings.Lines(headerLines) {
		line = strings.TrimRight(line, "\r\n")
		name, value, found := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch {
		case strings.TrimSpace(line) == "":
		case found && target.CheckHeader(name, value) == nil && !strings.EqualFold(name, "Content-Length") && !strings.EqualFold(name, "Transfer-Encoding"):
			r.Header.Add(name, value)
		default:
			r.Lines = append(r.Lines, line)
		}
	}
	ctx, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Raw), min(timeout, c.ws.limits().RequestMaximum))
	defer cancel()
	ctx, trail := transcript.WithTrail(ctx)
	err := conn.Raw(ctx, s.Client, r)
	last := trail.Last()
	if len(last) == 0 {
		return "", err
	}
	return last[0], nil // if it failed, the entry says so
}
