package watch

import (
	"path"
	"slices"
	"strings"
)

// Phase is what a round, which is one restart and one call, was doing when a file was written.
type Phase int

const (
	Calling Phase = iota // starting the server, or waiting for the result
	Ending               // after the result, while the server may still write
	Idle
)

// How many rounds in a row may each be begun by a write during the one before. An editor that saves while one types
// does that too, so source files get more, and most if they have also been seen to change when the server could not
// have done it.
const (
	MaxSourceRounds = 5
	MaxEditedRounds = 30
	maxRemembered   = 10_000 // files
)

var sourceExtensions = strings.Fields(`.py .pyi .js .mjs .cjs .jsx .ts .mts .cts .tsx .go .rs .java .kt .scala .cs .fs .rb .php
	.swift .dart .ex .exs .c .cc .cpp .h .zig .lua .pl .r .jl .hs .ml .clj .sh .ps1`)

// IsSource reports whether a file's name is that of source code.
func IsSource(name string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(path.Ext(name)))
}

// OwnWrites tells the user's saves from the server's own writes, which would begin rounds without end. No system says
// who wrote a file, so it goes by when that happens. A write between rounds always counts.
type OwnWrites struct {
	streak   int             // rounds in a row that were begun by a write during the one before
	lastData bool            // the last of them was begun by a file that is not source
	noData   bool            // such files count only between rounds. They are not listed, since each run may use a new name
	blamed   map[string]bool // source files that count only between rounds; false for one that was saved between rounds
}

// Reset is for a round that the user has asked for.
func (o *OwnWrites) Reset() { o.streak, o.lastData = 0, false }

// Filter returns the files that count, and those that it has just begun to take for the server's.
func (o *OwnWrites) Filter(files []string, during Phase) (saved, newlyBlamed []string) {
	if o.blamed == nil || len(o.blamed) > maxRemembered {
		o.blamed = map[string]bool{}
	}
	if during == Idle {
		o.Reset()
		for _, file := range files {
			o.blamed[file] = false
		}
		return files, nil
	}
	hasData := false
	for _, file := range files {
		blamed, known := o.blamed[file]
		isData := !known && !IsSource(file)
		switch {
		case blamed || isData && o.noData:
		case isData && (o.lastData || o.streak >= MaxSourceRounds):
			o.noData, newlyBlamed = true, append(newlyBlamed, file)
		case o.streak >= MaxEditedRounds || o.streak >= MaxSourceRounds && !known && during == Calling:
			o.blamed[file], newlyBlamed = true, append(newlyBlamed, file)
		default:
			saved, hasData = append(saved, file), hasData || isData
		}
	}
	if len(saved) > 0 {
		o.streak, o.lastData = o.streak+1, hasData
	}
	return saved, newlyBlamed
}
