package replay

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Ignored is the JSON pointers at and under which differences do not count.
type Ignored [][]string

// ParseIgnored reads pointers into a reply, such as /result/content/0/text. "/result" may be left
// out, and a * stands for any one key or index.
func ParseIgnored(pointers []string) (Ignored, error) {
	var ignored Ignored
	for _, pointer := range pointers {
		pointer = strings.TrimSpace(pointer)
		if pointer == "" {
			continue
		}
		if !strings.HasPrefix(pointer, "/") {
			return nil, fmt.Errorf("%q is not a JSON pointer, which looks like /result/content/0/text", pointer)
		}
		keys := schema.Keys(pointer)
		ignored = append(ignored, keys, append([]string{"result"}, keys...))
	}
	return ignored, nil
}

func (ig Ignored) has(path []string) bool {
	return slices.ContainsFunc(ig, func(keys []string) bool {
		return len(keys) <= len(path) && slices.EqualFunc(keys, path[:len(keys)], func(want, key string) bool { return want == "*" || want == key })
	})
}

// Difference is a place at which two replies differ. An absent value is one that a side lacks.
type Difference struct {
	Pointer        string
	Recorded, Live rawjson.Value
}

// comparison finds the differences between two outcomes of a call.
type comparison struct {
	ignored Ignored
	renamed *strings.Replacer // from the recording's session and task ids to the live ones
	found   []Difference
}

func (c *comparison) compare(path []string, recorded, live rawjson.Value) {
	if bytes.Equal(recorded, live) || c.ignored.has(path) {
		return
	}
	path = slices.Clip(path)
	switch {
	case recorded.IsObject() && live.IsObject():
		was, is := maps.Collect(recorded.Members()), maps.Collect(live.Members())
		for _, object := range []rawjson.Value{recorded, live} {
			for key := range object.Members() {
				c.compare(append(path, key), was[key], is[key])
				delete(was, key)
				delete(is, key)
			}
		}
	case recorded.IsArray() && live.IsArray():
		c.compareArrays(path, slices.Collect(recorded.Elements()), slices.Collect(live.Elements()))
	case recorded.IsString() && live.IsString() && c.renamed.Replace(recorded.Text()) == live.Text():
	case !recorded.Equal(live):
		pointer := ""
		for _, key := range path {
			pointer = schema.Child(pointer, key)
		}
		c.found = append(c.found, Difference{pointer, recorded, live})
	}
}

// compareArrays matches the items of a server's list by name, so that one more tool does not make
// all after it differ. The index is the recording's, and for a new item the live one.
func (c *comparison) compareArrays(path []string, recorded, live []rawjson.Value) {
	key := func(i int, _ rawjson.Value) string { return strconv.Itoa(i) }
	for _, kind := range mcp.Kinds() {
		if slices.Equal(path, []string{"result", kind.Field}) {
			key = func(_ int, item rawjson.Value) string { return item.Get(kind.KeyField).Text() }
		}
	}
	unmatched := map[string][]int{}
	for i, item := range live {
		unmatched[key(i, item)] = append(unmatched[key(i, item)], i)
	}
	for i, item := range recorded {
		var counterpart rawjson.Value
		if k := key(i, item); len(unmatched[k]) > 0 {
			counterpart, live[unmatched[k][0]], unmatched[k] = live[unmatched[k][0]], nil, unmatched[k][1:]
		}
		c.compare(append(path, strconv.Itoa(i)), item, counterpart)
	}
	for i, item := range live {
		c.compare(append(path, strconv.Itoa(i)), nil, item)
	}
}

// Compare returns the places at which two values differ. path is the keys that lead to them.
func Compare(recorded, live rawjson.Value, path ...string) []Difference {
	c := comparison{renamed: strings.NewReplacer()}
	c.compare(path, recorded, live)
	return c.found
}

// Differences returns the pointers at which two endings of a call differ, by the rules of a replay.
func Differences(recorded, live rawjson.Value) []string {
	var pointers []string
	for _, d := range Compare(stripVolatile(recorded, false), stripVolatile(live, false)) {
		pointers = append(pointers, d.Pointer)
	}
	return pointers
}

// WithoutEnvelope returns a result without the fields that the stateless revisions add to every result.
func WithoutEnvelope(result rawjson.Value) rawjson.Value {
	return withoutMeta(result, revision.MetaServerInfo).With("resultType", nil).With("ttlMs", nil).With("cacheScope", nil)
}

func withoutMeta(object rawjson.Value, key string) rawjson.Value {
	if !object.Get("_meta").Get(key).Exists() {
		return object
	}
	meta := object.Get("_meta").With(key, nil)
	if meta.Len() == 0 {
		meta = nil
	}
	return object.With("_meta", meta)
}

// stripVolatile removes the fields that differ between runs or revisions, so that replies can be compared.
func stripVolatile(outcome rawjson.Value, sameEra bool) rawjson.Value {
	result := outcome.Get("result")
	if !result.IsObject() {
		return outcome
	}
	result = withoutMeta(withoutMeta(result, revision.MetaRelatedTask), revision.MetaServerInfo)
	if result.Get("nextCursor").IsString() {
		result = result.With("nextCursor", rawjson.String("a cursor"))
	}
	if !sameEra {
		result = WithoutEnvelope(result)
	}
	return outcome.With("result", result)
}
