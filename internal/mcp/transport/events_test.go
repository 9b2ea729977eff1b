package transport

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func flood(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "data: {\"jsonrpc\":\"2.0\",\"method\":\"n%d\"}\n\n", i)
	}
	return text.String()
}

func TestAFloodKeepsItsOrderAndItsEnd(t *testing.T) {
	cut := errors.New("cut")
	large := `data: {"jsonrpc":"2.0","method":"n5000","params":["` + strings.Repeat("x", 1<<20) + "\"]}\n\n"
	r := newEventReader(io.MultiReader(strings.NewReader(flood(0, 5000)+large), iotest.OneByteReader(strings.NewReader(flood(5001, 5010))),
		strings.NewReader(flood(5010, 9000)), iotest.ErrReader(cut)), 2<<20, 0)
	readAhead := false
	for i := range 9000 {
		if event, err := r.next(); err != nil || event.messages[0].Method != fmt.Sprint("n", i) {
			t.Fatalf("event %d is %.80q, %v", i, event.Raw, err)
		}
		readAhead = readAhead || r.ahead != nil
		if i == 5000 && r.ahead != nil {
			t.Error("it reads ahead of a large event")
		}
	}
	if _, err := r.next(); !errors.Is(err, cut) || !readAhead {
		t.Errorf("it ends with %v; it has read ahead: %t", err, readAhead)
	}
}

// synctest fails a test that leaves a goroutine waiting.
func TestReadingAheadHoldsNothingBackAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		defer in.Close()
		r := newEventReader(in, 1<<20, 0)
		defer r.stop()
		for _, count := range []int{100, 1, 100} {
			go func() { _, _ = io.WriteString(out, flood(0, count)) }()
			for range count {
				if _, err := r.next(); err != nil {
					t.Fatal(err)
				}
			}
		}
		go func() { _, _ = io.WriteString(out, flood(0, 50000)) }()
		synctest.Wait()
	})
}
