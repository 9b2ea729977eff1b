// Package memory keeps the process small while it holds a large message. By default Go lets garbage
// grow as large as all that is in use, and takes minutes to give free memory back.
package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// target is the size within which Go keeps its memory, if what is in use allows that.
	target = 88 << 20
	// leastRoom is what the runtime's own memory and the garbage may always take.
	leastRoom = 24 << 20
	// largeHeap is the size from which the target is out of reach, so that more collections only cost time.
	largeHeap = 160 << 20
)

// Conserve makes the collector run more often as the heap nears the target. It never makes it run
// without pause, as a fixed limit would. GOGC or GOMEMLIMIT in the environment switch it off.
func Conserve() {
	if !tunable() {
		return
	}
	debug.SetMemoryLimit(target)
	adjustAfterCollection(target)
}

// tunable is false if the user has chosen how the collector runs.
func tunable() bool { return os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" }

// The collector's usual percentage starts it at a heap of 4 MiB, which the libraries' initialization nearly fills.
// The other starts it at 16 MiB.
const usualPercent, shortRunPercent = 100, 400

// ExpectShortRun puts off the first collection, so that most commands end without one.
func ExpectShortRun() {
	if !tunable() {
		return
	}
	debug.SetGCPercent(shortRunPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usualPercent)
}

func adjustAfterCollection(current int64) {
	// An object that holds a pointer is freed on its own, and so in the next collection.
	runtime.AddCleanup(new(*byte), func(current int64) {
		next := limitFor(read("/gc/heap/live:bytes"))
		if next != current {
			debug.SetMemoryLimit(next)
		}
		adjustAfterCollection(next)
	}, current)
}

func limitFor(inUse int64) int64 {
	if inUse > largeHeap {
		return math.MaxInt64
	}
	return max(target, inUse+leastRoom)
}

// burstRoom is how much more garbage may gather between two collections during a burst.
const burstRoom = 16 << 20

// Burst makes the collector run less often until end is called. It is for work that holds little and allocates
// quickly, which would otherwise spend much of its time on collecting a tiny heap.
func Burst() (end func()) {
	// The collector counts these bytes as in use. They are never written, so the system gives them no memory.
	counted := make([]byte, burstRoom)
	return func() { runtime.KeepAlive(counted) }
}

// worthReleasing is the size of heap below which a collection would give back too little.
const worthReleasing = 16 << 20

// Release gives the memory that is no longer in use back to the system, now. Call it after large work.
func Release() {
	if read("/memory/classes/heap/objects:bytes")+read("/memory/classes/heap/free:bytes") > worthReleasing {
		debug.FreeOSMemory()
	}
}

func read(metric string) int64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
