package doctor

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The causes that are alike on every transport.
var (
	handshakeRefused = cause.Kind{Code: "handshake-error", Step: cause.Connect, Vague: true, Title: "The server answers the handshake with an error.",
		Fix: "Look at the server's log for this error.", Spec: cause.Spec + "basic/lifecycle"}
	revisionRefused = cause.Kind{Code: "revision-refused", Step: cause.Connect, Title: "The server refuses the revision that it is asked for.",
		Fix:  "Answer initialize with a revision that the server speaks, and never with an error: the client then decides. Upgrading the server's SDK usually does that.",
		Spec: "https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#version-negotiation"}
	replyUnreadable = cause.Kind{Code: "reply-unreadable", Step: cause.Connect, Vague: true, Title: "The server's reply cannot be read.",
		Fix: "Answer each request with one JSON-RPC response that has the request's id.", Spec: cause.Spec + "basic/index#responses"}
	limitCrossed = cause.Kind{Code: "limit-crossed", Step: cause.Connect, Vague: true, Title: "The server's answer is past a limit of mcpscope.",
		Fix: "Make the answer smaller, or raise the limit in the settings."}
	requestRefused = cause.Kind{Code: "request-error", Step: cause.List, Vague: true, Title: "The server answers the request with an error.",
		Fix: "Look at the server's log for this error.", Spec: cause.Spec + "basic/index#responses"}
	requestSlow = cause.Kind{Code: "request-unanswered", Step: cause.List, Title: "The server runs, but its code for this request does not finish in time.",
		Fix:  "Find what that code waits for. If the work is just long, report progress, which restarts the time-out in many clients, or run it as a task.",
		Spec: cause.Spec + "basic/utilities/progress"}
	serverBlocked = cause.Kind{Code: "server-blocked", Step: cause.List, Title: "The server has stopped answering altogether.",
		Fix: "Look for a blocking call in the request's code, and move it off the event loop. On stdio, a child process that inherits stdin has the same effect. Over HTTP, so has a single worker that an open stream holds."}
	requestLost = cause.Kind{Code: "request-lost", Step: cause.List, Title: "The server loses a request that comes right after another message.",
		Fix: "One read of stdin can hold several lines, or a part of one. Split at line ends, handle each line, and keep the rest for the next read."}
	zeroIgnored = cause.Kind{Code: "id-zero-ignored", Step: cause.Connect, Title: "The server takes a request with the id 0 for a notification.",
		Fix: "Ask whether the id is there, not whether it is true or not zero. The SDKs for TypeScript and Python give initialize the id 0.", Spec: cause.Spec + "basic/index#requests"}
	toolNotListed = cause.Kind{Code: "tool-not-found", Step: cause.Call, Title: "The server lists no such tool.",
		Fix: "Use a name from the list. If the tool should be there, register it before the server starts to serve.", Spec: cause.Spec + "server/tools#listing-tools"}
	argumentsInvalid = cause.Kind{Code: "arguments-invalid", Step: cause.Call, Title: "The arguments do not match the tool's inputSchema.",
		Fix: "Correct the arguments. If they are right, correct the schema: a model reads only that.", Spec: cause.Spec + "server/tools#tool"}
	toolFailed = cause.Kind{Code: "tool-failed", Step: cause.Call, Vague: true, Title: "The connection works, and the tool itself reports an error.",
		Fix: "Correct what the tool's message names.", Spec: cause.Spec + "server/tools#error-handling"}
)

func requestKinds() []cause.Kind {
	return []cause.Kind{handshakeRefused, revisionRefused, replyUnreadable, limitCrossed, requestRefused, requestSlow, serverBlocked,
		requestLost, zeroIgnored, cause.CapabilityRefused, toolNotListed, argumentsInvalid, toolFailed, noResult}
}

// explainRequest takes a failure for which the transport shows no cause. seen says what is known so far, unless it is zero.
func explainRequest(ctx context.Context, f cause.Failure, seen finding.Finding) finding.Finding {
	failure := f.Transport()
	rpcErr, answered := errors.AsType[*jsonrpc.Error](f.Err)
	var root finding.Finding
	switch {
	case answered && f.Client == nil:
		root = explainHandshakeError(ctx, f, rpcErr)
	case answered:
		root = explainRefusal(f.Request.Method, rpcErr, f.Result.Entries)
	case failure.Kind == transport.Unreadable:
		root = replyUnreadable.Finding(failure.Entries, "%s", failure.Message)
		root.Excerpt, root.Fix = failure.Excerpt, cmp.Or(failure.Fix, root.Fix)
	case errors.As(f.Err, new(*limit.Error)) || failure.Kind == transport.Limit:
		root = limitCrossed.Finding(failure.Entries, "%s", failure.Message)
	case failure.Kind == transport.Timeout && f.Client != nil && ctx.Err() == nil:
		root = explainTimeout(ctx, f)
	case seen.Code != "":
		return seen
	default:
		root = f.NotKnown()
	}
	root.Excerpt = cmp.Or(root.Excerpt, seen.Excerpt)
	return root
}

