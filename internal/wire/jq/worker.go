package jq

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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
	if err := work(bufio.NewReader(os.Stdin), bufio.NewWriterSize(os.Stdout, 64<<10)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func work(in *bufio.Reader, out *bufio.Writer) error {
	header, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	var j job
	if err := json.Unmarshal(header, &j); err != nil {
		return err
	}
	enforce(j.Bounds)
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
	if failed := writeResults(out, code.Run(values[0], values[1:]...), c, j.Bounds); failed != nil {
		text, err := json.Marshal(failed)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s\n", failureMark, text)
	}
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

// enforce ends this process when it passes its bounds, also if the parent is gone.
func enforce(b bounds) {
	time.AfterFunc(b.Time, func() { os.Exit(exitTime) })
	// Garbage is collected before it counts against the bound.
	debug.SetMemoryLimit(b.Memory * 3 / 4)
	// If the machine has less memory than the bound, Linux ends this process and not the console.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		for range time.Tick(2 * time.Millisecond) {
			metrics.Read(samples)
			if int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()) > b.Memory {
				os.Exit(exitMemory)
			}
		}
	}()
}
