// Package load calls one tool many times, and reports how quickly and how well the server answered. It uses the
// same client as every other command, so each reply is judged. No call is sent twice.
package load

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/memory"
	"mcpscope/internal/transcript"
)

// Options say what a run calls, and whom it tells.
type Options struct {
	Plan
	Tool string
	// Arguments are used in turn. With none, each call has an empty object.
	Arguments []Arguments
	// Confirm is asked before a tool that is not marked read-only is called. Its error ends the run.
	Confirm func(tool string) error
	// Progress, unless nil, is told a few times a second how far the run is.
	Progress func(Progress)
	// OnEvent, unless nil, is as in mcp.Options, for all connections.
	OnEvent func(mcp.Event)
	// RecordAll gives the connection's sink every call, and not only the samples.
	RecordAll bool
}

// Progress is a run at one moment.
type Progress struct {
	Doing   string // set while no calls are being made
	Figures        // of the calls that have ended
	Open    int    // the calls that have not
	// Done is the share of the plan that is done, from 0 to 1.
	Done float64
}

const progressEvery = 250 * time.Millisecond

// run is one load test.
type run struct {
	Options
	conn     *connect.Connection
	sessions []*session
	tally    *tally
	samples  samples
	replies  replyWatch
	echoes   *echoWatch

	stopSending context.CancelFunc
	loss        atomic.Pointer[loss] // the first
	endedAt     func() time.Time     // when the run's context ended
}

// Run opens clients of conn, makes the calls and returns the report. The caller closes conn. Ending ctx stops the
// run, which then reports what it has seen. With an error, no call was made.
func Run(ctx context.Context, conn *connect.Connection, opts Options) (*Report, error) {
	if len(opts.Arguments) == 0 {
		opts.Arguments = []Arguments{{}}
	}
	if opts.Progress == nil {
		opts.Progress = func(Progress) {}
	}
	recorder := conn.Options().Recorder
	r := &run{Options: opts, conn: conn, echoes: newEchoWatch(opts.Arguments),
		samples: samples{secrets: recorder.Secrets(), counts: map[string]int{}}, replies: replyWatch{unawaited: map[replyID]int{}}}
	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	r.stopSending = stopSending
	if err := r.openAll(ctx); err != nil {
		return nil, err
	}
	mismatch := r.checkArguments()

	conn.SetSampling(!opts.RecordAll)
	figures := r.measure(ctx, sending)
	conn.SetSampling(false)
	return r.report(ctx, figures, mismatch), nil
}

// measure makes the calls. They begin until sending ends, and are cancelled when ctx ends.
func (r *run) measure(ctx, sending context.Context) Figures {
	defer memory.Burst()()
	r.tally, r.endedAt = newTally(time.Now(), r.Rate), sync.OnceValue(time.Now)
	defer context.AfterFunc(ctx, func() { r.endedAt() })()
	stopProgress := r.followProgress()
	calling := transport.UnderLoad(ctx)
	notSent := schedule{Plan: r.Plan, start: r.tally.start, call: func(t turn) { r.call(calling, t) }}.run(sending)
	stopProgress()

	r.tally.addUnsent(notSent, r.Plan)
	end := r.tally.lastEnd
	if r.Rate > 0 && sending.Err() == nil {
		// The last call stands for the time until the next one would be due. Without that, the throughput would be above the rate.
		end = later(end, r.tally.start.Add(cmp.Or(r.Duration, r.due(r.Requests))))
	}
	if ctx.Err() != nil {
		end = later(end, r.endedAt())
	}
	return r.figures(later(end, notSent.until))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *run) figures(until time.Time) Figures {
	f := r.tally.figures(until)
	f.Tool, f.Rate, f.Connections = r.Tool, r.Rate, r.Connections
	return f
}

// followProgress reports the progress until stop is called.
func (r *run) followProgress() (stop func()) {
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for {
			r.Progress(r.progress())
			select {
			case <-ticker.C:
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}

func (r *run) progress() Progress {
	p := Progress{Figures: r.figures(time.Now()), Open: r.tally.openCalls()}
	if r.Duration > 0 {
		p.Done = min(p.Seconds/r.Duration.Seconds(), 1)
	}
	if r.Requests > 0 {
		p.Done = max(p.Done, float64(p.Requests)/float64(r.Requests))
	}
	return p
}

func (r *run) call(ctx context.Context, t turn) {
	s, which := r.sessions[t.connection], t.index%len(r.Arguments)
	call := endedCall{turn: t, line: r.Arguments[which].Line}
	request := mcp.CallTool(r.Tool, r.Arguments[which].Value)
	request.Timeout = r.CallTimeout
	ctx, call.exchanges = transcript.WithSample(ctx)

	r.tally.begin(t)
	call.result, call.err = s.client.CallListed(ctx, request, s.tool)
	if call.result.Reply != nil && s.transport == transcript.HTTP && isMisplaced(&call.result) {
		call.err = errMisplaced
	}
	call.ending = ending{outcome: outcomeOf(call.result, call.err), at: time.Now()}
	// Telling the server that a call was given up takes time that is not the call's.
	switch kind := transport.KindOf(call.err); {
	case kind == transport.Timeout && !call.result.TimedOut.IsZero():
		call.at = call.result.TimedOut
	case kind == transport.Timeout && ctx.Err() != nil:
		call.at = later(r.endedAt(), t.due)
	case kind == transport.Cancelled && ctx.Err() != nil:
		call.ending = ending{outcome: transcript.Cancelled, at: later(r.endedAt(), t.due), interrupted: true}
	}
	r.tally.end(t, call.ending)

	r.noteLoss(s, call.err)
	r.samples.offer(string(call.outcome), &call)
	if r.replies.noteCall(&call) {
		r.samples.offer(KindMisdirected, &call)
	}
	if call.outcome == transcript.OK && r.echoes.note(which, call.result.Value) {
		r.samples.offer(KindMixed, &call)
	}
}

// outcomeOf never counts a call as ok that its caller could not use.
func outcomeOf(result mcp.Result, err error) transcript.Outcome {
	if result.Outcome == "" || result.Outcome == transcript.Pending || result.Outcome == transcript.OK && err != nil {
		return transcript.Failed
	}
	return result.Outcome
}

func (r *run) say(doing string) { r.Progress(Progress{Doing: doing}) }
