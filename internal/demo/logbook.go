package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	logbookURI = "lighthouse://station/logbook"
	maxEntries = 100
)

// addLogbook adds a resource that changes, and the tools that change it.
func (l *lighthouse) addLogbook() {
	l.addResource(&mcp.Resource{
		URI: logbookURI, Name: "logbook", Title: "The logbook", MIMEType: "text/plain",
		Description: "What has happened here lately. Subscribe to it, then call write_logbook.",
	}, l.logbook)

	type entry struct{ Entry string }
	add(l, tool{
		name: "write_logbook", title: "Write in the logbook", hints: nonDestructive(),
		description: "Adds a line to the resource " + logbookURI + " and notifies its subscribers.",
		input: `{"type":"object","required":["entry"],"additionalProperties":false,"properties":{
			"entry":{"type":"string","description":"What happened.","minLength":1,"maxLength":500,"examples":["Two seals on the north ledge."]}}}`,
	}, func(ctx context.Context, _ *mcp.CallToolRequest, a entry) (*mcp.CallToolResult, error) {
		l.record(ctx, a.Entry)
		return textResult("Written: " + a.Entry), nil
	})

	add(l, tool{
		name: "burn_logbook", title: "Burn the logbook",
		hints:       mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)},
		description: "Deletes every entry of the logbook. It is marked destructive, though the logbook exists only in memory.",
	}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		l.mu.Lock()
		lost := len(l.entries)
		l.entries = nil
		l.mu.Unlock()
		log(ctx, req, "warning", "The logbook is on fire.")
		l.notifySubscribers(ctx)
		return textResult(fmt.Sprintf("The logbook is ashes. Entries lost: %d.", lost)), nil
	})
}

func (l *lighthouse) logbook() *mcp.ResourceContents {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &mcp.ResourceContents{URI: logbookURI, MIMEType: "text/plain", Text: "Logbook of Gull Rock\n\n" + strings.Join(l.entries, "\n")}
}

func (l *lighthouse) record(ctx context.Context, entry string) {
	l.mu.Lock()
	l.entries = append(l.entries[max(len(l.entries)+1-maxEntries, 0):], entry)
	l.mu.Unlock()
	l.notifySubscribers(ctx)
}

// notifySubscribers drops the error: the writer's call should not fail because a subscriber has gone.
func (l *lighthouse) notifySubscribers(ctx context.Context) {
	_ = l.server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: logbookURI})
}
