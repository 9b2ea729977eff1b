package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// A worker reads a job and then its values from stdin. It writes one result a line, and then, after a failure, one
// line that starts with failureMark.
const (
	workerName  = "mcpscope-jq" // its os.Args[0]
	failureMark = "!"
	exitMemory  = 71
	exitTime    = 72
)

type job struct {
	Expr      string
	Variables []string
	Sizes     []int // of the input, and of each variable's value
	Bounds    bounds
}

type failure struct {
	Limit  *limit.Error
	Reason string
}

var workers = make(chan struct{}, maxWorkers)

// runWorker returns the whole lines of results that a worker wrote, and why it did not finish.
func (f *Filter) runWorker(ctx context.Context, values []rawjson.Value) ([]byte, error) {
	select {
	case workers <- struct{}{}:
		defer func() { <-workers }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	j := job{Expr: f.expr, Variables: f.variables}
	var total int64
	var texts []io.Reader
	for _, v := range values {
		text, _ := v.MarshalJSON() // it never fails
		j.Sizes, texts, total = append(j.Sizes, len(text)), append(texts, bytes.NewReader(text)), total+int64(len(text))
	}
	j.Bounds = f.bounds(total)
	header, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, j.Bounds.Time, j.Bounds.pastTime())
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdin := io.MultiReader(bytes.NewReader(append(header, '\n')), io.MultiReader(texts...))
	output, stderr, err := execute(ctx, stdin, func(pid int) {
		if grows(ctx, pid, j.Bounds.Memory+programBytes) {
			stop(j.Bounds.pastMemory())
		}
	})

	output = output[:bytes.LastIndexByte(output, '\n')+1]
	lastLine := bytes.LastIndexByte(bytes.TrimSuffix(output, []byte("\n")), '\n') + 1
	if text, failed := bytes.CutPrefix(output[lastLine:], []byte(failureMark)); failed {
		return output[:lastLine], readFailure(text)
	}
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	case exit == nil:
		return nil, fmt.Errorf("the process for jq did not start: %w", err)
	case exit.ExitCode() == exitTime:
		return output, j.Bounds.pastTime()
	case exit.ExitCode() == exitMemory || lacksMemory(stderr):
		return output, j.Bounds.pastMemory()
	}
	firstLine, _, _ := bytes.Cut(stderr, []byte("\n"))
	return output, fmt.Errorf("the process for jq ended early (%w) %s", err, firstLine)
}

func readFailure(text []byte) error {
	var f failure
	if err := json.Unmarshal(text, &f); err != nil {
		return fmt.Errorf("the process for jq: %w", err)
	}
	if f.Limit != nil {
		return f.Limit
	}
	return &RunError{Reason: f.Reason}
}

// lacksMemory reports whether Go's runtime ended a worker before the worker saw its own size.
func lacksMemory(stderr []byte) bool {
	return bytes.Contains(stderr, []byte("out of memory")) || bytes.Contains(stderr, []byte("stack overflow"))
}

// grows waits until a process holds more than most bytes, and reports false if ctx ends first. A worker also measures
// itself, but that can stall during one long step, so on Linux it is measured from outside too.
func grows(ctx context.Context, pid int, most int64) bool {
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
		}
		var size, resident int64
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
			return false
		}
		if resident*int64(os.Getpagesize()) > most {
			return true
		}
	}
}

// execute runs a worker to its end, and monitor beside it.
func execute(ctx context.Context, stdin io.Reader, monitor func(pid int)) (stdout, stderr []byte, err error) {
	program, err := ownProgram()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args = []string{workerName}
	// It gets none of our variables but the time zone. Under the race detector it would wait a second at its exit.
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	if zone, set := os.LookupEnv("TZ"); set {
		cmd.Env = append(cmd.Env, "TZ="+zone)
	}
	var out, errOut bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &out, &errOut
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	go monitor(cmd.Process.Pid)
	err = cmd.Wait()
	return out.Bytes(), errOut.Bytes(), err
}

func ownProgram() (string, error) {
	// This name still leads to the running program after an upgrade has replaced its file.
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil && runtime.GOOS == "linux" {
		return running, nil
	}
	return os.Executable()
}
