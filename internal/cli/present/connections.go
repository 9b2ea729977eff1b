package present

import (
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/text/terminal"
)

// Connections writes a table of the lasting connections, and what to do about each that cannot be used.
func (p Printer) Connections(all []relay.Status) error {
	g := &page{style: p.Style}
	if len(all) == 0 {
		g.paragraph("", "No connection is open. Open one with: mcpscope connection open NAME --command 'CMD ARGS', --url URL or --server NAME")
		return p.write(g.String())
	}
	t := terminal.Table{Header: []string{"NAME", "STATE", "AGE", "PID", "SERVER PID", "TRANSPORT", "ENDPOINT"}}
	number := func(n int) string {
		if n == 0 {
			return "-"
		}
		return strconv.Itoa(n)
	}
	var problems []string
	for _, s := range all {
		age := "-"
		if !s.Opened.IsZero() {
			age = (time.Duration(s.AgeSeconds) * time.Second).String()
		}
		t.Add(s.Name, string(s.State), age, number(s.PID), number(s.ServerPID), s.Transport, s.Endpoint)
		switch {
		case s.State != relay.NotAnswering && s.Version != buildinfo.String():
			problems = append(problems, (&relay.VersionError{Status: s}).Error())
		case s.State == relay.Dead:
			problems = append(problems, s.Problem+"\nTo start it again: mcpscope connection restart "+s.Name)
		case s.Problem != "":
			problems = append(problems, s.Problem)
		}
	}
	g.table("", t)
	for _, problem := range problems {
		g.line("")
		g.paragraph("", strings.ToUpper(problem[:1])+problem[1:])
	}
	return p.write(g.String())
}

// LogEntry is a line of a log, for JSON.
type LogEntry struct {
	Time   time.Time     `json:"time"`
	Kind   mcp.EventKind `json:"kind"`
	Level  string        `json:"level,omitempty"`
	Source string        `json:"source"`
	Text   string        `json:"text"`
}

func LogEntryOf(line eventlog.Line) LogEntry {
	return LogEntry{line.At, line.Kind, line.Level, line.Source, line.Text}
}

func LogEntryOfEvent(e mcp.Event) LogEntry {
	level, source, text := e.LineStart(maxEventLine)
	return LogEntry{e.At, e.Kind, level, source, text}
}

// Log writes a log's lines as text.
func (p Printer) Log(entries []LogEntry) error {
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(logLine(e.Time, e.Level, e.Source, terminal.StripANSI(e.Text), p.Style) + "\n")
	}
	return p.write(text.String())
}
