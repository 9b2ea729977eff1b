package replay

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Ignored is the JSON pointers at and under which differences do not count.
type Ignored [][]string

// ParseIgnored reads pointers into a reply, such as /result/content/0/text. "/result" may be left
// out, and a * stands for any one key or index. A pointer can go on into a string that holds JSON.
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
	InText         bool // the pointer goes on into JSON that a string holds
	LayoutOnly     bool // the two strings hold the same JSON, with other white space or another key order
}

// comparison finds the differences between two outcomes of a call.
type comparison struct {
	ignored Ignored
	renames []string // the recording's session and task ids and the live ones, in turn
	found   []Difference
	// detailed is for a person who reads the differences: see Changes.
	detailed bool
	// aligned lines up the equal items of two arrays, which a replay does not do.
	aligned   bool
	anyLayout bool // JSON text may differ in white space and key order
	inText    bool
	read      int64 // bytes of the values that were taken apart; each level of nesting reads its values again
}

func (c *comparison) compare(path []string, recorded, live rawjson.Value) {
	if bytes.Equal(recorded, live) || c.ignored.has(path) || c.detailed && len(c.found) == MaxChanges {
		return
	}
	path = slices.Clip(path)
	c.read += int64(len(recorded) + len(live))
	switch {
	case c.detailed && c.read > maxRead && len(recorded)+len(live) > smallValues:
		c.add(path, recorded, live)
	case recorded.IsObject() && live.IsObject():
		c.compareMembers(path, membersOf(recorded), membersOf(live))
	case recorded.IsArray() && live.IsArray():
		c.compareArrays(path, slices.Collect(recorded.Elements()), slices.Collect(live.Elements()))
	case recorded.IsString() && live.IsString() && c.sameOnceRenamed(recorded, live):
	case c.compareInText(path, recorded, live):
	case !recorded.Equal(live):
		c.add(path, recorded, live)
	}
}

func (c *comparison) add(path []string, recorded, live rawjson.Value) {
	pointer := ""
	for _, key := range path {
		pointer = schema.Child(pointer, key)
	}
	c.found = append(c.found, Difference{Pointer: pointer, Recorded: recorded, Live: live, InText: c.inText})
}

// sameOnceRenamed reports whether two strings differ only in the ids of a session or a task.
func (c *comparison) sameOnceRenamed(recorded, live rawjson.Value) bool {
	// Decoding copies, so a large text is first searched as it is.
	const large = 1 << 20
	if len(recorded) > large && !slices.ContainsFunc(c.renames, func(id string) bool { return bytes.Contains(recorded, []byte(id)) }) {
		return false
	}
	return strings.NewReplacer(c.renames...).Replace(recorded.Text()) == live.Text()
}

// members is an object taken apart, so that a member can be left out with no copy of the others.
type members []rawjson.Member

func membersOf(object rawjson.Value) (all members) {
	for key, value := range object.Members() {
		all = append(all, rawjson.M(key, value))
	}
	return all
}

func (all members) byKey() map[string]rawjson.Value {
	values := make(map[string]rawjson.Value, len(all))
	for _, m := range all {
		values[m.Key] = m.Value
	}
	return values
}

func (c *comparison) compareMembers(path []string, recorded, live members) {
	was, is := recorded.byKey(), live.byKey()
	for _, m := range slices.Concat(recorded, live) {
		c.compare(append(path, m.Key), was[m.Key], is[m.Key])
		delete(was, m.Key)
		delete(is, m.Key)
	}
}

// compareEndings compares how two calls ended. Each has the member "result" or "error".
func (c *comparison) compareEndings(recorded, live members, sameEra bool) {
	was, is := recorded.byKey()["result"], live.byKey()["result"]
	if was.IsObject() && is.IsObject() {
		c.compareMembers([]string{"result"}, stripVolatile(was, sameEra), stripVolatile(is, sameEra))
		return
	}
	c.compareMembers(nil, recorded, live)
}

func endingOf(e transcript.Ending) members {
	if e.Error != nil {
		return members{rawjson.M("error", e.Error.Raw)}
	}
	return members{rawjson.M("result", e.Result)}
}

// compareArrays matches the items of a server's list by name, so that one more tool does not make
// all after it differ. The index is the recording's, and for a new item the live one.
func (c *comparison) compareArrays(path []string, recorded, live []rawjson.Value) {
	key, aligns := func(i int, _ rawjson.Value) string { return strconv.Itoa(i) }, c.aligned
	for _, kind := range mcp.Kinds() {
		if slices.Equal(path, []string{"result", kind.Field}) {
			key, aligns = func(_ int, item rawjson.Value) string { return item.Get(kind.KeyField).Text() }, false
		}
	}
	if aligns {
		c.compareAligned(path, recorded, live)
		return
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

// compareInText compares the JSON that two strings hold. It reports false if the strings themselves are the difference.
func (c *comparison) compareInText(path []string, recorded, live rawjson.Value) bool {
	if !c.detailed && len(c.ignored) == 0 {
		return false
	}
	was, is := recorded.Embedded(), live.Embedded()
	if !was.Exists() || !is.Exists() {
		return false
	}
	inner := *c
	inner.inText = true
	inner.compare(path, was, is)
	c.read = inner.read
	switch {
	case len(inner.found) > len(c.found) && c.detailed:
		c.found = inner.found
	case len(inner.found) > len(c.found):
		return false
	case c.anyLayout:
	case len(c.ignored) == 0 || was.Equal(is):
		c.add(path, recorded, live)
		c.found[len(c.found)-1].LayoutOnly = true
	}
	return true
}

// Compare returns the places at which two values differ. path is the keys that lead to them.
func Compare(recorded, live rawjson.Value, path ...string) []Difference {
	var c comparison
	c.compare(path, recorded, live)
	return c.found
}

// Differences returns the pointers at which two endings of a call differ, by the rules of a replay.
func Differences(recorded, live rawjson.Value) []string {
	var pointers []string
	var c comparison
	c.compareEndings(membersOf(recorded), membersOf(live), false)
	for _, d := range c.found {
		pointers = append(pointers, d.Pointer)
	}
	return pointers
}

// envelope is the members that the stateless revisions add to every result, beside one in _meta.
var envelope = []string{"resultType", "ttlMs", "cacheScope"}

// WithoutEnvelope returns a result without the fields that the stateless revisions add to every result.
func WithoutEnvelope(result rawjson.Value) rawjson.Value {
	if !result.IsObject() {
		return result
	}
	all := membersOf(result)
	for i, m := range all {
		if m.Key == "_meta" {
			all[i].Value = without(m.Value, revision.MetaServerInfo)
		} else if slices.Contains(envelope, m.Key) {
			all[i].Value = nil
		}
	}
	return rawjson.Object(all...)
}

// without takes a member out of _meta. If that was the last, _meta is absent.
func without(meta rawjson.Value, key string) rawjson.Value {
	if !meta.Get(key).Exists() {
		return meta
	}
	meta = meta.With(key, nil)
	if meta.Len() == 0 {
		return nil
	}
	return meta
}

// stripVolatile removes the fields that differ between runs or revisions, so that results can be compared.
func stripVolatile(result rawjson.Value, sameEra bool) members {
	all := membersOf(result)
	for i, m := range all {
		switch {
		case m.Key == "_meta":
			all[i].Value = without(without(m.Value, revision.MetaRelatedTask), revision.MetaServerInfo)
		case m.Key == "nextCursor" && m.Value.IsString():
			all[i].Value = rawjson.String("a cursor")
		case !sameEra && slices.Contains(envelope, m.Key):
			all[i].Value = nil
		}
	}
	return all
}
