package bugreport

import (
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// step is a call that is sent again.
type step struct {
	*transcript.Call
	entry *transcript.Entry // the first of its entries that was selected
}

// steps returns the selected calls that a new connection would not make by itself.
func (s *server) steps() (steps []step) {
	for _, call := range transcript.Calls(s.Exchanges) {
		ids := call.Entries()
		i := slices.IndexFunc(s.Entries, func(e *transcript.Entry) bool { return slices.Contains(ids, e.ID) })
		if i < 0 || !isRepeatable(call, s.Entries[i]) {
			continue
		}
		next := step{call, s.Entries[i]}
		// A request that was refused is sent again after a sign-in, a redirect or a new handshake.
		if last := len(steps) - 1; last >= 0 && steps[last].Exchanges[0].Refused() && steps[last].Method == call.Method && steps[last].Params.Equal(call.Params) {
			steps = steps[:last]
		}
		steps = append(steps, next)
	}
	return steps
}

func isRepeatable(call *transcript.Call, e *transcript.Entry) bool {
	method := call.Method
	automatic := transcript.IsHandshake(method) || method == transcript.MethodListen || method == "ping" || method == "logging/setLevel" ||
		strings.HasPrefix(method, "tasks/") || slices.ContainsFunc(mcp.Kinds(), func(kind mcp.Kind) bool { return kind.Method == method })
	return !automatic && e.Purpose != transcript.Check && isPlainName(method)
}

// isPlainName reports whether the REPL takes a name as it is.
func isPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'(\`, r) })
}

// meta returns the members of _meta that are not the protocol's own, or an absent Value.
func (s step) meta() rawjson.Value {
	var members []rawjson.Member
	for key, value := range s.Exchanges[0].Request.Params.Get("_meta").Members() {
		automatic := []string{"progressToken", revision.MetaProtocolVersion, revision.MetaClientInfo, revision.MetaClientCapabilities, revision.MetaLogLevel}
		if !slices.Contains(automatic, key) {
			members = append(members, rawjson.M(key, value))
		}
	}
	if members == nil {
		return nil
	}
	return rawjson.Object(members...)
}

// questions returns what the server asked during the call.
func (s step) questions() []*transcript.Question {
	questions := slices.Clone(s.Questions)
	for _, x := range s.Exchanges {
		questions = append(questions, x.Questions...)
	}
	return questions
}
