// Package local names the root causes of a server that is a process: why it does not start, and what is wrong on its stdio.
package local

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// Open starts the process and makes the handshake. If it finds why a process stays silent, it gives up
// early, with a *cause.Error.
func Open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	var experimented atomic.Bool
	client, err := openWatched(ctx, a, &experimented)
	if experimented.Load() && transport.KindOf(err) == transport.Exited {
		// Some servers end when a second one starts, or when that has taken their port or their lock.
		a.Progress.Say("Starting the process again, with no second one beside it")
		return openWatched(ctx, a, &experimented)
	}
	return client, err
}

// openWatched starts no second process if experimented is set.
func openWatched(ctx context.Context, a cause.Attempt, experimented *atomic.Bool) (*mcp.Client, error) {
	alone := experimented.Load()
	var latest atomic.Pointer[transport.Stdio]
	options := a.Options
	options.OnProcess = func(stdio *transport.Stdio) {
		latest.Store(stdio)
		if a.Options.OnProcess != nil {
			a.Options.OnProcess(stdio)
		}
	}
	client, err := cause.OpenWatched(ctx, a.Conn, options, func(ctx context.Context) (f finding.Finding, found bool) {
		w := &watcher{}
		for !found && transport.Sleep(ctx, watchInterval) {
			stdio := latest.Load()
			if stdio != w.stdio {
				w = &watcher{Attempt: a, stdio: stdio, began: time.Now(), experimented: experimented, tried: alone, searched: map[string]time.Time{}}
			}
			if stdio != nil {
				f, found = w.look(ctx)
			}
		}
		return f, found
	})
	// The failure of a reply that cannot be read does not have the other lines.
	if failure, ok := errors.AsType[*transport.Error](err); ok && failure.Process == nil && latest.Load() != nil {
		failure.Process = latest.Load().Observe()
	}
	return client, err
}

// Explain returns the root cause of a failure, in the handshake or later. If ctx has ended, it makes no experiment.
func Explain(ctx context.Context, f cause.Failure) finding.Finding {
	failure := f.Transport()
	seen := failure.Process
	if seen == nil && f.Client != nil {
		seen = f.Client.Conn().(*transport.Stdio).Observe()
	}
	if seen == nil {
		return f.NotKnown()
	}
	v := observed(seen, failure.Entries)
	root, found := v.explainFraming()
	switch {
	case found:
	case failure.Kind == transport.NotStarted:
		root, found = v.explainNotStarted(failure.Err)
	case failure.Kind == transport.Exited && v.exit != nil:
		return explainExitLive(ctx, f, v)
	case failure.Kind == transport.Timeout:
		root, found = v.explainTimeout(ctx, f.Client == nil, failure.Message)
		if !found && f.Client != nil {
			root, found = explainReaders(f.Client.Conn().(*transport.Stdio))
		}
	}
	if found {
		return root
	}
	root = f.NotKnown()
	if root.Excerpt == "" {
		root.Excerpt = v.lastWords()
	}
	return root
}

// explainExitLive adds an experiment to explainExit: a server that wants headers often fails on a line without them.
func explainExitLive(ctx context.Context, f cause.Failure, v *evidence) finding.Finding {
	root := v.explainExit(ctx)
	if root.Code == neverServes.Code && ctx.Err() == nil {
		return tryWithoutLinks(ctx, f.Attempt, v, root)
	}
	unexplained := root.Code == exited.Code || root.Code == crashed.Code
	if !unexplained || v.replies > 0 || v.inputUnread || ctx.Err() != nil {
		return root
	}
	better, found := cause.TryCapabilities(ctx, f.Attempt, cause.StartWait)
	if !found {
		better, found = tryFraming(ctx, f.Attempt, replyWait)
	}
	if !found {
		return root
	}
	better.Entries, better.Excerpt = root.Entries, root.Excerpt
	return better
}

