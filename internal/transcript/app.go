package transcript

import (
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
)

// AppRecorder makes the entries for the messages between one run of an MCP App and its host. The host has the
// role of the server, so FromServer marks what the host began. An entry's Call is the id of the run.
type AppRecorder struct {
	Sink              Sink
	Owner, Connection string
	Run               string
	URI               string // of the app's resource
	Secrets           *redact.Secrets
}

// AppDraft is a request between an app and its host that has no reply yet. It is not safe for concurrent use.
type AppDraft struct {
	recorder *AppRecorder
	entry    Entry
}

// Single records a message that gets no reply, or a text that is no message. It returns the entry's id.
func (r *AppRecorder) Single(text []byte, fromHost bool, findings ...finding.Finding) string {
	d := r.prepare(text, fromHost)
	d.entry.Outcome = OK
	if d.entry.Sent() == nil {
		d.entry.Outcome = Stray
	}
	d.put(findings)
	return d.ID()
}

// Begin records a request.
func (r *AppRecorder) Begin(text []byte, fromHost bool, findings ...finding.Finding) *AppDraft {
	d := r.prepare(text, fromHost)
	d.put(findings)
	return d
}

func (r *AppRecorder) prepare(text []byte, fromHost bool) *AppDraft {
	e := Entry{ID: NewID(), Source: App, Owner: r.Owner, Connection: r.Connection, Call: r.Run, Transport: PostMessage,
		FromServer: fromHost, Started: time.Now(), Outcome: Pending, Request: Request{URL: r.URI, Body: text}}
	if sent := e.Sent(); sent != nil {
		e.Method, e.Name = sent.Method, sent.Subject()
	}
	return &AppDraft{r, e}
}

func (d *AppDraft) ID() string { return d.entry.ID }

// Reply ends the entry with its reply.
func (d *AppDraft) Reply(reply *jsonrpc.Message, findings ...finding.Finding) {
	d.entry.Response = &Response{Body: reply.Raw}
	d.end(endingOf(reply, nil), findings)
}

// Fail ends the entry without a reply.
func (d *AppDraft) Fail(failure *Failure, findings ...finding.Finding) {
	d.end(Ending{Failure: failure}, findings)
}

func (d *AppDraft) end(ending Ending, findings []finding.Finding) {
	e := &d.entry
	e.Outcome, e.Failure, e.Timings.Wait, e.Amends = ending.Outcome(), ending.Failure, time.Since(e.Started), true
	d.put(findings)
}

func (d *AppDraft) put(findings []finding.Finding) {
	d.entry.AddFindings(findings)
	masked := new(d.entry)
	masked.Mask(d.recorder.Secrets)
	d.recorder.Sink.Put(masked)
}
