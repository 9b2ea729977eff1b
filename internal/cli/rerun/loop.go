// Package rerun decides when call --watch makes its call again: after a save, on Enter, and when an HTTP server is back.
package rerun

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/system/watch"
)

// ErrSuperseded is the cause with which a round's context ends when the next round is due.
var ErrSuperseded = errors.New("the call is made again")

// Loop makes a call in rounds, one at a time.
type Loop struct {
	Tool    string
	Changes <-chan watch.Change
	// Lines are those typed at the terminal. It is nil without one.
	Lines <-chan string
	// Yes allows repeating a tool that is not read-only.
	Yes    bool
	Status *present.Status
	// Call makes one round and writes its outcome. It returns when the server's process is gone. Its error ends the loop.
	Call func(context.Context, *Round) error
	// Remote is nil for a server that Call starts.
	Remote *Remote

	round    *Round // the latest
	own      watch.OwnWrites
	called   bool // a round has sent the call
	readOnly bool // as the server last listed the tool
	declined bool
	reminded bool // of Enter, since the last round
	returns  watch.Comebacks
}

const firstCall = "first call"

// trigger is the reason for a round.
type trigger struct {
	text   string
	byHand bool
	saved  bool
}

// Run returns when ctx ends, with nil, or with the error that ends the loop.
func (l *Loop) Run(ctx context.Context) error {
	next := trigger{text: firstCall, byHand: true}
	for number := 1; ; number++ {
		l.Status.Divider(fmt.Sprintf("%s · #%d · %s", time.Now().Format(time.TimeOnly), number, next.text))
		l.start(ctx, next)
		var err error
		next, err = l.await(ctx, number == 1)
		// A call that a save has interrupted may have been the first.
		for l.finish(); err == nil && ctx.Err() == nil && !l.allows(ctx, next); {
			next, err = l.await(ctx, false)
		}
		if err == nil {
			err = l.round.err
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func (l *Loop) start(ctx context.Context, why trigger) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &Round{began: time.Now(), why: why, allowed: l.Yes, canAsk: l.Lines != nil, tool: l.Tool, remote: l.Remote,
		cancel: cancel, done: make(chan struct{}), back: make(chan time.Time, 1), stopped: make(chan struct{})}
	r.allowed = r.allowed || why.byHand && r.canAsk || !l.called && r.canAsk
	l.round, l.reminded = r, false
	go r.run(ctx, l.Call, l.Status)
}

// finish stops the round if it still runs, and takes note of what it has learnt.
func (l *Loop) finish() {
	l.round.cancel(ErrSuperseded)
	<-l.round.stopped
	l.learn()
}

func (l *Loop) learn() {
	l.called = l.called || l.round.sent
	if l.round.sent || l.round.withheld {
		l.readOnly = l.round.readOnly
	}
}

// await returns the reason for the next round.
func (l *Loop) await(ctx context.Context, first bool) (trigger, error) {
	r := l.round
	for {
		done := r.done
		if r.reported {
			done = nil
		}
		select {
		case <-ctx.Done():
			return trigger{}, nil
		case <-done:
			r.reported = true
			l.learn()
			if r.err != nil || ctx.Err() != nil {
				return trigger{}, r.err
			}
			// It asks now, while the user still looks at the terminal.
			if err := l.askOnce(ctx); err != nil {
				return trigger{}, err
			}
			if r.withheld {
				return trigger{text: l.Tool + " is no longer read-only"}, nil
			}
			if first {
				l.Status.Hint("%s", l.keys())
			}
		case _, open := <-l.Lines:
			if open {
				l.own.Reset()
				l.returns = 0
				return trigger{text: "Enter", byHand: true}, nil
			}
			l.Lines = nil
		case change := <-l.Changes:
			if files := l.saved(change); len(files) > 0 {
				l.returns = 0
				return trigger{text: list(files) + " changed", saved: true}, nil
			}
		case gone := <-r.back:
			if l.mayReturn(gone) {
				return trigger{text: "the server is back"}, nil
			}
		}
	}
}

func (l *Loop) keys() string {
	if l.Lines == nil {
		return "Waiting for a save. Ctrl-C ends."
	}
	return "Waiting for a save. Enter calls again, and Ctrl-C ends."
}

// saved returns the files of a change that call for a new round.
func (l *Loop) saved(change watch.Change) []string {
	if change.Err != nil {
		l.Status.Warn("%v", change.Err)
	}
	if change.At.Before(l.round.began) {
		return nil // this round has them already
	}
	files, blamed := l.own.Filter(change, l.round.phaseAt(change.At))
	if len(blamed) > 0 {
		l.Status.Warn("%s changed with one call after another, so the server seems to write there. From now on such a change "+
			"does not count. To leave it out, list it in .gitignore or watch a smaller folder.", list(blamed))
	}
	return files
}

func (l *Loop) mayReturn(gone time.Time) bool {
	err := l.returns.Add(gone.Sub(*l.round.ended.Load()))
	if err != nil {
		l.Status.Warn("%v", err)
	}
	return err == nil
}

// allows reports whether a round may begin for this reason.
func (l *Loop) allows(ctx context.Context, why trigger) bool {
	if why.byHand || !l.needsConsent() {
		return true
	}
	if err := l.askOnce(ctx); err != nil {
		l.round.err = err
		return true // and Run ends
	}
	if !l.Yes && !l.reminded && ctx.Err() == nil {
		l.reminded = true
		l.Status.Say("%s. Press Enter to call %s again.", why.text, l.Tool)
	}
	return l.Yes
}

func (l *Loop) needsConsent() bool { return l.called && !l.readOnly && !l.Yes }

func (l *Loop) askOnce(ctx context.Context) error {
	if !l.needsConsent() || l.declined {
		return nil
	}
	if l.Lines == nil {
		return errNoTerminal(l.Tool)
	}
	l.Status.Prompt("%s is not marked read-only, so it may change something. Call it again on each save? [y/N] ", l.Tool)
	select {
	case <-ctx.Done():
	case answer := <-l.Lines:
		answer = strings.ToLower(strings.TrimSpace(answer))
		l.Yes = answer == "y" || answer == "yes"
		l.declined = !l.Yes
	}
	return nil
}

func errNoTerminal(tool string) error {
	return fmt.Errorf("--watch: %s is not marked read-only, and there is no terminal to ask on. To call it again on each save, add --yes", tool)
}

// list names the first few files.
func list(files []string) string {
	const most = 3
	if len(files) <= most {
		return strings.Join(files, ", ")
	}
	return strings.Join(files[:most], ", ") + " and more"
}
