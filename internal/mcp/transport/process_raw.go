package transport

import (
	"io"
	"sync"
)

// rawOutputBytes is how much of a RawProcess's stdout is kept.
const rawOutputBytes = 1 << 20

// RawProcess is a server's process with no framing on its streams, for an experiment. Nothing of it is recorded.
type RawProcess struct {
	*child
	ended   chan struct{}
	writers sync.WaitGroup

	mu     sync.Mutex
	output []byte
}

// StartRaw starts a process. The caller closes it.
func StartRaw(opts StdioOptions) (*RawProcess, error) {
	p, err := startProcess(opts)
	if err != nil {
		return nil, err
	}
	r := &RawProcess{child: p, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		_ = r.supervise(func() { _, _ = io.Copy(rawOutput{r}, r.stdout) }, nil)
	}()
	return r, nil
}

type rawOutput struct{ *RawProcess }

func (r rawOutput) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output = append(r.output, text[:min(len(text), rawOutputBytes-len(r.output))]...)
	return len(text), nil
}

// Send writes text as it is. The channel is closed when the write has ended, which a full pipe delays.
func (r *RawProcess) Send(text string) <-chan struct{} {
	written := make(chan struct{})
	r.writers.Go(func() {
		defer close(written)
		_, _ = r.stdin.WriteString(text)
	})
	return written
}

// Output returns the start of what the process has written to stdout. Its secrets are not masked.
func (r *RawProcess) Output() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.output)
}

// Ended is closed when the process is gone and all of its output has been read.
func (r *RawProcess) Ended() <-chan struct{} { return r.ended }

// Close ends the process with its group.
func (r *RawProcess) Close() {
	r.stop()
	<-r.ended
	r.writers.Wait()
}
