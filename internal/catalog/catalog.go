// Package catalog answers questions about this machine's command-line tools: which copy of a name
// runs, what it is, what it can do, and which tool suits a purpose. It knows nothing of MCP.
package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/catalog/cache"
	"mcpscope/internal/catalog/owner"
	"mcpscope/internal/catalog/scan"
	"mcpscope/internal/catalog/settings"
)

const (
	// workers bounds how many commands of one request are examined at once.
	workers = 8
	// probeTimeout is how long --version or --help may take.
	probeTimeout = 3 * time.Second
)

// Catalog is safe for concurrent use.
type Catalog struct {
	settings     settings.Settings
	inventory    *scan.Inventory
	cache        *cache.Cache
	dpkg         *owner.Dpkg
	probeTimeout time.Duration
	running      chan struct{} // one slot for each program that may run at once

	mu    sync.Mutex
	index *index
}

// New reads nothing yet.
func New(s settings.Settings) *Catalog {
	return &Catalog{
		settings: s, inventory: &scan.Inventory{Path: s.Path}, cache: cache.New(s.CachePath),
		dpkg: &owner.Dpkg{Folder: filepath.FromSlash("/var/lib/dpkg")}, probeTimeout: probeTimeout, running: make(chan struct{}, workers),
	}
}

func (c *Catalog) Close() { c.cache.Close() }

// Installed returns the commands as they are now. The pointer changes only when they do.
func (c *Catalog) Installed() *scan.Snapshot { return c.inventory.Current() }

// Command returns all that is known of an installed command without running it.
func (c *Catalog) Command(ctx context.Context, name string) (Result, bool) {
	chain := c.Installed().Chains[name]
	if chain == nil {
		return Result{}, false
	}
	d := draft{Result: Result{Name: name}}
	c.examine(ctx, &d, chain, Capability, false)
	return d.Result, true
}

// Ask answers a request. An error says what is wrong with it.
func (c *Catalog) Ask(ctx context.Context, r Request) (Answer, error) {
	if err := r.check(c.isWindows()); err != nil {
		return Answer{}, err
	}
	var answer Answer
	var err error
	switch {
	case len(r.Names) > 0:
		answer = c.lookUp(ctx, r)
	case r.Query != "":
		answer, err = c.search(ctx, r)
	default:
		answer, err = c.list(ctx, r)
	}
	if err != nil {
		return Answer{}, err
	}
	if r.AllowExec && len(r.Names) == 0 && r.Depth != Existence {
		answer.hint("Nothing was run: allowExec applies only to commands asked for by name.")
	}
	if r.Query != "" || r.Depth != Existence {
		answer.hint(c.cache.FallbackReason())
	}
	return answer, ctx.Err()
}

func (c *Catalog) isWindows() bool { return c.settings.Path.Extensions != nil }

func (c *Catalog) lookUp(ctx context.Context, r Request) Answer {
	// One deadline for all names, or a long list of misses could take minutes.
	online, cancel := context.WithTimeout(ctx, c.settings.OnlineTimeout)
	defer cancel()
	find := c.settings.Path.Finder()
	return collectResults(ctx, r.Names, func(name string, d *draft) {
		chain := find(name)
		c.inventory.Confirm(name, chain)
		if len(chain) == 0 {
			c.explainMiss(online, name, d)
			return
		}
		c.examine(ctx, d, chain, r.Depth, r.AllowExec)
		if r.Scope != Installed {
			d.Install = c.catalogAdvice(name)
		}
		if d.Kind == "shim" {
			d.hint(fmt.Sprintf("%s is a version manager's shim: what it runs can depend on the current folder.", d.Path))
		}
	})
}

// draft is a result that is being filled in, with its hints.
type draft struct {
	Result
	hints []string
}

func (d *draft) hint(text string) { d.hints = append(d.hints, text) }

// collectResults fills in a result for each name, several at once, and keeps their order.
func collectResults(ctx context.Context, names []string, fill func(name string, d *draft)) Answer {
	drafts := make([]draft, len(names))
	inParallel(len(names), workers, func(next func() (int, bool)) {
		for i, ok := next(); ok && ctx.Err() == nil; i, ok = next() {
			drafts[i].Name, drafts[i].Status = names[i], NotFound
			fill(names[i], &drafts[i])
		}
	})
	answer := Answer{Results: make([]Result, 0, len(names)), Hints: []string{}}
	for _, d := range drafts {
		answer.Results = append(answer.Results, d.Result)
		for _, hint := range d.hints {
			answer.hint(hint)
		}
	}
	return answer
}

// inParallel runs work on up to most goroutines, and waits for them. next gives out each number below n once.
func inParallel(n, most int, work func(next func() (int, bool))) {
	var taken atomic.Int64
	next := func() (int, bool) {
		i := int(taken.Add(1)) - 1
		return i, i < n
	}
	var group sync.WaitGroup
	for range min(n, most) - 1 {
		group.Go(func() { work(next) })
	}
	work(next)
	group.Wait()
}

// memoizeRun returns a program's cached answer, or else waits until another program may be started, and runs it.
func memoizeRun[T any](ctx context.Context, c *Catalog, key string, life time.Duration, run func() (T, error)) (T, error) {
	return cache.Memoize(c.cache, key, life, func() (none T, err error) {
		select {
		case c.running <- struct{}{}:
			defer func() { <-c.running }()
			return run()
		case <-ctx.Done():
			return none, ctx.Err()
		}
	})
}

func (a *Answer) hint(text string) {
	if text != "" && !slices.Contains(a.Hints, text) {
		a.Hints = append(a.Hints, text)
	}
}
