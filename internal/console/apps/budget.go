package apps

import (
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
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
	total           int64 // about what the run has added to the transcript
	// repeats counts the calls that are the same as the one before.
	repeats  *rate.Limiter
	lastCall string
}

// entryBytes is about what an entry takes in the store beside its message.
const entryBytes = 512

// storeShare is how many runs together could fill the store. One app must not push all other transcripts out.
const storeShare = 8

func newBudget(limits limit.Limits) budget {
	messages, bytes := Burst(limits)
	return budget{limits: limits, messages: rate.NewLimiter(rate.Limit(limits.AppRate), messages), bytes: rate.NewLimiter(rate.Limit(limits.AppMessageBytes), int(bytes)),
		repeats: rate.NewLimiter(repeatRate, repeatBurst)}
}

func (b budget) tooMany() *limit.Error {
	return &limit.Error{What: "it sent more messages", Limit: strconv.Itoa(b.limits.AppRate) + " a second", Setting: "app_rate"}
}

func (b budget) tooMuch() *limit.Error {
	return &limit.Error{What: "it sent more", Limit: limit.Bytes(b.limits.AppMessageBytes) + " a second", Setting: "app_message_bytes"}
}

// spend reports whether the app may send a message of a size. If not, it has been stopped.
func (r *Run) spend(size int) bool {
	b := &r.budget
	b.total += int64(size) + entryBytes
	switch most := r.limits.StoreBytes / storeShare; {
	case b.total > most:
		r.stopFlood(&limit.Error{What: "its messages and their answers are larger in all", Limit: limit.Bytes(most) + ", an eighth of the store", Setting: "store_bytes"})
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
	r.report(observed("flood"), f)
	r.end("It sent too much.")
}

// refuseLarge takes a message that is too large, or what the sandbox has kept of it. A request gets an error.
func (r *Run) refuseLarge(start []byte) {
	crossed := &limit.Error{What: "it is larger", Limit: limit.Bytes(r.limits.AppMessageBytes), Setting: "app_message_bytes"}
	f := conformance.AppFault(conformance.AppMessageLimit, "size", "A message was dropped, because %v. The transcript has a part of it.", crossed)
	r.note(r.opts.Recorder.Single(transcript.KeepStart(start), false, f), f)
	if m := jsonrpc.First(start); m != nil && m.IsRequest() {
		refusal := jsonrpc.NewError(m.ID, jsonrpc.CodeInvalidRequest, "The message is too large.", nil)
		r.opts.Recorder.Single(refusal.Raw, true)
		r.post(refusal)
	}
}

// No app needs to poll faster than this: calls in a second, and how many may come at once.
const (
	repeatRate  = 10
	repeatBurst = 100
)

// noteCall looks for an app that makes one call again and again.
func (r *Run) noteCall(q *request, tool string) {
	call := tool + q.Params.Get("arguments").Digest()
	if call == r.budget.lastCall && !r.budget.repeats.Allow() {
		r.report(observed("repeats"), conformance.AppFault(conformance.AppCallLoop, tool, "It calls %.100s with the same arguments more than %d times a second.", tool, repeatRate))
	}
	r.budget.lastCall = call
}
