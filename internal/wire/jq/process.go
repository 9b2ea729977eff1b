package jq

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// A worker reads jobs from stdin, each followed by its values. For each it writes one result a line, and then one line
// that starts with endMark. After a failure that line goes on with the reason.
const (
	workerName = "mcpscope-jq" // its os.Args[0]
	endMark    = "!"
	exitMemory = 71
	exitTime   = 72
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

var slots = make(chan struct{}, maxWorkers)

// worker is a running child process.
type worker struct {
	cmd    *exec.Cmd
	stdin  *bufio.Writer
	stdout *bufio.Reader
	stderr bytes.Buffer
}

// runJob returns the whole lines of results that the worker wrote, and why it did not finish.
func (s *Session) runJob(ctx context.Context, f *Filter, values []rawjson.Value) ([]byte, error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	j := job{Expr: f.expr, Variables: f.variables}
	var total int64
	var texts [][]byte
	for _, v := range values {
		text, _ := v.MarshalJSON() // it never fails
		j.Sizes, texts, total = append(j.Sizes, len(text)), append(texts, text), total+int64(len(text))
	}
	j.Bounds = f.bounds(total)
	if s.worker == nil {
		w, err := startWorker()
		if err != nil {
			return nil, fmt.Errorf("the process for jq did not start: %w", err)
		}
		s.worker = w
	}
	w := s.worker
	ctx, cancel := context.WithTimeoutCause(ctx, j.Bounds.Time, j.Bounds.pastTime())
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if grows(ctx, w.cmd.Process.Pid, j.Bounds.Memory+programBytes) {
			stop(j.Bounds.pastMemory())
		}
	}()
	keepAlive := context.AfterFunc(ctx, func() { _ = w.cmd.Process.Kill() })
	output, end := w.exchange(j, texts)
	stopped := !keepAlive()
	if end != nil {
		// What a large job leaves in memory would count against the bound of the next.
		if stopped || total > keptWorkerBytes {
			s.Close()
		}
		return output, readFailure(end)
	}
	s.worker = nil
	err := w.cmd.Wait()
	if stopped {
		return output, context.Cause(ctx)
	}
	return output, w.explainExit(err, j.Bounds)
}

// exchange sends a job. end is the rest of its last line, or nil if the worker ended before that.
func (w *worker) exchange(j job, texts [][]byte) (output, end []byte) {
	// If a write fails, the worker has ended, and reading finds that.
	_ = json.NewEncoder(w.stdin).Encode(j)
	for _, text := range texts {
		_, _ = w.stdin.Write(text)
	}
	_ = w.stdin.Flush()
	for {
		line, err := w.stdout.ReadBytes('\n')
		if err != nil {
			return output, nil
		}
		if end, ended := bytes.CutPrefix(line, []byte(endMark)); ended {
			return output, end
		}
		output = append(output, line...)
	}
}

func (w *worker) explainExit(err error, b bounds) error {
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case exit != nil && exit.ExitCode() == exitTime:
		return b.pastTime()
	case exit != nil && exit.ExitCode() == exitMemory || lacksMemory(w.stderr.Bytes()):
		return b.pastMemory()
	}
	firstLine, _, _ := bytes.Cut(w.stderr.Bytes(), []byte("\n"))
	return fmt.Errorf("the process for jq ended early (%s) %s", w.cmd.ProcessState, firstLine)
}

func readFailure(text []byte) error {
	var f *failure
	if err := json.Unmarshal(text, &f); err != nil {
		return fmt.Errorf("the process for jq: %w", err)
	}
	switch {
	case f == nil:
		return nil
	case f.Limit != nil:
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

func startWorker() (*worker, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	w := &worker{cmd: exec.Command(program)}
	w.cmd.Args, w.cmd.Stderr = []string{workerName}, &w.stderr
	// It gets none of our variables but the time zone.
	w.cmd.Env = []string{}
	if zone, set := os.LookupEnv("TZ"); set {
		w.cmd.Env = append(w.cmd.Env, "TZ="+zone)
	}
	stdin, err := w.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.stdin, w.stdout = bufio.NewWriter(stdin), bufio.NewReaderSize(stdout, 64<<10)
	return w, w.cmd.Start()
}

func ownProgram() (string, error) {
	// This name still leads to the running program after an upgrade has replaced its file.
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil && runtime.GOOS == "linux" {
		return running, nil
	}
	return os.Executable()
}
