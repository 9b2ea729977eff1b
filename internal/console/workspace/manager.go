// Package workspace holds what each browser has open, and decides how long it lives. It puts the other
// packages under console together: a Manager has a Workspace for each browser, and that has Connections.
package workspace

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

type Options struct {
	Settings     *config.Config
	Store        *store.Store
	NewInspector func() transcript.Inspector // for each connection; may be nil
	Log          *slog.Logger
}

// Manager owns the workspaces of all browsers.
type Manager struct {
	Log     *slog.Logger
	SignIns auth.SignIns

	store        *store.Store
	newInspector func() transcript.Inspector
	settings     atomic.Pointer[config.Config]
	ctx          context.Context // ends with Close
	stop         context.CancelFunc
	reaper       sync.WaitGroup
	saving       sync.Mutex
	editingTests sync.Mutex

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// NewManager returns a Manager. Close it before its store.
func NewManager(opts Options) *Manager {
	ctx, stop := context.WithCancel(context.Background())
	m := &Manager{Log: opts.Log, store: opts.Store, newInspector: opts.NewInspector, ctx: ctx, stop: stop, workspaces: map[string]*Workspace{}}
	m.use(opts.Settings)
	m.store.OnTrim(m.afterTrim)
	m.reaper.Go(func() { m.closeIdle(ctx) })
	return m
}

func (m *Manager) use(settings *config.Config) {
	m.settings.Store(settings)
	m.store.SetSecretNames(settings.SecretNames)
}

// Settings returns the settings in force.
func (m *Manager) Settings() *config.Config { return m.settings.Load() }

func (m *Manager) policy(owner string) connect.Policy {
	return connect.ForBrowser(m.Settings(), owner, m.Log)
}

// Workspace returns a browser's workspace, and counts as its activity.
func (m *Manager) Workspace(owner string) *Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.workspaces[owner]
	if w == nil {
		w = newWorkspace(m, owner)
		m.workspaces[owner] = w
	}
	w.touch()
	return w
}

func (m *Manager) allWorkspaces() []*Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.workspaces))
}

// closeWhere ends the workspaces that match, and returns when their processes are gone.
func (m *Manager) closeWhere(matches func(*Workspace) bool, reason string) {
	var closing sync.WaitGroup
	m.mu.Lock()
	for owner, w := range m.workspaces {
		if matches(w) {
			delete(m.workspaces, owner)
			closing.Go(func() { w.close(reason) })
		}
	}
	m.mu.Unlock()
	closing.Wait()
}

func (m *Manager) closeIdle(ctx context.Context) {
	for {
		// A workspace must outlast a redirect, or no page could show its message: not even the one on which to raise the limit.
		life := max(m.Settings().Limits.IdleLife, time.Second)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(life/2, time.Minute)):
		}
		m.closeWhere(func(w *Workspace) bool { return w.idleFor(life) }, "It was idle for longer than limits.idle_life.")
	}
}

// AfterClose has f run when the manager is closed.
func (m *Manager) AfterClose(f func()) { context.AfterFunc(m.ctx, f) }

// Close ends every connection and process.
func (m *Manager) Close() {
	m.stop()
	m.store.OnTrim(nil)
	m.reaper.Wait()
	m.closeWhere(func(*Workspace) bool { return true }, "The console was stopped.")
}

// ErrOwnSessionOnly is the refusal to list, take over or delete the sessions of other browsers.
var ErrOwnSessionOnly = errors.New("this console is shared, so a browser has only its own session")

// NoteSeen stores that the browser with a label was here. It writes once a minute at most.
func (w *Workspace) NoteSeen(ctx context.Context, label string) {
	w.mu.Lock()
	due := time.Since(w.seen) >= time.Minute
	if due {
		w.seen = time.Now()
	}
	w.mu.Unlock()
	if !due {
		return
	}
	err := w.manager.store.TouchSession(ctx, w.Owner, label)
	if err != nil && ctx.Err() == nil {
		w.manager.Log.Warn("a session was not stored", "error", err)
	}
}

// OtherSessions returns the sessions that this browser may take over or delete.
func (w *Workspace) OtherSessions(ctx context.Context) ([]store.Session, error) {
	if !w.Policy().Allows(connect.ManageSessions) {
		return nil, ErrOwnSessionOnly
	}
	sessions, err := w.manager.store.Sessions(ctx)
	return slices.DeleteFunc(sessions, func(s store.Session) bool { return s.ID == w.Owner }), err
}

// TakeSession makes another session's connections, transcript and tokens this browser's.
func (w *Workspace) TakeSession(ctx context.Context, id string) error {
	if err := w.EndSession(ctx, id); err != nil {
		return err
	}
	return errors.Join(w.manager.policy(id).Tokens().MoveTo(w.Policy().Tokens()), w.manager.store.TakeOver(ctx, id, w.Owner))
}

// DeleteSession deletes another session with all that it owns.
func (w *Workspace) DeleteSession(ctx context.Context, id string) error {
	if err := w.EndSession(ctx, id); err != nil {
		return err
	}
	return errors.Join(w.manager.policy(id).Tokens().Destroy(), w.manager.store.DeleteSession(ctx, id))
}

// OpenIn returns how many connections another session has open.
func (w *Workspace) OpenIn(id string) (open int) {
	w.manager.mu.Lock()
	other := w.manager.workspaces[id]
	w.manager.mu.Unlock()
	if other == nil {
		return 0
	}
	for _, c := range other.Connections() {
		if c.Status().State.Alive() {
			open++
		}
	}
	return open
}

// EndSession ends all that another browser has open, and returns once that is in the store.
func (w *Workspace) EndSession(ctx context.Context, id string) error {
	sessions, err := w.OtherSessions(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(sessions, func(s store.Session) bool { return s.ID == id }) {
		return store.ErrNotFound
	}
	w.manager.closeWhere(func(other *Workspace) bool { return other.Owner == id }, "Its browser's session was taken over or deleted.")
	return w.manager.store.Flush(ctx)
}
