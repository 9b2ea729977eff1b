package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/remote"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// server is one start of the server: its process or session, or why there is none.
type server struct {
	name    string
	conn    *connect.Connection
	client  *mcp.Client
	lasting *connect.Lasting // nil if the start has failed
	failure error            // of the start
	track   *track
	opened  time.Time
}

// idleHTTP is how many unused HTTP connections are kept, for commands that run at the same time.
const idleHTTP = 256

// StartOptions are for the command that starts the server. They hold only until Start returns.
type StartOptions struct {
	Output   connect.Output
	Timeout  time.Duration // raises the limit for the handshake; may be 0
	Progress cause.Progress
	// Prepared is given the connection before anything is sent.
	Prepared func(*connect.Connection)
}

// Start ends the server if it runs, and starts it. After a failure the connection is dead, and can be started again.
func (k *Keeper) Start(ctx context.Context, opts StartOptions) error {
	k.starting.Lock()
	defer k.starting.Unlock()
	k.mu.Lock()
	old, choices := k.server, k.choices
	if old != nil {
		k.started = make(chan struct{})
	}
	k.mu.Unlock()
	if old != nil {
		old.lose(&DeadError{Failure: &transport.Error{Kind: transport.Closed, Message: fmt.Sprintf("The connection %q was restarted while this command ran.", k.Name),
			Fix: "Run the command again. In a REPL, type connect first."}})
		old.close()
		k.Log.Add(mcp.Event{Kind: mcp.Noted, At: time.Now(), Text: "The connection was restarted."})
	}
	s := &server{name: k.Name, opened: time.Now(), track: k.recording.begin("Connection "+k.Name, choices)}
	err := k.open(ctx, s, choices, opts)
	if err != nil {
		s.failure = s.deadError("could not be started", err, nil)
		s.close()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.server = s
	close(k.started)
	return err
}

func (k *Keeper) open(ctx context.Context, s *server, choices *Choices, opts StartOptions) (err error) {
	settings := *choices.Settings
	if opts.Timeout > 0 {
		settings.Limits.StartTimeout = opts.Timeout
		settings.Limits.RequestTimeout = max(settings.Limits.RequestTimeout, opts.Timeout)
	}
	handshake := newHandshakeSink(opts.Output)
	defer handshake.end()
	s.conn, err = connect.ForCommandLine(&settings).Prepare(choices.Profile, connect.Output{ID: s.track.id(),
		Sink: transcript.Sinks{s.track, handshake}, Inspector: conformance.NewInspector(), Stderr: handshake.stderr})
	if err != nil {
		return err
	}
	s.conn.KeepIdle(idleHTTP)
	opts.Prepared(s.conn)
	// A process can end before its client is known here.
	var lost atomic.Pointer[transport.Error]
	var ready, wroteStderr atomic.Bool
	onEvent := func(e mcp.Event) {
		k.log(e)
		wroteStderr.CompareAndSwap(false, e.Kind == mcp.Stderr)
		if e.Kind == mcp.Lost && lost.CompareAndSwap(nil, e.Err) && ready.Load() {
			s.died(e.Err)
		}
	}
	s.client, err = doctor.Open(ctx, cause.Attempt{Conn: s.conn, Progress: opts.Progress,
		Options: connect.ClientOptions{Decline: true, Listen: true, KeepSession: true, OnEvent: onEvent}})
	if err != nil {
		return err
	}
	s.client.AwaitRoots(ctx)
	if info := s.client.Info(); info.Transport == transcript.Stdio && !info.Revision.Stateless && choices.Profile.Revision == "" && wroteStderr.Load() {
		k.Log.Add(mcp.Event{Kind: mcp.Noted, At: time.Now(), Text: "The handshake has succeeded. It first tried server/discover, which this server does not know: " +
			"an error about that above is harmless. With --protocol " + info.ProtocolVersion + " it is not tried."})
	}
	s.lasting = s.conn.Keep(s.client, handshake.end())
	s.track.connected(s.client.Info().Transport)
	ready.Store(true)
	if err := lost.Load(); err != nil {
		s.died(err)
	}
	return nil
}

// log keeps what no command has shown as its own.
func (k *Keeper) log(e mcp.Event) {
	_, isProgress := e.Progress()
	acknowledges := e.Kind == mcp.Notified && e.Message.Method == "notifications/subscriptions/acknowledged"
	if !isProgress && !acknowledges && e.Kind != mcp.ListChanged && e.Kind != mcp.TaskChanged {
		k.Log.Add(e)
	}
}

// Lasting returns the open connection, and waits while the server is being started. If that has failed, the error is a *DeadError.
func (k *Keeper) Lasting(ctx context.Context) (*connect.Lasting, error) {
	s, err := k.current(ctx)
	if err != nil {
		return nil, err
	}
	return s.lasting, s.failure
}

func (k *Keeper) current(ctx context.Context) (*server, error) {
	k.mu.Lock()
	started := k.started
	k.mu.Unlock()
	select {
	case <-started:
	case <-ctx.Done():
		return nil, transport.InterruptedWhile(ctx, "the server was still being started")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.server, nil
}

// Scrub masks the connection's secrets in a text.
func (k *Keeper) Scrub(text string) string {
	k.mu.Lock()
	s := k.server
	k.mu.Unlock()
	if s == nil || s.conn == nil {
		return text
	}
	return s.conn.Scrub(text)
}

// Explain takes the error of a command that used a lasting connection. If the server died meanwhile, it adds what that means.
func (k *Keeper) Explain(used *connect.Lasting, err error) error {
	k.mu.Lock()
	s := k.server
	k.mu.Unlock()
	// Many servers refuse a session that they do not know with 400 and a JSON-RPC error, which only the doctor tells from others.
	if root, found := cause.Of(err); found && root.Code == remote.CodeSessionEnded && s.lasting == used {
		s.lose(s.deadError("lost its session", &transport.Error{Message: root.Title + " " + root.Detail}, err))
		return used.Lost()
	}
	dead, _ := errors.AsType[*DeadError](used.Lost())
	_, said := errors.AsType[*DeadError](err)
	switch kind := transport.KindOf(err); {
	case dead == nil || said || kind == "" || kind == transport.Cancelled:
		return err
	case kind == transport.Closed:
		return dead
	}
	return fmt.Errorf("%w\n%s", err, dead.Failure.Fix)
}

// DeadError is the failure of each command after the server's process or session has ended.
type DeadError struct {
	Failure *transport.Error
	root    *cause.Error // nil if the root cause is not known
}

func (e *DeadError) Error() string { return e.Failure.Error() }

func (e *DeadError) Unwrap() error {
	if e.root != nil {
		return e.root
	}
	return e.Failure
}

// deadError words what has happened. diagnosed, unless nil, may have a root cause that seen lacks.
func (s *server) deadError(what string, seen, diagnosed error) *DeadError {
	failure := &transport.Error{Kind: transport.Closed, Message: fmt.Sprintf("The server of the connection %q %s at %s. ", s.name, what, time.Now().Format(time.TimeOnly)),
		Fix: "The server's state is gone, so it is not started again unasked. To do that: mcpscope connection restart " + s.name}
	if known, ok := errors.AsType[*transport.Error](seen); ok {
		failure.Message, failure.Excerpt = failure.Message+known.Message, known.Excerpt
	} else {
		failure.Message += seen.Error()
	}
	dead := &DeadError{Failure: failure}
	if root, found := cause.Of(cmp.Or(diagnosed, seen)); found {
		dead.root = &cause.Error{Cause: root, Err: failure}
	}
	if s.conn != nil {
		*failure = *failure.Masked(s.conn.Scrub)
	}
	return dead
}

// died is called from the connection's own goroutine, so its diagnosis makes no experiment.
func (s *server) died(why *transport.Error) {
	if why.Kind != transport.Exited {
		s.lose(s.deadError("lost its session", why, nil))
		return
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	s.lose(s.deadError("ended", why, doctor.Explain(ended, cause.Failure{Attempt: cause.Attempt{Conn: s.conn}, Err: why})))
}

func (s *server) lose(err *DeadError) {
	if s.lasting != nil {
		s.lasting.Lose(err)
	}
}

// close may be called again, and on nil.
func (s *server) close() {
	if s == nil {
		return
	}
	if s.conn != nil {
		s.conn.Close()
	}
	s.track.End()
}

func (s *server) describe(status *relay.Status) {
	status.State, status.Opened, status.AgeSeconds = relay.Open, s.opened.Round(time.Second), float64(time.Since(s.opened).Milliseconds())/1000
	problem := s.failure
	if s.lasting != nil {
		info := s.lasting.Info()
		problem, status.Transport, status.ProtocolVersion, status.ServerPID = s.lasting.Lost(), string(info.Transport), info.ProtocolVersion, info.PID
	}
	if dead, is := errors.AsType[*DeadError](problem); is {
		status.State, status.ServerPID, status.Problem = relay.Dead, 0, strings.TrimSuffix(dead.Failure.Message, transport.BeforeStderr)
	}
}

// transportOf returns the transport that a profile is likely to have, before its handshake.
func transportOf(p connect.Profile) transcript.Transport {
	switch {
	case p.Target.URL == "":
		return transcript.Stdio
	case p.Target.Transport == target.SSE:
		return transcript.SSE
	}
	return transcript.HTTP
}

// briefTimeout is how long a server is waited for where the user has not asked it for anything.
const briefTimeout = 1500 * time.Millisecond

// SessionAnswers reports whether the connection has a session on an HTTP server, and that answers a ping.
func (k *Keeper) SessionAnswers() bool {
	ctx, cancel := context.WithTimeout(k.ctx, briefTimeout)
	defer cancel()
	s, err := k.current(ctx)
	if err != nil || s.lasting == nil || s.lasting.Lost() != nil {
		return false
	}
	if info := s.client.Info(); info.SessionID == "" && info.Transport != transcript.SSE {
		return false
	}
	_, err = s.client.Do(ctx, mcp.Request{Method: "ping"})
	return err == nil
}

// tools returns as many as can be listed in that time.
func (k *Keeper) tools() (tools []relay.Tool) {
	ctx, cancel := context.WithTimeout(k.ctx, briefTimeout)
	defer cancel()
	s, err := k.current(ctx)
	if err != nil || s.lasting == nil || s.lasting.Lost() != nil {
		return nil
	}
	list, _ := s.client.Refresh(ctx, mcp.Tools) // it has the pages before a failure
	for _, item := range list.Items {
		tools = append(tools, relay.Tool{Name: item.Key, Description: limit.Text(item.Raw.Get("description").Text(), 200)})
	}
	return tools
}
