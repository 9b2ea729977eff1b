package jq

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/wire/limit"
)

const (
	maxExprBytes = 16 << 10
	// maxWorkers bounds the memory of all runs together. A further run waits.
	maxWorkers = 2
	// keptWorkerBytes is the size of input after which a Session starts a new worker.
	keptWorkerBytes = 1 << 20
	// programBytes is what a worker may hold beyond its values: the program, and the runtime's own memory.
	programBytes = 64 << 20
)

// bounds are the limits of one run.
type bounds struct {
	Time        time.Duration
	Memory      int64
	Results     int64
	OutputBytes int64
}

// boundsFor grows with the input, so that an endless expression is stopped early and a large value can still be filtered.
func boundsFor(inputBytes int64) bounds {
	mebibytes := inputBytes >> 20
	return bounds{
		Time: 5*time.Second + time.Duration(mebibytes)*time.Second,
		// As Go maps, a list of small objects takes 10 to 20 times the size of its text.
		Memory:      (256 + 32*mebibytes) << 20,
		Results:     100_000 + 1000*(inputBytes>>10),
		OutputBytes: (16 + 4*mebibytes) << 20,
	}
}

func (b bounds) pastTime() *limit.Error {
	return &limit.Error{What: "the expression was stopped: it ran longer", Limit: fmt.Sprintf("%g s", b.Time.Seconds())}
}

func (b bounds) pastMemory() *limit.Error {
	return &limit.Error{What: "the expression was stopped: it needs more memory", Limit: limit.Bytes(b.Memory)}
}

func (b bounds) pastResults() *limit.Error {
	return &limit.Error{What: "the expression was stopped: it gives more results", Limit: humanize.Comma(b.Results)}
}

func (b bounds) pastOutput() *limit.Error {
	return &limit.Error{What: "the expression was stopped: its output is larger", Limit: limit.Bytes(b.OutputBytes)}
}

func pastDepth(depth int) *limit.Error {
	return &limit.Error{What: "the expression was stopped: a result is nested deeper", Limit: fmt.Sprintf("%d levels", depth)}
}
