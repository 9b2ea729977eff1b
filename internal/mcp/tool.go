package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// RejectedError is the refusal to call a tool whose header annotations are invalid.
type RejectedError struct{ Tool, Reason string }

func (e *RejectedError) Error() string {
	return fmt.Sprintf("the tool %q cannot be called over HTTP: %s", e.Tool, e.Reason)
}

func (c *Client) mirrorsHeaders() bool {
	info := c.Info()
	return info.Revision.Stateless && info.Transport == transcript.HTTP
}

func (c *Client) callTool(ctx context.Context, r Request) (Result, error) {
	name := r.Params.Get("name").Text()
	// The listing is not part of the call. If it fails, the call is still worth trying.
	listing := transcript.WithCall(ctx, "")
	list, err := c.toolsForCall(listing)
	kind := transport.KindOf(err)
	if err != nil && ctx.Err() != nil || kind == transport.Unauthorized || kind == transport.Exited || kind == transport.SessionExpired && c.opts.KeepSession {
		return Result{Entries: list.Entries, Outcome: EndingOf(Result{}, err).Outcome()}, err
	}
	if err == nil && r.Listed != nil {
		if err := r.Listed(list); err != nil {
			return Result{Entries: list.Entries}, err
		}
	}
	tool, listed := list.Find(name)
	listErr := err
	result, err := c.callListed(ctx, r, tool)
	if !listed {
		result.ListError = listErr
	}
	if result.ListError != nil && result.Value.Get("structuredContent").Exists() {
		result.Findings = append(result.Findings, finding.Finding{Code: schema.CodeNotChecked, Status: finding.Skip, Subject: name, Entries: list.Entries,
			Title: "structuredContent was not checked", Detail: "The tool's outputSchema is not known, since tools/list failed: " + listErr.Error()})
	}

	// A header mismatch is found before the tool runs, and its annotations may have changed.
	if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); ok && rpcErr.Code == jsonrpc.CodeHeaderMismatch && c.mirrorsHeaders() && c.opts.Repairs == AllRepairs {
		list, _ = c.Refresh(listing, Tools)
		if fresh, ok := list.Find(name); ok && fresh.Raw.String() != tool.Raw.String() {
			r.repeats = "Its Mcp-Param headers were those of an older definition of the tool."
			return c.callListed(ctx, r, fresh)
		}
	}
	return result, err
}

// CallListed is Do for a tools/call whose tool the caller has found in the list. It does not read the list again.
func (c *Client) CallListed(ctx context.Context, r Request, tool Item) (Result, error) {
	if err := c.checkSize(r); err != nil {
		return Result{}, err
	}
	return c.callListed(ctx, r, tool)
}

func (c *Client) callListed(ctx context.Context, r Request, tool Item) (Result, error) {
	if tool.Rejected != "" {
		return Result{}, &RejectedError{Tool: tool.Key, Reason: tool.Rejected}
	}
	info := c.Info()
	if c.mirrorsHeaders() {
		params, _ := HeaderParams(tool.Raw.Get("inputSchema"))
		r.header = paramHeaders(params, r.Params.Get("arguments"))
	}
	support := tool.TaskSupport(info)
	if c.has(TasksCapability) && (support == "required" || support != "" && r.AsTask) {
		r.Params = r.Params.With("task", rawjson.Object(rawjson.M("ttl", rawjson.Int(c.opts.Limits.RequestMaximum.Milliseconds()))))
	}
	if c.isGuest() && tool.Raw.Exists() {
		ctx = transcript.WithOutputSchema(ctx, tool.Raw.Get("outputSchema"))
	}
	result, err := c.do(ctx, r)
	said := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Pointer == "/result" })
	if err == nil && !result.Value.IsObject() && !said {
		result.Findings = append(result.Findings, finding.Finding{Code: "tool-result-malformed", Status: finding.Warn, Entries: result.Entries,
			Title: "The result is not an object.", Detail: fmt.Sprintf("Its type is %s, which most clients reject.", result.Value.Kind()),
			Fix: `Return {"content": [...]}.`})
	}
	return result, err
}
