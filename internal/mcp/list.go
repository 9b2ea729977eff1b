package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/rawjson"
)

// Kind is one of the lists that a server offers.
type Kind struct {
	Noun       string
	Method     string
	Capability string
	Field      string // the result's member that holds the items
	KeyField   string // the item's member that identifies it
}

var (
	Tools     = Kind{"tools", "tools/list", "tools", "tools", "name"}
	Resources = Kind{"resources", "resources/list", "resources", "resources", "uri"}
	Templates = Kind{"resource templates", "resources/templates/list", "resources", "resourceTemplates", "uriTemplate"}
	Prompts   = Kind{"prompts", "prompts/list", "prompts", "prompts", "name"}
)

func Kinds() []Kind { return []Kind{Tools, Resources, Templates, Prompts} }

// List is all pages of a list. Of one that is past a limit it has only the start.
type List struct {
	Items     []Item
	Pages     []rawjson.Value // each page's result
	PagesRead int             // those that were not kept too
	Findings  []finding.Finding
	Entries   []string
	CacheHint string // of the first page
}

// ListOf returns the list that the results of its pages make up.
func ListOf(kind Kind, pages []rawjson.Value) *List {
	list, known := &List{Pages: pages, PagesRead: len(pages)}, map[string]bool{}
	for _, page := range pages {
		before := len(list.Items)
		list.add(kind, page.Get(kind.Field).Elements(), known, false)
		addKeys(known, list.Items[before:])
	}
	return list
}

func addKeys(keys map[string]bool, items []Item) {
	for _, item := range items {
		keys[item.Key] = true
	}
}

// Find returns the first item with a key.
func (l *List) Find(key string) (Item, bool) {
	for _, item := range l.Items {
		if item.Key == key {
			return item, true
		}
	}
	return Item{}, false
}

func (l *List) Keys() []string {
	keys := make([]string, len(l.Items))
	for i, item := range l.Items {
		keys[i] = item.Key
	}
	return keys
}

// CacheHint returns a result's ttlMs and cacheScope in words, or "" if it has neither.
func CacheHint(result rawjson.Value) string {
	var ttlValue, scopeValue rawjson.Value
	for key, value := range result.Members() { // one pass, since a result may be megabytes
		switch key {
		case "ttlMs":
			ttlValue = value
		case "cacheScope":
			scopeValue = value
		}
	}
	ttl, hasTTL := ttlValue.Int()
	scope := cmp.Or(scopeValue.Text(), "no scope")
	switch {
	case !hasTTL && !scopeValue.Exists():
		return ""
	case ttl <= 0:
		return "stale at once, " + scope
	}
	return fmt.Sprintf("fresh for %s, %s", time.Duration(min(ttl, 1<<42))*time.Millisecond, scope)
}

type cachedList struct {
	fetching chan struct{} // a lock whose wait can be cancelled
	list     *List         // guarded, like the rest, by Client.mu
	stale    bool
	failed   bool // the last attempt to read it failed
}

func (c *Client) invalidate(kind Kind) {
	cache := c.lists[kind]
	c.mu.Lock()
	defer c.mu.Unlock()
	cache.stale, cache.failed = true, false
}

// Cached returns a list as it was last read, even if it is out of date, or nil.
func (c *Client) Cached(kind Kind) *List {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lists[kind].list
}

// List returns a list, and reads it if it has not been read or the server said that it changed.
// The list is never nil: with an error it holds the pages before the one that failed. Do not change it.
func (c *Client) List(ctx context.Context, kind Kind) (*List, error) {
	cache := c.lists[kind]
	select {
	case cache.fetching <- struct{}{}:
		defer func() { <-cache.fetching }()
	case <-ctx.Done():
		return &List{}, transport.Interrupted(ctx)
	}
	c.mu.Lock()
	list, stale := cache.list, cache.stale
	cache.stale = false
	c.mu.Unlock()
	if list != nil && !stale {
		return list, nil
	}
	list, err := c.readList(ctx, kind)
	c.mu.Lock()
	defer c.mu.Unlock()
	errKind := transport.KindOf(err)
	cache.failed = err != nil && errKind != transport.Cancelled && errKind != transport.Unauthorized
	if err != nil {
		cache.stale = true
	} else {
		cache.list = list
	}
	return list, err
}

// listTimeout is how long a call waits for the list of tools, before it continues without it.
const listTimeout = 15 * time.Second

var errListingFailed = errors.New("the list could not be read")

// toolsForCall is List, but does not try again after a failure, which would delay each call.
func (c *Client) toolsForCall(ctx context.Context) (*List, error) {
	cache := c.lists[Tools]
	c.mu.Lock()
	failed, last := cache.failed, cmp.Or(cache.list, &List{})
	c.mu.Unlock()
	if failed {
		return last, errListingFailed
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return c.List(ctx, Tools)
}

// Refresh reads a list again.
func (c *Client) Refresh(ctx context.Context, kind Kind) (*List, error) {
	c.invalidate(kind)
	return c.List(ctx, kind)
}

// add appends the items whose key is not in known, which may be nil.
func (l *List) add(kind Kind, items iter.Seq[rawjson.Value], known map[string]bool, mirrorsHeaders bool) {
	for raw := range items {
		item := readItem(kind, raw)
		if kind == Tools && mirrorsHeaders && bytes.Contains(raw, []byte(headerKeyword)) {
			if _, err := HeaderParams(raw.Get("inputSchema")); err != nil {
				item.Rejected = err.Error()
			}
		}
		if !known[item.Key] {
			l.Items = append(l.Items, item)
		}
	}
}

// Changes returns the keys that a list has gained and lost, and those whose definition differs.
func Changes(before, after *List) (added, removed, changed []string) {
	old := make(map[string]rawjson.Value, len(before.Items))
	for _, item := range before.Items {
		old[item.Key] = item.Raw
	}
	kept := make(map[string]bool, len(after.Items))
	for _, item := range after.Items {
		if raw, ok := old[item.Key]; !ok {
			added = append(added, item.Key)
		} else if !bytes.Equal(raw, item.Raw) && !kept[item.Key] {
			changed = append(changed, item.Key)
		}
		kept[item.Key] = true
	}
	for _, item := range before.Items {
		if !kept[item.Key] {
			removed = append(removed, item.Key)
		}
	}
	return added, removed, changed
}
