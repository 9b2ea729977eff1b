package conformance

import (
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/revision"
)

const codeListNotJudged = "list-not-judged"

// clientRules describe the warnings that only the client, the transports and the Inspector raise.
func clientRules() []Rule {
	const lifecycle = "basic/lifecycle#initialization"
	rules := []Rule{{
		Code: "endpoint-redirects", Over: overStreamable, Page: "basic/transports#streamable-http", StatelessPage: streamablePage,
		Broken: "The URL redirects.", Fix: "Give clients the final URL.",
	}, {
		Code: "revision-not-pinned", Page: "basic/lifecycle#version-negotiation", StatelessPage: "basic/versioning",
		Broken: "The server chose a different revision than the pinned one.", Fix: "Support the pinned revision, or pin another.",
	}, {
		Code: "initialized-refused", Page: lifecycle, StatelessPage: "basic/versioning",
		Broken: "The server refused notifications/initialized.", Fix: "Accept it with 202.",
	}, {
		Code: "setup-refused", Page: "basic/lifecycle#capability-negotiation", StatelessPage: "basic/versioning",
		Broken: "The log level or a subscription could not be set.", Fix: "Implement the method, or stop declaring the capability.",
	}, {
		Code: "session-reopened", Over: overStreamable, Page: "basic/transports#session-management", StatelessPage: streamablePage,
		Broken: "The session expired, and a new one was opened.", Fix: "Behind a load balancer, route each session to one instance.",
	}, {
		Code: "stream-resumed", Over: overStreamable, Before: revision.V20260728, Page: "basic/transports#resumability-and-redelivery",
		Remark: "The specification allows this, but not every client resumes a stream.",
		Broken: "The reply came on a resumed stream.", Fix: "If that is not intended, keep the stream open until the reply.",
	}, {
		Code: "request-repeated", Since: revision.V20260728, Page: "basic/versioning",
		Broken: "A request was refused before it ran, and was sent once more.", Fix: "Make all instances of the server agree on their revisions and tools.",
	}, {
		Code: "error-without-id", Page: "basic/index#responses",
		Remark: "It is given only over a lasting connection, while several commands wait for a reply.",
		Broken: "An error does not say which request it is for.", Fix: "Put the request's id into each error.",
	}, {
		Code: "message-has-bom", Page: "basic/transports",
		Broken: "A message begins with a byte order mark.", Fix: "Write UTF-8 without a byte order mark.",
	}, {
		Code: "event-not-ended", Over: overAnyHTTP, Page: "basic/transports", StatelessPage: streamablePage + "#receiving-messages",
		Broken: "The stream ended in an event that has no blank line after it.", Fix: "End each event with a blank line.",
	}, {
		Code: "get-stream-lost", Over: overStreamable, Page: "basic/transports#listening-for-messages-from-the-server", StatelessPage: streamablePage,
		Broken: "The standalone GET stream is not open.", Fix: "Keep the stream open, or answer GET with 405.",
	}, {
		Code: "listen-lost", Since: revision.V20260728, Page: "basic/patterns/subscriptions",
		Broken: "subscriptions/listen is not open.", Fix: "Acknowledge it and keep it open, or declare neither listChanged nor subscribe.",
	}, {
		Code: "response-refused", Over: overAnyHTTP, Page: "basic/transports",
		Broken: "The server refused the answer to its own request.", Fix: "Accept a response with 202.",
	}, {
		Code: "server-request-flood", Page: "basic/index#requests",
		Broken: "The server has too many requests open.", Fix: "Wait for the client's answers before asking more.",
	}, {
		Code: codeListNotJudged, Page: "schema",
		Broken: "A message has more faults than are listed.", Fix: "Correct those that are listed, and look again.",
	}}
	for i := range rules {
		rules[i].Level = finding.Warn
	}
	return append(rules, Rule{
		Code: codeRequestFailed, Level: finding.Fail, Page: "basic/index#responses", Remark: "Only a command with --client gives it.",
		Broken: "The request failed.", Fix: "Look at the error, and at the server's log.",
	})
}
