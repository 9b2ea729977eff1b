package transcript

import (
	"errors"
	"fmt"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

// The findings about what reading gets past before the Inspector sees a message.
var (
	byteOrderMark = finding.Finding{Code: "message-has-bom", Status: finding.Warn, Title: "A message begins with a byte order mark.",
		Detail: "mcpscope skipped it. JSON must not have one, and many parsers refuse it.",
		Fix:    "Write UTF-8 without a byte order mark."}
	eventNotEnded = finding.Finding{Code: "event-not-ended", Status: finding.Warn, Title: "The stream ended in an event that has no blank line after it.",
		Detail: "mcpscope read the event. The standard for event streams says to drop it, and a client that does so gets no reply.",
		Fix:    `End each event with a blank line: write "\n\n" after the data.`}
	streamResumed = finding.Finding{Code: "stream-resumed", Status: finding.Warn, Title: "The reply came on a resumed stream.",
		Detail: "The request's own stream ended first, so the client asked for the rest with Last-Event-ID. A client that does not resume gets no reply.",
		Fix:    "If that is not intended, keep the stream open until the reply, also in any proxy."}
)

// UnreadableEvent is the finding for an event whose data is not a message.
func UnreadableEvent(data []byte, cause error) finding.Finding {
	return finding.Finding{Code: "event-not-json-rpc", Status: finding.Warn, Title: "An event on the stream is not a JSON-RPC message.",
		Detail: fmt.Sprintf("%v. It begins: %s", cause, Excerpt(data)), Case: CaseOfUnreadable(data, cause),
		Fix: `Send one whole message in each event, and use comments (": ping") to keep a stream alive.`}
}

// The values of Case in the findings about text that is not a message.
const (
	NotFinite        = "NaN"            // it has NaN or Infinity
	EmptyMethod      = "empty method"   // its method is null or ""
	StrayBlank       = "blank"          // it is only white space
	StrayBeforeReply = "before a reply" // a reply follows it on the same line
)

// CaseOfUnreadable returns the Case for a text that is not a message, or "".
func CaseOfUnreadable(text []byte, cause error) string {
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](cause); ok && syntax.NotFinite {
		return NotFinite
	}
	v, _ := rawjson.Parse(text, 0)
	if method := v.Get("method"); v.Get("jsonrpc").Text() == "2.0" && (method.IsNull() || method.String() == `""`) {
		return EmptyMethod
	}
	return ""
}

// IsRepair reports whether a finding says that a message was read only because reading got past a fault.
func IsRepair(f finding.Finding) bool {
	return slices.Contains([]string{byteOrderMark.Code, eventNotEnded.Code, StrayCode, "event-not-json-rpc", "response-id-type"}, f.Code)
}
