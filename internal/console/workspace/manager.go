// Package workspace holds what each browser has open: its connections, their logs, running calls
// and the questions that wait for an answer. What must outlive the process goes to the store.
package workspace

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/config"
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
	Store     *store.Store
	Log       *slog.Logger
	inspector transcript.Inspector
	settings  atomic.Pointer[config.Config]
	stop      context.CancelFunc
	reaper    sync.WaitGroup
	signIns   signIns

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// NewManager returns a Manager. Close it before its store.
func NewManager(opts Options) *Manager {
	m := &Manager{Store: opts.Store, Log: opts.Log, inspector: opts.Inspector, workspaces: map[string]*Workspace{}}
	m.settings.Store(opts.Settings)
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	m.reaper.Go(func() { m.reap(ctx) })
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

// Release ends all that a browser has open, and returns once that is in the store.
func (m *Manager) Release(ctx context.Context, owner string) error {
	m.mu.Lock()
	w := m.workspaces[owner]
	delete(m.workspaces, owner)
	m.mu.Unlock()
	if w != nil {
		w.close("Its browser's session was taken over or deleted.")
	}
	return m.Store.Flush(ctx)
}

func (m *Manager) reap(ctx context.Context) {
	for {
		life := m.Settings().Limits.IdleLife
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(life/2, time.Minute)):
		}
		var idle []*Workspace
		m.mu.Lock()
		for owner, w := range m.workspaces {
			if w.idleFor(life) {
				idle = append(idle, w)
				delete(m.workspaces, owner)
			}
		}
		m.mu.Unlock()
		for _, w := range idle {
			w.close("It was idle for longer than limits.idle_life.")
		}
	}
}

// Close ends every connection and process.
func (m *Manager) Close() {
	m.stop()
	m.reaper.Wait()
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.workspaces))
	clear(m.workspaces)
	m.mu.Unlock()
	var closing sync.WaitGroup
	for _, w := range all {
		closing.Go(func() { w.close("The console was stopped.") })
	}
	closing.Wait()
}
