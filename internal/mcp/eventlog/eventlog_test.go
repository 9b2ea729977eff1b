package eventlog_test

import (
	"fmt"
	"strings"
	"testing"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/wire/jsonrpc"
)

func logged(level, text string) mcp.Event {
	return mcp.Event{Kind: mcp.Notified, Message: &jsonrpc.Message{Method: "notifications/message", Params: fmt.Appendf(nil, `{"level":%q,"data":%q}`, level, text)}}
}

func TestAFilterSelectsTheNewestLinesOldestFirst(t *testing.T) {
	var log eventlog.Log
	for _, e := range []mcp.Event{logged("debug", "Lamp lit"), {Kind: mcp.Stderr, Text: "lamp key ***"}, logged("error", "lamp broke"), logged("warning", "fog")} {
		log.Add(e)
	}
	for _, c := range []struct {
		filter eventlog.Filter
		want   string
	}{
		{eventlog.Filter{Limit: 9, Query: "LAMP"}, "1 Lamp lit; 2 lamp key ***; 3 lamp broke; false"},
		{eventlog.Filter{Limit: 9, Kind: mcp.Stderr}, "2 lamp key ***; false"},
		{eventlog.Filter{Limit: 9, Level: "warning"}, "3 lamp broke; 4 fog; false"},
		{eventlog.Filter{Limit: 1}, "4 fog; true"},
		{eventlog.Filter{Limit: 1, Before: 2}, "1 Lamp lit; false"},
	} {
		page, got := log.Read(c.filter), ""
		for _, line := range page.Lines {
			got += fmt.Sprintf("%d %s; ", line.Number, line.Text)
		}
		if got+fmt.Sprint(page.More) != c.want {
			t.Errorf("%+v: %s%t", c.filter, got, page.More)
		}
	}
	log.ClearThrough(4)
	if page := log.Read(eventlog.Filter{Limit: 9}); len(page.Lines)+page.Total > 0 {
		t.Errorf("after Clear: %+v", page)
	}
}

func TestAFloodDropsTheOldestLinesAndSaysSo(t *testing.T) {
	for text, most := range map[string]int{"short": 50000, strings.Repeat("long ", 1000): 1700} {
		var log eventlog.Log
		for range 50010 {
			log.Add(mcp.Event{Kind: mcp.Stderr, Text: text})
		}
		page := log.Read(eventlog.Filter{Limit: 1})
		kept, last := page.Total-page.Dropped, page.Lines[0]
		if kept > most || kept < most-100 || last.Number != 50010 || last.Text != text {
			t.Errorf("%d lines of %d bytes are kept, up to number %d", kept, len(last.Text), last.Number)
		}
	}
}
