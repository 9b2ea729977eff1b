package har

import (
	"slices"
	"time"

	"mcpscope/internal/wire/rawjson"
)

// rule says what becomes of a member that HAR defines. It returns what to keep, which is absent
// where Entry holds the value, or where it would make an export invalid.
type rule func(rawjson.Value) rawjson.Value

func drop(rawjson.Value) rawjson.Value { return nil }

func keepIf(valid func(rawjson.Value) bool) rule {
	return func(v rawjson.Value) rawjson.Value {
		if valid(v) {
			return v
		}
		return nil
	}
}

func atLeast(least float64) rule {
	return keepIf(func(v rawjson.Value) bool { f, ok := v.Float(); return ok && f >= least })
}

func isInteger(v rawjson.Value) bool { _, ok := v.Int(); return ok }

func isDate(v rawjson.Value) bool { _, err := time.Parse(time.RFC3339, v.Text()); return err == nil }

func without(o object, keys ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m rawjson.Member) bool { return slices.Contains(keys, m.Key) })
}

// ruleFor returns the rule for a member of an entry or of its parts, or nil for an unknown one.
// derived says that Write can work the member out.
func ruleFor(part, key string) (r rule, derived bool) {
	switch key {
	case "comment":
		return keepIf(rawjson.Value.IsString), false
	case "headers":
		return unusualHeaders, false
	}
	switch part + "." + key {
	case "entry.startedDateTime", "entry.request", "entry.response", "entry.timings", "entry.serverIPAddress", "entry." + extensionKey,
		"request.method", "request.url", "request.httpVersion", "request.postData", "postData.text", "postData.encoding", "postData._encoding",
		"response.status", "response.statusText", "response.httpVersion", "response.content", "content.text", "content.encoding":
		return drop, false
	case "entry.pageref", "entry.connection":
		return keepIf(rawjson.Value.IsString), false
	case "content.compression":
		return keepIf(isInteger), false
	case "postData.params":
		return repairPairs, false
	case "entry.time", "timings.send", "timings.wait", "timings.receive":
		return atLeast(0), true
	case "timings.blocked", "timings.dns", "timings.connect", "timings.ssl":
		return atLeast(-1), true
	case "entry.cache":
		return keepIf(rawjson.Value.IsObject), true
	case "request.cookies", "response.cookies", "request.queryString":
		return repairPairs, true
	case "request.headersSize", "request.bodySize", "response.headersSize", "response.bodySize", "content.size":
		return keepIf(isInteger), true
	case "postData.mimeType", "content.mimeType", "response.redirectURL":
		return keepIf(rawjson.Value.IsString), true
	case "response._error":
		return keepIf(rawjson.Value.Exists), true
	}
	return nil, false
}

// rest returns the entry without what Entry holds. For an entry that mcpscope recorded, that is
// only what another program added later.
func (s *entryParts) rest(foreign bool) rawjson.Value {
	keep := func(part string, members object, children ...rawjson.Member) rawjson.Value {
		kept := make(object, 0, len(members)+len(children))
		for _, m := range members {
			rule, derived := ruleFor(part, m.Key)
			if derived && !foreign {
				continue
			}
			if rule != nil {
				m.Value = rule(m.Value)
			}
			if m.Value.Exists() {
				kept = append(kept, m)
			}
		}
		return append(kept, children...).value()
	}
	return keep("entry", s.entry,
		rawjson.M("request", keep("request", s.request, rawjson.M("postData", keep("postData", s.postData)))),
		rawjson.M("response", keep("response", s.response, rawjson.M("content", keep("content", s.content)))),
		rawjson.M("timings", keep("timings", s.timings)))
}

// unusualHeaders keeps a list that Entry cannot hold whole: one with pseudo-headers or comments.
func unusualHeaders(list rawjson.Value) rawjson.Value {
	for element := range list.Elements() {
		for key, member := range element.Members() {
			if key == "name" && member.IsString() && member[1] == ':' || key != "name" && key != "value" && key != "_base64" {
				return repairPairs(list)
			}
		}
	}
	return nil
}

func validInPair(key string, v rawjson.Value) bool {
	switch key {
	case "name", "value", "path", "domain", "comment":
		return v.IsString()
	case "httpOnly", "secure":
		return v.Kind() == rawjson.BoolKind
	case "expires":
		return v.IsNull() || isDate(v)
	}
	return key != "_base64" // it would hide a secret from masking
}

func validPairs(list rawjson.Value) bool {
	for element := range list.Elements() {
		var named, valued bool
		for key, member := range element.Members() {
			if !validInPair(key, member) {
				return false
			}
			named, valued = named || key == "name", valued || key == "value"
		}
		if !named || !valued {
			return false
		}
	}
	return list.IsArray()
}

// repairPairs makes a list of headers, parameters or cookies valid. A member of the wrong type
// becomes a custom one.
func repairPairs(list rawjson.Value) rawjson.Value {
	if validPairs(list) {
		return list
	}
	var elements []rawjson.Value
	for element := range list.Elements() {
		members := split(element)
		pair := object{
			rawjson.M("name", rawjson.String(scalarText(members.get("name")))), rawjson.M("value", rawjson.String(scalarText(members.get("value")))),
		}
		for _, m := range members {
			if m.Key == "name" || m.Key == "value" || m.Key == "_base64" {
				continue
			}
			if !validInPair(m.Key, m.Value) {
				m.Key = "_" + m.Key
			}
			pair = append(pair, m)
		}
		elements = append(elements, pair.value())
	}
	return rawjson.Array(elements...)
}

// repairLogMember makes a member beside the entries valid.
func repairLogMember(key string, v rawjson.Value) rawjson.Value {
	withText := func(v rawjson.Value, keys ...string) rawjson.Value {
		for _, key := range keys {
			v = v.With(key, rawjson.String(scalarText(v.Get(key))))
		}
		return v
	}
	switch key {
	case "comment":
		return keepIf(rawjson.Value.IsString)(v)
	case "browser":
		return withText(v, "name", "version")
	case "pages":
		var pages []rawjson.Value
		for page := range v.Elements() {
			timings := page.Get("pageTimings")
			for _, key := range [...]string{"onContentLoad", "onLoad"} {
				timings = timings.With(key, atLeast(-1)(timings.Get(key)))
			}
			if isDate(page.Get("startedDateTime")) {
				pages = append(pages, withText(page, "id", "title").With("pageTimings", timings))
			}
		}
		if pages == nil {
			return nil
		}
		return rawjson.Array(pages...)
	}
	return v
}
