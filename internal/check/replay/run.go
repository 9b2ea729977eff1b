// Package replay sends the calls of a recording to a server again, and compares the replies.
package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

type Options struct {
	Ignored Ignored
	// Confirm is asked once, before any call is sent, whether to send those that may change
	// something: the tools that the live server does not mark read-only, and methods that MCP does
	// not define. If it is nil or says no, they are skipped. Its error ends the replay.
	Confirm func(names []string) (bool, error)
	// Progress is called for each call before it is sent. It may be nil.
	Progress func(done, total int, label string)
}

// CodeUnconfirmed is the code of the finding for a call that was skipped for lack of confirmation.
const CodeUnconfirmed = "replay-unconfirmed"

// CodeNothingSent is the code of the finding for a replay in which every call was skipped.
const CodeNothingSent = "replay-nothing-sent"

// ErrNoCalls is the error for a recording that holds nothing to send.
var ErrNoCalls = errors.New("the recording holds no request to send again: it has only handshakes, or requests that were refused")

// Run makes a fresh handshake with the server of conn, sends the recording's calls in order, and
// reports how each reply differs. The error is that of a connection that could not be made, or of
// ctx; a call that fails is a finding.
func Run(ctx context.Context, r *recording.Recording, conn *connect.Connection, opts Options) (*finding.Report, error) {
	if len(r.Calls) == 0 {
		return nil, ErrNoCalls
	}
	client, err := open(ctx, r, conn)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	client.AwaitRoots(ctx)
	run := &run{Options: opts, client: client, info: client.Info(), cursors: map[string]rawjson.Value{}}
	if err := run.confirm(ctx, r.Calls); err != nil {
		return nil, err
	}
	report := finding.NewReport(conn.Endpoint(), nil)
	report.Title, report.Revision, report.Transport = "Replay", run.info.ProtocolVersion, string(run.info.Transport)
	report.Notes = []string{"The requests were recorded with " + r.Server.String() + "."}
	if was := r.Handshake.Revision; was != "" && was != run.info.ProtocolVersion {
		report.Notes = append(report.Notes, fmt.Sprintf("The recording was made in revision %s.", was))
	}
	var found []finding.Finding
	for i, c := range r.Calls {
		if opts.Progress != nil {
			opts.Progress(i, len(r.Calls), c.Label())
		}
		found = append(found, run.send(ctx, i+1, c)...)
		if ctx.Err() != nil {
			return nil, transport.Interrupted(ctx)
		}
	}
	report.Add(append(found, run.judgeCoverage()...)...)
	report.Mask(conn.Scrub)
	report.Mask(r.Secrets.Text)
	return report, nil
}

// open connects with the recorded client's revision and capabilities. With others, a server may
// offer other tools and answer in another form.
func open(ctx context.Context, r *recording.Recording, conn *connect.Connection) (*mcp.Client, error) {
	h := r.Handshake
	answers := &answers{left: slices.Clone(r.Questions)}
	profile := conn.Profile()
	opts := connect.ClientOptions{Ask: answers.ask}
	if len(profile.Answers) == 0 {
		opts.Advertise = h.ClientCapabilities
	}
	roots := slices.IndexFunc(r.Questions, func(q *transcript.Question) bool { return q.Request.Method == mcp.MethodRoots && q.Answer.Exists() })
	if roots >= 0 {
		opts.Answers = map[string]rawjson.Value{mcp.MethodRoots: r.Questions[roots].Answer}
		maps.Copy(opts.Answers, profile.Answers)
	}
	_, known := revision.Lookup(h.Revision)
	if profile.Revision != "" || !known || h.Stateless {
		return conn.Open(ctx, opts)
	}
	pinned := opts
	pinned.Revision = h.Revision
	client, err := conn.Open(ctx, pinned)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused || transport.KindOf(err) == transport.Status {
		return conn.Open(ctx, opts)
	}
	return client, err
}

// answers gives the server's questions the recorded answers, each once.
type answers struct {
	mu   sync.Mutex
	left []*transcript.Question
}

func (a *answers) ask(_ context.Context, asked mcp.Question) (rawjson.Value, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.left, func(q *transcript.Question) bool {
		return q.Request.Method == asked.Method && transcript.BareParams(q.Request.Params).Equal(transcript.BareParams(asked.Params))
	})
	if i < 0 {
		i = slices.IndexFunc(a.left, func(q *transcript.Question) bool { return q.Request.Method == asked.Method })
	}
	if i < 0 {
		return nil, fmt.Errorf("%w: the recording has no answer to it", mcp.ErrRefused)
	}
	answer := a.left[i].Answer
	a.left = slices.Delete(a.left, i, i+1)
	if !answer.Exists() {
		return nil, mcp.ErrRefused
	}
	if meta := answer.Get("_meta"); meta.Exists() {
		answer = answer.With("_meta", without(meta, revision.MetaRelatedTask))
	}
	return answer, nil
}