func describeRefusal(request string, refusal *jsonrpc.Error) string {
	return request + " got the " + refusal.Label() + ": " + transcript.Excerpt([]byte(refusal.Message))
}

func explainRefusal(method string, refusal *jsonrpc.Error, entries []string) finding.Finding {
	f := requestRefused.Finding(entries, "%s", describeRefusal(method, refusal))
	if refusal.Code != jsonrpc.CodeMissingCapability { // that advice names a flag
		f.Fix = cmp.Or(mcp.Explain(refusal), f.Fix)
	}
	return f
}

// experimentTimeout is how long a server has to answer a harmless request.
const experimentTimeout = 2 * time.Second

// olderRevisions are tried in turn on a server that refuses ours.
var olderRevisions = []string{"2025-06-18", "2025-03-26", "2024-11-05"}

func explainHandshakeError(ctx context.Context, f cause.Failure, refusal *jsonrpc.Error) finding.Finding {
	said := describeRefusal("The handshake", refusal)
	tries := olderRevisions
	pinned := cmp.Or(f.Options.Revision, f.Conn.Profile().Revision)
	if pinned != "" {
		tries = []string{"auto"}
	} else if !strings.Contains(strings.ToLower(refusal.Message), "version") {
		tries = nil
	}
	for _, name := range tries {
		if ctx.Err() != nil {
			break
		}
		f.Progress.Say("Trying the revision %s", name)
		info, works := f.Works(ctx, cause.StartWait, func(o *connect.ClientOptions) { o.Revision = name })
		if !works {
			continue
		}
		root := revisionRefused.Finding(info.Entries, "%s\nThe same handshake succeeds in the revision %s.", said, info.ProtocolVersion)
		root.Remedy = finding.Remedy{Choice: finding.ChooseRevision, Value: name}
		if pinned != "" {
			root.Title, root.Fix = "The server does not speak the revision that was pinned, "+pinned+".", "Leave the revision on auto."
		}
		return root
	}
	if root, found := cause.TryCapabilities(ctx, f.Attempt, cause.StartWait); found {
		root.Excerpt = said
		return root
	}
	return handshakeRefused.Finding(nil, "%s", said)
}

// explainTimeout tells one slow request from a server that answers nothing.
func explainTimeout(ctx context.Context, f cause.Failure) finding.Finding {
	f.Progress.Say("Asking whether the server still answers")
	failure := f.Transport()
	if failure.Slow {
		failure.Message += " The setting for that time is limits.request_timeout."
	}
	if f.StillAnswers(ctx, experimentTimeout) {
		root := requestSlow.Finding(failure.Entries, "%s A harmless request after it was answered at once.", failure.Message)
		root.Remedy.Choice = finding.ChooseTimeout
		return root
	}
	return serverBlocked.Finding(failure.Entries, "%s A harmless request after it had no answer within %s either.", failure.Message, experimentTimeout)
}

func explainUnlisted(name string, tools *mcp.List) finding.Finding {
	f := toolNotListed.Finding(tools.Entries, "There is no tool %q%s", name, cmp.Or(suggest.Hint(name, tools.Keys()), "."))
	f.Subject = name
	return f
}

// explainArguments reports whether arguments that a tool has refused break its schema.
func explainArguments(tool mcp.Item, arguments rawjson.Value, result mcp.Result, limits limit.Limits) (finding.Finding, bool) {
	var lines []string
	for _, fault := range schema.Validate(tool.Raw.Get("inputSchema"), arguments, limits).Faults {
		lines = append(lines, fault.String())
	}
	f := argumentsInvalid.Finding(result.Entries, "%s", strings.Join(lines, "\n"))
	f.Subject, f.Excerpt = tool.Key, textOf(result.Value)
	return f, len(lines) > 0
}

func explainToolError(tool string, result rawjson.Value, entries []string) finding.Finding {
	f := toolFailed.Finding(entries, "Its result has isError.")
	f.Subject, f.Excerpt = tool, textOf(result)
	return f
}

// textOf returns the start of the first text in a tool's result.
func textOf(result rawjson.Value) string {
	for block := range result.Get("content").Elements() {
		if text := block.Get("text").Text(); text != "" {
			return transcript.Excerpt([]byte(limit.Start(text, 2*transcript.ExcerptBytes)))
		}
	}
	return ""
}
