package workspace

import (
	"context"
	"net/url"
	"reflect"
	"sync"
	"time"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/system/watch"
	"mcpscope/internal/target"
)

// Loop is the edit loop of one connection: it restarts the server and repeats the last call, when the user asks or
// a watched file is saved.
type Loop struct {
	c *Connection

	changing     sync.Mutex // one start or stop of a restart at a time
	choosingPath sync.Mutex // the same, for watching

	mu       sync.Mutex
	restart  *job.Job[Restart] // the latest
	watching *job.Job[Watching]
	last     repeated
	allowed  []string // the tools that may be repeated without a question
	answer   chan bool
	resume   func() // ends the pause of the restart that asks
	comeback *job.Job[struct{}]
	writes   watch.OwnWrites
	returns  watch.Comebacks
}

// repeated is a call to make again.
type repeated struct {
	id      string // of the call whose reply the next is compared with
	request mcp.Request
	typed   url.Values
}

// Stage is how far a restart has got.
type Stage string

const (
	Waiting  Stage = "waiting" // for an HTTP server to restart, or to come back
	Starting Stage = "starting"
	Asking   Stage = "asking" // whether to repeat a tool that may change something
	Calling  Stage = "calling"
)

// Restart is one round of the loop.
type Restart struct {
	job.Status
	Number int      // from 1
	Files  []string // that were saved; none if the user asked
	Stage  Stage
	Began  time.Time // when the connection that it made was started
	asked  time.Time // when it reached Asking

	Request mcp.Request // that it repeats; its Method is "" if it only restarts
	Typed   url.Values
	// Previous and Call are the ids of the call before and of the new one. Call is "" until that is made.
	Previous, Call string
	Err            error // why no call was made, unless that is the connection's own failure
	Destructive    bool  // the tool that it asks about says so
	Unseen         bool  // an HTTP server was not seen to restart after the save

	Compared bool
	Changes  []replay.Difference // from the previous reply
	Drift    []finding.Finding   // of what the server offers
}

// LoopStatus is a Loop at one moment.
type LoopStatus struct {
	Latest Restart // zero before the first
	Watching
	IsWatching     bool
	HasCall        bool // there is a last call to repeat
	AwaitsComeback bool // an HTTP server has gone away, and will be connected to when it is back
}

func (l *Loop) Status() LoopStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := LoopStatus{HasCall: l.last.request.Method != "", AwaitsComeback: l.comeback.Running()}
	latest, status := l.restart.Read()
	s.Latest, s.Latest.Status = latest, status
	s.Watching, status = l.watching.Read()
	s.IsWatching = status.Running
	return s
}

func (l *Loop) changed() { l.c.ws.Feed.Changed(feed.Calls) }

func (l *Loop) noteCall(call repeated) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = call
}

// Choose makes an earlier call the one to repeat.
func (l *Loop) Choose(ctx context.Context, id string) error {
	call, err := l.c.Call(ctx, id)
	if err == nil {
		l.noteCall(repeated{id, call.Request, call.Typed})
	}
	return err
}

// Repeat says what follows a restart.
type Repeat int

const (
	RepeatNothing Repeat = iota
	RepeatLast           // after a question, unless it is read-only
	// RepeatShown is for the call that the user is looking at. Only a tool that says it is destructive gets a question.
	RepeatShown
)

// Restart stops the restart that is under way, if any, and begins another. It returns at once.
func (l *Loop) Restart(repeat Repeat) *job.Job[Restart] {
	l.mu.Lock()
	l.writes.Reset()
	l.returns = 0
	l.mu.Unlock()
	return l.start(repeat, nil)
}

// noteTarget is told what the connection was and is. A yes holds only for the server as it was set up, and a call
// is not repeated on another server.
func (l *Loop) noteTarget(before, now target.Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if before.Endpoint() != now.Endpoint() {
		l.last = repeated{}
	}
	before.Transport = now.Transport // it may have been detected since
	if !reflect.DeepEqual(before, now) {
		l.allowed = nil
	}
}

func (l *Loop) start(repeat Repeat, files []string) *job.Job[Restart] {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.stopJobs()
	l.mu.Lock()
	defer l.mu.Unlock()
	before, _ := l.restart.Read()
	r := Restart{Number: before.Number + 1, Files: files, Stage: Starting}
	if repeat != RepeatNothing {
		r.Request, r.Typed, r.Previous = l.last.request, l.last.typed, l.last.id
	}
	l.answer = make(chan bool, 1)
	round := round{Loop: l, repeat: repeat, answer: l.answer}
	l.restart = job.Start(context.Background(), r, l.changed, round.run)
	return l.restart
}

func (l *Loop) stopJobs() {
	l.mu.Lock()
	restart, comeback := l.restart, l.comeback
	l.mu.Unlock()
	restart.Stop()
	comeback.Stop()
}

// Cancel stops waiting for the server. A connection that is being made goes on.
func (l *Loop) Cancel() {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.stopJobs()
}

// stop ends all that would connect again by itself.
func (l *Loop) stop() {
	l.StopWatching()
	l.Cancel()
}

// Answer says whether the restart with a number may repeat its tool. A yes holds for that tool from then on.
func (l *Loop) Answer(number int, yes bool) *job.Job[Restart] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r, _ := l.restart.Read(); r.Number == number && r.Stage == Asking && len(l.answer) == 0 {
		l.answer <- yes
		l.resume() // so that a Wait after the answer waits for the call
	}
	return l.restart
}
