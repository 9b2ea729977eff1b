package suite

import (
	"maps"
	"slices"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

// checkAnswers says why a server could not read the answer, or one of a list. It is "" if it can.
func checkAnswers(method string, value rawjson.Value) string {
	all := []rawjson.Value{value}
	if value.IsArray() {
		all = slices.Collect(value.Elements())
	}
	needed := map[string]string{mcp.MethodElicit: "action", mcp.MethodSample: "content", mcp.MethodRoots: "roots"}[method]
	if len(all) == 0 || slices.ContainsFunc(all, func(answer rawjson.Value) bool { return !answer.Get(needed).Exists() }) {
		return "an answer to " + method + " needs the key " + needed + ", as in " + exampleAnswer(method)
	}
	return ""
}

func exampleAnswer(method string) string {
	return map[string]string{
		mcp.MethodElicit: "{action: accept, content: {name: Ada}}",
		mcp.MethodSample: "{role: assistant, content: {type: text, text: Hello}, model: none}",
		mcp.MethodRoots:  `{roots: [{uri: "file:///tmp"}]}`,
	}[method]
}

// answerer gives the server's questions the answers of the test that is running, or else the fixed ones. The client
// calls it from its own goroutines.
type answerer struct {
	fixed answers

	mu         sync.Mutex
	ofTest     answers
	given      map[string]int // how many of the test's answers, by method
	unanswered *mcp.Question  // the first since the test began
}

// newAnswerer takes the answers that the user has given for the connection, which outrank the file's.
func newAnswerer(f *File, ofConnection map[string]rawjson.Value) *answerer {
	a := &answerer{fixed: answers{}}
	for method, answer := range f.answers {
		a.fixed[method] = captured{}.fill(answer)
	}
	maps.Copy(a.fixed, ofConnection)
	return a
}

// functions returns one for each method that a test answers. The server is told at the handshake what we can answer.
func (a *answerer) functions(f *File) map[string]func() rawjson.Value {
	next := map[string]func() rawjson.Value{}
	for _, t := range f.Tests {
		for method := range t.answers {
			next[method] = func() rawjson.Value { return a.next(method) }
		}
	}
	return next
}

func (a *answerer) next(method string) rawjson.Value {
	a.mu.Lock()
	defer a.mu.Unlock()
	own := a.ofTest[method]
	if !own.Exists() {
		return a.fixed[method]
	}
	a.given[method]++
	if !own.IsArray() {
		return own
	}
	if inTurn := slices.Collect(own.Elements()); a.given[method] <= len(inTurn) {
		return inTurn[a.given[method]-1]
	}
	return nil
}

func (a *answerer) begin(t *Test, values captured) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ofTest, a.given, a.unanswered = answers{}, map[string]int{}, nil
	for method, answer := range t.answers {
		a.ofTest[method] = values.fill(answer)
	}
}

// declined notes a question that had no answer. A server may ask for roots at any time, and does without them.
func (a *answerer) declined(q mcp.Question) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unanswered == nil && (q.Method == mcp.MethodElicit || q.Method == mcp.MethodSample) {
		a.unanswered = &q
	}
}

// end returns the test's first question without an answer, and the methods whose answers were not all asked for.
func (a *answerer) end() (unanswered *mcp.Question, unused []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, method := range slices.Sorted(maps.Keys(a.ofTest)) {
		if own := a.ofTest[method]; a.given[method] == 0 || own.IsArray() && a.given[method] < own.Len() {
			unused = append(unused, method)
		}
	}
	a.ofTest = nil
	return a.unanswered, unused
}
