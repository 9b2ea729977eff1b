package transcript

import (
	"fmt"

	"mcpscope/internal/finding"
)

// The findings about what reading gets past before the Inspector sees a message.
var (
	byteOrderMark = finding.Finding{Code: "message-has-bom", Status: finding.Warn, Title: "A message begins with a byte order mark.",
		Detail: "mcpscope skipped it. JSON must not have one, and many parsers refuse it.",
		Fix:    "Write UTF-8 without a byte order mark."}
	streamResumed = finding.Finding{Code: "stream-resumed", Status: finding.Warn, Title: "The reply came on a resumed stream.",
		Detail: "The request's own stream ended first, so the client asked for the rest with Last-Event-ID. A client that does not resume gets no reply.",
		Fix:    "If that is not intended, keep the stream open until the reply, also in any proxy."}
)

// UnreadableEvent is the finding for an event whose data is not a message.
func UnreadableEvent(data []byte, cause error) finding.Finding {
	return finding.Finding{Code: "event-not-json-rpc", Status: finding.Warn, Title: "An event on the stream is not a JSON-RPC message.",
		Detail: fmt.Sprintf("%v. It begins: %s", cause, Excerpt(data)),
		Fix:    `Send one whole message in each event, and use comments (": ping") to keep a stream alive.`}
}
