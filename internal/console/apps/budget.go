package apps

import (
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// burstSeconds is how many seconds' worth of messages an app may send at once.
const burstSeconds = 5

// Burst returns how many messages, and how many bytes, an app may send at once.
func Burst(limits limit.Limits) (messages int, bytes int64) {
	return burstSeconds * limits.AppRate, burstSeconds * limits.AppMessageBytes
}

// budget bounds the number of an app's messages, and their bytes to one message of the largest size a second.
type budget struct {
	limits          limit.Limits
	messages, bytes *rate.Limiter
}

func newBudget(limits limit.Limits) budget {
	messages, bytes := Burst(limits)
	return budget{limits, rate.NewLimiter(rate.Limit(limits.AppRate), messages), rate.NewLimiter(rate.Limit(limits.AppMessageBytes), int(bytes))}
}

func (b budget) tooMany() *limit.Error {
	return &limit.Error{What: "it sent more messages", Limit: strconv.Itoa(b.limits.AppRate) + " a second", Setting: "app_rate"}
}

func (b budget) tooMuch() *limit.Error {
	return &limit.Error{What: "it sent more", Limit: limit.Bytes(b.limits.AppMessageBytes) + " a second", Setting: "app_message_bytes"}
}

// spend reports whether the app may send a message of a size. If not, it has been stopped.
func (r *Run) spend(size int) bool {
	switch b := r.budget; {
	case !b.messages.Allow():
		r.stopFlood(b.tooMany())
	case !b.bytes.AllowN(time.Now(), min(size, int(b.limits.AppMessageBytes))):
		r.stopFlood(b.tooMuch())
	}
	return !r.status.State.Ended()
}

func (r *Run) stopFlood(crossed *limit.Error) {
	f := conformance.AppFault(conformance.AppMessageLimit, "rate", "The app was stopped, because %v.", crossed)
	if r.seen.lastMethod != "" {
		f.Detail += " Its last message was " + limit.Text(r.seen.lastMethod, 100) + "."
	}
	r.status.Findings = r.status.Findings[:min(len(r.status.Findings), maxFindings-1)] // this one must be shown
	r.report(methodStopped, rawjson.Object(), f)
	r.end("It sent too much.")
}

// refuseLarge takes a message that is too large, or what the sandbox has kept of it. A request gets an error.
func (r *Run) refuseLarge(start []byte, size int64) {
	crossed := &limit.Error{What: "that is more", Limit: limit.Bytes(r.limits.AppMessageBytes), Setting: "app_message_bytes"}
	f := conformance.AppFault(conformance.AppMessageLimit, "size", "A message of %s was dropped: %v. The transcript has a part of it.", limit.Bytes(size), crossed)
	r.note(r.opts.Recorder.Single(transcript.KeepStart(start), false, f), f)
	if m := jsonrpc.First(start); m != nil && m.IsRequest() {
		refusal := jsonrpc.NewError(m.ID, jsonrpc.CodeInvalidRequest, "The message is too large.", nil)
		r.opts.Recorder.Single(refusal.Raw, true)
		r.outbox.messages = append(r.outbox.messages, refusal.Raw)
	}
}
