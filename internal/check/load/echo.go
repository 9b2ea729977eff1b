package load

import (
	"bytes"
	"sync/atomic"

	"mcpscope/internal/wire/rawjson"
)

const (
	// minMarker is the length below which a value turns up in a result by chance.
	minMarker = 5
	// echoNeighbours is how many lines before and after its own a result is searched for.
	echoNeighbours = 64
	// echoTrials is how many results without their own value are searched, for each one that has it.
	echoTrials = 200
	// maxEchoBytes keeps the search from slowing a run with large results.
	maxEchoBytes = 64 << 10
)

// echoWatch notices results that hold a value from another call's arguments in place of their own, which a right id
// does not show. That says something only of a tool that otherwise repeats its arguments. It is safe for concurrent use.
type echoWatch struct {
	markers [][]byte        // for each set of arguments, a value that no other set has, or nil
	seen    []atomic.Uint32 // for each set, which of sawOwn and sawOther its results have shown
	// The results with their own marker, those without it, and those among the latter that have another.
	own, lacking, mixed atomic.Int64
}

const (
	sawOwn uint32 = 1 << iota
	sawOther
)

func newEchoWatch(all []Arguments) *echoWatch {
	w := &echoWatch{}
	if len(all) < 2 {
		return w
	}
	const shared = -1
	owners := map[string]int{}
	for i, arguments := range all {
		eachPlainString(arguments.Value, func(text []byte) {
			if owner, seen := owners[string(text)]; !seen {
				owners[string(text)] = i
			} else if owner != i {
				owners[string(text)] = shared
			}
		})
	}
	w.markers, w.seen = make([][]byte, len(all)), make([]atomic.Uint32, len(all))
	for i, arguments := range all {
		eachPlainString(arguments.Value, func(text []byte) {
			if owners[string(text)] == i && len(text) > len(w.markers[i]) {
				w.markers[i] = text
			}
		})
	}
	return w
}

// eachPlainString visits the strings in a value that are long enough, and that no JSON encoder escapes.
func eachPlainString(v rawjson.Value, visit func([]byte)) {
	for _, member := range v.Members() {
		eachPlainString(member, visit)
	}
	for element := range v.Elements() {
		eachPlainString(element, visit)
	}
	text := v.TextBytes()
	mayBeEscaped := func(r rune) bool { return r < ' ' || r > '~' || bytes.ContainsRune([]byte(`"\/<>&'`), r) }
	if len(text) >= minMarker && !bytes.ContainsFunc(text, mayBeEscaped) {
		visit(text)
	}
}

// note takes the result for the arguments at an index, and reports whether it has another's marker and not its own.
func (w *echoWatch) note(index int, result rawjson.Value) bool {
	if len(w.markers) == 0 || w.markers[index] == nil || len(result) > maxEchoBytes {
		return false
	}
	if hasWord(result, w.markers[index]) {
		w.own.Add(1)
		w.seen[index].Or(sawOwn)
		return false
	}
	if w.lacking.Add(1) > (w.own.Load()+1)*echoTrials {
		return false
	}
	n := len(w.markers)
	for distance := 1; distance <= min(echoNeighbours, n/2); distance++ {
		if hasWord(result, w.markers[(index+distance)%n]) || hasWord(result, w.markers[(index-distance+n)%n]) {
			w.mixed.Add(1)
			w.seen[index].Or(sawOther)
			return true
		}
	}
	return false
}

// counts returns zero for mixed unless most results have their own marker, or the same arguments have got both kinds
// of result. A tool that returns the next item by design, or the same one to all, is then not suspected.
func (w *echoWatch) counts() (own, mixed int) {
	own, mixed = int(w.own.Load()), int(w.mixed.Load())
	if own > int(w.lacking.Load()) {
		return own, mixed
	}
	for i := range w.seen {
		if w.seen[i].Load() == sawOwn|sawOther {
			return own, mixed
		}
	}
	return own, 0
}

// hasWord reports whether text has word, and not only as a part of a longer one: "user-1" is not in "user-12".
func hasWord(text, word []byte) bool {
	isLetter := func(i int) bool {
		return 0 <= i && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	for from := 0; word != nil; {
		i := bytes.Index(text[from:], word)
		if i < 0 {
			break
		}
		start := from + i
		afterEscape := start >= 2 && text[start-2] == '\\'
		if (afterEscape || !isLetter(start-1)) && !isLetter(start+len(word)) {
			return true
		}
		from = start + 1
	}
	return false
}
