package transcript

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	lastID atomic.Int64
	// processTag keeps apart the ids of processes that share a database.
	processTag = sync.OnceValue(func() string { return strings.ToLower(rand.Text()[:5]) })
)

// NewID returns an id for an entry, a call or a connection. Ids sort by creation time.
// They are unique, not secret.
func NewID() string {
	for {
		last := lastID.Load()
		next := max(time.Now().UnixMicro(), last+1)
		if lastID.CompareAndSwap(last, next) {
			return strconv.FormatInt(next, 32) + processTag()
		}
	}
}
