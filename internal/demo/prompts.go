package demo

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	briefingPrompt = "harbour_briefing"
	handoverPrompt = "watch_handover"
)

func (l *lighthouse) addPrompts() {
	l.server.AddPrompt(&mcp.Prompt{
		Name: briefingPrompt, Title: "Brief a skipper",
		Description: "A conversation about entering a harbour. Its arguments complete as you type.",
		Arguments: []*mcp.PromptArgument{
			{Name: "harbour", Title: "Harbour", Description: "Its id, such as saltby.", Required: true},
			{Name: "berth", Title: "Berth", Description: "Where to tie up. The suggestions depend on the harbour."},
		},
	}, briefing)
	l.server.AddPrompt(&mcp.Prompt{
		Name: handoverPrompt, Title: "Hand over the watch", Icons: l.icons,
		Description: "A prompt without arguments that carries the logbook and an image.",
	}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Description: "Notes for the next keeper", Messages: []*mcp.PromptMessage{
			{Role: "user", Content: &mcp.EmbeddedResource{Resource: l.logbook()}},
			{Role: "user", Content: &mcp.ImageContent{Data: view(), MIMEType: "image/png"}},
			{Role: "user", Content: &mcp.TextContent{Text: "From the logbook and tonight's view, write three lines for the next keeper."}},
		}}, nil
	})
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func harbourIDs() []string {
	var ids []string
	for _, h := range harbours {
		ids = append(ids, h.ID)
	}
	return ids
}

func briefing(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	h, ok := findHarbour(req.Params.Arguments["harbour"])
	if !ok {
		return nil, invalidParams("the argument harbour must be one of %s", strings.Join(harbourIDs(), ", "))
	}
	berth := cmp.Or(req.Params.Arguments["berth"], h.Berths[0])
	return &mcp.GetPromptResult{Description: "Entering " + h.Name, Messages: []*mcp.PromptMessage{
		{Role: "user", Content: &mcp.TextContent{Text: fmt.Sprintf("I am off Gull Rock, bound for %s. Can you brief me?", h.Name)}},
		{Role: "assistant", Content: &mcp.TextContent{Text: fmt.Sprintf("%s lies %g nautical miles away. Where will you tie up?", h.Name, h.Miles)}},
		{Role: "user", Content: &mcp.TextContent{Text: fmt.Sprintf("At the %s. List what I should check before I enter.", berth)}},
	}}, nil
}

// complete serves the prompts' arguments and the templates' variables, which share their names.
func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	p := req.Params
	if p.Ref == nil {
		return nil, invalidParams("ref is missing")
	}
	switch target := cmp.Or(p.Ref.Name, p.Ref.URI); target {
	case briefingPrompt, handoverPrompt, harbourTemplate, forecastTemplate:
	default:
		return nil, invalidParams("there is no prompt or template %q", target)
	}
	var candidates []string
	switch p.Argument.Name {
	case "harbour":
		candidates = harbourIDs()
	case "days":
		candidates = []string{"1", "3", "7"}
	case "berth":
		for _, h := range harbours {
			if p.Context == nil || cmp.Or(p.Context.Arguments["harbour"], h.ID) == h.ID {
				candidates = append(candidates, h.Berths...)
			}
		}
	}
	values := []string{}
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, strings.ToLower(p.Argument.Value)) {
			values = append(values, candidate)
		}
	}
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values, Total: len(values)}}, nil
}
