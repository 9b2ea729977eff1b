package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor/access"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/check/doctor/remote"
	"mcpscope/internal/check/doctor/setup"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Options choose what a walk does. With the zero value it stops after the lists.
type Options struct {
	// Clients must work: what breaks one of them is a root cause.
	Clients clients.Selection
	// Tool is called with Arguments, unless it is "".
	Tool      string
	Arguments rawjson.Value
	SignIn    access.SignIn // nil signs nobody in
	Progress  cause.Progress
	// Unasked says that a warning has led to the walk, and not the user. It then tries only the session.
	Unasked bool
}

// walk is one run of the doctor.
type walk struct {
	Options
	*record
	attempt cause.Attempt
	client  *mcp.Client
	lists   map[mcp.Kind]conformance.Listed
	survey  *conformance.Survey
	// launches are the ways in which the clients start a process. If there is only one, the walk uses it.
	launches []setup.Launch
	// processes are those that the handshake has started.
	processes []*transport.Stdio
	varied    bool // more requests were sent than a client would send
}

// Walk takes each step until one is broken, with clients of its own. It always returns a report. If ctx is
// cancelled, that is Stopped.
func Walk(ctx context.Context, conn *connect.Connection, opts Options) *finding.Report {
	w := &walk{Options: opts, record: newRecord(conn.Endpoint(), opts.Clients), lists: map[mcp.Kind]conformance.Listed{},
		attempt: cause.Attempt{Conn: conn, Progress: opts.Progress, Patient: true,
			Options: connect.ClientOptions{Decline: true, Advertise: usualCapabilities(conn), Repairs: mcp.NoResending, HandshakeFirst: opts.Clients.NeedsHandshake()}}}
	w.attempt.Options.OnProcess = func(p *transport.Stdio) { w.processes = append(w.processes, p) }
	ctx = transcript.WithCall(ctx, "")
	for _, step := range []func(context.Context) bool{w.readConfig, w.open, w.varyProcess, w.list, w.varyRemote, w.judge, w.call, w.startAsOthers} {
		if !step(ctx) {
			break
		}
	}
	if w.client != nil {
		w.client.Close()
	}
	w.report.Stopped = errors.Is(ctx.Err(), context.Canceled)
	var assessment conformance.Assessment
	if w.survey != nil {
		assessment = w.survey.AssessFor(w.Tool)
	}
	w.conclude(assessment.Clients)
	w.report.Mask(conn.Scrub)
	return w.report
}

// usualCapabilities are announced by most current clients, and need no user: each question is declined.
func usualCapabilities(conn *connect.Connection) rawjson.Value {
	if p := conn.Profile(); p.As != nil || len(p.Answers)+len(p.Roots)+len(p.Without) > 0 {
		return nil
	}
	_, all := mcp.Introduction()
	return rawjson.Object(rawjson.M("elicitation", all.Get("elicitation")))
}

// note adds findings as the user may see them, and reports whether the walk can go on.
func (w *walk) note(step string, findings ...finding.Finding) bool {
	for _, f := range findings {
		w.add(step, forUser(w.attempt.Conn, f))
	}
	return !w.broken()
}

// fail diagnoses an error in a step.
func (w *walk) fail(ctx context.Context, step string, f cause.Failure) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	f.Attempt, f.Client = w.attempt, w.client
	for _, found := range diagnose(ctx, f) {
		if len(w.launches) == 1 && w.client == nil {
			found = forUser(w.attempt.Conn, w.launches[0].Explain(ctx, w.attempt, found))
		}
		if w.varied && f.Transport().Status == http.StatusTooManyRequests {
			found.Status, found.Detail = finding.Warn, found.Detail+"\nThe doctor's own experiments came before it, and may have used up the limit. Try the call on its own."
		}
		w.add(step, found)
	}
}

func (w *walk) readConfig(context.Context) bool {
	profile, file := w.attempt.Conn.Profile(), ""
	t := profile.Target
	w.skipOthers(t.URL == "")
	if t.Name == "" {
		w.skip(cause.Config, "The server is not from a config file.")
	} else {
		w.pass(cause.Config, "The entry %q was read.", t.Name)
		file = profile.ServerFile
	}
	if w.attempt.Conn.Restricted() {
		return true
	}
	if t.URL == "" {
		w.launches = setup.Launches(t, file, w.Clients)
	}
	if len(w.launches) == 1 {
		w.attempt.Options.Process = &w.launches[0].Target
	}
	return file == "" || w.note(cause.Config, setup.Entry(file, t.Name, w.Clients)...)
}

// open takes the steps from start to connect, which one handshake proves.
func (w *walk) open(ctx context.Context) bool {
	first := cause.Reach
	if isProcess(w.attempt.Conn) {
		first = cause.Start
		w.Progress.Say("Starting the process")
	} else {
		w.Progress.Say("Connecting")
	}
	client, err := open(ctx, w.attempt)
	if w.SignIn != nil && first == cause.Reach && (err == nil || transport.KindOf(err) == transport.Unauthorized) {
		if client != nil {
			client.Close()
		}
		if !w.note(cause.Authorize, inStep(cause.Authorize, access.Login(ctx, w.attempt, w.SignIn))...) {
			return false
		}
		client, err = open(ctx, w.attempt)
	}
	if err != nil {
		w.fail(ctx, first, cause.Failure{Err: err})
		return false
	}
	w.client = client
	info := client.Info()
	w.report.Revision, w.report.Transport = info.Revision.Name, string(info.Transport)
	w.passOpening(first == cause.Start)
	if len(w.launches) == 1 {
		w.pass(cause.Start, "%s", w.launches[0])
	}
	w.pass(cause.Connect, "%s", describeHandshake(info))
	return true
}

