package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/spool"
)

// oneShot is what a command needs to talk to its target once.
type oneShot struct {
	ctx      context.Context // ends with --timeout
	settings *config.Config
	conn     *connect.Connection
	client   *mcp.Client // set by withClient
	// The request that the command is about and its result, once it has been sent.
	request      mcp.Request
	result       mcp.Result
	stdoutClosed bool // by its reader, while the result was written
}

// targetRunner calls do with a connection to a command's target, and closes it afterwards.
type targetRunner func(ctx context.Context, f *targetFlags, do func(*oneShot) error) error

// withTarget is the targetRunner for the target that the flags name.
func (a *app) withTarget(ctx context.Context, f *targetFlags, do func(*oneShot) error) error {
	settings, err := a.settings(nil)
	if err != nil {
		return err
	}
	p, err := a.profile(f, settings)
	if err != nil {
		return err
	}
	return a.withProfile(&oneShot{ctx: ctx, settings: settings}, f, p, nil, do)
}

// withProfile calls do with a connection, under --timeout and --har.
func (a *app) withProfile(run *oneShot, f *targetFlags, p connect.Profile, sink transcript.Sink, do func(*oneShot) error) error {
	return a.withTimeoutAndHAR(run, f, sink, func(sink transcript.Sink) (err error) {
		run.conn, err = a.prepare(run.ctx, run.settings, f, p, sink)
		if err != nil {
			return err
		}
		err = do(run)
		// The end of the session belongs in --har.
		run.conn.Close()
		return a.explain(run.ctx, run.conn, err)
	})
}

// withTimeoutAndHAR applies --timeout, and calls do with the sink for --har, or else the given one. Once do has set
// run.conn, --har is saved even if do fails.
func (a *app) withTimeoutAndHAR(run *oneShot, f *targetFlags, sink transcript.Sink, do func(transcript.Sink) error) error {
	cancel, err := run.applyTimeout(f)
	if err != nil {
		return err
	}
	defer cancel()
	if err := checkWritable("--har", f.har); err != nil {
		return err
	}
	recorded := spool.New(run.settings.Limits)
	defer recorded.Close()
	if f.har != "" {
		sink = recorded
	}
	err = do(sink)
	if run.conn == nil {
		return err
	}
	return a.saveHAR(f, recorded, run.conn.Options().Recorder.Secrets(), err)
}

// saveHAR saves --har, if it was given. It returns the run's own error, or else its own.
func (a *app) saveHAR(f *targetFlags, recorded *spool.Spool, known *redact.Secrets, err error) error {
	if f.har == "" {
		return err
	}
	export := &transcript.Export{Mask: f.maskMessages, Known: known}
	saveErr := har.Save(f.har, recorded.Entries(), export)
	if cause := recorded.Err(); cause != nil {
		a.notes().Warn("--har: the later traffic is missing: %v", cause)
	}
	a.notes().Exported(f.har, export, "add --mask-messages")
	if saveErr != nil {
		// It is printed here, since the run's own error may be one that prints nothing.
		a.notes().Error("mcpscope", fmt.Errorf("--har: %w", saveErr))
		return cmp.Or(err, shown(exitUsage, "--har was not saved"))
	}
	return err
}

// applyTimeout applies --timeout, if it was given.
func (r *oneShot) applyTimeout(f *targetFlags) (context.CancelFunc, error) {
	if f.timeout == "" {
		return func() {}, nil
	}
	timeout, err := config.ParseDuration(f.timeout)
	if err != nil {
		return nil, fmt.Errorf("--timeout: %w", err)
	}
	return r.setTimeout(timeout), nil
}

// setTimeout ends the whole run after timeout, and raises the limits that would end it sooner.
func (r *oneShot) setTimeout(timeout time.Duration) context.CancelFunc {
	limits := &r.settings.Limits
	limits.RequestTimeout, limits.StartTimeout = timeout+time.Second, timeout+time.Second
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeoutCause(r.ctx, timeout, &transport.Error{Kind: transport.Timeout, Slow: true,
		Message: fmt.Sprintf("The server had not answered when the time-out of %s ran out.", timeout),
		Fix:     "If it is just slow, raise --timeout. To see how far it got, add --debug."})
	return cancel
}

