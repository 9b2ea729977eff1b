package workspace

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// State is where a connection is in its life.
type State string

// The states.
const (
	Connecting State = "connecting"
	Open       State = "open"
	Failed     State = "failed" // it could not be made, or was lost
	Ended      State = "ended"
)

// Alive reports whether the state holds on to a process or a session.
func (s State) Alive() bool { return s == Connecting || s == Open }

// Connection is one server as one browser sees it. It keeps its id, transcript and log across reconnects.
type Connection struct {
	ID     string
	Source transcript.Source // a tap or an imported file has a transcript only
	ws     *Workspace
	log    Log

	diagnosing sync.Mutex
	changing   sync.Mutex // one connect or disconnect at a time

	mu        sync.Mutex
	record    store.Connection
	profile   connect.Profile
	state     State
	err       error  // why it failed
	reason    string // why it ended
	link      *link  // the latest; kept after its end, for its lists
	calls     []*Call
	questions []*Question
	auth      authState
	check     checkState
}

// link is one attempt to connect, and all that runs on it.
type link struct {
	ctx     context.Context
	cancel  context.CancelFunc
	conn    *connect.Connection
	settled chan struct{} // closed when the handshake has succeeded or failed
	done    chan struct{} // closed when the client is closed and the workers have returned
	workers sync.WaitGroup
	lists   map[mcp.Kind]*keptList

	// These are guarded by Connection.mu.
	client *mcp.Client
	costs  Costs
	before *contract.Contract // of the last link that had one
	drift  *Drift
	icons  map[string][]byte
}

// Status is a connection at one moment.
type Status struct {
	ID, Label, Endpoint string
	Source              transcript.Source
	Transport           transcript.Transport
	Started             time.Time
	State               State
	Err                 error  // with Failed
	Reason              string // with Ended, if it was not the user's doing
	Profile             connect.Profile
	Client              *mcp.Client // nil until a handshake has succeeded; closed unless Open
	Questions           int
	// Operators marks a server of a shared console's operator, of which a visitor may not learn all.
	Operators bool
}

func (w *Workspace) newConnection(record store.Connection) *Connection {
	return &Connection{ID: record.ID, Source: record.Source, ws: w, record: record, state: Ended}
}

// Status returns the connection as it is now.
func (c *Connection) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := Status{ID: c.ID, Label: c.record.Label, Endpoint: c.record.Endpoint, Source: c.Source, Transport: c.record.Transport,
		Started: c.record.Started, State: c.state, Err: c.err, Reason: c.reason, Profile: c.profile, Questions: len(c.questions),
		Operators: c.ws.Policy().Restricts(c.profile)}
	if c.link != nil {
		s.Client = c.link.client
	}
	return s
}

// Log returns the connection's notifications and stderr.
func (c *Connection) Log() *Log { return &c.log }

// Prepare returns a connection to the same server that writes to the same transcript. Close it after use.
func (c *Connection) Prepare() (*connect.Connection, error) {
	p := c.Status().Profile
	if err := c.ws.complete(&p); err != nil {
		return nil, err
	}
	return c.prepare(p)
}

func (c *Connection) prepare(p connect.Profile) (*connect.Connection, error) {
	if c.Source != transcript.Live {
		return nil, errors.New("this is a recording, with no server to connect to")
	}
	return c.ws.Policy().Prepare(p, connect.Output{ID: c.ID, Sink: sink{c.ws}, Inspector: c.ws.inspector})
}

// Reconnect ends what is open, and starts again with p. It returns at once: see Settle. With an
// error, such as a *MissingError, nothing has been started.
func (c *Connection) Reconnect(p connect.Profile) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	if err := c.ws.complete(&p); err != nil {
		return err
	}
	conn, err := c.prepare(p)
	if err != nil {
		return err
	}
	c.stop("")
	l := &link{conn: conn, settled: make(chan struct{}), done: make(chan struct{}), lists: newLists(), icons: map[string][]byte{}}
	err = c.ws.admit(func() {
		l.ctx, l.cancel = context.WithCancel(context.Background())
		c.mu.Lock()
		defer c.mu.Unlock()
		l.before = c.link.lastContract()
		c.link, c.profile, c.state, c.err = l, p, Connecting, nil
		c.record.Label, c.record.Endpoint, c.record.Started, c.record.Ended = p.Label(), c.ws.Policy().Endpoint(p), time.Now(), time.Time{}
		c.record.Transport = transcript.Transport(cmp.Or(p.Target.Transport, string(transcript.HTTP)))
		if p.Target.URL == "" {
			c.record.Transport = transcript.Stdio
		}
	})
	if err != nil {
		return err
	}
	c.ws.keep(c)
	c.save()
	go c.run(l)
	return nil
}

