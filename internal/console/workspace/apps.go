package workspace

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
)

var (
	errAppsOff     = errors.New("this console is shared and has no apps_url, so it runs no apps")
	errNoApp       = errors.New("the server does not list this tool with an app")
	errAppNotKept  = errors.New("the transcript does not have this app's HTML, and the connection is not open, so it cannot be read")
	errAppDeclined = errors.New("this connection does not offer apps")
)

// newCallAge is how long after its end a call still counts as one that the user has just made.
const newCallAge = time.Minute

// StartApp starts the app of a call's tool. Of opts it takes what the user has chosen, ReachesConsole and SiteOf. previous is
// the run that the page had before, or nil. With reread, the server is asked for the app although the call is an old one.
func (c *Connection) StartApp(ctx context.Context, call calls.Status, opts apps.Options, previous *apps.Run, reread bool) (*apps.Run, error) {
	s := c.Status()
	switch {
	case !c.ws.Policy().Allows(connect.RunApps):
		return nil, errAppsOff
	case s.DeclinesApps():
		return nil, errAppDeclined
	}
	server := appServer{c}
	if tools := server.Tools(ctx); tools != nil {
		opts.Tool, _ = tools.Find(call.Subject())
	}
	uri := app.LinkOf(opts.Tool.Raw.Get("_meta")).URI
	if uri == "" || call.Request.Method != transcript.MethodCallTool {
		return nil, errNoApp
	}
	inMemory := c.Calls.Get(call.ID)
	isNew := inMemory != nil && inMemory.FirstShown() && time.Since(call.Started.Add(call.Took)) < newCallAge || call.Running
	opts.Call, opts.Server, opts.Trust, opts.Changed = call, server, previous.TrustFor(call.ID), c.ws.Feed.Notifier(feed.Apps)
	if call.Running {
		opts.Pending = inMemory
	}
	switch {
	case opts.Trust != nil:
	case isNew:
		opts.Trust = c.trusted.of(s.AppOwner(), uri)
	default:
		opts.Trust = c.trusted.of(s.AppOwner(), uri).ForEarlierCall()
	}
	read, stored, err := c.readApp(ctx, uri, call, isNew || reread)
	if err != nil {
		return nil, err
	}
	opts.Read, opts.Stored = conformance.AppRead{URI: uri, Result: read.Result, Err: read.Err, Limits: c.ws.limits()}, stored
	opts.Read.Resources, _ = c.List(ctx, mcp.Resources) // without the list, only hints are lost
	secrets := c.ws.Policy().Secrets(s.Profile)
	if conn := c.current(); conn != nil {
		secrets = conn.Options().Recorder.Secrets()
	}
	// A copy, so that the app cannot change what the connection masks.
	opts.Recorder = transcript.AppRecorder{Sink: c.ws.History, Owner: c.ws.Owner, Connection: c.ID, Secrets: secrets.Clone()}
	run := apps.Start(opts)
	c.ws.Apps.Add(run)
	return run, nil
}

// DeclinesApps reports whether the user has switched the capability off.
func (s Status) DeclinesApps() bool { return !s.Profile.Offers(mcp.AppsCapability) }

// AppOwner names the server whose apps may share storage. A recording can claim any endpoint, so it counts as a server of its own.
func (s Status) AppOwner() string {
	if s.Source != transcript.Live {
		return s.ID
	}
	return cmp.Or(s.Profile.Demo, s.Profile.Target.Dir+" "+s.Endpoint)
}

// readApp takes an app from the server or from the transcript, whichever is preferred and has it.
func (c *Connection) readApp(ctx context.Context, uri string, call calls.Status, preferServer bool) (read calls.Status, stored bool, err error) {
	if open := c.Status().State == Open; !open || !preferServer {
		read, err = c.Traffic.AppRead(ctx, uri, call)
		switch {
		case !errors.Is(err, history.ErrNotFound):
			return read, true, err
		case !open:
			return read, false, errAppNotKept
		}
	}
	reading, err := c.startCall(ctx, mcp.ReadResource(uri), nil)
	if err != nil {
		return read, false, err
	}
	select {
	case <-reading.Done():
		return reading.Status(), false, nil
	case <-ctx.Done():
		return read, false, ctx.Err()
	}
}

type appServer struct{ c *Connection }

func (s appServer) Tools(ctx context.Context) *mcp.List {
	// A tool's visibility and hints must be known before an app calls it.
	s.c.Wait(ctx, s.c.ws.limits().StartTimeout).Lists.Settle(ctx, mcp.Tools)
	list, _ := s.c.List(ctx, mcp.Tools)
	return list
}

func (s appServer) IsOpen() bool { return s.c.Status().State == Open }

func (s appServer) Start(ctx context.Context, request mcp.Request) (*calls.Call, error) {
	call, err := s.c.startCall(ctx, request, nil)
	if err == nil {
		call.FirstShown() // the user has not made it, so its own page shows it as an old one
	}
	return call, err
}

// trustedApps holds what the user has allowed each app of a connection, for as long as that is in memory.
type trustedApps struct {
	mu     sync.Mutex
	server string
	byURI  map[string]*apps.Trust
}

// of forgets all when the connection has been pointed at another server.
func (t *trustedApps) of(server, uri string) *apps.Trust {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byURI == nil || t.server != server {
		t.server, t.byURI = server, map[string]*apps.Trust{}
	}
	if t.byURI[uri] == nil {
		t.byURI[uri] = &apps.Trust{}
	}
	return t.byURI[uri]
}

// AppWithTicket returns the run, of any browser, that has a ticket, or nil.
func (m *Manager) AppWithTicket(ticket string) *apps.Run {
	for _, w := range m.allWorkspaces() {
		if run := w.Apps.Find(func(r *apps.Run) bool { return r.HasTicket(ticket) }); run != nil {
			return run
		}
	}
	return nil
}

func (w *Workspace) forgetApps(connection string) {
	w.Apps.Remove(func(r *apps.Run) bool { return r.Connection() == connection })
}