type run struct {
	Options
	client      *mcp.Client
	info        mcp.Info
	unconfirmed []string
	cursors     map[string]rawjson.Value // from the recording's to the server's, which is absent where its list ended
	renames     []string                 // recorded and live ids, in turn

	sent, skipped []string // the methods of the requests so far
}

func (r *run) confirm(ctx context.Context, calls []*transcript.Call) error {
	var tools *mcp.List
	var names []string
	for _, c := range calls {
		if c.Method == transcript.MethodCallTool {
			if tools == nil {
				// Without the list no tool is known to be read-only.
				tools, _ = r.client.List(ctx, mcp.Tools)
			}
			if tool, _ := tools.Find(c.Subject()); tool.Hints().ReadOnly {
				continue
			}
		} else if onlyReads(c.Method) || r.skipReason(c) != "" {
			continue
		}
		if name := consentName(c); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	r.unconfirmed = names
	if len(names) == 0 || r.Confirm == nil {
		return nil
	}
	yes, err := r.Confirm(names)
	if yes {
		r.unconfirmed = nil
	}
	return err
}

func consentName(c *transcript.Call) string {
	if c.Method == transcript.MethodCallTool {
		return c.Subject()
	}
	return c.Method
}

func isList(method string) bool {
	return slices.ContainsFunc(mcp.Kinds(), func(kind mcp.Kind) bool { return kind.Method == method })
}

func onlyReads(method string) bool {
	return isList(method) || needsSession(method) || slices.Contains([]string{"resources/read", "prompts/get", "completion/complete"}, method)
}

// needsSession reports whether the stateless revisions lack a method.
func needsSession(method string) bool {
	return slices.Contains([]string{"ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}, method)
}

// skipReason says why a call cannot be sent again, or is "".
func (r *run) skipReason(c *transcript.Call) string {
	first := c.Exchanges[0]
	cursor, mapped := r.cursors[c.Method+c.Params.Get("cursor").String()]
	switch {
	case c.Method == transcript.MethodListen:
		return "A subscription has no reply to compare."
	case strings.HasPrefix(c.Method, "tasks/"):
		return "It is about the tasks of the recorded session."
	case r.info.Revision.Stateless && !transcript.IsStateless(first.Request) && needsSession(c.Method):
		return fmt.Sprintf("Revision %s does not have this method.", r.info.Revision.Name)
	case mapped && !cursor.Exists():
		return "The server's list ended before this page."
	case !c.Answered() && c.Last().Request.Method == "tasks/cancel", first.Ending().Outcome() == transcript.Cancelled:
		return "The recorded client cancelled it."
	}
	return ""
}

// CodeInvalidResult is the warning for a call whose outcome is transcript.InvalidResult.
const CodeInvalidResult = "replay-invalid-result"

const (
	maxDifferences = 20 // shown for one call
	shownValue     = 200
	minID          = 6 // a shorter one would be found in any text
)

func (r *run) send(ctx context.Context, number int, c *transcript.Call) []finding.Finding {
	base := finding.Finding{Subject: c.Subject()}
	verdict := func(status finding.Status, code, what, detail string) finding.Finding {
		f := base
		f.Status, f.Code, f.Title, f.Detail = status, code, fmt.Sprintf("Request %d, %s, %s.", number, c.Label(), what), detail
		return f
	}
	why := r.skipReason(c)
	switch {
	case c.Method == transcript.MethodListen:
		return []finding.Finding{verdict(finding.Skip, "replay-skipped", "was not sent", why)}
	case why != "":
		r.skipped = append(r.skipped, c.Method)
		return []finding.Finding{verdict(finding.Warn, "replay-skipped", "was not sent", why)}
	case !onlyReads(c.Method) && slices.Contains(r.unconfirmed, consentName(c)):
		r.skipped, base.Fix = append(r.skipped, c.Method), "Confirm it, or add --yes."
		return []finding.Finding{verdict(finding.Warn, CodeUnconfirmed, "was not sent", "It is not marked read-only, and was not confirmed.")}
	}
	r.sent = append(r.sent, c.Method)
	result, err := r.client.Do(transcript.WithCall(ctx, transcript.NewID()), r.request(c))
	base.Entries = result.Entries
	live := mcp.EndingOf(result, err)
	_, unanswered := errors.AsType[*mcp.UnansweredError](err)
	if next := c.Result.Get("nextCursor"); next.IsString() {
		r.cursors[c.Method+next.String()] = rawjson.Optional(result.Value.Get("nextCursor").Text())
	}
	switch {
	case !c.Answered() && (live.Answered() || unanswered):
		return []finding.Finding{verdict(finding.Skip, "replay-no-reply-recorded", "was sent but not compared", "The recording does not hold its reply.")}
	case !live.Answered():
		detail := "The reply has neither a result nor an error."
		// The excerpt of the server's output is left out, because a report may be shared.
		if failure, ok := errors.AsType[*transport.Error](err); ok {
			detail = failure.Message
		} else if err != nil {
			detail = err.Error()
		}
		what := "got no reply"
		if result.Outcome == transcript.NotAuthorized {
			what = "was not authorized"
		}
		return []finding.Finding{verdict(finding.Fail, "replay-failed", what, detail)}
	}
	var found []finding.Finding
	// The recording may have had the same result, so this is no difference.
	if i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.InvalidResult }); i >= 0 && result.Outcome == transcript.InvalidResult {
		cause := result.Findings[i]
		f := verdict(finding.Warn, CodeInvalidResult, "got an invalid result", cause.Title+"\n"+cause.Detail)
		f.Fix, f.Spec, f.Breaks = cause.Fix, cause.Spec, cause.Breaks
		found = append(found, f)
	}
	differences := r.compare(c, result, live)
	if len(differences) == 0 {
		return append(found, verdict(finding.Pass, "replay-same", "got the recorded reply", ""))
	}
	for _, d := range differences[:min(len(differences), maxDifferences)] {
		f := verdict(finding.Fail, "replay-differs", "differs at "+d.Pointer, "")
		f.Pointer = d.Pointer
		f.Expected, f.Found = finding.Contrast(d.Recorded, d.Live, shownValue)
		found = append(found, f)
	}
	if more := len(differences) - maxDifferences; more > 0 {
		found[len(found)-1].Notes = []string{fmt.Sprintf("This reply differs in %d more places.", more)}
	}
	return found
}

// judgeCoverage fails a replay that sent none of its calls. The lists that a client reads before a call do not count.
func (r *run) judgeCoverage() []finding.Finding {
	isCall := func(method string) bool { return !isList(method) && !needsSession(method) }
	if slices.ContainsFunc(r.sent, isCall) || len(r.sent) > 0 && !slices.ContainsFunc(r.skipped, isCall) {
		return nil
	}
	return []finding.Finding{{Code: CodeNothingSent, Status: finding.Fail, Title: "No call was sent.",
		Detail: "Every call of the recording was skipped, so the replay does not show whether the server still answers them in the same way."}}
}

// request keeps only the recording's custom members of _meta. The client adds MCP's own.
func (r *run) request(c *transcript.Call) mcp.Request {
	request := mcp.Request{Method: c.Method, Params: c.Params, AsTask: c.AsTask}
	if cursor := r.cursors[c.Method+c.Params.Get("cursor").String()]; cursor.Exists() {
		request.Params = c.Params.With("cursor", cursor)
	}
	for key, value := range c.Exchanges[0].Request.Params.Get("_meta").Members() {
		if key != "progressToken" && !strings.HasPrefix(key, "io.modelcontextprotocol/") {
			request.Meta = request.Meta.With(key, value)
		}
	}
	return request
}

func (r *run) compare(c *transcript.Call, result mcp.Result, live transcript.Ending) []Difference {
	first := c.Exchanges[0]
	r.noteRename(first.Session, r.client.Info().SessionID)
	if c.Task != nil && result.Task != nil {
		r.noteRename(c.Task.ID, result.Task.ID)
	}
	sameEra := transcript.IsStateless(first.Request) == r.info.Revision.Stateless
	comparison := comparison{ignored: r.Ignored, renames: r.renames}
	comparison.compareEndings(endingOf(c.Ending), endingOf(live), sameEra)
	return comparison.found
}

func (r *run) noteRename(recorded, live string) {
	if len(recorded) >= minID && live != "" && recorded != live && !slices.Contains(r.renames, recorded) {
		r.renames = append(r.renames, recorded, live)
	}
}
