package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/icon"
	"mcpscope/internal/console/lists"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/memory"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// attempt is one attempt to connect. Its context is that of all that runs on it.
type attempt struct {
	conn      *connect.Connection
	ctx       context.Context
	cancel    context.CancelFunc
	handshake chan struct{} // closed when that has succeeded or failed
	lost      chan struct{} // gets a value when the server's side has ended
	done      chan struct{} // closed when conn is closed
	suspect   chan struct{} // gets a value at a warning that the doctor should look into
}

// prepare fills in what a stored profile lacks, and returns a connection that writes to c's transcript.
func (c *Connection) prepare(p connect.Profile) (conn *connect.Connection, err error) {
	policy, t := c.ws.Policy(), p.Target
	switch {
	case c.ws.closed.Load(): // a request may outlast its workspace, and nothing would stop what it starts
		err = errClosed
	case c.Source != transcript.Live:
		err = errors.New("this is a recording, with no server to connect to")
	case p.Demo != "":
		p.Target.URL, err = c.ws.demos.URL(p.Demo)
	case t.Name != "" && t.URL == "" && len(t.Command) == 0:
		err = c.ws.UseServer(&p, t.Name, nil)
	}
	if err != nil {
		return nil, err
	}
	if missing := p.Missing(); len(missing) > 0 {
		return nil, fmt.Errorf("secrets are never stored: type again what is shown as *** in %s", strings.Join(missing, ", "))
	}
	out := connect.Output{ID: c.ID, Sink: c.ws.History}
	if c.ws.manager.newInspector != nil {
		out.Inspector = c.ws.manager.newInspector()
	}
	return policy.Prepare(p, out)
}

// prepareAgain returns another connection to the same server, for work that must not disturb the user's session.
func (c *Connection) prepareAgain() (*connect.Connection, error) {
	return c.prepare(c.Status().Profile)
}

// Reconnect ends what is open, and starts again with p. It returns at once: see Wait. With an error,
// nothing has been started.
func (c *Connection) Reconnect(p connect.Profile) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	conn, err := c.prepare(c.ws.Policy().Refreshed(p))
	if err != nil {
		return err
	}
	was := c.Status().Profile.Target
	wasAlive := c.stop("")
	a := attempt{conn: conn, handshake: make(chan struct{}), lost: make(chan struct{}, 1), done: make(chan struct{}),
		suspect: make(chan struct{}, 1)}
	err = c.ws.admit(c, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		a.ctx, a.cancel = context.WithCancel(context.Background())
		c.attempt = a
		before := c.status
		c.status = Status{Connection: c.ws.describe(c.ID, conn.Profile()), Profile: conn.Profile(), State: Connecting,
			Lists: lists.New(a.ctx, c.ws.Feed.Notifier(feed.Lists), c.status.Lists),
			Icons: icon.NewCache(conn.Profile().Target.URL, conn.Options().HTTP)}
		if before.Endpoint == c.status.Endpoint && before.Profile.Target.Name == p.Target.Name {
			c.status.Label = before.Label // the server's own name, which should not come and go with each restart
		}
	})
	if err == nil || wasAlive {
		c.save()
	}
	if err != nil {
		conn.Close()
		return err
	}
	c.Loop.noteTarget(was, conn.Profile().Target)
	go c.run(a)
	return nil
}

// describe returns the record of a connection that starts now.
func (w *Workspace) describe(id string, p connect.Profile) store.Connection {
	p = w.Policy().WithSecrets(p)
	record := store.Connection{ID: id, Owner: w.Owner, Source: transcript.Live, Label: p.Label(), Endpoint: w.Policy().Endpoint(p),
		Transport: transcript.Transport(cmp.Or(p.Target.Transport, string(transcript.HTTP))), Started: time.Now(), Spec: p.Encode()}
	if len(p.Target.Command) > 0 {
		record.Transport = transcript.Stdio
	}
	return record
}

