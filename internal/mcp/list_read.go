package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	// Of a list that is past a limit, only a start of this size is kept.
	listStartBytes = 1 << 20
	listStartItems = 10000
	// A list that grows past largeListBytes waits for any other that has, so that all together need the memory of one.
	largeListBytes = 4 << 20
)

// listReader reads the pages of one list. It takes their items apart only at the end, when their number is known.
type listReader struct {
	client *Client
	kind   Kind
	list   List
	trail  *transcript.Trail

	arrays  []rawjson.Value // each page's items
	bytes   int64
	items   int
	cursors map[[sha256.Size]byte]bool
	// repeated says that the last page had the cursor of an earlier one, and so may have its items too.
	repeated bool
}

func (c *Client) readList(ctx context.Context, kind Kind) (*List, error) {
	r := &listReader{client: c, kind: kind, cursors: map[[sha256.Size]byte]bool{}}
	ctx, r.trail = transcript.WithTrail(ctx)
	err := r.readPages(ctx)
	list := r.list
	list.Findings = c.findingsOf(r.trail)
	if transport.KindOf(err) == transport.Limit {
		list.keepStart(kind, r.arrays, c.mirrorsHeaders())
		return &list, err
	}
	list.Items = make([]Item, 0, r.items)
	for i, items := range r.arrays {
		known := map[string]bool{}
		if r.repeated && i == len(r.arrays)-1 {
			addKeys(known, list.Items)
		}
		list.add(kind, items.Elements(), known, c.mirrorsHeaders())
	}
	return &list, err
}

func (r *listReader) readPages(ctx context.Context) error {
	large := false
	for params := rawjson.Value(nil); ; {
		result, err := r.client.do(ctx, Request{Method: r.kind.Method, Params: params})
		r.list.Entries = append(r.list.Entries, result.Entries...)
		if err != nil {
			return err
		}
		cursor := r.addPage(result.Value)
		more := cursor.Exists() && !r.repeated
		if crossed := r.crossed(more, int64(len(result.Value))); crossed != nil {
			return transport.LimitError(crossed)
		}
		if !more {
			return nil
		}
		if r.bytes > largeListBytes && !large {
			select {
			case r.client.largeList <- struct{}{}:
				large = true
				defer func() { <-r.client.largeList }()
			case <-ctx.Done():
				return transport.Interrupted(ctx)
			}
		}
		params = rawjson.Object(rawjson.M("cursor", cursor))
	}
}

// addPage returns the page's nextCursor, which is absent if it is null.
func (r *listReader) addPage(page rawjson.Value) (cursor rawjson.Value) {
	var items rawjson.Value
	for key, value := range page.Members() { // one pass, since a page may be megabytes
		switch key {
		case r.kind.Field:
			items = value
		case "nextCursor":
			cursor = value
		}
	}
	if !items.IsArray() {
		items = nil
		r.warn("list-malformed", fmt.Sprintf("The result of %s has no %q array.", r.kind.Method, r.kind.Field), "", "Send [] for an empty list.")
	}
	if r.list.PagesRead == 0 {
		r.list.CacheHint = CacheHint(page)
	}
	r.list.Pages, r.list.PagesRead, r.arrays = append(r.list.Pages, page), r.list.PagesRead+1, append(r.arrays, items)
	r.bytes, r.items = r.bytes+int64(len(page)), r.items+items.Len()
	if !cursor.Exists() || cursor.IsNull() {
		return nil
	}
	digest := sha256.Sum256(cursor)
	r.repeated, r.cursors[digest] = r.cursors[digest], true
	if r.repeated {
		r.warn("cursor-repeated", fmt.Sprintf("%s returned the cursor %s a second time, so paging was stopped.", r.kind.Method, transcript.Excerpt(cursor)),
			"Most clients would request pages without end. Each item is shown once.", "Leave nextCursor out on the last page.")
	}
	return cursor
}

// crossed returns the limit that the list is past, or nil. more says that it has another page.
func (r *listReader) crossed(more bool, lastPage int64) *limit.Error {
	limits := r.client.opts.Limits
	switch {
	case r.items > limits.ListItems:
		return tooManyItems(limits)
	case more && r.list.PagesRead >= limits.ListPages:
		return &limit.Error{What: "the list has more pages", Limit: strconv.Itoa(limits.ListPages), Setting: "list_pages"}
	case more && r.bytes > limits.MessageBytes:
		return &limit.Error{What: "the list's pages are together larger", Limit: limit.Bytes(limits.MessageBytes), Setting: "message_bytes"}
	case more && r.bytes+lastPage > limits.MessageBytes*3/2:
		return &limit.Error{What: "with one more page like the last, the list would be much larger", Limit: limit.Bytes(limits.MessageBytes), Setting: "message_bytes"}
	}
	return nil
}

func tooManyItems(limits limit.Limits) *limit.Error {
	return &limit.Error{What: "the list has more items", Limit: strconv.Itoa(limits.ListItems), Setting: "list_items"}
}

// RecordedList is ListOf with the limit of a live list on its items. Past it, the list has only its start.
func RecordedList(kind Kind, pages []rawjson.Value, limits limit.Limits) (*List, error) {
	arrays, items := make([]rawjson.Value, len(pages)), 0
	for i, page := range pages {
		arrays[i] = page.Get(kind.Field)
		items += arrays[i].Len()
	}
	if items <= limits.ListItems {
		return ListOf(kind, pages), nil
	}
	list := &List{Pages: pages, PagesRead: len(pages)}
	list.keepStart(kind, arrays, false)
	return list, transport.LimitError(tooManyItems(limits))
}

// keepStart fills l with the first items of its pages' arrays, and the pages that hold them. A page that is
// too large by itself is dropped, and its first items are copied.
func (l *List) keepStart(kind Kind, arrays []rawjson.Value, mirrorsHeaders bool) {
	var start []rawjson.Value
	pages, pageBytes, itemBytes := 0, 0, 0
	for i, items := range arrays {
		whole := true
		for item := range items.Elements() {
			itemBytes += len(item)
			whole = len(start) < listStartItems && itemBytes <= listStartBytes
			if !whole {
				break
			}
			start = append(start, slices.Clone(item))
		}
		pageBytes += len(l.Pages[i])
		if !whole || pageBytes > listStartBytes {
			break
		}
		pages++
	}
	l.Pages = append([]rawjson.Value(nil), l.Pages[:pages]...)
	l.add(kind, slices.Values(start), nil, mirrorsHeaders)
}

func (r *listReader) warn(code, title, detail, fix string) {
	// Every page may repeat a fault, and a rule may have found it too.
	if slices.ContainsFunc(r.trail.Findings(), func(old finding.Finding) bool { return old.Code == code }) {
		return
	}
	f := finding.Finding{Code: code, Status: finding.Warn, Title: title, Detail: detail, Fix: fix,
		Spec: r.client.revision().Spec("server/utilities/pagination"), Entries: r.list.Entries[len(r.list.Entries)-1:]}
	r.client.opts.Recorder.Warn(r.trail, f)
}
