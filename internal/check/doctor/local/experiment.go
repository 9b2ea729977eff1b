package local

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/process"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// replyWait is how long a process that has read a request in an experiment is given to answer it.
const replyWait = time.Second

// floodPings have replies that fill the usual output buffers, which hold up to 64 KiB.
const (
	floodPings = 2500
	floodBytes = 70 << 10
)

// experiment is a second process. The first is left alone, since it may be healthy and only slow.
type experiment struct {
	*transport.RawProcess
	ctx       context.Context
	startTook time.Duration // of the first process
}

// startExperiment starts a process and sends it a text. The caller closes it.
func startExperiment(ctx context.Context, a cause.Attempt, startTook time.Duration, first string) (e experiment, started bool) {
	raw, err := a.Conn.StartRaw(a.Options)
	if err != nil {
		return e, false
	}
	raw.Send(first)
	return experiment{raw, ctx, startTook}, true
}

func initializeLine() string { return mcp.PlainInitialize().Raw.String() + "\n" }

// answered reports whether the output has the result of mcp.PlainInitialize.
func (e experiment) answered() bool { return strings.Contains(e.Output(), `"protocolVersion"`) }

// wait reports whether the answer comes within a time, which runs from when the process has read its input.
func (e experiment) wait(timeout time.Duration) bool {
	if !process.SeesUnread {
		timeout += e.startTook
	}
	latest := time.Now().Add(2*e.startTook + timeout)
	for deadline := time.Now().Add(timeout); !e.answered() && time.Now().Before(deadline) && transport.Sleep(e.ctx, lookInterval); {
		select {
		case <-e.Ended():
			return e.answered()
		default:
		}
		if e.HasUnreadInput() && time.Now().Before(latest) {
			deadline = time.Now().Add(timeout)
		}
	}
	return e.answered()
}

// tryFraming sends the handshake with a Content-Length header.
func tryFraming(ctx context.Context, a cause.Attempt, startTook time.Duration) (f finding.Finding, found bool) {
	a.Progress.Say("Trying a second process, with a Content-Length header")
	request := mcp.PlainInitialize().Raw
	e, started := startExperiment(ctx, a, startTook, fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(request), request))
	if !started {
		return f, false
	}
	defer e.Close()
	// A server that reads lines answers too, when its input ends. So the input stays open.
	if !e.wait(replyWait) {
		return f, false
	}
	return lspFraming.Finding(nil, "A request on one line got no reply. A second process answered the same request when it came with a Content-Length header."), true
}

// answerTime says when a process answers the handshake.
type answerTime int

const (
	answersNever answerTime = iota
	answersAtOnce
	answersLate   // it is only slow
	answersForced // only after much more input, or after the end of stdin
)

// tryBuffering sends the handshake, then much more, and then closes stdin. The finding belongs to answersForced.
func tryBuffering(ctx context.Context, a cause.Attempt, startTook time.Duration) (f finding.Finding, when answerTime) {
	a.Progress.Say("Trying a second process, to see whether its output is buffered")
	e, started := startExperiment(ctx, a, startTook, initializeLine())
	if !started {
		return f, answersNever
	}
	if e.wait(replyWait) {
		e.Close()
		return f, answersAtOnce
	}
	began := time.Now()
	f, forced := e.forceOut()
	forcing := time.Since(began)
	e.Close()
	switch {
	case !forced:
		return f, answersNever
	case answersUnforced(ctx, a, startTook, 2*replyWait+forcing):
		return f, answersLate // the reply came then by chance
	}
	return f, answersForced
}

// answersUnforced reports whether a process that gets only the handshake answers within a time.
func answersUnforced(ctx context.Context, a cause.Attempt, startTook, timeout time.Duration) bool {
	a.Progress.Say("Trying a third process, which is given more time")
	e, started := startExperiment(ctx, a, startTook, initializeLine())
	if !started {
		return false
	}
	defer e.Close()
	return e.wait(timeout)
}

