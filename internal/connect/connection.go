// Package connect opens and closes every connection to a server. A face fills in a Profile, has the
// user's Policy prepare it, and opens clients from the Connection that it gets.
//
// What the visitor of a shared console may do is decided here. Other packages ask the Policy.
package connect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Connection owns all that is needed to talk to one server: the recorder, the HTTP client, the OAuth
// account and the clients that were opened. It is safe for concurrent use.
type Connection struct {
	policy  Policy
	profile Profile
	stderr  func(string)
	options mcp.Options     // what all of its clients have in common
	account *signin.Account // nil for a process
	lasting *Lasting        // set if it is one command's use of a lasting connection

	mu        sync.Mutex
	clients   []*mcp.Client
	processes []*transport.Stdio
	closed    bool
}

// ClientOptions are the choices in which the clients of one connection may differ. Those without a
// comment are as in mcp.Options.
type ClientOptions struct {
	// These take the place of the profile's and the settings', unless they are zero.
	Revision, Transport string
	RequestTimeout      time.Duration
	Answers             map[string]rawjson.Value
	Repairs             mcp.Repairs
	// Process takes the place of the profile's command, variables and folder, unless the server is restricted.
	Process *target.Target
	// Minimal leaves out the profile's roots, log level and choice of capabilities.
	Minimal bool
	// Separate asks for a new session also on a lasting connection, as an experiment needs. A process is refused there.
	Separate bool

	Ask                       func(context.Context, mcp.Question) (rawjson.Value, error)
	NextAnswer                map[string]func() rawjson.Value
	OnEvent                   func(mcp.Event)
	OnProcess                 func(*transport.Stdio)
	Advertise                 rawjson.Value
	Decline, Listen, NoStream bool
	HandshakeFirst            bool
	KeepSession               bool
}

// ErrClosed is the error for opening a client after Close.
var ErrClosed = errors.New("the connection is closed")

