// Package keeper is the background process of a lasting connection. It holds the server's process or session, runs the
// commands that package relay brings, and ends when it is closed or has been idle.
package keeper

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/system/memory"
)

// Keeper holds one lasting connection. It is safe for concurrent use.
type Keeper struct {
	Name string
	// Log has the server's stderr and notifications, also from before a restart.
	Log eventlog.Log

	listener   *relay.Listener
	configured chan struct{}   // closed by Configure
	ctx        context.Context // ends when the Keeper is closed
	cancel     context.CancelCauseFunc
	commands   sync.WaitGroup
	starting   sync.Mutex // held while the server is being started or ended

	mu        sync.Mutex
	choices   *Choices // nil until Configure
	recording *recording
	server    *server       // nil before the first start has ended
	started   chan struct{} // closed unless the server is being started
	running   int           // commands
	idleSince time.Time
	idle      *time.Timer
	closers   []net.Conn // of those who wait for this process to end
}

// Choices are what "connection open" has decided.
type Choices struct {
	Settings *config.Config
	Profile  connect.Profile
	Idle     time.Duration // 0 is no limit
	Made     time.Time
	// The values of --config and --mcp-config, or "".
	ConfigFlag, ServerListFlag string
}

// Command runs one command for a caller, and returns its exit code. It may decline one that is not for this connection.
type Command func(ctx context.Context, k *Keeper, caller *relay.Caller) (code int, declined bool)

// firstCommandTimeout ends a process whose "connection open" has gone before it sent its command.
const firstCommandTimeout = 30 * time.Second

// releaseAfter is the pause after which memory is given back to the system.
const releaseAfter = 2 * time.Second

// Serve runs commands until ctx ends or the connection is closed. When it returns, the server's process or session has ended.
func Serve(ctx context.Context, name string, listener *relay.Listener, run Command) {
	k := &Keeper{Name: name, listener: listener, configured: make(chan struct{}), started: make(chan struct{})}
	k.ctx, k.cancel = context.WithCancelCause(context.Background())
	k.idle = time.AfterFunc(firstCommandTimeout, k.closeIfIdle)
	defer context.AfterFunc(ctx, k.Close)()
	go k.closeWhenUnreachable()
	release := time.AfterFunc(releaseAfter, memory.Release)
	for k.ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			// Too many open files must not cost the server's state.
			transport.Sleep(k.ctx, 20*time.Millisecond)
			continue
		}
		go func() {
			k.serve(conn, run)
			release.Reset(releaseAfter)
		}()
	}
	k.end()
}

func (k *Keeper) serve(conn net.Conn, run Command) {
	caller, err := relay.Accept(conn)
	if err == nil && caller.Action == relay.Close {
		k.mu.Lock()
		k.closers = append(k.closers, conn) // the end of this process closes it
		k.mu.Unlock()
		caller.Describe(k.Status())
		k.Close()
		return
	}
	defer conn.Close()
	switch {
	case err != nil:
	case caller.Action == relay.ListTools:
		status := k.Status()
		status.Tools = k.tools()
		caller.Describe(status)
	case caller.Action != relay.RunCommand || caller.Version != buildinfo.String():
		caller.Describe(k.Status())
	case k.begin():
		defer k.commands.Done()
		caller.Serve(k.ctx, func(ctx context.Context) (int, bool) {
			defer k.finish()
			return run(ctx, k, caller)
		})
	}
}

// begin counts a command, unless the Keeper is closed.
func (k *Keeper) begin() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ctx.Err() != nil {
		return false
	}
	k.running++
	k.commands.Add(1)
	return true
}

func (k *Keeper) finish() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running, k.idleSince = k.running-1, time.Now()
	switch {
	case k.choices == nil:
		k.idle.Reset(firstCommandTimeout)
	case k.choices.Idle > 0:
		k.idle.Reset(k.choices.Idle)
	}
}

func (k *Keeper) closeIfIdle() {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Otherwise the end of a command sets the timer again, or has just done that.
	if k.running == 0 && (k.choices == nil || k.choices.Idle > 0 && time.Since(k.idleSince) >= k.choices.Idle) {
		k.closeLocked()
	}
}

// reachableEvery is the time between two looks at the socket.
const reachableEvery = 5 * time.Second

// closeWhenUnreachable keeps a process that nobody can list or close from running on.
func (k *Keeper) closeWhenUnreachable() {
	for transport.Sleep(k.ctx, reachableEvery) {
		if !k.listener.Reachable() {
			k.Close()
		}
	}
}

// Close gives up the name, and cancels the commands. Serve then ends the server.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closeLocked()
}

func (k *Keeper) closeLocked() {
	if k.ctx.Err() == nil {
		k.cancel(&transport.Error{Kind: transport.Closed, Message: fmt.Sprintf("The connection %q was closed while this command ran.", k.Name)})
		k.listener.Close()
	}
}

// commandGrace is how long cancelled commands have to tell the server, and then to write their last output.
const commandGrace = 3 * time.Second

func (k *Keeper) end() {
	finished := make(chan struct{})
	go func() { k.commands.Wait(); close(finished) }()
	select {
	case <-finished:
	case <-time.After(commandGrace):
	}
	k.starting.Lock()
	defer k.starting.Unlock()
	k.mu.Lock()
	server, recording := k.server, k.recording
	k.mu.Unlock()
	server.close()
	recording.close()
}

// Configure comes once, before the first Start. Its error says why the traffic will not be recorded; all else works.
func (k *Keeper) Configure(c Choices) error {
	recording, err := openRecording(c.Settings)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.choices, k.recording = &c, recording
	close(k.configured)
	return err
}

// AwaitChoices returns after Configure. "connection open" may be asking its user for a value.
func (k *Keeper) AwaitChoices(ctx context.Context) error {
	select {
	case <-k.configured:
		return nil
	case <-ctx.Done():
		return transport.Interrupted(ctx)
	}
}

// Choices returns nil before Configure. The caller must not change them.
func (k *Keeper) Choices() *Choices {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.choices
}

func (k *Keeper) Status() relay.Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := relay.Status{Name: k.Name, State: relay.Starting, Commands: k.running, PID: os.Getpid(), Version: buildinfo.String()}
	if k.choices == nil {
		return s
	}
	p := k.choices.Profile
	s.Endpoint, s.Transport = connect.ForCommandLine(k.choices.Settings).Endpoint(p), string(transportOf(p))
	if k.running == 0 && k.choices.Idle > 0 {
		s.ClosesAt = k.idleSince.Add(k.choices.Idle).Round(time.Second)
	}
	select {
	case <-k.started:
		k.server.describe(&s)
	default:
	}
	return s
}
