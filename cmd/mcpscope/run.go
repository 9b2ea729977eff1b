package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/config"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/profile"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
)

// oneShot is what a command needs to talk to its target once.
type oneShot struct {
	ctx      context.Context // ends with --timeout
	settings *config.Config
	profile  profile.Profile
	options  mcp.Options     // for mcp.Connect
	account  *signin.Account // nil for a process
}

// withTarget prepares a run against the target that the flags name, calls do, and saves --har
// whatever came of it.
func (a *app) withTarget(ctx context.Context, f *targetFlags, do func(*oneShot) error) error {
	settings, err := a.settings(nil)
	if err != nil {
		return err
	}
	run := &oneShot{ctx: ctx, settings: settings}
	var sink transcript.Sink
	if a.lent != nil && !f.given() {
		run.profile, sink = a.lent.profile, a.lent.sink
	} else if run.profile, err = a.profile(f, settings); err != nil {
		return err
	}
	if f.timeout != "" {
		timeout, err := config.ParseDuration(f.timeout)
		if err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
		defer run.bound(timeout)()
	}

	if err := checkWritable("--har", f.har); err != nil {
		return err
	}
	memory := &transcript.Memory{}
	if f.har != "" {
		sink = memory
	}
	if err := a.prepare(run, f, sink); err != nil {
		return err
	}
	if run.options.HTTP != nil {
		defer run.options.HTTP.Close()
	}
	run.options.Decline = true

	err = run.explainRefusal(do(run))
	if f.har != "" {
		if failed := har.Save(f.har, memory.Entries()); failed != nil {
			// It is said here, since the run's own error may be one that prints nothing.
			a.notes().Error("mcpscope", fmt.Errorf("--har: %w", failed))
			return cmp.Or[error](err, &exitError{code: exitUsage})
		}
	}
	return err
}

// prepare fills in a run's options from its profile. The REPL's connections are prepared here too.
func (a *app) prepare(run *oneShot, f *targetFlags, sink transcript.Sink) (err error) {
	sink, wire := a.debugSink(f, sink)
	recorder := transcript.NewRecorder(sink, transcript.RecorderOptions{Connection: transcript.NewID(), Inspector: conformance.Inspector{}})
	if run.options, err = run.profile.Options(run.settings, recorder, false); err != nil {
		return err
	}
	a.notes().Mask(recorder.Scrub)
	a.useStoredToken(run)
	run.options.OnEvent = func(e mcp.Event) {
		if e.Kind == mcp.Stderr && wire != nil {
			wire.Stderr(recorder.Scrub(e.Text))
		}
	}
	return nil
}

// bound ends the whole run after timeout, and lifts the limits that would end it sooner.
func (r *oneShot) bound(timeout time.Duration) context.CancelFunc {
	limits := &r.settings.Limits
	limits.RequestTimeout, limits.StartTimeout = timeout+time.Second, timeout+time.Second
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeoutCause(r.ctx, timeout, &transport.Error{Kind: transport.Timeout, Slow: true,
		Message: fmt.Sprintf("The server had not answered when the time-out of %s ran out.", timeout),
		Fix:     "If it is just slow, raise --timeout. To see how far it got, add --debug."})
	return cancel
}