// Open reaches the server and makes the handshake; ctx bounds only that. Each client has its own
// process or session, which lasts until the client or the connection is closed.
func (c *Connection) Open(ctx context.Context, opts ClientOptions) (*mcp.Client, error) {
	c.mu.Lock()
	closed := c.closed
	c.mu.Unlock()
	if closed {
		return nil, ErrClosed
	}
	client, err := c.connect(ctx, opts)
	if transport.KindOf(err) == transport.NotStarted && c.Restricted() {
		c.policy.log.Warn("a configured server was not started", "server", c.profile.Target.Name, "error", errors.Unwrap(err))
	}
	if err != nil {
		return nil, c.ScrubError(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		client.Close()
		return nil, ErrClosed
	}
	c.clients = append(c.clients, client)
	return client, nil
}

func (c *Connection) connect(ctx context.Context, opts ClientOptions) (*mcp.Client, error) {
	switch {
	case c.lasting != nil && !opts.Separate:
		return c.lasting.share(ctx, c.clientOptions(opts))
	case c.lasting != nil && c.profile.Target.URL == "":
		return nil, errSecondProcess
	}
	return mcp.Connect(ctx, c.clientOptions(opts))
}

// StartRaw starts the server's process as Open would, but sends it nothing. The caller closes it.
func (c *Connection) StartRaw(opts ClientOptions) (*transport.RawProcess, error) {
	if c.Restricted() {
		return nil, ErrRaw
	}
	if c.lasting != nil {
		return nil, errSecondProcess
	}
	return transport.StartRaw(c.clientOptions(opts).Stdio())
}

// SearchAt looks for an MCP endpoint at an address on which the server's own process listens, as transport.Search does.
func (c *Connection) SearchAt(ctx context.Context, address string, probe transport.RawRequest) string {
	if c.Restricted() {
		return ""
	}
	client, err := transport.NewClient(transport.ClientOptions{Home: address, Limits: c.options.Limits, Recorder: c.options.Recorder})
	if err != nil {
		return ""
	}
	defer client.Close()
	return transport.Search(transport.WithoutRedirects(ctx), transport.HTTPOptions{URL: address, Client: client}, probe)
}

func (c *Connection) clientOptions(opts ClientOptions) mcp.Options {
	o := c.options
	if opts.Process != nil && o.Target.URL == "" && !c.Restricted() {
		o.Target = *opts.Process
	}
	o.Revision = cmp.Or(opts.Revision, o.Revision)
	o.Target.Transport = cmp.Or(opts.Transport, o.Target.Transport)
	o.Limits.RequestTimeout = cmp.Or(opts.RequestTimeout, o.Limits.RequestTimeout)
	o.Answers = opts.Answers
	if o.Answers == nil {
		o.Answers = c.profile.Answers
	}
	if !opts.Minimal {
		o.Roots, o.LogLevel, o.Without = c.profile.Roots, c.profile.LogLevel, slices.Concat(c.profile.Without, o.Without)
	}
	if opts.Advertise.Exists() {
		o.Advertise = opts.Advertise
	}
	o.Ask, o.NextAnswer, o.HandshakeFirst = opts.Ask, opts.NextAnswer, opts.HandshakeFirst
	o.Decline, o.Listen, o.NoStream, o.KeepSession = opts.Decline, opts.Listen, opts.NoStream, opts.KeepSession
	o.Repairs = max(o.Repairs, opts.Repairs)
	o.OnProcess = func(p *transport.Stdio) {
		c.mu.Lock()
		c.processes = append(c.processes, p)
		c.mu.Unlock()
		if opts.OnProcess != nil {
			opts.OnProcess(p)
		}
	}
	o.OnEvent = func(e mcp.Event) {
		if e.Kind == mcp.Stderr && c.stderr != nil {
			c.stderr(e.Text)
		}
		if e.Kind == mcp.Lost {
			e.Err = e.Err.Masked(c.Scrub)
		}
		if e.Kind == mcp.Warned {
			e.Finding = e.Finding.Masked(c.Scrub)
		}
		if opts.OnEvent != nil {
			opts.OnEvent(e)
		}
	}
	return o
}

// Close ends every process and session, and returns when they are gone. The Account stays usable,
// because a sign-in may end after the connection that needed it.
func (c *Connection) Close() {
	c.mu.Lock()
	clients := c.clients
	c.clients, c.processes, c.closed = nil, nil, true
	c.mu.Unlock()
	for _, client := range clients {
		client.Close()
	}
	if c.lasting != nil {
		c.options.Scope.End()
		return
	}
	if c.options.HTTP != nil {
		c.options.HTTP.Close()
	}
	c.options.Recorder.Close()
}

// Profile returns the choices that the connection was prepared from.
func (c *Connection) Profile() Profile { return c.profile }

// Options returns the target, the limits, the recorder and the HTTP client, for requests that are made
// without a client. HTTP is nil for a process.
func (c *Connection) Options() mcp.Options { return c.options }

// Endpoint returns what the user may see of the URL or command line.
func (c *Connection) Endpoint() string {
	if c.profile.Target.URL == "" {
		return c.policy.Endpoint(c.profile)
	}
	return c.profile.Endpoint()
}

// Restricted reports whether the policy restricts the connection's server.
func (c *Connection) Restricted() bool { return c.policy.Restricts(c.profile) }

// Findings returns the warnings and failures of all the connection's traffic so far, as transcript.Recorder.Findings does.
func (c *Connection) Findings() []finding.Finding {
	if c.lasting != nil {
		return transcript.MergeFindings(c.lasting.findings, c.options.Scope.Findings())
	}
	return c.options.Recorder.Findings()
}

// SetSampling is transcript.Recorder.SetSampling. On a lasting connection it leaves the other commands' traffic alone.
func (c *Connection) SetSampling(on bool) {
	if c.lasting != nil {
		c.options.Scope.SetSampling(on)
	} else {
		c.options.Recorder.SetSampling(on)
	}
}

// KeepIdle is transport.Client.KeepIdle. It does nothing for a process, or on a lasting connection, which is in use.
func (c *Connection) KeepIdle(n int) {
	if c.options.HTTP != nil && c.lasting == nil {
		c.options.HTTP.KeepIdle(n)
	}
}

// Scrub masks the connection's secrets in a text that did not come through the transcript.
func (c *Connection) Scrub(text string) string { return c.options.Recorder.Scrub(text) }

// ScrubError masks the connection's secrets in a transport's failure, which may quote the server.
func (c *Connection) ScrubError(err error) error {
	if failure, ok := errors.AsType[*transport.Error](err); ok && error(failure) == err { //nolint:errorlint // an error around it must stay
		return failure.Masked(c.Scrub)
	}
	return err
}

// Raw sends bytes as they are, through one of the connection's clients. The reply is in the transcript.
func (c *Connection) Raw(ctx context.Context, client *mcp.Client, r transport.RawRequest) error {
	// Raw bytes could send the operator's credentials elsewhere, or give a file server new roots.
	if c.Restricted() {
		return ErrRaw
	}
	_, err := client.Raw(ctx, r)
	return err
}

// Output says where a connection's traffic goes. With the zero value it is not kept.
type Output struct {
	ID        string // of the connection in the transcript; a new one if ""
	Sink      transcript.Sink
	Inspector transcript.Inspector
	// Stderr gets each line that a server's process writes there, with its secrets masked. It may be nil.
	Stderr func(line string)
}

// Prepare applies the settings and the policy to a profile. It sends nothing and starts nothing: see
// Connection.Open.
func (p Policy) Prepare(profile Profile, out Output) (*Connection, error) {
	profile = p.WithSecrets(profile)
	recorder := transcript.NewRecorder(out.Sink, transcript.RecorderOptions{
		Owner: p.owner, Connection: cmp.Or(out.ID, transcript.NewID()), Inspector: out.Inspector, Secrets: profile.secrets(),
		Limits: p.settings.Limits})
	c := &Connection{policy: p, profile: profile, stderr: out.Stderr,
		options: mcp.Options{Target: profile.Target, Revision: profile.Revision, Limits: p.settings.Limits, Recorder: recorder}}
	c.options.Apps = profile.Apps || p.owner != "" && p.Allows(RunApps) && profile.Offers(mcp.AppsCapability)
	if profile.As != nil && p.Allows(RunCommands) {
		profile.As.apply(&c.options)
	}
	if profile.NoRetry {
		c.options.Repairs = mcp.NoRepairs
	}
	if p.Restricts(profile) {
		// A file server takes a client's roots as the folders that it may read.
		c.options.Without = []mcp.Capability{mcp.RootsCapability}
		c.options.Label = profile.Target.Name
	}
	if profile.Target.URL == "" {
		if !p.Allows(RunCommands) && !p.Restricts(profile) {
			return nil, ErrCommand
		}
		return c, nil
	}
	if err := c.prepareHTTP(); err != nil {
		return nil, err
	}
	c.prepareAccount()
	return c, nil
}

// operatorsServer reports whether a visitor uses a server that the operator chose: a configured one,
// or the demo.
func (c *Connection) operatorsServer() bool {
	return c.Restricted() || !c.policy.trusted && c.profile.Demo != ""
}

func (c *Connection) prepareHTTP() (err error) {
	settings, profile, t := c.policy.settings, c.profile, c.profile.Target
	isFile := func(value string) bool { return value != "" && !transport.IsPEM(value) }
	if !c.policy.Allows(ReadFiles) && slices.ContainsFunc([]string{profile.CACert, profile.ClientCert, profile.ClientKey}, isFile) {
		return ErrFile
	}
	saved, verify := settings.For(t.URL)
	header := saved.Clone()
	maps.Copy(header, t.Header)
	tls := transport.TLSOptions{Insecure: !verify && !profile.Verify, InsecureEverywhere: profile.Insecure,
		CACert: cmp.Or(profile.CACert, settings.CACert), ClientCert: profile.ClientCert, ClientKey: profile.ClientKey}
	visitorsServer := !c.policy.trusted && !c.operatorsServer()
	if tls.ClientCert == "" && tls.ClientKey == "" && !visitorsServer {
		tls.ClientCert, tls.ClientKey = settings.ClientCert, settings.ClientKey
	}
	if c.operatorsServer() {
		// The operator's headers must not reach a visitor, whatever their names.
		c.options.Recorder.HideHeaders(saved)
		if t.Name != "" {
			c.options.Recorder.HideHeaders(t.Header)
		} else if len(saved) > 0 {
			// A visitor's own headers, such as Host, could send the operator's to another server.
			header = saved
		}
		tls.InsecureEverywhere, tls.CACert = false, settings.CACert
	}
	c.options.Target.Header = header
	c.options.HTTP, err = transport.NewClient(transport.ClientOptions{Home: t.URL, TLS: tls, Limits: settings.Limits, Recorder: c.options.Recorder,
		Policy: transport.Policy{PublicOnly: visitorsServer, Allow: settings.AllowHosts}})
	return err
}
