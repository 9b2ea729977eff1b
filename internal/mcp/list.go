package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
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

// List is all pages of a list.
type List struct {
	Items     []Item
	Pages     []rawjson.Value // each page's result
	Findings  []finding.Finding
	Entries   []string
	CacheHint string // of the first page
}

// ListOf returns the list that the results of its pages make up.
func ListOf(kind Kind, pages []rawjson.Value) *List {
	list := &List{Pages: pages}
	for _, page := range pages {
		list.add(kind, page.Get(kind.Field), true, false)
	}
	return list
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
	ttl, hasTTL := result.Get("ttlMs").Int()
	scope := cmp.Or(result.Get("cacheScope").Text(), "no scope")
	switch {
	case !hasTTL && !result.Get("cacheScope").Exists():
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

func (c *Client) readList(ctx context.Context, kind Kind) (*List, error) {
	list := &List{}
	warn := func(code, title, detail, fix string) {
		list.Findings = append(list.Findings, finding.Finding{Code: code, Status: finding.Warn, Title: title, Detail: detail, Fix: fix,
			Spec: c.revision().Spec("server/utilities/pagination"), Entries: list.Entries[len(list.Entries)-1:]})
	}
	seen, size := map[string]bool{}, int64(0)
	for params := rawjson.Value(nil); ; {
		result, err := c.do(ctx, Request{Method: kind.Method, Params: params})
		list.Entries = append(list.Entries, result.Entries...)
		list.Findings = append(list.Findings, result.Findings...)
		if err != nil {
			return list, err
		}
		var items, cursor rawjson.Value
		for key, value := range result.Value.Members() { // one pass, since a page may be megabytes
			switch key {
			case kind.Field:
				items = value
			case "nextCursor":
				cursor = value
			}
		}
		if !items.IsArray() {
			warn("list-malformed", fmt.Sprintf("The result of %s has no %q array.", kind.Method, kind.Field), "", "Send [] for an empty list.")
		}
		repeated := seen[cursor.String()]
		list.Pages = append(list.Pages, result.Value)
		if len(list.Pages) == 1 {
			list.CacheHint = CacheHint(result.Value)
		}
		list.add(kind, items, repeated, c.mirrorsHeaders())
		size += int64(len(result.Value))
		switch {
		case !cursor.Exists() || cursor.IsNull():
			return list, nil
		case repeated:
			warn("cursor-repeated", fmt.Sprintf("%s returned the cursor %s a second time, so paging was stopped.", kind.Method, cursor),
				"Most clients would request pages without end. Each item is shown once.", "Leave nextCursor out on the last page.")
			return list, nil
		case len(list.Pages) >= c.opts.Limits.ListPages:
			return list, transport.LimitError(&limit.Error{What: "the list has more pages", Limit: strconv.Itoa(c.opts.Limits.ListPages), Setting: "list_pages"})
		case size > 4*c.opts.Limits.MessageBytes:
			return list, transport.LimitError(&limit.Error{What: "the list's pages are together four times larger",
				Limit: limit.Bytes(c.opts.Limits.MessageBytes), Setting: "message_bytes"})
		}
		seen[cursor.String()] = true
		params = rawjson.Object(rawjson.M("cursor", cursor))
	}
}

func (l *List) add(kind Kind, items rawjson.Value, onlyNew, mirrorsHeaders bool) {
	known := map[string]bool{}
	if onlyNew {
		for _, item := range l.Items {
			known[item.Key] = true
		}
	}
	for raw := range items.Elements() {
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