// explainTimeout takes a process that still runs when the time for a reply is up.
func (v *evidence) explainTimeout(ctx context.Context, inHandshake bool, said string) (finding.Finding, bool) {
	if f, found := v.explainMisplacedReply(); found {
		return f, true
	}
	if f, found := v.explainQuestion(true, true); found || !inHandshake {
		return f, found
	}
	if f, found := v.explainAnnouncedHTTP(); found {
		return f, true
	}
	if f, found := v.explainOutput(ctx, v.stderr[max(0, len(v.stderr)-shownLines):]); found && f.Code != crashed.Code {
		f.Detail = "It runs, but does not answer the handshake. A guess, from its last lines:"
		return f, true
	}
	f := inputUnread.Finding(v.entries, "%s", said)
	f.Excerpt, f.Remedy.Choice = v.lastWords(), finding.ChooseTimeout
	return f, v.inputUnread
}

// Codex gives a server this long to start, by default. Other clients allow 30 or 60 seconds.
const shortestStartTimeout = 10 * time.Second

// Vary finds the faults that the two requests of our handshake get past. processes are those that it has started.
func Vary(ctx context.Context, a cause.Attempt, client *mcp.Client, processes []*transport.Stdio) (found []finding.Finding) {
	info := client.Info()
	if info.Took > shortestStartTimeout {
		found = append(found, startSlow.Finding(info.Entries, "The handshake took %s. By default Codex waits for 10 seconds, Claude Code for 30, and most others for 60.", info.Took.Round(time.Second)))
	}
	// The handshake that worked began with the last process that got the probe.
	var first *transport.Observation
	restarted := false
	for i, p := range processes {
		if seen := p.Observe(); len(seen.Sent) > 0 && seen.Sent[0].Method == transcript.MethodDiscover {
			first, restarted = seen, i < len(processes)-1
		}
	}
	if first == nil || first.Sent[0].Answered || info.Revision.Stateless {
		return found
	}
	if restarted {
		f := probeKills.Finding(info.Entries, "mcpscope started it again, and began with initialize. A client that begins with server/discover and does not start it again fails.")
		f.Excerpt = observed(first, nil).lastWords()
		return append(found, f)
	}
	if f, lost := tryFirstMessage(ctx, a, info.Took); lost {
		f.Entries, f.Excerpt = info.Entries, lastLines(plain(append(first.Stderr.Lines, first.Stderr.Rest)))
		for _, line := range plain(slices.Concat(first.Stray.Lines, first.Stderr.Lines, []string{first.Stderr.Rest})) {
			if question, asks := questionIn(line); asks {
				f = askedAndAnswered(info.Entries, question)
			}
		}
		return append(found, f)
	}
	return found
}

// Read returns the root cause that the entries of one process show, oldest first. It starts nothing. failed
// is the request that ended badly, or nil.
func Read(entries []*transcript.Entry, failed *transcript.Entry) (root finding.Finding, found bool) {
	ctx, v := context.Background(), recorded(entries, failed)
	unanswered := failed != nil && failed.Reply() == nil
	notStarted := slices.IndexFunc(entries, func(e *transcript.Entry) bool {
		return e.Failure != nil && e.Failure.Kind == string(transport.NotStarted)
	})
	root, found = v.explainFraming()
	switch {
	case found:
	case notStarted >= 0:
		root, found = v.explainCommand()
		if !found {
			root, found = NotExecutable.Finding(v.entries, "%s", entries[notStarted].Failure.Message), true
		}
	case v.exitedUnasked:
		root, found = v.explainExit(ctx), true
	case v.exit != nil && v.exit.Signal == "" && (v.exit.Code != 0 && (unanswered || v.replies == 0) || unanswered && v.replies == 0 && !v.InputEnded):
		// Clients end a server with a signal or by closing its stdin, so other ends show nothing.
		root, found = v.explainExit(ctx), true
	case unanswered:
		v.stderrRest = lastLines(v.stderr[max(0, len(v.stderr)-1):])
		root, found = v.explainTimeout(ctx, v.replies == 0, "")
	}
	if found {
		return root, true
	}
	var findings []finding.Finding
	for _, e := range entries {
		findings = append(findings, e.Findings...)
	}
	return Tolerated(findings)
}