func (c *Connection) run(l *link) {
	defer close(l.done)
	defer l.conn.Close()
	client, err := l.conn.Open(l.ctx, connect.ClientOptions{Listen: true, Ask: c.ask, OnEvent: func(e mcp.Event) { c.hear(l, e) }})
	c.mu.Lock()
	if l.client = client; err != nil && c.state == Connecting {
		c.state, c.err, c.record.Ended = Failed, err, time.Now()
	} else if c.state == Connecting {
		info := client.Info()
		c.state, c.record.Transport = Open, info.Transport
		for _, kind := range mcp.Kinds() {
			if info.Offers(kind.Capability) {
				l.lists[kind].want()
			}
			l.workers.Go(func() { c.keepList(l, kind) })
		}
		if c.profile.Target.Name == "" {
			c.record.Label = cmp.Or(limit.Text(info.Name(), maxLabel), c.record.Label)
		}
	}
	c.mu.Unlock()
	c.save()
	close(l.settled)
	c.ws.Log.Debug("connection made", "connection", c.ID, "failure", string(transport.KindOf(err)))
	if err != nil {
		l.cancel()
		return
	}
	<-l.ctx.Done()
	// Taking the lock waits out a call that is being added to the workers.
	c.mu.Lock()
	l.cancel()
	c.mu.Unlock()
	l.workers.Wait()
}

const maxLabel = 80

// save stores the record, and tells the pages. A failure shows in the store's health.
func (c *Connection) save() {
	c.mu.Lock()
	c.record.Spec = c.profile.Encode()
	record := c.record
	c.mu.Unlock()
	if err := c.ws.Store.PutConnection(context.Background(), record); err != nil {
		c.ws.Log.Warn("a connection was not stored", "error", err)
	}
	c.ws.Changed(Connections)
}

// Update changes the choices that Reconnect will use.
func (c *Connection) Update(change func(*connect.Profile)) {
	c.mu.Lock()
	change(&c.profile)
	c.mu.Unlock()
	c.save()
}

// Settle waits until the handshake has succeeded or failed, for as long as patience and ctx allow.
func (c *Connection) Settle(ctx context.Context, patience time.Duration) Status {
	c.mu.Lock()
	l := c.link
	c.mu.Unlock()
	if l != nil {
		select {
		case <-l.settled:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	return c.Status()
}

// Disconnect ends the session or the process, and returns when it is gone.
func (c *Connection) Disconnect() { c.end("") }

func (c *Connection) end(reason string) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.stop(reason) {
		c.save()
	}
}

// stop reports whether the connection was alive.
func (c *Connection) stop(reason string) bool {
	c.StopCheck()
	c.mu.Lock()
	l, alive := c.link, c.state.Alive()
	if alive {
		c.record.Ended = time.Now()
	}
	c.state, c.err, c.reason = Ended, nil, reason
	c.mu.Unlock()
	if l != nil {
		l.cancel()
		<-l.done
	}
	return alive
}

func (c *Connection) hear(l *link, e mcp.Event) {
	c.log.add(e, l.conn.Scrub)
	c.ws.Changed(Logs)
	switch e.Kind {
	case mcp.Warned:
		c.ws.Changed(Connections)
	case mcp.ListChanged:
		c.mu.Lock()
		l.lists[e.List].want()
		c.mu.Unlock()
	case mcp.Lost:
		c.mu.Lock()
		if c.link == l && c.state.Alive() {
			c.state, c.err, c.record.Ended = Failed, e.Err, time.Now()
		}
		c.mu.Unlock()
		c.save()
		// Running calls get the cause first.
		time.AfterFunc(time.Second, l.cancel)
	}
}

// ErrNotOpen is the error for using a connection that is not open.
var ErrNotOpen = errors.New("the connection is not open: reconnect first")

// Client returns the client of an open connection. It waits for one that is being made.
func (c *Connection) Client(ctx context.Context) (*mcp.Client, error) {
	if s := c.Settle(ctx, c.ws.Settings().Limits.StartTimeout); s.State == Open {
		return s.Client, nil
	}
	return nil, ErrNotOpen
}

// Scrub masks the connection's secrets in a text that did not come through the transcript.
func (c *Connection) Scrub(text string) string {
	c.mu.Lock()
	l := c.link
	c.mu.Unlock()
	if l == nil {
		return text
	}
	return l.conn.Scrub(text)
}
