package conformance

import (
	"bytes"
	"errors"
	"net/http"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// deliveryRules are about how a message arrives, and not about its fields.
func deliveryRules() []Rule {
	return []Rule{{
		Code: "message-lone-surrogate", Level: finding.Warn, ClientOnly: true, Page: "basic/transports",
		Holds: "Strings hold whole characters.", Broken: "A string holds half of a character.",
		Fix: "Cut text between characters, and not between the two halves of an emoji. In JavaScript, toWellFormed() repairs a string.",
		message: func(s *ruleState, m *message) {
			if m.HalfCharacter != nil {
				s.fault("It has the escape %s without the other half of its surrogate pair.", m.HalfCharacter)
			}
		},
	}, {
		Code: "event-name", Level: finding.Warn, Over: overAnyHTTP, Page: "basic/transports", StatelessPage: streamablePage + "#receiving-messages",
		Holds: "Messages come in events named message.", Broken: "A message came in an SSE event that clients do not read.",
		Fix: `Write "event: message", or no event line.`,
		message: func(s *ruleState, m *message) {
			if m.EventType != "" && m.EventType != "message" {
				s.subject = ""
				s.fault("The event's name is %q; expected message.", s.truncate(m.EventType, valueLength))
			}
		},
	}, {
		Code: "reply-status", Level: finding.Fail, Over: overStreamable, Page: sendingPage, StatelessPage: streamablePage + "#sending-messages",
		Holds: "Results come with HTTP 200.", Broken: "A result came with a status for which clients do not read the body.", Fix: "Send a result with HTTP 200.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent == nil || !x.sent.IsRequest() || x.status != http.StatusAccepted && x.status < http.StatusBadRequest {
				return
			}
			reply := jsonrpc.First(x.body)
			switch {
			case reply == nil || reply.Error != nil || !reply.Result.Exists() || !transcript.Answers(reply, x.sent):
			case x.status == http.StatusAccepted:
				s.faultIn(clients.StatusAccepted, "The status is 202, which is for notifications; expected 200.")
			default:
				s.fault("The status is %d; expected 200.", x.status)
			}
		},
	}, {
		Code: "reply-not-json", Level: finding.Fail, Over: overStreamable, Page: "basic/index#responses",
		Holds: "Replies are valid JSON.", Broken: "A reply is not valid JSON.",
		Fix: "Send one message as the body, and write it with a JSON encoder that refuses NaN and Infinity.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent == nil || !x.sent.IsRequest() || x.status != http.StatusOK || x.answered || !bytes.HasPrefix(bytes.TrimSpace(x.body), []byte("{")) {
				return
			}
			_, err := rawjson.Parse(x.body, 0)
			if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
				s.faultIn(transcript.CaseOfUnreadable(x.body, syntax), "%s.", sentence(syntax.Error()))
			}
		},
	}}
}
