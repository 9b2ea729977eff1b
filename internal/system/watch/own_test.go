package watch

import (
	"testing"
	"time"
)

func TestOnlyDataThatIsWrittenAtEqualIntervalsIsTakenForTheServers(t *testing.T) {
	for _, c := range []struct {
		file      string
		intervals []int // in ms
		rounds    int
	}{
		{"state.json", []int{9000, 1500, 1520, 1470, 1500, 1500, 9000}, MaxRegularRounds},
		{"prompt.md", []int{9000, 4000, 7000, 2500, 2600, 12000, 5000}, 7},
		{"server.py", []int{9000, 1500, 1500, 1500, 1500, 1500, 1500}, 7},
	} {
		var own OwnWrites
		at, rounds := time.Now(), 0
		for _, interval := range c.intervals {
			at = at.Add(time.Duration(interval) * time.Millisecond)
			saved, _ := own.Filter(Change{Files: []string{c.file}, At: at}, Idle)
			rounds += len(saved)
		}
		if rounds != c.rounds {
			t.Errorf("%s began %d rounds, want %d", c.file, rounds, c.rounds)
		}
	}
}
