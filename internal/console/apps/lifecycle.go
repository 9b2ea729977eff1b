package apps

import (
	"context"
	"strings"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The methods that the host sends.
const (
	methodPartialInput   = "ui/notifications/tool-input-partial"
	methodInput          = "ui/notifications/tool-input"
	methodResult         = "ui/notifications/tool-result"
	methodToolCancelled  = "ui/notifications/tool-cancelled"
	methodContextChanged = "ui/notifications/host-context-changed"
	methodTeardown       = "ui/resource-teardown"
)

// initialize goes on after a fault, so that the user sees the rest of the app's behaviour too.
func (r *Run) initialize(q *request) {
	info, capabilities := q.Params.Get("appInfo"), q.Params.Get("appCapabilities")
	var found []finding.Finding
	require := func(holds bool, member, expected string) {
		if !holds {
			f := malformed(q.Message, member, expected)
			f.Detail += " Hosts that use the extension's SDK answer with an error, and show nothing."
			f.Fix = `Send {"protocolVersion": "` + app.Revision + `", "appInfo": {"name": …, "version": …}, "appCapabilities": {}}.`
			found = append(found, f)
		}
	}
	require(info.Get("name").IsString() && info.Get("version").IsString(), "appInfo", "an object with name and version")
	require(capabilities.IsObject(), "appCapabilities", "an object")
	require(q.Params.Get("protocolVersion").IsString(), "protocolVersion", "a string")

	r.modes = nil
	if declared := capabilities.Get("availableDisplayModes"); declared.IsArray() {
		r.modes = []Mode{}
		for _, name := range declared.Texts() {
			r.modes = append(r.modes, Mode(name))
		}
	}
	// An app that has reloaded itself begins again, and must get nothing that was meant for its earlier page.
	if r.status.State != Starting {
		r.dropRequests(&transcript.Failure{Kind: transcript.CancelledKind, Message: "The app initialized again before the answer came."}, q)
		r.endDelivery()
	}
	if r.status.State != Stopping {
		r.status.State = Initializing
	}
	r.status.Name = limit.Text(strings.TrimSpace(info.Get("name").Text()+" "+info.Get("version").Text()), 100)
	r.told = r.hostContext()
	r.after(handshakeWait, r.diagnoseStart)
	r.succeed(q, rawjson.Object(
		rawjson.M("protocolVersion", rawjson.String(app.Revision)),
		rawjson.M("hostInfo", rawjson.Object(rawjson.M("name", rawjson.String("mcpscope")), rawjson.M("version", rawjson.String(buildinfo.Version)))),
		rawjson.M("hostCapabilities", r.capabilities()),
		rawjson.M("hostContext", r.told.With("toolInfo", r.toolInfo()).With("styles", styles())),
	), found...)
}

func (r *Run) capabilities() rawjson.Value {
	const blocks = `"text":{},"image":{},"audio":{},"resource":{},"resourceLink":{}`
	permissions := rawjson.Object()
	for _, p := range r.status.Granted {
		permissions = permissions.With(p.Key, rawjson.Object())
	}
	return rawjson.Value(`{"openLinks":{},"serverTools":{},"serverResources":{},"logging":{},"message":{`+blocks+`},`+
		`"updateModelContext":{`+blocks+`,"structuredContent":{}}}`).
		With("sandbox", rawjson.Object(rawjson.M("permissions", permissions), rawjson.M("csp", r.status.Policy.JSON())))
}

func (r *Run) toolInfo() rawjson.Value {
	var id rawjson.Value
	if sent := r.opts.Call.Result.Sent; sent != nil {
		id = sent.ID
	}
	return rawjson.Object(rawjson.M("id", id), rawjson.M("tool", r.opts.Tool.Raw))
}

func (r *Run) noteInitialized() {
	if r.status.State != Initializing {
		r.seen.initializedEarly = r.status.State == Starting
		return
	}
	r.status.State = Running
	r.withdraw(conformance.AppNotInitialized, conformance.AppOtherHost)
	r.tellContext()
	var ctx context.Context
	ctx, r.stopDelivery = context.WithCancel(r.ctx)
	go r.deliver(ctx)
}

func (r *Run) endDelivery() {
	if r.stopDelivery != nil {
		r.stopDelivery()
		r.stopDelivery = nil
	}
}

// partialPause is the time between two parts of streamed arguments.
const partialPause = 150 * time.Millisecond

// deliver tells the app its call's input, and then how the call ended.
func (r *Run) deliver(ctx context.Context) {
	step := func(do func()) {
		r.ifAlive(func() {
			if ctx.Err() == nil {
				do()
			}
		})
	}
	s := r.opts.Call
	arguments := s.Request.Params.Get("arguments")
	if !arguments.IsObject() {
		arguments = rawjson.Object()
	}
	if r.opts.Delivery == Streamed {
		for _, part := range partialInputs(arguments) {
			step(func() { r.notify(methodPartialInput, rawjson.Object(rawjson.M("arguments", part))) })
			select {
			case <-time.After(partialPause):
			case <-ctx.Done():
				return
			}
		}
	}
	step(func() { r.notify(methodInput, rawjson.Object(rawjson.M("arguments", arguments))) })
	if call := r.opts.Pending; call != nil && r.opts.Delivery != Cancelled {
		select {
		case <-call.Done():
			s = call.Status()
		case <-ctx.Done():
			return
		}
	}
	step(func() {
		r.endDelivery()
		switch {
		case s.Result.Value.Exists() && r.opts.Delivery != Cancelled:
			r.seen.result = s.Result.Value
			r.notify(methodResult, s.Result.Value)
		case r.opts.Delivery == Cancelled:
			r.notify(methodToolCancelled, rawjson.Object(rawjson.M("reason", rawjson.String("The user cancelled the call."))))
		default:
			r.notify(methodToolCancelled, rawjson.Object(rawjson.M("reason", rawjson.String(whyNoResult(s)))))
		}
		r.diagnoseSoon()
	})
}

// teardownWait is how long an app has to answer ui/resource-teardown.
const teardownWait = 2 * time.Second

// teardownID is the id of the only request that the host sends.
const teardownID = "teardown"

// stop ends the run, after the app has been told. reason is "" if the user wants it.
func (r *Run) stop(reason string) {
	switch r.status.State {
	case Running:
	case Stopping:
		return
	default:
		r.end(reason)
		return
	}
	r.status.State, r.status.Reason = Stopping, reason
	m := jsonrpc.NewRequest(rawjson.String(teardownID), methodTeardown, rawjson.Object(rawjson.M("reason", rawjson.String("The app is being closed."))))
	r.teardown = r.opts.Recorder.Begin(m.Raw, true)
	r.post(m)
	r.after(teardownWait, func() {
		f := conformance.AppFault(conformance.AppTeardownUnanswered, "", "No answer came within %v.", teardownWait)
		if _, hangs := r.first(conformance.AppUnresponsive); hangs {
			f.Case, f.Fix = isEffect, "End the loop that keeps it from answering."
		}
		r.teardown.Fail(&transcript.Failure{Kind: transcript.TimeoutKind, Message: f.Detail}, f)
		r.note(r.teardown.ID(), f)
		r.teardown = nil
		r.end(reason)
	})
}

func (r *Run) takeReply(m *jsonrpc.Message) {
	if r.teardown == nil || m.ID.Text() != teardownID {
		r.refuseText(m.Raw, "The app answered a request that the host has not sent, with the id %s.", m.ID.Excerpt(100))
		return
	}
	r.teardown.Reply(m)
	r.teardown = nil
	r.end(r.status.Reason)
}
