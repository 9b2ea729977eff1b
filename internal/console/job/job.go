// Package job runs the console's background work. A job outlives the request that started it,
// reports its progress, can be stopped, and keeps its result.
package job

import (
	"context"
	"sync"
	"time"
)

// Status is what every job tells about itself.
type Status struct {
	Started time.Time
	Running bool
	Took    time.Duration // zero while it runs
}

// Job is one piece of work. S is its progress and its result. A nil Job is one that never ran.
type Job[S any] struct {
	changed func()
	cancel  context.CancelFunc
	done    chan struct{}

	mu     sync.Mutex
	status Status
	state  S
	pauses int
	paused chan struct{} // closed while pauses is above zero
}

// Start runs work in the background, until it returns. Its context ends with ctx or with Stop.
// changed is called at the start, after each Update and at the end.
func Start[S any](ctx context.Context, state S, changed func(), work func(context.Context, *Job[S])) *Job[S] {
	ctx, cancel := context.WithCancel(ctx)
	j := &Job[S]{changed: changed, cancel: cancel, done: make(chan struct{}), paused: make(chan struct{}),
		status: Status{Started: time.Now(), Running: true}, state: state}
	go func() {
		changed()
		work(ctx, j)
		cancel()
		j.mu.Lock()
		j.status.Running, j.status.Took = false, time.Since(j.status.Started)
		j.mu.Unlock()
		changed()
		close(j.done)
	}()
	return j
}

// Update changes the state. It must replace a slice or a map, since readers share those.
func (j *Job[S]) Update(change func(*S)) {
	j.mu.Lock()
	change(&j.state)
	j.mu.Unlock()
	j.changed()
}

func (j *Job[S]) Read() (state S, status Status) {
	if j == nil {
		return state, status
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state, j.status
}

// Running reports whether the work has yet to return.
func (j *Job[S]) Running() bool {
	_, status := j.Read()
	return status.Running
}

// Stop cancels the work, and returns when it has ended. The state stays.
func (j *Job[S]) Stop() {
	if j != nil {
		j.cancel()
		<-j.done
	}
}

// Done is closed when the work has ended.
func (j *Job[S]) Done() <-chan struct{} { return j.done }

// Pause says that the work waits for the user, until resume is called.
func (j *Job[S]) Pause() (resume func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pauses++
	if j.pauses == 1 {
		close(j.paused)
	}
	return sync.OnceFunc(func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.pauses--
		if j.pauses == 0 {
			j.paused = make(chan struct{})
		}
	})
}

// Wait returns when the job has ended or is paused, and at the latest after timeout or with ctx.
func (j *Job[S]) Wait(ctx context.Context, timeout time.Duration) {
	if j == nil {
		return
	}
	j.mu.Lock()
	paused := j.paused
	j.mu.Unlock()
	select {
	case <-j.done:
	case <-paused:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
}

// Slot runs one job at a time, and keeps the latest. The zero value is ready to use.
type Slot[S any] struct {
	mu  sync.Mutex
	job *Job[S]
}

// Start starts a job, or returns nil if one is running.
func (s *Slot[S]) Start(state S, changed func(), work func(context.Context, *Job[S])) *Job[S] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job.Running() {
		return nil
	}
	s.job = Start(context.Background(), state, changed, work)
	return s.job
}

// Latest returns the job that was started last, or nil.
func (s *Slot[S]) Latest() *Job[S] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.job
}
