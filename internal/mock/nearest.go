package mock

import (
	"fmt"
	"maps"
	"slices"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// shownValue is how much of the parameters an error quotes.
const shownValue = 200

func (m *Mock) refuse(request *jsonrpc.Message, code int64, data rawjson.Value, format string, args ...any) *jsonrpc.Message {
	message := fmt.Sprintf(format, args...)
	if m.opts.Missed != nil {
		m.opts.Missed(message)
	}
	return jsonrpc.NewError(request.ID, code, message, data)
}

// notRecorded is the error for a request that was never recorded. It names the nearest that was.
func (m *Mock) notRecorded(request *jsonrpc.Message) *jsonrpc.Message {
	params := matchParams(request.Params)
	text := fmt.Sprintf("The mock has no recorded reply to %s %s.", request.Method, params.Excerpt(shownValue))
	if len(m.answering) == 0 {
		return m.refuse(request, jsonrpc.CodeMethodNotFound, nil, "%s The recording has only a handshake.", text)
	}
	candidates := narrow(m.answering, request.Method, func(x *transcript.Exchange) string { return x.Request.Method })
	candidates = narrow(candidates, request.Subject(), func(x *transcript.Exchange) string { return x.Request.Subject() })
	var nearest *jsonrpc.Message
	var least []replay.Difference
	for _, x := range candidates {
		differences := replay.Compare(matchParams(x.Request.Params), params, "params")
		if nearest == nil || distance(differences) < distance(least) {
			nearest, least = x.Request, differences
		}
	}
	code := int64(jsonrpc.CodeMethodNotFound)
	text += fmt.Sprintf(" The nearest recorded request is %s %s", nearest.Method, matchParams(nearest.Params).Excerpt(shownValue))
	if nearest.Method == request.Method {
		code = jsonrpc.CodeInvalidParams
		if len(least) > 0 {
			text += ", which differs at " + least[0].Pointer
		}
	}
	data := rawjson.Object(rawjson.M("nearest", rawjson.Object(rawjson.M("method", rawjson.String(nearest.Method)), rawjson.M("params", matchParams(nearest.Params)))))
	return m.refuse(request, code, data, "%s.", text)
}

// narrow keeps the exchanges with a name, or else with the one most like it, or else all.
func narrow(all []*transcript.Exchange, name string, nameOf func(*transcript.Exchange) string) []*transcript.Exchange {
	byName := map[string][]*transcript.Exchange{}
	for _, x := range all {
		byName[nameOf(x)] = append(byName[nameOf(x)], x)
	}
	if same := byName[name]; same != nil {
		return same
	}
	if nearest := suggest.Nearest(name, slices.Sorted(maps.Keys(byName))); nearest != "" {
		return byName[nearest]
	}
	return all
}

// distance sums the differences. One counts less if its two values begin or end alike.
func distance(differences []replay.Difference) (sum float64) {
	for _, d := range differences {
		a, b := d.Recorded, d.Live
		shorter, start, end := min(len(a), len(b)), 0, 0
		for start < shorter && a[start] == b[start] {
			start++
		}
		for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
			end++
		}
		sum += 2 - float64(start+end)/float64(max(len(a), len(b)))
	}
	return sum
}
