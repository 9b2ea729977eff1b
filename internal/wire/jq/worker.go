package jq

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/itchyny/gojq"

	"mcpscope/internal/wire/limit"
)

const (
	maxReasonBytes = 2000
	// promptResults are not kept in the buffer, which is lost if the worker is stopped.
	promptResults = 1000
)

// The worker starts here and not in main, so that Run works in every program that links this package, tests among them.
func init() {
	if len(os.Args) != 1 || os.Args[0] != workerName {
		return
	}
	// Ctrl-C in a terminal reaches this process too. The parent decides what it ends.
	signal.Ignore(os.Interrupt)
	// If the machine has less memory than the bound, Linux ends this process and not the console.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	in, out := bufio.NewReader(os.Stdin), bufio.NewWriterSize(os.Stdout, 64<<10)
	for {
		if err := work(in, out); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

// work does one job.
func work(in *bufio.Reader, out *bufio.Writer) error {
	header, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	var j job
	if err := json.Unmarshal(header, &j); err != nil {
		return err
	}
	defer enforce(j.Bounds)()
	c := newCodec()
	code, err := compile(j.Expr, j.Variables, c)
	if err != nil {
		return err
	}
	var values []any
	for _, size := range j.Sizes {
		text := make([]byte, size)
		if _, err := io.ReadFull(in, text); err != nil {
			return err
		}
		values = append(values, c.decode(text))
	}
	text, err := json.Marshal(writeResults(out, code.Run(values[0], values[1:]...), c, j.Bounds))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s%s\n", endMark, text)
	return out.Flush()
}

func writeResults(out *bufio.Writer, results gojq.Iter, c *codec, b bounds) *failure {
	e := encoder{codec: c, bounds: b}
	var count, written int64
	for v, ok := results.Next(); ok; v, ok = results.Next() {
		if err, failed := v.(error); failed {
			return failureOf(err)
		}
		count++
		if count > b.Results {
			return &failure{Limit: b.pastResults()}
		}
		e.out = e.out[:0]
		if err := e.encode(v, 0); err != nil {
			return &failure{Limit: err}
		}
		written += int64(len(e.out))
		if written > b.OutputBytes {
			return &failure{Limit: b.pastOutput()}
		}
		e.out = append(e.out, '\n')
		_, _ = out.Write(e.out) // Flush reports the error
		if count <= promptResults {
			_ = out.Flush()
		}
	}
	return nil
}

// failureOf returns nil for halt, which ends an expression without a fault.
func failureOf(err error) *failure {
	if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
		return nil
	}
	if past, ok := errors.AsType[*limit.Error](err); ok {
		return &failure{Limit: past}
	}
	return &failure{Reason: limit.Text(err.Error(), maxReasonBytes)}
}

// enforce ends this process when it passes its bounds, also if the parent is gone, until stop is called.
func enforce(b bounds) (stop func()) {
	// Garbage is collected before it counts against the bound.
	debug.SetMemoryLimit(b.Memory * 3 / 4)
	done := make(chan struct{})
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		for tick, late := time.Tick(2*time.Millisecond), time.After(b.Time); ; {
			select {
			case <-done:
				return
			case <-late:
				os.Exit(exitTime)
			case <-tick:
			}
			metrics.Read(samples)
			if int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()) > b.Memory {
				os.Exit(exitMemory)
			}
		}
	}()
	return func() { close(done) }
}
