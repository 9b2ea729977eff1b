// Package mcp is the client: it finds out which revision a server speaks, and then sends requests,
// pages through lists, answers the server's questions and follows tasks. What it returns is the
// server's own JSON, never decoded and encoded again.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Options configure a client. Package connect fills them in; Target, Limits and Recorder are needed.
type Options struct {
	Target   target.Target
	Label    string // replaces the command line in the transcript, if set
	Revision string // pins a revision; "" detects it
	// HandshakeFirst makes the detection begin with initialize, as most other clients do.
	HandshakeFirst bool
	Repairs        Repairs
	Limits         limit.Limits
	// KeepSession makes an expired session the loss of the connection, since a new one would lack its state.
	KeepSession bool
	Recorder    *transcript.Recorder
	Scope       *transcript.Scope // that its requests belong to; may be nil
	// HTTP makes the requests to a URL, and must write to Recorder. The caller closes it.
	HTTP *transport.Client
	Auth transport.Authorizer

	// Answers are fixed results for requests from the server, by method. Each advertises its capability.
	Answers map[string]rawjson.Value
	// NextAnswer takes the place of Answers for a method whose answer changes. An absent value is no answer.
	NextAnswer map[string]func() rawjson.Value
	// Ask puts the other questions to the user. With it, elicitation, sampling and roots are advertised.
	Ask func(context.Context, Question) (rawjson.Value, error)
	// Decline answers an elicitation that has no other answer with "decline", not method-not-found.
	Decline bool
	Roots   []Root
	// Advertise and ClientInfo, if they exist, are sent as our capabilities and our name, to imitate another client.
	Advertise, ClientInfo rawjson.Value
	// Apps advertises MCP Apps, for which a server may list further tools.
	Apps bool
	// Without lists capabilities that are neither advertised nor served.
	Without []Capability

	LogLevel string // "" asks for no log messages
	// Listen opens subscriptions/listen for the lists that can change. The older revisions' GET
	// stream is always opened, unless NoStream is set.
	Listen   bool
	NoStream bool
	// OnEvent receives everything that happens outside results. It is called from the connection's own
	// goroutines, and must neither block nor call the Client.
	OnEvent func(Event)
	// OnProcess is given each process that is started, before its handshake. It must not block.
	OnProcess func(*transport.Stdio)
}

// Repairs says how much the client does to get past a server's faults.
type Repairs int

const (
	// AllRepairs opens a new session, sends a refused request again and resumes a stream.
	AllRepairs Repairs = iota
	// NoResending does none of that, except that it resumes a stream that the server has ended on purpose.
	NoResending
	// NoRepairs resumes no stream, and fails a request whose reply could only be read by a repair.
	NoRepairs
)

// Endpoint returns the Label, or without one the target's URL or command line.
func (o Options) Endpoint() string { return cmp.Or(o.Label, o.Target.Endpoint()) }

// Info is what the handshake established.
type Info struct {
	Revision        revision.Revision // the one that we speak
	ProtocolVersion string            // its name
	Transport       transcript.Transport
	SessionID       string
	PID             int
	ServerInfo      rawjson.Value
	Capabilities    rawjson.Value
	Instructions    string
	Supported       []string      // from server/discover
	Result          rawjson.Value // of initialize or server/discover
	Advertised      rawjson.Value // our capabilities
	Steps           []string      // how the transport and the revision were chosen, a sentence for each step
	// HandshakeRefusal is the answer to initialize, if that was tried first and the server speaks only without it.
	HandshakeRefusal error
	Entries          []string
	Findings         []finding.Finding // of those entries
	Took             time.Duration
}

// Offers reports whether the server declared a capability, such as "tools".
func (i Info) Offers(capability string) bool {
	v := i.Capabilities.Get(capability)
	return v.Exists() && !v.IsNull() && !v.IsFalse()
}

// Name returns the server's title or name, or "".
func (i Info) Name() string {
	return cmp.Or(i.ServerInfo.Get("title").Text(), i.ServerInfo.Get("name").Text())
}

// Client is a connection to one server. It is safe for concurrent use. A failed request gives a
// *jsonrpc.Error if the server answered with one, and a *transport.Error otherwise.
type Client struct {
	*link
	opts    Options
	timeout atomic.Int64         // a time.Duration, from SetTimeout
	lists   map[Kind]*cachedList // the map itself never changes
}

