package workspace

import (
	"context"
	"maps"
	"strings"
	"sync"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
)

// typedValues are the values that one browser has typed for the references of saved servers. They stay in memory.
type typedValues struct {
	mu       sync.Mutex
	byServer map[receiver]map[string]string
}

// receiver is whom values were typed for. They do not follow a server that is edited to have another origin.
type receiver struct{ name, origin string }

func receiverOf(name, address string) receiver {
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	return receiver{name, scheme + "://" + rest}
}

func (t *typedValues) get(r receiver) map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	values := map[string]string{}
	maps.Copy(values, t.byServer[r])
	return values
}

// set forgets the values if they are nil.
func (t *typedValues) set(r receiver, values map[string]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byServer == nil {
		t.byServer = map[receiver]map[string]string{}
	}
	t.byServer[r] = values
	if values == nil {
		delete(t.byServer, r)
	}
}

// HasTyped reports whether this browser has typed the value for an input of a saved server.
func (w *Workspace) HasTyped(s serverlist.Server, input string) bool {
	return s.Saved && w.typed.get(receiverOf(s.Name, s.URL))[input] != ""
}

// UseServer is connect.Policy.UseServer. For a saved server, a value that was typed earlier stands in for a blank one.
func (w *Workspace) UseServer(p *connect.Profile, name string, inputs map[string]string) error {
	policy := w.Policy()
	// The policy says below why there is no list, or no such server.
	if list, err := policy.Servers(); err == nil {
		if s, _ := list.Find(name); s.Saved {
			to := receiverOf(name, s.URL)
			values := w.typed.get(to)
			for id, value := range inputs {
				if value != "" {
					values[id] = value
				}
			}
			w.typed.set(to, values)
			inputs = values
		}
	}
	return policy.UseServer(p, name, inputs)
}

// SaveServers is connect.Policy.SaveServers. The secrets that it takes out stay in memory, for connecting.
func (w *Workspace) SaveServers(ctx context.Context, changes []connect.ServerChange) error {
	if err := w.Policy().SaveServers(ctx, changes); err != nil {
		return err
	}
	for _, c := range changes {
		before := receiverOf(c.Replaces, c.URL)
		values := w.typed.get(before)
		maps.Copy(values, c.Secrets)
		w.typed.set(before, nil)
		w.typed.set(receiverOf(c.Name, c.URL), values)
		for _, conn := range w.Connections() {
			if p := conn.Status().Profile; p.IsSaved() && p.Target.Name == c.Replaces {
				conn.update(func(s *Status) { s.Profile = s.Profile.Edited(c.Name) })
			}
		}
	}
	return nil
}

// RemoveServer is connect.Policy.RemoveServer, and forgets what was typed for the server.
func (w *Workspace) RemoveServer(ctx context.Context, s serverlist.Server, revision string) error {
	err := w.Policy().RemoveServer(ctx, s.Name, revision)
	if err == nil {
		w.typed.set(receiverOf(s.Name, s.URL), nil)
	}
	return err
}
