package workspace

import (
	"context"
	"errors"
	"sync"
	"time"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
)

// Replay is a browser's latest replay at one moment.
type Replay struct {
	Of, Against string // the ids of the recording and of the server's connection; "" if there has been none
	Label       string // the server's
	Ignore      []string
	Started     time.Time
	Running     bool
	Done, Total int
	Doing       string
	Confirm     []string        // the tools that wait for a yes or no
	Report      *finding.Report // never changed
	Err         error
}

type replayState struct {
	mu sync.Mutex
	Replay
	answer chan bool
	cancel context.CancelFunc
	done   chan struct{}
}

// Replay returns the latest replay.
func (w *Workspace) Replay() Replay {
	w.replay.mu.Lock()
	defer w.replay.mu.Unlock()
	return w.replay.Replay
}

func (w *Workspace) updateReplay(change func(*Replay)) {
	w.replay.mu.Lock()
	change(&w.replay.Replay)
	w.replay.mu.Unlock()
	w.Changed(Calls)
}

// StartReplay sends a recording's requests to the server of a connection, over a link of its own
// and with that connection's credentials. It waits a moment for the end, or for the question of
// whether to send the tools that are not read-only.
func (w *Workspace) StartReplay(ctx context.Context, of, against *Connection, ignore []string) error {
	ignored, err := replay.ParseIgnored(ignore)
	if err != nil {
		return err
	}
	recorded, err := recording.Read(w.Store.Entries(ctx, of.filter(store.Filter{})), "")
	if err != nil {
		return err
	}
	target, err := against.Prepare()
	if err != nil {
		return err
	}
	s := &w.replay
	s.mu.Lock()
	if s.Running {
		s.mu.Unlock()
		return errors.New("a replay is running: wait for it, or stop it")
	}
	running, cancel := context.WithCancel(context.Background())
	answer, done, asked := make(chan bool, 1), make(chan struct{}), make(chan struct{})
	s.Replay = Replay{Of: of.ID, Against: against.ID, Label: against.Status().Label, Ignore: ignore, Started: time.Now(), Running: true, Doing: "The handshake"}
	s.answer, s.cancel, s.done = answer, cancel, done
	s.mu.Unlock()

	opts := replay.Options{Ignored: ignored,
		Progress: func(done, total int, label string) {
			w.updateReplay(func(r *Replay) { r.Done, r.Total, r.Doing = done, total, label })
		},
		Confirm: func(names []string) (bool, error) {
			w.updateReplay(func(r *Replay) { r.Confirm = names })
			close(asked)
			select {
			case yes := <-answer:
				return yes, nil
			case <-running.Done():
				return false, running.Err()
			case <-time.After(w.Settings().Limits.QuestionTimeout):
				return false, errors.New("nobody confirmed the replay in time, so nothing was sent")
			}
		},
	}
	go func() {
		defer close(done)
		defer cancel()
		defer target.Close()
		report, err := replay.Run(running, recorded, target, opts)
		if running.Err() != nil {
			report, err = nil, errors.New("the replay was stopped")
		} else if report != nil && len(recorded.Others) > 0 {
			report.Notes = append(report.Notes, "The recording holds several servers. These are the requests to "+recorded.Server+".")
		}
		// The findings link to the exchanges.
		_ = w.Store.Flush(context.Background())
		w.updateReplay(func(r *Replay) { r.Running, r.Confirm, r.Report, r.Err = false, nil, report, err })
	}()
	awaitEither(ctx, done, asked)
	return nil
}

// jobPatience is how long a POST waits before it shows the page that follows the work live.
const jobPatience = time.Second

func awaitEither(ctx context.Context, a, b <-chan struct{}) {
	select {
	case <-a:
	case <-b:
	case <-time.After(jobPatience):
	case <-ctx.Done():
	}
}

// ConfirmReplay answers the question of the replay that began at a time, so that a stale page cannot
// confirm another.
func (w *Workspace) ConfirmReplay(ctx context.Context, started int64, yes bool) error {
	s := &w.replay
	s.mu.Lock()
	open, done := len(s.Confirm) > 0 && s.Started.UnixNano() == started, s.done
	if open {
		s.Confirm = nil
		s.answer <- yes
	}
	s.mu.Unlock()
	if !open {
		return ErrNoQuestion
	}
	awaitEither(ctx, done, nil)
	return nil
}

// StopReplay ends a running replay, and returns when its process is gone.
func (w *Workspace) StopReplay() {
	w.replay.mu.Lock()
	cancel, done := w.replay.cancel, w.replay.done
	w.replay.mu.Unlock()
	if cancel != nil {
		cancel()
		<-done
	}
}
