package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// round is the work of one Restart.
type round struct {
	*Loop
	repeat Repeat
	answer <-chan bool
}

func (r round) run(ctx context.Context, j *job.Job[Restart]) {
	start, _ := j.Read()
	err := r.reconnect(ctx, j)
	if err != nil || ctx.Err() != nil || r.c.Status().State != Open {
		j.Update(func(s *Restart) { s.Err = unlessStopped(ctx, err) })
		return
	}
	if start.Request.Method != "" {
		err = r.call(ctx, j, start)
	}
	drift := r.drift(ctx)
	j.Update(func(s *Restart) { s.Err, s.Drift = unlessStopped(ctx, err), drift })
}

var errStopped = errors.New("the restart was stopped")

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errStopped
	}
	return err
}

// reconnect returns when the handshake has succeeded or failed. With an error, it was not tried.
func (r round) reconnect(ctx context.Context, j *job.Job[Restart]) error {
	start, _ := j.Read()
	if err := r.awaitServer(ctx, j); err != nil {
		return err
	}
	for tries := 1; ; tries++ {
		j.Update(func(s *Restart) { s.Stage = Starting })
		if conn := r.c.current(); conn != nil {
			conn.Hurry()
		}
		if err := r.c.Reconnect(r.c.Status().Profile); err != nil {
			return err
		}
		began := r.c.Status().Started
		j.Update(func(s *Restart) { s.Began = began })
		if tries == 1 {
			r.c.ws.History.AddDivider(r.c.ID, began, r.c.scrub(dividerText(start.Files, r.c.Status())))
		}
		if !r.triesAgain(ctx, j, r.c.Wait(ctx, forever), tries) {
			return nil
		}
	}
}

// forever leaves a wait to its context, and to the time-outs of what it waits for.
const forever = 24 * time.Hour

func dividerText(files []string, s Status) string {
	text := "Restarted"
	if s.Profile.Target.URL != "" {
		text = "Reconnected"
	}
	if len(files) > 0 {
		text += ": " + limit.Text(strings.Join(files, ", "), 100)
	}
	return text
}

func (r round) call(ctx context.Context, j *job.Job[Restart], start Restart) error {
	if err := r.permit(ctx, j, start.Request); err != nil {
		return err
	}
	// It is read first, since a new call can push it out of memory.
	previous, _ := r.c.Call(ctx, start.Previous) // it may have been cleared, and then nothing is compared
	call, err := r.c.startCall(ctx, start.Request, start.Typed)
	if err != nil {
		return err
	}
	j.Update(func(s *Restart) { s.Stage, s.Call = Calling, call.ID })
	defer context.AfterFunc(ctx, call.Stop)()
	call.Wait(ctx, forever)
	if call.Running() {
		// The server has a question for the user, whom a page that waits for this job must let see it.
		defer j.Pause()()
	}
	<-call.Done()
	before, now := endingOf(previous), endingOf(call.Status())
	if !now.Exists() {
		return nil // the call's own page says why
	}
	r.mu.Lock()
	if r.last.id == start.Previous {
		r.last.id = call.ID
	}
	r.mu.Unlock()
	if before.Exists() {
		changes := replay.WithoutCopies(replay.Changes(before, now))
		j.Update(func(s *Restart) { s.Compared, s.Changes = true, changes })
	}
	return nil
}

func endingOf(s calls.Status) rawjson.Value { return mcp.EndingOf(s.Result, s.Err).JSON() }

// listWait bounds the wait for lists that are only needed to say what changed.
const listWait = 2 * time.Second

// drift returns what has changed in the server's contract since the last connection that worked.
func (r round) drift(ctx context.Context) []finding.Finding {
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	lists := r.c.Status().Lists
	lists.Settle(ctx, mcp.Kinds()...)
	if drift := lists.Drift(); drift != nil {
		return drift.Findings
	}
	return nil
}

var errDeclined = errors.New("the call was not repeated, as you chose. The next restart asks again")

// permit returns nil if a request may be repeated. It asks the user if it must.
func (r round) permit(ctx context.Context, j *job.Job[Restart], request mcp.Request) error {
	name := request.Params.Get("name").Text()
	if request.Method != transcript.MethodCallTool {
		return nil
	}
	var hints mcp.Hints
	isListed := false // without the list, the tool may be the worst
	lists := r.c.Status().Lists
	lists.Settle(ctx, mcp.Tools)
	if list, err := lists.Get(ctx, mcp.Tools); err == nil && list != nil {
		tool, listed := list.Find(name)
		if !listed && slices.ContainsFunc(r.drift(ctx), func(f finding.Finding) bool { return f.Subject == name }) {
			return fmt.Errorf("the call was not repeated, because the server no longer lists the tool %q", name)
		}
		hints, isListed = tool.Hints(), true
	}
	r.mu.Lock()
	allowed := slices.Contains(r.allowed, name)
	r.mu.Unlock()
	destructive := hints.Destructive && hints.Declared
	if allowed || hints.ReadOnly || r.repeat == RepeatShown && isListed && !destructive {
		return nil
	}
	r.mu.Lock()
	j.Update(func(s *Restart) { s.Stage, s.asked, s.Destructive = Asking, time.Now(), destructive })
	r.resume = j.Pause()
	defer r.resume()
	r.mu.Unlock()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case yes := <-r.answer:
		if !yes {
			return errDeclined
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed = append(r.allowed, name)
	return nil
}
