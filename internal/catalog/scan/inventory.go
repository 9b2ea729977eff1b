package scan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxAge bounds how long a change stays unseen if it does not change its folder's time, as with chmod.
	maxAge = time.Minute
	// coarsestClock is the tick of the coarsest file system. A folder read within one tick of its
	// last change can change again and keep its time.
	coarsestClock = 2 * time.Second
)

// Snapshot is the commands at one moment. It never changes, and is replaced only by one that differs.
type Snapshot struct {
	Names  []string            // sorted
	Chains map[string][]string // by name: every copy, the one that runs first
}

// Inventory keeps a Snapshot of a Path current. It is safe for concurrent use.
type Inventory struct {
	Path Path

	mu       sync.Mutex
	listings []listing
	snapshot *Snapshot
}

type listing struct {
	folder
	read     time.Time
	commands []string // paths
}

// Current reads again the folders that changed or were read long ago.
func (v *Inventory) Current() *Snapshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	var listings []listing
	for _, f := range v.Path.existing() {
		if i := slices.IndexFunc(v.listings, func(l listing) bool { return l.isCurrentFor(f) }); i >= 0 {
			listings = append(listings, v.listings[i])
		} else {
			listings = append(listings, v.list(f))
		}
	}
	if v.snapshot == nil || !slices.EqualFunc(listings, v.listings, func(a, b listing) bool { return slices.Equal(a.commands, b.commands) }) {
		v.snapshot = v.merge(listings)
	}
	v.listings = listings
	return v.snapshot
}

// Confirm takes a chain that was just found on disk. If the snapshot disagrees, the next one is read afresh.
func (v *Inventory) Confirm(name string, chain []string) {
	if !v.mu.TryLock() { // it is being read afresh now
		return
	}
	defer v.mu.Unlock()
	if v.snapshot != nil && len(v.snapshot.Chains[name]) != len(chain) {
		for i := range v.listings {
			v.listings[i].read = time.Time{}
		}
	}
}

func (l listing) isCurrentFor(f folder) bool {
	changed := f.info.ModTime()
	return l.path == f.path && os.SameFile(l.info, f.info) && l.info.ModTime().Equal(changed) &&
		time.Since(l.read) < maxAge && l.read.Sub(changed).Abs() > coarsestClock
}

func (v *Inventory) list(f folder) listing {
	l := listing{folder: f, read: time.Now()}
	entries, _ := os.ReadDir(f.path) // a shell skips what it cannot read
	for _, entry := range entries {
		path := filepath.Join(f.path, entry.Name())
		if _, ok := v.Path.commandName(entry.Name()); ok && v.Path.runnable(path) {
			l.commands = append(l.commands, path)
		}
	}
	if v.Path.Extensions != nil {
		rank := func(path string) int { return slices.Index(v.Path.Extensions, strings.ToLower(filepath.Ext(path))) }
		slices.SortStableFunc(l.commands, func(a, b string) int { return rank(a) - rank(b) })
	}
	return l
}

func (v *Inventory) merge(listings []listing) *Snapshot {
	chains := map[string][]string{}
	for _, l := range listings {
		for _, path := range l.commands {
			name, _ := v.Path.commandName(filepath.Base(path))
			chains[name] = append(chains[name], path)
		}
	}
	return &Snapshot{Names: slices.Sorted(maps.Keys(chains)), Chains: chains}
}
