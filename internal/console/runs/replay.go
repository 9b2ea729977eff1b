package runs

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/question"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/recording"
)

// ReplayRequest says what to replay, and where.
type ReplayRequest struct {
	Of, Against string   // the ids of the recording and of the server's connection
	Label       string   // the server's
	Ignore      []string // JSON pointers
}

// ReplayStatus is a replay at one moment. It is zero if there has been none.
type ReplayStatus struct {
	job.Status
	ReplayRequest
	Done, Total int
	Doing       string
	Confirm     []string        // the tools that wait for a yes or no
	Report      *finding.Report // never changed
	Err         error
}

// Replay is the latest replay of one browser.
type Replay struct {
	slot    job.Slot[ReplayStatus]
	changed func()

	mu     sync.Mutex
	answer func(yes bool) // nil unless the replay waits for Confirm
}

// NewReplay returns a Replay that has not run.
func NewReplay(changed func()) *Replay { return &Replay{changed: changed} }

// Start sends a recording's requests over conn, which it closes. The job pauses to ask whether to send
// the tools that are not read-only: see Confirm.
func (r *Replay) Start(request ReplayRequest, recorded *recording.Recording, conn *connect.Connection) error {
	ignored, err := replay.ParseIgnored(request.Ignore)
	if err != nil {
		conn.Close()
		return err
	}
	started := r.slot.Start(ReplayStatus{ReplayRequest: request, Doing: "The handshake"}, r.changed, func(ctx context.Context, j *job.Job[ReplayStatus]) {
		defer conn.Close()
		report, err := replay.Run(ctx, recorded, conn, replay.Options{Ignored: ignored,
			Progress: func(done, total int, label string) {
				j.Update(func(s *ReplayStatus) { s.Done, s.Total, s.Doing = done, total, label })
			},
			Confirm: func(names []string) (bool, error) { return r.ask(ctx, j, names, conn.Options().Limits.QuestionTimeout) },
		})
		if ctx.Err() != nil {
			report, err = nil, errors.New("the replay was stopped")
		} else if report != nil && len(recorded.Others) > 0 {
			report.Notes = append(report.Notes, "The recording holds several servers. These are the requests to "+recorded.Server+".")
		}
		j.Update(func(s *ReplayStatus) { s.Report, s.Err = report, err })
	})
	if started == nil {
		conn.Close()
		return errors.New("a replay is running: wait for it, or stop it")
	}
	return nil
}

func (r *Replay) ask(ctx context.Context, j *job.Job[ReplayStatus], names []string, timeout time.Duration) (bool, error) {
	answers := make(chan bool, 1)
	r.mu.Lock()
	j.Update(func(s *ReplayStatus) { s.Confirm = names })
	resume := j.Pause()
	closeQuestion := func() {
		r.answer = nil
		j.Update(func(s *ReplayStatus) { s.Confirm = nil })
		resume()
	}
	r.answer = func(yes bool) {
		closeQuestion()
		answers <- yes
	}
	r.mu.Unlock()
	select {
	case yes := <-answers:
		return yes, nil
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	closeQuestion()
	return false, cmp.Or(ctx.Err(), errors.New("nobody confirmed the replay in time, so nothing was sent"))
}

// Confirm answers the question of the replay that began at a time, in nanoseconds. So a stale page cannot
// confirm another replay.
func (r *Replay) Confirm(started int64, yes bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answer == nil || r.Status().Started.UnixNano() != started {
		return question.ErrClosed
	}
	r.answer(yes)
	return nil
}

// Job returns the latest job, to wait for or to stop.
func (r *Replay) Job() *job.Job[ReplayStatus] { return r.slot.Latest() }

// Status returns the latest replay as it is now.
func (r *Replay) Status() ReplayStatus {
	s, status := r.Job().Read()
	s.Status = status
	return s
}