// forceOut reports whether the reply to the handshake comes after many more requests, or after the end of stdin.
func (e experiment) forceOut() (f finding.Finding, found bool) {
	const silent = "The handshake got no reply. In a second process, "
	var pings strings.Builder
	for id := range int64(floodPings) {
		pings.WriteString(jsonrpc.NewRequest(rawjson.Int(id+2), "ping", nil).Raw.String() + "\n")
	}
	written := e.Send(pings.String())
	if e.wait(replyWait / 2) {
		return buffered.Finding(nil, silent+"it came out only when enough further replies had filled the buffer."), true
	}
	select {
	case <-written:
	default:
		return f, false // it has stopped reading
	}
	e.EndInput(0)
	if !e.wait(replyWait) {
		return f, false
	}
	e.EndInput(replyWait / 2)
	if len(e.Output()) > floodBytes {
		return readsToEnd.Finding(nil, silent+"all replies came out when stdin was closed, and there were more than a buffer holds."), true
	}
	f = buffered.Finding(nil, silent+"it came out when stdin was closed.")
	f.Fix += " If the server does flush, it reads all of stdin first: read one line at a time."
	return f, true
}

// trySilent makes the experiments for a process that has read the handshake, and does not answer it.
func trySilent(ctx context.Context, a cause.Attempt, startTook time.Duration) (finding.Finding, bool) {
	f, when := tryBuffering(ctx, a, startTook)
	switch {
	case ctx.Err() != nil || when == answersLate:
		return f, false
	case when == answersForced:
		return f, true
	case when == answersNever:
		return tryFraming(ctx, a, startTook)
	}
	// A plain handshake is answered. Either the first start was slow for once, or it is something in ours.
	wait := 2*replyWait + 2*startTook
	if _, works := a.Works(ctx, wait, func(*connect.ClientOptions) {}); works {
		return f, false
	}
	if info, works := a.Works(ctx, wait, func(o *connect.ClientOptions) { o.HandshakeFirst = true }); works {
		f = probeKills.Finding(nil, "After server/discover it answers nothing, not even initialize. A process that gets initialize first works.")
		f.Status, f.Title = finding.Fail, "The server stops answering when its first request is server/discover."
		f.Remedy = finding.Remedy{Choice: finding.ChooseRevision, Value: info.ProtocolVersion}
		return f, true
	}
	return cause.TryCapabilities(ctx, a, wait)
}

// tryWithoutLinks takes a program that ends by itself. Scripts that ask whether they are the main module often fail to
// see that through a symbolic link, which is how npm installs them.
func tryWithoutLinks(ctx context.Context, a cause.Attempt, v *evidence, root finding.Finding) finding.Finding {
	direct := *cmp.Or(a.Options.Process, new(a.Conn.Options().Target))
	direct.Command = slices.Clone(v.command)
	at, link := 0, v.Program
	if script := v.fileArgument(); script != "" {
		at, link = slices.Index(v.command, script), v.path(script)
	}
	file, err := filepath.EvalSymlinks(link)
	if err != nil || file == link || v.Shebang == "" && at == 0 {
		return root
	}
	a.Progress.Say("Starting the file that the link leads to")
	direct.Command[at] = file
	if _, works := a.Works(ctx, cause.StartWait, func(o *connect.ClientOptions) { o.Process = &direct }); works {
		root.Title = "The script does not start its server when it is run through a symbolic link."
		root.Detail += " It serves when it is started as " + file + "."
		root.Fix, root.Remedy = "Where the script asks whether it is the main module, compare real paths. Until then, start the file itself.", commandRemedy(direct.Command)
	}
	return root
}

// tryFirstMessage reports whether a process ignores initialize as its first line, and answers it as its second.
func tryFirstMessage(ctx context.Context, a cause.Attempt, startTook time.Duration) (f finding.Finding, lost bool) {
	a.Progress.Say("Trying a second process, with initialize as its first message")
	e, started := startExperiment(ctx, a, startTook, initializeLine())
	if !started {
		return f, false
	}
	defer e.Close()
	if e.wait(replyWait + startTook) {
		return f, false
	}
	request := mcp.PlainInitialize()
	e.Send(jsonrpc.NewRequest(rawjson.String("second"), request.Method, request.Params).Raw.String() + "\n")
	lost = e.wait(replyWait+startTook) && strings.Count(e.Output(), `"protocolVersion"`) == 1 && strings.Contains(e.Output(), `"second"`)
	return firstLost.Finding(nil, "initialize got no reply as the first line, and was answered as the second. mcpscope got past that because it sends a probe first."), lost
}
