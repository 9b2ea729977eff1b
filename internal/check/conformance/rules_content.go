package conformance

import (
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

func contentRules() []Rule {
	return []Rule{{
		Code: "tool-result-malformed", Level: finding.Fail, Page: "server/tools#tool-result", claims: at(transcript.MethodCallTool, "/result"),
		Broken: "A tool's result is malformed.", Fix: "Return content as an array of blocks, each with its type and that type's fields. Binary data is plain Base64.",
	}, {
		Code: "resource-contents-malformed", Level: finding.Fail, Page: "server/resources#resource-contents", claims: at("resources/read", "/result"),
		Broken: "The contents of a resource are malformed.", Fix: "Return contents as an array, each element with a uri and either text or a Base64 blob.",
	}, {
		Code: "prompt-messages-malformed", Level: finding.Fail, Page: "server/prompts#promptmessage", claims: at("prompts/get", "/result"),
		Broken: "The messages of a prompt are malformed.", Fix: `Return messages as an array, each with the role "user" or "assistant" and one content block.`,
	}, {
		Code: "result-malformed", Level: finding.Fail, Page: "schema",
		claims: slices.Concat(at("completion/complete", "/result"), at("tasks/get", "/result"), at("tasks/list", "/result"), at("tasks/cancel", "/result")),
		Broken: "The result of a completion or a task is malformed.", Fix: "Return an object with the fields that the schema names.",
	}, {
		Code: "log-malformed", Level: finding.Fail, Page: "server/utilities/logging#log-message-notifications", claims: at("notifications/message", "/params"),
		Broken: "A log message is malformed.", Fix: "Send data and level. The level is one of the eight in RFC 5424, such as warning or error.",
	}, {
		Code: "progress-malformed", Level: finding.Fail, Page: "basic/utilities/progress#progress-flow", StatelessPage: "basic/patterns/progress#progress-flow",
		claims: at(transcript.MethodProgress, "/params"),
		Broken: "A progress notification is malformed.", Fix: "Send the request's progressToken, and progress and total as numbers.",
	}, {
		Code: "server-request-malformed", Level: finding.Fail, Page: "schema",
		claims: slices.Concat(at("elicitation/create", "/params"), at("sampling/createMessage", "/params"), at("", "/result/inputRequests", "/result/requestState")),
		Broken: "A question to the client is malformed.", Fix: "Send params with the fields that the schema names for the method.",
	}}
}
