// Package workspace holds what each browser has open, and decides how long it lives. It puts the other
// packages under console together: a Manager has a Workspace for each browser, and that has Connections.
package workspace

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// Options configure a Manager.
type Options struct {
	Settings  *config.Config
	Store     *store.Store
	Inspector transcript.Inspector // may be nil
	Log       *slog.Logger
}

// Manager owns the workspaces of all browsers.
type Manager struct {
	Log     *slog.Logger
	SignIns auth.SignIns

	store     *store.Store
	inspector transcript.Inspector
	settings  atomic.Pointer[config.Config]
	stop      context.CancelFunc
	reaper    sync.WaitGroup

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// NewManager returns a Manager. Close it before its store.
func NewManager(opts Options) *Manager {
	ctx, stop := context.WithCancel(context.Background())
	m := &Manager{Log: opts.Log, store: opts.Store, inspector: opts.Inspector, stop: stop, workspaces: map[string]*Workspace{}}
	m.settings.Store(opts.Settings)
	m.reaper.Go(func() { m.closeIdle(ctx) })
	return m
}

// Settings returns the settings in force.
func (m *Manager) Settings() *config.Config { return m.settings.Load() }

// SaveSettings writes changes to the saved settings. They hold for connections made from now on.
func (m *Manager) SaveSettings(changes map[string]string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	saved, err := m.Settings().Save(changes)
	if err == nil {
		m.settings.Store(saved)
	}
	return err
}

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
		life := m.Settings().Limits.IdleLife
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(life/2, time.Minute)):
		}
		m.closeWhere(func(w *Workspace) bool { return w.idleFor(life) }, "It was idle for longer than limits.idle_life.")
	}
}

// Close ends every connection and process.
func (m *Manager) Close() {
	m.stop()
	m.reaper.Wait()
	m.closeWhere(func(*Workspace) bool { return true }, "The console was stopped.")
}
