package rerun

import (
	"path"
	"slices"
	"strings"
)

// phase is what a round was doing when a file was written.
type phase int

const (
	calling phase = iota // starting the server, or waiting for the result
	ending               // after the result, while the server may still write
	idle
)

// How many rounds in a row may each be begun by a write during the one before. An editor that saves while one types
// does that too, so source files get more, and most if they have also been seen to change when the server could not
// have done it.
const (
	maxSourceRounds = 5
	maxEditedRounds = 30
	maxRemembered   = 10_000 // files
)

var sourceExtensions = strings.Fields(`.py .pyi .js .mjs .cjs .jsx .ts .mts .cts .tsx .go .rs .java .kt .scala .cs .fs .rb .php
	.swift .dart .ex .exs .c .cc .cpp .h .zig .lua .pl .r .jl .hs .ml .clj .sh .ps1`)

// ownWrites tells the user's saves from the server's own writes, which would begin rounds without end. No system says
// who wrote a file, so it goes by when that happens. A write between rounds always counts.
type ownWrites struct {
	streak   int             // rounds in a row that were begun by a write during the one before
	lastData bool            // the last of them was begun by a file that is not source
	noData   bool            // such files count only between rounds. They are not listed, since each run may use a new name
	blamed   map[string]bool // source files that count only between rounds; false for one that was saved between rounds
}

func (o *ownWrites) reset() { o.streak, o.lastData = 0, false }

// filter returns the files that count, and those that it has just begun to take for the server's.
func (o *ownWrites) filter(files []string, during phase) (saved, newlyBlamed []string) {
	if o.blamed == nil || len(o.blamed) > maxRemembered {
		o.blamed = map[string]bool{}
	}
	if during == idle {
		o.reset()
		for _, file := range files {
			o.blamed[file] = false
		}
		return files, nil
	}
	hasData := false
	for _, file := range files {
		blamed, known := o.blamed[file]
		isData := !known && !slices.Contains(sourceExtensions, strings.ToLower(path.Ext(file)))
		switch {
		case blamed || isData && o.noData:
		case isData && (o.lastData || o.streak >= maxSourceRounds):
			o.noData, newlyBlamed = true, append(newlyBlamed, file)
		case o.streak >= maxEditedRounds || o.streak >= maxSourceRounds && !known && during == calling:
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
