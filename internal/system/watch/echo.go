package watch

import (
	"path"
	"slices"
	"strings"
)

// Echo finds the files that a server writes itself, each of which would otherwise restart it without end.
// The zero value is ready to use.
type Echo struct {
	inARow map[string]int // how many changes of a file in a row came while the server was busy
}

// A file is the server's own after so many such changes. A person may well save source code several times in a
// row before a slow server has answered.
const (
	echoes       = 3
	sourceEchoes = 20
)

// IsSource reports whether a file's name is that of source code.
func IsSource(name string) bool {
	return slices.Contains(strings.Fields(".py .js .mjs .cjs .jsx .ts .mts .cts .tsx .go .rs .rb .php .java .kt .cs .swift .c .cpp .ex .sh"), path.Ext(name))
}

// Split divides a change's files into those that a person saved, and the server's own. busy says that the server was
// starting or being called. A file that changes while it is not counts as a person's again.
func (e *Echo) Split(change Change, busy bool) (saved, own []string) {
	if e.inARow == nil || len(e.inARow) > 10000 {
		e.inARow = map[string]int{}
	}
	for _, file := range change.Files {
		e.inARow[file]++
		if !busy {
			delete(e.inARow, file)
		}
		if n := e.inARow[file]; n >= sourceEchoes || n >= echoes && !IsSource(file) {
			own = append(own, file)
		} else {
			saved = append(saved, file)
		}
	}
	return saved, own
}
