package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/revision"
)

func (l *lighthouse) addChoreTools() {
	add(l, tool{
		name: "polish_lens", title: "Polish the lens (slow)", hints: nonDestructive(),
		description: "Takes its time, reports progress and writes a log message for each pane. If you cancel it, the logbook says where it stopped.",
		input: `{"type":"object","additionalProperties":false,"properties":{
			"seconds":{"type":"number","description":"How long the whole job takes.","minimum":0,"maximum":600,"default":6},
			"panes":{"type":"integer","description":"How many steps it has.","minimum":1,"maximum":1000,"default":12}}}`,
	}, l.polishLens)

	add(l, tool{
		name: "toggle_fog", title: "Let the fog come or go", hints: nonDestructive(),
		description: "Changes the list of tools and notifies the client: sound_foghorn exists only in fog.",
	}, l.toggleFog)
}

type polishing struct{ Seconds, Panes float64 }

func (l *lighthouse) polishLens(ctx context.Context, req *mcp.CallToolRequest, a polishing) (*mcp.CallToolResult, error) {
	for pane := 1.0; pane <= a.Panes; pane++ {
		select {
		case <-ctx.Done():
			l.record(context.WithoutCancel(ctx), fmt.Sprintf("Polishing was cancelled at pane %g.", pane))
			return nil, ctx.Err()
		case <-time.After(time.Duration(a.Seconds / a.Panes * float64(time.Second))):
		}
		message := fmt.Sprintf("Pane %g of %g shines.", pane, a.Panes)
		if token := req.Params.GetProgressToken(); token != nil {
			// A client that has gone cancels the context.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: pane, Total: a.Panes, Message: message})
		}
		log(ctx, req, "info", message)
		if pane == 7 {
			log(ctx, req, "warning", "Pane 7 has a hairline crack.")
		}
	}
	return textResult(fmt.Sprintf("The lens shines. Panes polished: %g.", a.Panes)), nil
}

func (l *lighthouse) toggleFog(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.foggy = !l.foggy
	if !l.foggy {
		l.server.RemoveTools("sound_foghorn")
		return textResult("The fog lifts. The tool sound_foghorn is gone."), nil
	}
	add(l, tool{
		name: "sound_foghorn", title: "Sound the foghorn", hints: nonDestructive(), description: "Warns the ships. It exists only while there is fog.",
	}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		result := textResult("The horn booms across the water.")
		if req.ProtocolVersion() >= revision.V20250326 {
			result.Content = append(result.Content, &mcp.AudioContent{Data: foghorn(), MIMEType: "audio/wav"})
		}
		return result, nil
	})
	return textResult("Fog rolls in. There is a new tool: sound_foghorn."), nil
}
