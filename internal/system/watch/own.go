package watch

import (
	"path"
	"slices"
	"strings"
	"time"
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
	// MaxRegularRounds is for files that are not source, and are written at equal intervals, as no person does.
	MaxRegularRounds = 4
	maxRemembered    = 10_000 // files
)

var sourceExtensions = strings.Fields(`.py .pyi .js .mjs .cjs .jsx .ts .mts .cts .tsx .go .rs .java .kt .scala .cs .fs .rb .php
	.swift .dart .ex .exs .c .cc .cpp .h .zig .lua .pl .r .jl .hs .ml .clj .sh .ps1`)

// IsSource reports whether a file's name is that of source code.
func IsSource(name string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(path.Ext(name)))
}

// OwnWrites tells the user's saves from the server's own writes, which would begin rounds without end. No system says
// who wrote a file, so it goes by when that happens.
type OwnWrites struct {
	streak   int             // rounds in a row that were begun by a write during the one before
	lastData bool            // the last of them was begun by a file that is not source
	noData   bool            // such files count only between rounds. They are not listed, since each run may use a new name
	blamed   map[string]bool // source files that count only between rounds; false for one that was saved between rounds

	// Of the latest rounds in a row that were begun between rounds by files that are not source, at equal intervals.
	regular  int
	last     time.Time
	interval time.Duration
	timed    []string // the files that were found so; they count no more
}

// Reset is for a round that the user has asked for.
func (o *OwnWrites) Reset() { o.streak, o.lastData, o.regular = 0, false, 0 }

// Filter returns the files of a change that count, and those that it has just begun to take for the server's.
func (o *OwnWrites) Filter(change Change, during Phase) (saved, newlyBlamed []string) {
	files := slices.DeleteFunc(slices.Clone(change.Files), func(file string) bool { return slices.Contains(o.timed, file) })
	if len(files) == 0 {
		return nil, nil
	}
	saved, newlyBlamed = o.byPhase(files, during)
	if len(saved) > 0 && o.isRegular(saved, change.At, during) {
		o.timed = append(o.timed[max(0, len(o.timed)-maxRemembered):], saved...)
		return nil, append(newlyBlamed, saved...)
	}
	return saved, newlyBlamed
}

// isRegular finds a server that writes some time after it starts or answers, as with a delayed save of its state.
func (o *OwnWrites) isRegular(files []string, at time.Time, during Phase) bool {
	interval := at.Sub(o.last)
	switch {
	case during != Idle || slices.ContainsFunc(files, IsSource):
		o.regular = 0
	case o.regular >= 2 && (interval-o.interval).Abs() > interval/10+100*time.Millisecond:
		o.regular = 2
	default:
		o.regular++
	}
	o.last, o.interval = at, interval
	return o.regular > MaxRegularRounds
}

func (o *OwnWrites) byPhase(files []string, during Phase) (saved, newlyBlamed []string) {
	if o.blamed == nil || len(o.blamed) > maxRemembered {
		o.blamed = map[string]bool{}
	}
	if during == Idle {
		o.streak, o.lastData = 0, false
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
