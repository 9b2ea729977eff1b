package transcript

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"mcpscope/internal/wire/rawjson"
)

const (
	// maxSchemaBytes bounds the schemas of the sessions that have not listed their tools last.
	maxSchemaBytes = 16 << 20
	// maxUnreadPage is the largest page that is kept whole until one of its tools is called.
	maxUnreadPage = 8 << 20
	// schemaOverhead is about what a schema takes in memory beside its text.
	schemaOverhead = 100
)

type outputSchemaKey struct{}

// WithOutputSchema gives the schema, which may be absent, for the tool that is called under ctx. The session's own list
// is not whole while another command is reading its pages.
func WithOutputSchema(ctx context.Context, schema rawjson.Value) context.Context {
	return context.WithValue(ctx, outputSchemaKey{}, &schema)
}

func outputSchemaOf(ctx context.Context) *rawjson.Value {
	schema, _ := ctx.Value(outputSchemaKey{}).(*rawjson.Value)
	return schema
}

// outputSchemas holds the outputSchema of each tool, as each session last listed it. It is safe for concurrent use.
type outputSchemas struct {
	maxListBytes int // for one session

	mu    sync.Mutex
	lists []*toolList // the one that was used last is last
}

type toolList struct {
	session *sessionState
	byName  map[string]rawjson.Value
	bytes   int
	// unread is the latest page. Many lists are only looked at, so taking it apart waits for a call.
	unread rawjson.Value
}

// addPage takes a result of tools/list. The first page replaces the session's list.
func (o *outputSchemas) addPage(session *sessionState, page rawjson.Value, first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := o.take(session)
	if list == nil || first {
		list = &toolList{session: session, byName: map[string]rawjson.Value{}}
	}
	total := 0
	for i, other := range slices.Backward(o.lists) {
		other.read(o.maxListBytes)
		total += other.bytes + schemaOverhead
		if total > maxSchemaBytes || len(o.lists)-i > maxSessions {
			o.lists = slices.Delete(o.lists, 0, i+1)
			break
		}
	}
	o.lists = append(o.lists, list)
	list.read(o.maxListBytes)
	list.unread = page
	if len(page) > maxUnreadPage {
		list.read(o.maxListBytes)
	}
}

// find returns a tool's schema, which may be absent, and whether the session has listed its tools.
func (o *outputSchemas) find(session *sessionState, tool string) (schema rawjson.Value, listed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := o.take(session)
	if list == nil {
		return nil, false
	}
	o.lists = append(o.lists, list)
	list.read(o.maxListBytes)
	return list.byName[tool], true
}

func (o *outputSchemas) take(session *sessionState) *toolList {
	for i, list := range slices.Backward(o.lists) {
		if list.session == session {
			o.lists = slices.Delete(o.lists, i, i+1)
			return list
		}
	}
	return nil
}

// read copies the schemas out of the unread page, so that the page can be freed.
func (l *toolList) read(most int) {
	const key = "outputSchema"
	page := l.unread
	l.unread = nil
	if !bytes.Contains(page, []byte(key)) {
		return
	}
	for tool := range page.Get("tools").Elements() {
		schema := tool.Get(key)
		if !schema.Exists() {
			continue
		}
		name := tool.Get("name").Text()
		size := len(name) + len(schema) + schemaOverhead
		if !l.byName[name].Exists() && l.bytes+size <= most {
			l.byName[name], l.bytes = slices.Clone(schema), l.bytes+size
		}
	}
}
