// Package apps is the host of MCP Apps. The page's script only carries messages between the app's frame and a Run,
// which answers, records and judges them.
package apps

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"sync"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// State is where a run is in its life.
type State string

const (
	Refused      State = "not run"  // a fault of its resource keeps hosts from running it
	Starting     State = "starting" // ui/initialize has not come
	Initializing State = "initializing"
	Running      State = "running"
	Stopping     State = "stopping" // ui/resource-teardown has no answer yet
	Stopped      State = "stopped"
)

// Ended reports whether the app's frame is gone.
func (s State) Ended() bool { return s == Refused || s == Stopped }

// Server is the connection that an app belongs to. An app reaches no other.
type Server interface {
	// Tools returns those that the server lists, or nil.
	Tools(ctx context.Context) *mcp.List
	IsOpen() bool
	Start(ctx context.Context, request mcp.Request) (*calls.Call, error)
}

// Delivery is how an app is told about its call.
type Delivery string

const (
	AsItHappened Delivery = ""
	Streamed     Delivery = "streamed"  // the arguments come in parts first, as from a model
	Cancelled    Delivery = "cancelled" // a cancellation comes in place of the result
)

// Site is the origins of a run: of the console's page, of the frame in it, and of the app in that.
type Site struct{ Console, Frame, App string }

// IsShared reports whether all apps have this origin, so that none may keep it.
func (s Site) IsShared() bool { return s.App == s.Frame }

// Options say what a run shows, and how.
type Options struct {
	Tool     mcp.Item
	Call     calls.Status
	Pending  *calls.Call // the same call, if it is still running
	Read     conformance.AppRead
	Stored   bool // the resource is from the transcript
	Delivery Delivery
	Context  Context
	// Sensitive grants the permissions that are sensitive too.
	Sensitive bool
	// ReachesConsole tells the sources of a policy that must be left out.
	ReachesConsole func(app.Source) bool
	// SiteOf says where the app with a URI runs.
	SiteOf func(uri string) Site

	Server   Server
	Trust    *Trust
	Recorder transcript.AppRecorder // its Run and URI are set here
	Changed  func()
}

// Run is one start of an app, in one page. It is safe for concurrent use.
type Run struct {
	ID string
	// Ticket is the secret with which the sandbox asks for the app's HTML.
	Ticket string

	opts   Options
	site   Site
	limits limit.Limits
	ctx    context.Context // ends when the run has stopped
	cancel context.CancelFunc

	mu       sync.Mutex
	status   Status
	document *conformance.AppDocument // nil once the run has ended
	context  Context                  // as the page last told it
	told     rawjson.Value            // the host context as the app knows it
	modes    []Mode                   // that the app has declared; nil if it has not
	budget   budget
	requests []*request // the app's that have no reply yet
	teardown *transcript.AppDraft
	lastTurn chan struct{} // see inTurn
	// stopDelivery is set from the app's initialization until it has been told how its call ended.
	stopDelivery context.CancelFunc
	// leftModeAt is when the user last took the app back into the page. If it then asks to leave at once, it is keptInline.
	leftModeAt time.Time
	keptInline bool
	outbox     outbox
	seen       observations
}

// Start judges the app's resource, and returns a run that waits for the app.
func Start(opts Options) *Run {
	r := &Run{ID: transcript.NewID(), Ticket: rand.Text(), opts: opts, limits: opts.Read.Limits, context: opts.Context, budget: newBudget(opts.Read.Limits)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.opts.Recorder.Run, r.opts.Recorder.URI = r.ID, opts.Read.URI
	r.site = opts.SiteOf(opts.Read.URI)
	// These hold the HTML a second time, and the request that started the run.
	r.opts.Read, r.opts.SiteOf = conformance.AppRead{}, nil
	r.outbox.changed = make(chan struct{})
	r.status = Status{State: Starting, Mode: Inline, Height: -1, Stored: opts.Stored, AsksAlways: opts.Trust.asksAlways(), ReadEntries: opts.Read.Result.Entries}

	r.mu.Lock()
	defer r.unlock()
	document, found := conformance.JudgeAppResource(opts.Read)
	found = append(conformance.JudgeAppTool(opts.Tool, nil), found...)
	if document == nil {
		r.status.State = Refused
		r.cancel()
	} else {
		found = append(found, r.prepare(document)...)
	}
	r.report(rawjson.Object(rawjson.M("uri", rawjson.String(opts.Read.URI))), found...)
	return r
}

// ProbeScript runs in every app, and reports to its Run. It is at the root of the app's origin.
const ProbeScript = "app-probe.js"

// prepare decides what the app may do.
func (r *Run) prepare(d *conformance.AppDocument) (found []finding.Finding) {
	kept, removed := d.Policy.Without(r.opts.ReachesConsole)
	for _, field := range app.Fields() {
		for _, text := range removed.Texts(field) {
			found = append(found, conformance.AppFault(conformance.AppPolicyReachesConsole, text, "With %q in %s, the app could send requests to this console.", text, field))
		}
	}
	r.document = &conformance.AppDocument{HTML: app.WithScript(d.HTML, "/"+ProbeScript), Policy: kept}
	r.status.Policy, r.status.Size = kept, len(d.HTML)
	for _, p := range d.Permissions() {
		if p.Sensitive && !r.opts.Sensitive {
			r.status.Withheld = append(r.status.Withheld, p)
		} else {
			r.status.Granted = append(r.status.Granted, p)
		}
	}
	return found
}

// unlock releases the run after a change.
func (r *Run) unlock() {
	r.outbox.signal()
	r.mu.Unlock()
	r.opts.Changed()
}

// after runs a step under the lock, unless the run has ended by then.
func (r *Run) after(delay time.Duration, step func()) *time.Timer {
	return time.AfterFunc(delay, func() { r.ifAlive(step) })
}

func (r *Run) ifAlive(step func()) {
	r.mu.Lock()
	defer r.unlock()
	if !r.status.State.Ended() {
		step()
	}
}

// Connection returns the id of the connection that the app belongs to.
func (r *Run) Connection() string { return r.opts.Recorder.Connection }

// HasTicket takes the same time for any ticket.
func (r *Run) HasTicket(ticket string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Ticket), []byte(ticket)) == 1
}

// Call returns the id of the call that the app shows.
func (r *Run) Call() string { return r.opts.Call.ID }

func (r *Run) Site() Site { return r.site }

// URI returns that of the app's resource.
func (r *Run) URI() string { return r.opts.Recorder.URI }

// TrustFor returns what the user has allowed this run, if it shows the call with an id, and else nil. r may be nil.
func (r *Run) TrustFor(call string) *Trust {
	if r == nil || r.Call() != call {
		return nil
	}
	return r.opts.Trust
}

// Document returns the app's policy, and its HTML with ProbeScript in it, or nil once the run has ended.
func (r *Run) Document() *conformance.AppDocument {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.document
}

// Close ends the run without waiting for the app.
func (r *Run) Close(reason string) { r.ifAlive(func() { r.end(reason) }) }

func (r *Run) end(reason string) {
	r.status.State, r.status.Reason, r.status.Mode, r.document = Stopped, reason, Inline, nil
	r.cancel()
	gone := &transcript.Failure{Kind: transcript.CancelledKind, Message: "The app was stopped before the answer came."}
	r.dropRequests(gone, nil)
	if r.teardown != nil {
		r.teardown.Fail(gone)
		r.teardown = nil
	}
}