func (c *Connection) run(a attempt) {
	defer close(a.done)
	defer memory.Release()
	defer a.conn.Close()
	// A refusal of the credentials leads to the Auth page, which has its own diagnosis.
	client, err := doctor.Open(a.ctx, cause.Attempt{Conn: a.conn, Progress: c.setDoing, OwnOAuth: true,
		Options: connect.ClientOptions{Listen: true, Ask: c.Questions.Ask, OnEvent: func(e mcp.Event) { c.onEvent(a, e) }}})
	c.update(func(s *Status) {
		s.Client, s.Doing = client, ""
		switch {
		case s.State != Connecting: // it was ended or lost meanwhile
		case err != nil:
			s.State, s.Err, s.Ended = Failed, err, time.Now()
		default:
			s.State, s.Transport = Open, client.Info().Transport
			if s.Profile.Target.Name == "" {
				// The label is shown on every page, where a control of the writing direction would reorder the text.
				s.Label = cmp.Or(limit.Text(terminal.Line(a.conn.Scrub(client.Info().Name())), history.MaxLabel), s.Label)
			}
			s.Lists.Start(explainingClient{client, cause.Attempt{Conn: a.conn}})
		}
	})
	c.storeFailure()
	close(a.handshake)
	c.ws.manager.Log.Debug("connection made", "connection", c.ID, "failure", string(transport.KindOf(err)))
	if err != nil {
		a.cancel()
	}
	c.awaitEnd(a, client)
	// The calls tell the server that they are cancelled, which needs the connection.
	for _, call := range c.Calls.All() {
		<-call.Done()
	}
	c.Calls.Trim()
	c.Status().Lists.Wait()
}

// awaitEnd returns when the attempt's context has ended, which the loss of the server brings about too.
func (c *Connection) awaitEnd(a attempt, client *mcp.Client) {
	for suspect := a.suspect; ; suspect = nil {
		select {
		case <-a.ctx.Done():
			return
		case <-suspect:
			// Whoever holds the lock is ending this attempt, and waits for it.
			if c.changing.TryLock() {
				_ = c.startDoctor(doctor.Options{Unasked: true}) // the warning itself is on the page
				c.changing.Unlock()
			}
		case <-a.lost:
			explained := doctor.Explain(a.ctx, cause.Failure{Attempt: cause.Attempt{Conn: a.conn}, Err: c.Status().Err, Client: client})
			c.update(func(s *Status) {
				if s.State == Failed {
					s.Err = explained
				}
			})
			c.Loop.noteFailure(a.conn, explained)
			c.storeFailure()
			c.awaitCalls(a.ctx)
			a.cancel()
			return
		}
	}
}

// signal never blocks.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// lossDelay lets running calls fail with the cause of a loss, before they would be cancelled.
const lossDelay = time.Second

func (c *Connection) awaitCalls(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lossDelay)
	defer cancel()
	for _, call := range c.Calls.All() {
		select {
		case <-call.Done():
		case <-ctx.Done():
		}
	}
	c.Status().Lists.Settle(ctx, mcp.Kinds()...)
}

func (c *Connection) onEvent(a attempt, e mcp.Event) {
	c.Log.Add(e)
	c.ws.Feed.Changed(feed.Logs)
	switch e.Kind {
	case mcp.Warned:
		if doctor.NeedsWalk(e.Finding) {
			signal(a.suspect)
		}
		c.ws.Feed.Changed(feed.Connections)
	case mcp.ListChanged:
		c.Status().Lists.Refresh(e.List)
	case mcp.Reopened:
		c.Status().Lists.RefreshForSession()
	case mcp.Lost:
		c.update(func(s *Status) {
			if c.attempt.conn == a.conn && s.State.Alive() {
				s.State, s.Err, s.Ended = Failed, e.Err, time.Now()
			}
		})
		signal(a.lost)
	}
}

// Wait returns when the handshake has succeeded or failed, and at the latest after timeout or with ctx.
func (c *Connection) Wait(ctx context.Context, timeout time.Duration) Status {
	c.mu.Lock()
	handshake := c.attempt.handshake
	c.mu.Unlock()
	if handshake != nil {
		select {
		case <-handshake:
		case <-time.After(timeout):
		case <-ctx.Done():
		}
	}
	return c.Status()
}

// Disconnect ends the session or the process, and returns when it is gone.
func (c *Connection) Disconnect() { c.end("") }

func (c *Connection) end(reason string) {
	c.Loop.stop()
	c.changing.Lock()
	alive := c.stop(reason)
	if alive {
		c.save()
	}
	c.changing.Unlock()
	c.Loop.Cancel() // a call that failed meanwhile may have begun a wait for the server
}

// stop reports whether the connection was alive.
func (c *Connection) stop(reason string) bool {
	c.Tests.Job().Stop()
	c.Check.Job().Stop()
	c.Doctor.Job().Stop()
	c.Fuzz.Job().Stop()
	c.Load.Job().Stop()
	c.mu.Lock()
	a, alive := c.attempt, c.status.State.Alive()
	if alive {
		c.status.Ended = time.Now()
	}
	c.status.State, c.status.Err, c.status.Reason = Ended, nil, reason
	c.mu.Unlock()
	if a.conn != nil {
		a.cancel()
		<-a.done
	}
	return alive
}
