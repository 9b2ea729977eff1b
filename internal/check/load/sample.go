package load

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// The kinds of Sample that are no outcome.
const (
	KindMisdirected = "misdirected"
	KindMixed       = "mixed"
)

const (
	samplesOfAKind = 3
	// maxSampleBytes bounds a message in a report. The transcript has all of it.
	maxSampleBytes = 64 << 10
)

// Sample is one call that was kept whole, with its secrets masked.
type Sample struct {
	Kind    string `json:"kind"`           // its outcome, KindMisdirected or KindMixed
	Call    int    `json:"call"`           // counted from 1
	Line    int    `json:"line,omitempty"` // of its arguments
	Latency Millis `json:"latency"`
	Error   string `json:"error,omitempty"`

	Request        string            `json:"request"`
	RequestHeader  transcript.Header `json:"requestHeader,omitempty"`
	Status         int               `json:"status,omitempty"` // HTTP's
	ResponseHeader transcript.Header `json:"responseHeader,omitempty"`
	Response       string            `json:"response"` // the reply, or else what came in its place
	Entries        []string          `json:"entries"`
}

// endedCall is all that is known of a call at its end.
type endedCall struct {
	turn
	ending
	line      int
	result    mcp.Result
	err       error
	exchanges *transcript.Sample
}

// samples keeps the first calls of each kind. It is safe for concurrent use.
type samples struct {
	secrets *redact.Secrets

	mu     sync.Mutex
	counts map[string]int
	kept   []Sample
}

// offer keeps a call, unless there are enough of its kind.
func (s *samples) offer(kind string, call *endedCall) {
	s.mu.Lock()
	s.counts[kind]++
	enough := s.counts[kind] > samplesOfAKind
	s.mu.Unlock()
	if enough {
		return
	}
	sample := s.describe(call)
	sample.Kind = kind
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, sample)
}

func (s *samples) describe(call *endedCall) Sample {
	sample := Sample{Call: call.index + 1, Line: call.line, Latency: millis(call.at.Sub(call.due)), Entries: []string{}}
	var response []byte
	for _, e := range call.exchanges.Keep() {
		sample.Entries = append(sample.Entries, e.ID)
		e.TeachSecrets(s.secrets)
		if e.Method != transcript.MethodCallTool {
			continue
		}
		sample.RequestHeader, response = e.Request.Header, e.ResponseBytes()
		if e.Response != nil {
			sample.Status, sample.ResponseHeader = e.Response.Status, e.Response.Header
		}
	}
	if call.result.Reply != nil {
		response = call.result.Reply.Raw
	}
	if call.result.Sent != nil {
		sample.Request = s.text(call.result.Sent.Raw)
	}
	sample.Response = s.text(response)
	if call.err != nil {
		sample.Error = limit.Text(s.secrets.Text(symptom(call.err)), transcript.ExcerptBytes)
	}
	return sample
}

func (s *samples) text(message []byte) string {
	// The cut comes after the masking, which would not find half of a secret.
	masked := s.secrets.Message(message)
	return strings.ToValidUTF8(limit.Text(string(limit.Start(masked, 2*maxSampleBytes)), maxSampleBytes), "\uFFFD")
}

// symptom returns what went wrong, without a process's stderr: not every user of a console may see that.
func symptom(err error) string {
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		return strings.TrimSuffix(failure.Message, transport.BeforeStderr)
	}
	return err.Error()
}

// all returns the samples in the order of their calls.
func (s *samples) all() []Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := append([]Sample{}, s.kept...)
	for i, sample := range all {
		// A later call may have shown that a value is a secret.
		all[i].Request, all[i].Response = string(s.secrets.Message([]byte(sample.Request))), string(s.secrets.Message([]byte(sample.Response)))
	}
	slices.SortStableFunc(all, func(a, b Sample) int { return cmp.Compare(a.Call, b.Call) })
	return all
}
