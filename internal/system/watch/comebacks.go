package watch

import (
	"fmt"
	"time"
)

const (
	// MaxComebacks is how many rounds in a row a server's return may begin.
	MaxComebacks = 3
	// unrelatedAfter is how long after a call a server's going away is not taken for its effect.
	unrelatedAfter = 3 * time.Second
)

// ErrKeepsLeaving is the refusal of Comebacks.
var ErrKeepsLeaving = fmt.Errorf("the server went away after each of the last %d calls, so the call is not repeated until the next save", MaxComebacks+1)

// Comebacks counts the rounds in a row that were begun by an HTTP server's return. A call that ends a server which
// something restarts would be repeated without end. Set it to 0 when the user begins a round.
type Comebacks int

// Add is told how long after the last call the server went away. With an error, no round may begin.
func (c *Comebacks) Add(afterCall time.Duration) error {
	if afterCall > unrelatedAfter {
		*c = 0
	}
	*c++
	if *c > MaxComebacks {
		return ErrKeepsLeaving
	}
	return nil
}