func describeHandshake(info mcp.Info) string {
	text := fmt.Sprintf("It took %s, in revision %s.", info.Took.Round(time.Millisecond), info.ProtocolVersion)
	if info.Name() == "" {
		return text
	}
	return fmt.Sprintf("%s The server calls itself %q.", text, transcript.Excerpt([]byte(info.Name())))
}

// varyProcess looks for the faults that one handshake of ours gets past.
func (w *walk) varyProcess(ctx context.Context) bool {
	return !isProcess(w.attempt.Conn) || w.note(cause.Start, local.Vary(ctx, w.attempt, w.client, w.processes)...) && w.noteTolerated(cause.Connect)
}

// varyRemote does the same for a URL. It comes after the lists, since its requests may use up a rate limit.
func (w *walk) varyRemote(ctx context.Context) bool {
	if isProcess(w.attempt.Conn) {
		return true
	}
	ctx, w.varied = transcript.WithPurpose(ctx, transcript.Check), true
	if w.Unasked {
		return w.note(cause.Reach, remote.VarySession(ctx, w.attempt, w.client)...)
	}
	return w.note(cause.Authorize, inStep(cause.Authorize, access.Accepted(ctx, w.attempt))...) &&
		w.note(cause.Reach, remote.Vary(ctx, w.attempt, w.client)...)
}

// startAsOthers comes last, since some servers allow only one process at a time.
func (w *walk) startAsOthers(ctx context.Context) bool {
	conn := w.attempt.Conn
	if !isProcess(conn) || conn.Restricted() || len(w.launches) == 1 {
		return true
	}
	w.client.Close()
	for _, launch := range w.launches {
		if root, failed := launch.Try(ctx, w.attempt); failed {
			w.note(cause.Start, root)
		}
	}
	return w.note(cause.Start, setup.Foresee(conn.Profile().Target, w.Clients)...)
}

func (w *walk) noteTolerated(step string) bool {
	if root, found := local.Tolerated(w.attempt.Conn.Findings()); found {
		return w.note(step, root)
	}
	return true
}

func (w *walk) list(ctx context.Context) bool {
	var counts []string
	w.client.AwaitRoots(ctx)
	for _, kind := range mcp.Kinds() {
		// Some servers have tools and do not declare them.
		declared := w.client.Info().Offers(kind.Capability)
		if !declared && kind != mcp.Tools {
			continue
		}
		w.Progress.Say("Listing the %s", kind.Noun)
		began := time.Now()
		var list *mcp.List
		err := w.watched(ctx, kind.Method, func(ctx context.Context) (err error) {
			list, err = w.client.List(ctx, kind)
			return err
		})
		if err != nil && declared && (kind == mcp.Tools || !mcp.IsMethodNotFound(err)) {
			w.fail(ctx, cause.List, cause.Failure{Err: err, Request: mcp.Request{Method: kind.Method}, Result: mcp.Result{Entries: list.Entries, Took: time.Since(began)}})
			return false
		}
		if declared || err == nil {
			w.lists[kind] = conformance.Listed{List: list, Err: err}
		}
		if len(list.Items) > 0 || kind == mcp.Tools {
			counts = append(counts, english.Plural(len(list.Items), strings.TrimSuffix(kind.Noun, "s"), ""))
		}
	}
	w.pass(cause.List, "It offers %s.", english.WordSeries(counts, "and"))
	return w.noteTolerated(cause.List)
}

// judge asks what other clients would make of the server.
func (w *walk) judge(ctx context.Context) bool {
	if root, found := tryIDZero(transcript.WithPurpose(ctx, transcript.Check), w.client); found {
		return w.note(cause.Connect, root)
	}
	w.Progress.Say("Judging it as other clients do")
	w.survey = conformance.SurveyClient(ctx, w.attempt.Conn, w.client, w.lists)
	return w.noteAssessment(cause.List)
}

// noteAssessment adds what the conformance rules have found so far. latest is the step that was just taken.
func (w *walk) noteAssessment(latest string) bool {
	for _, f := range w.survey.AssessFor(w.Tool).Notable {
		w.addJudged(latest, f)
	}
	return !w.broken()
}

func (w *walk) call(ctx context.Context) bool {
	if w.Tool == "" {
		w.skip(cause.Call, "No tool was named, so none was called.")
		return true
	}
	tools := w.lists[mcp.Tools].List
	if tools == nil {
		tools = &mcp.List{}
	}
	tool, listed := tools.Find(w.Tool)
	if !listed {
		return w.note(cause.Call, explainUnlisted(w.Tool, tools))
	}
	w.Progress.Say("Calling %s", w.Tool)
	request := mcp.CallTool(w.Tool, w.Arguments)
	var result mcp.Result
	err := w.watched(ctx, request.Method, func(ctx context.Context) (err error) {
		result, err = w.client.Do(transcript.WithCall(ctx, transcript.NewID()), request)
		return err
	})
	invalid, isInvalid := explainArguments(tool, request.Params.Get("arguments"), result, w.attempt.Conn.Options().Limits)
	switch {
	case isInvalid && (result.IsError() || result.Outcome == transcript.RPCError):
		return w.note(cause.Call, invalid)
	case err != nil:
		w.fail(ctx, cause.Call, cause.Failure{Err: err, Request: request, Result: result})
		return false
	case result.IsError():
		return w.note(cause.Call, explainToolError(w.Tool, result.Value, result.Entries))
	}
	w.pass(cause.Call, "%s gave its result in %s.", w.Tool, result.Took.Round(time.Millisecond))
	return w.note(cause.Call, remote.AfterCall(w.client, result)...) && w.noteTolerated(cause.Call) && w.noteAssessment(cause.Call)
}
