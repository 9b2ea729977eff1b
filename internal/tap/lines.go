package tap

import (
	"context"
	"os"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// These methods record a stdio connection. They run on the goroutine that records.

// recordLine takes a line, which with cut is the start of one that is past the limit.
func (t *Tap) recordLine(l transcript.Line, cut bool) {
	ctx := context.Background()
	if cut {
		t.lines.Single(ctx, l, transcript.End{Failure: t.oversize()})
		return
	}
	recorded, tooDeep := t.lines.Record(ctx, l)
	if tooDeep != nil {
		t.lines.Single(ctx, l, transcript.End{Failure: gap("this message was forwarded, but not read: " + tooDeep.Error())})
	}
	for i, r := range recorded.Answered {
		if r != nil && transcript.IsHandshake(r.Message.Method) {
			t.readHandshake(recorded.Messages[i])
			t.lines.Revision = t.revision
			t.recorder.SetRevision(t.revision)
		}
	}
}

// recordProcessFailure adds an entry that says what happened to the process.
func (t *Tap) recordProcessFailure(kind transport.Kind, message string) {
	t.lines.Single(context.Background(), transcript.Line{}, transcript.End{Failure: &transcript.Failure{Kind: string(kind), Message: message}})
}

func (t *Tap) recordExit(server *os.ProcessState) {
	exited := &transcript.Failure{Kind: string(transport.Exited), Message: "the server ended (" + server.String() + ")"}
	t.lines.Client.FinishAll(exited)
	t.lines.Server.FinishAll(exited)
	// Clients end their servers with signals, so only an exit code shows a fault.
	if server.ExitCode() > 0 {
		t.recordProcessFailure(transport.Exited, exited.Message)
	}
}