// link is what a Client has in common with those that share it.
type link struct {
	owner  *Client                   // the one that made the handshake
	guests atomic.Pointer[[]*Client] // those from Share; the slice is never changed
	turns  turns
	pinned revision.Revision // zero if the revision is detected
	lastID atomic.Int64

	sessionLevel atomic.Value // the string of the latest logging/setLevel that was accepted

	largeList chan struct{} // holds a value while a large list is being read
	inbox     inbox
	rootsSent chan struct{} // holds a value once roots/list has been answered

	ctx     context.Context // ends with Close
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup

	reopening sync.Mutex // one request opens a new session for all
	listening sync.Mutex // one change of subscriptions/listen at a time

	mu             sync.Mutex
	conn           transport.Conn
	info           Info
	connected      bool
	session        int // counts the sessions opened
	calls          []*call
	questions      map[string]*openRequest // from the server, by id key
	subscriptions  []string
	refusals       map[string]error // of subscriptions, by URI
	stopListening  context.CancelCauseFunc
	warnings       []finding.Finding
	handshakeTrail *transcript.Trail // nil once connected
}

// Connect reaches the server and makes the handshake. ctx bounds only that.
func Connect(ctx context.Context, opts Options) (*Client, error) {
	pinned, err := revision.Pin(opts.Revision)
	if err != nil {
		return nil, err
	}
	c := newClient(&link{questions: map[string]*openRequest{}, largeList: make(chan struct{}, 1), rootsSent: make(chan struct{}, 1)}, opts)
	c.owner = c
	c.pinned, _ = revision.Lookup(pinned)
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	began := time.Now()
	ctx, trail := transcript.WithTrail(ctx)
	c.handshakeTrail = trail
	if err := c.handshake(ctx); err != nil {
		c.Close()
		if failure, ok := errors.AsType[*transport.Error](err); ok && len(failure.Entries) == 0 {
			located := *failure
			located.Entries, err = trail.IDs(), &located
		}
		return nil, err
	}
	findings := c.findingsOf(trail)
	if err := c.refuseRepaired(findings); err != nil {
		c.Close()
		return nil, err
	}
	c.mu.Lock()
	c.connected, c.handshakeTrail = true, nil
	c.info.Entries, c.info.Findings, c.info.Took = trail.IDs(), findings, time.Since(began)
	c.mu.Unlock()
	return c, nil
}

func newClient(l *link, opts Options) *Client {
	c := &Client{link: l, opts: opts, lists: map[Kind]*cachedList{}}
	for _, kind := range Kinds() {
		c.lists[kind] = &cachedList{fetching: make(chan struct{}, 1)}
	}
	return c
}

// Info returns what the latest handshake established.
func (c *Client) Info() Info {
	c.mu.Lock()
	defer c.mu.Unlock()
	info := c.info
	if c.isGuest() && info.Revision.Stateless {
		info.Advertised = c.capabilities(info.Revision) // they go with each request
	}
	return info
}

// Warnings returns the faults that did not end the connection, one of each kind.
func (c *Client) Warnings() []finding.Finding {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// Findings returns those of the handshake, and the Warnings whose codes are not among them.
func (c *Client) Findings() []finding.Finding {
	findings := slices.Clone(c.Info().Findings)
	for _, f := range c.Warnings() {
		if !slices.ContainsFunc(findings, func(old finding.Finding) bool { return old.Code == f.Code }) {
			findings = append(findings, f.Masked(c.opts.Recorder.Scrub))
		}
	}
	return findings
}

// Conn returns the transport, for probes that need more than Raw gives.
func (c *Client) Conn() transport.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn
}

func (c *Client) revision() revision.Revision { return c.Info().Revision }

// spawn runs f in a goroutine that Close waits for. f must end with c.ctx.
func (c *Client) spawn(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.workers.Go(f)
	}
}

// closeTimeout bounds the last messages to a server: a cancellation, or the end of a session.
const closeTimeout = 2 * time.Second

// Close ends the session or the process. Calls that are running fail. For a Client from Share it ends only its own calls.
func (c *Client) Close() {
	if c.isGuest() {
		c.leave()
		return
	}
	c.mu.Lock()
	already, conn := c.ctx.Err() != nil, c.conn
	c.cancel(transport.ErrClosed)
	for _, k := range c.calls {
		k.cancel(transport.ErrClosed)
	}
	c.mu.Unlock()
	if already {
		return
	}
	c.workers.Wait()
	if streamable, ok := conn.(*transport.Streamable); ok {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		streamable.EndSession(ctx, versionHeader(c.Info()))
		cancel()
	}
	if conn != nil {
		conn.Close()
	}
}

func versionHeader(info Info) http.Header {
	header := http.Header{}
	if info.Revision.VersionHeader {
		header.Set("MCP-Protocol-Version", info.ProtocolVersion)
	}
	return header
}