// prepare returns a connection that writes to sink, which may be nil, and prints what --debug asks for.
func (a *app) prepare(ctx context.Context, settings *config.Config, f *targetFlags, p connect.Profile, sink transcript.Sink) (*connect.Connection, error) {
	out := a.output(f, sink)
	if f.connection != "" && !f.separate {
		return a.useLasting(ctx, settings, p, out)
	}
	if f.connection != "" {
		a.beside(p, &out)
	}
	conn, err := connect.ForCommandLine(settings).Prepare(p, out)
	if err != nil {
		return nil, err
	}
	a.maskSecretsOf(conn)
	if conn.Account() != nil {
		a.attachTerminal(conn.Account())
	}
	return conn, nil
}

func (a *app) output(f *targetFlags, sink transcript.Sink) connect.Output {
	out := connect.Output{Sink: sink, Inspector: conformance.NewInspector()}
	if f.debug {
		wire := present.NewWire(a.notes())
		out.Sink, out.Stderr = wire, wire.Stderr
		if sink != nil {
			out.Sink = transcript.Sinks{sink, wire}
		}
	}
	return out
}

func (a *app) maskSecretsOf(conn *connect.Connection) {
	a.notes().Mask(conn.Scrub)
	// A command with several servers masks the secrets of each in the traffic of all.
	conn.Options().Recorder.Secrets().AddAll(&a.secrets)
	a.secrets.AddAll(conn.Options().Recorder.Secrets())
}

// explain adds the next step to an error of a connection.
func (a *app) explain(ctx context.Context, conn *connect.Connection, err error) error {
	err = explainRefusal(ctx, conn, err)
	if conn.Lasting() != nil {
		return a.keeper.Explain(conn.Lasting(), err)
	}
	return err
}

// withClient is withTarget with an open client, whose findings and server's log go to stderr.
func (a *app) withClient(ctx context.Context, f *targetFlags, do func(*oneShot) error) error {
	return a.withClientAs(ctx, f, clients.Selection{}, do)
}

// withClientAs is withClient in the kind of revision that the named clients would choose.
func (a *app) withClientAs(ctx context.Context, f *targetFlags, named clients.Selection, do func(*oneShot) error) error {
	return a.withTarget(ctx, f, func(run *oneShot) (err error) {
		defer func() {
			a.notes().Findings(run.conn.Findings()...)
			if err == nil {
				a.pointToDoctor(run.conn.Findings())
			}
		}()
		defer a.notes().EndProgress()
		attempt := a.attempt(run, f, named)
		run.client, err = doctor.Open(run.ctx, attempt)
		if err != nil {
			return err
		}
		a.notes().EndProgress()
		run.client.AwaitRoots(run.ctx)
		err = do(run)
		return doctor.Explain(run.ctx, cause.Failure{Attempt: attempt, Err: err, Client: run.client, Request: run.request, Result: run.result})
	})
}

// attempt says how a command opens its client.
func (a *app) attempt(run *oneShot, f *targetFlags, named clients.Selection) cause.Attempt {
	printLog := a.logPrinter(f)
	onEvent := func(e mcp.Event) {
		if e.Kind == mcp.Declined {
			a.notes().Warn("the server sent %s. %s", e.Message.Method, e.Text)
		}
		printLog(e)
	}
	return cause.Attempt{Conn: run.conn, Progress: a.notes().Doing,
		Options: connect.ClientOptions{Decline: true, OnEvent: onEvent, HandshakeFirst: named.NeedsHandshake()}}
}

// logPrinter returns the receiver of events that prints our own remarks, and the log messages which --log-level asks for.
func (a *app) logPrinter(f *targetFlags) func(mcp.Event) {
	return func(e mcp.Event) {
		switch {
		case e.Kind == mcp.Noted:
			a.status("%s", e.Text)
		case e.Kind == mcp.Notified && f.logLevel != "" && e.Message.Method == "notifications/message":
			a.notes().Event(e)
		}
	}
}
