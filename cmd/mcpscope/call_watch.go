package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/replay"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/cli/rerun"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/spool"
	"mcpscope/internal/wire/rawjson"
)

const (
	// supersededGrace is how long a process may take to end when the next one is due.
	supersededGrace = 100 * time.Millisecond
	// maxStderrLines is how much of a server's stderr one call shows.
	maxStderrLines = 200
)

// watchedCall is call --watch. Each round has a connection of its own, and ends the server's process.
type watchedCall struct {
	*app
	flags    *callFlags
	request  preparedRequest
	settings *config.Config
	profile  connect.Profile
	timeout  time.Duration
	sink     transcript.Sink // for --har, or nil
	known    redact.Secrets  // of all rounds

	// What the last round that got so far has seen.
	ending rawjson.Value
	tool   *contract.Contract
}

func (a *app) watchCall(ctx context.Context, f *callFlags, r mcp.Request) (err error) {
	if f.connection != "" {
		return errors.New("--watch starts the server again at each save, and a lasting connection is there to keep it: give --command, --url or --server")
	}
	a.notes().Release()
	w := &watchedCall{app: a, flags: f, request: preparedRequest{Request: r, split: present.ToolParts}}
	if err := w.load(ctx); err != nil {
		return err
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changes, err := rerun.Watch(watching, f.watch, []string{w.settings.DataDir, f.output, f.har})
	if err != nil {
		return flagged("--watch", err)
	}
	loop := &rerun.Loop{Tool: w.name(), Changes: changes, Lines: a.typedLines(), Yes: f.yes, Status: a.notes(), Call: w.round}
	if w.profile.Target.URL != "" {
		// Its requests only ask whether the server is there, so they are not recorded.
		probe, err := connect.ForCommandLine(w.settings).Prepare(w.profile, connect.Output{})
		if err != nil {
			return err
		}
		defer probe.Close()
		loop.Remote = &rerun.Remote{Dial: probe.Options().HTTP.DialHome, Handshake: func(ctx context.Context) error {
			client, err := probe.Open(ctx, connect.ClientOptions{Minimal: true, NoStream: true})
			if err == nil {
				client.Close()
			}
			return err
		}}
	}
	recorded := spool.New(w.settings.Limits)
	defer recorded.Close()
	if f.har != "" {
		w.sink = recorded
	}
	err = loop.Run(ctx)
	switch {
	case errors.Is(err, errStdoutClosed):
		err = nil
	case ctx.Err() != nil:
		a.notes().LineOpen() // after the terminal's ^C
		err = silentExit(exitInterrupted)
	}
	return a.saveHAR(&f.targetFlags, recorded, &w.known, err)
}

var errStdoutClosed = errors.New("nobody reads the results")

func (w *watchedCall) name() string { return w.request.Params.Get("name").Text() }

// load checks the flags, and asks for the server's inputs, once for all rounds.
func (w *watchedCall) load(ctx context.Context) (err error) {
	f := w.flags
	if err := w.applyFlags(ctx, &f.requestFlags, &w.request); err != nil {
		return err
	}
	w.request.out.endLine = true
	w.settings, err = w.app.settings(nil)
	if err != nil {
		return err
	}
	w.profile, err = w.app.profile(&f.targetFlags, w.settings)
	if err != nil {
		return err
	}
	if f.timeout != "" {
		w.timeout, err = config.ParseDuration(f.timeout)
		if err != nil {
			return flagged("--timeout", err)
		}
	}
	return checkWritable("--har", f.har)
}

// typedLines gives each line that is typed, or is nil without a terminal. A read cannot be interrupted, so its
// goroutine ends with the program.
func (a *app) typedLines() <-chan string {
	keyboard := a.keyboard()
	if keyboard == nil {
		return nil
	}
	lines := make(chan string)
	go func() {
		defer close(lines)
		for typed := bufio.NewScanner(keyboard); typed.Scan(); {
			lines <- typed.Text()
		}
	}()
	return lines
}

// round makes one call. A failure of the server is written, and is no error.
func (w *watchedCall) round(ctx context.Context, round *rerun.Round) (fatal error) {
	// Ending the context with the round keeps a later save from signalling a process that is long gone.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.notes().Forget()
	if strings.HasPrefix(w.flags.args, "@") && !round.IsFirst() {
		w.readArgumentsAgain(ctx)
	}
	run := &oneShot{ctx: ctx, settings: new(*w.settings)}
	if w.timeout > 0 {
		defer run.setTimeout(w.timeout)()
	}
	run.conn, fatal = w.prepare(run.ctx, run.settings, &w.flags.targetFlags, w.profile, w.sink)
	if fatal != nil {
		return fatal
	}
	defer func() {
		run.conn.Close()
		w.known.AddAll(run.conn.Options().Recorder.Secrets())
	}()
	var seen observed
	err := w.call(run, round, &seen)
	w.notes().EndProgress()
	switch {
	case seen.refusal != nil && !errors.Is(seen.refusal, rerun.ErrWithheld):
		return seen.refusal
	case run.stdoutClosed:
		return errStdoutClosed
	case ctx.Err() != nil && !seen.ending.Exists():
		return nil
	case w.isAway(err):
		round.Away()
		w.sayAway(round, err)
	case err != nil && seen.refusal == nil:
		w.notes().Findings(run.conn.Findings()...)
		w.reportFailure("mcpscope", 0, explainRefusal(run.ctx, run.conn, err))
	}
	w.compare(seen)
	return nil
}

// readArgumentsAgain keeps the earlier arguments if the file is broken, as it may be while it is edited.
func (w *watchedCall) readArgumentsAgain(ctx context.Context) {
	if !isRegularFile(strings.TrimPrefix(w.flags.args, "@")) {
		return // a pipe can be read only once
	}
	arguments, err := w.readObject(ctx, "--args", w.flags.args)
	if err != nil {
		w.notes().Warn("%v; the earlier arguments are sent", err)
		return
	}
	w.request.Params = mcp.CallTool(w.name(), arguments).Params
}

func (w *watchedCall) isAway(err error) bool {
	return w.profile.Target.URL != "" && transport.IsAway(err)
}

func (w *watchedCall) sayAway(round *rerun.Round, err error) {
	if round.IsFirst() {
		w.notes().Error("mcpscope", err)
	} else if failure, ok := errors.AsType[*transport.Error](err); ok {
		w.status("%s", failure.Message)
	}
	w.status("Waiting for the server to answer again.")
}

// observed is what one round has seen of the tool.
type observed struct {
	refusal error // why the call was not permitted
	tool    *contract.Contract
	ending  rawjson.Value
}

func (w *watchedCall) call(run *oneShot, round *rerun.Round, seen *observed) (err error) {
	attempt := w.attempt(run, &w.flags.targetFlags, w.request.named)
	attempt.Options.OnProcess = func(process *transport.Stdio) {
		context.AfterFunc(run.ctx, func() {
			if errors.Is(context.Cause(run.ctx), rerun.ErrSuperseded) {
				process.Abort(supersededGrace)
			}
		})
	}
	var calling atomic.Bool
	attempt.Options.OnEvent = w.withStderr(attempt.Options.OnEvent, &calling)
	run.client, err = w.open(run.ctx, attempt)
	if err != nil {
		return err
	}
	w.notes().EndProgress()
	run.client.AwaitRoots(run.ctx)

	request := w.request
	request.send = func(run *oneShot, r mcp.Request) (mcp.Result, error) {
		result, err := w.callTool(run, r, w.flags, func(tool mcp.Item, listed bool) error {
			seen.tool = contractOf(tool, listed)
			seen.refusal = round.Permit(tool.Hints().ReadOnly)
			calling.Store(true)
			return seen.refusal
		})
		round.Answered(result.Sent != nil)
		if round.FollowsSave() {
			w.notes().Restarted(slices.Concat(run.conn.Findings(), result.Findings))
		}
		seen.ending = mcp.EndingOf(result, err).JSON()
		return result, err
	}
	err = w.sendAndWrite(run, request)
	if w.isAway(err) {
		return err
	}
	return doctor.Explain(run.ctx, cause.Failure{Attempt: attempt, Err: err, Client: run.client, Request: run.request, Result: run.result})
}

// open leaves an HTTP server that is away undiagnosed, since that is what a reload looks like.
func (w *watchedCall) open(ctx context.Context, attempt cause.Attempt) (*mcp.Client, error) {
	if w.profile.Target.URL == "" {
		return doctor.Open(ctx, attempt)
	}
	client, err := attempt.Conn.Open(ctx, attempt.Options)
	if w.isAway(err) {
		return nil, err
	}
	return client, doctor.Explain(ctx, cause.Failure{Attempt: attempt, Err: err})
}

// withStderr also shows what the server writes to stderr from the call on. Its banner at each start would be noise.
func (w *watchedCall) withStderr(next func(mcp.Event), calling *atomic.Bool) func(mcp.Event) {
	var lines atomic.Int64
	return func(e mcp.Event) {
		next(e)
		if e.Kind != mcp.Stderr || !calling.Load() || w.flags.debug {
			return
		}
		switch n := lines.Add(1); {
		case n <= maxStderrLines:
			e.Text = terminal.StripANSI(e.Text)
			w.notes().Event(e)
		case n == maxStderrLines+1:
			w.notes().Warn("only the first %d lines of stderr are shown; --debug shows all", maxStderrLines)
		}
	}
}

// contractOf returns a contract with only this tool, or with none.
func contractOf(tool mcp.Item, listed bool) *contract.Contract {
	c := &contract.Contract{}
	for _, kind := range mcp.Kinds() {
		list := contract.List{Kind: kind}
		if kind == mcp.Tools && listed {
			list.Items = []mcp.Item{tool}
		}
		c.Lists = append(c.Lists, list)
	}
	return c
}

// compare writes what has changed since the last round that saw the same thing.
func (w *watchedCall) compare(seen observed) {
	if seen.ending.Exists() {
		if w.ending.Exists() {
			w.notes().ResultChanges(replay.Changes(w.ending, seen.ending))
		}
		w.ending = seen.ending
	}
	if seen.tool != nil {
		if w.tool != nil {
			w.notes().ToolChanges(contract.Diff(w.tool, seen.tool))
		}
		w.tool = seen.tool
	}
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
