package stored

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

// entry is the part of an exported entry that leads to its pages.
type entry struct {
	ID, Source, Connection, Call, Transport, Method, Name, Outcome string
}

func (f *folder) entriesOf(export string) []entry {
	f.Helper()
	var file struct{ Entries []entry }
	f.decode(export, &file)
	return file.Entries
}

// keepsEntries compares the entries of two exports, which are both HAR or both JSON.
func (f *folder) keepsEntries(name, old, today string) {
	f.Helper()
	var files [2]struct {
		Entries []any
		Log     struct{ Entries []any }
	}
	f.decode(old, &files[0])
	f.decode(today, &files[1])
	if len(files[0].Entries)+len(files[0].Log.Entries) == 0 {
		f.Fatalf("%s has no entries to compare", name)
	}
	f.keeps(name+"#/entries", files[0].Entries, files[1].Entries)
	f.keeps(name+"#/log/entries", files[0].Log.Entries, files[1].Log.Entries)
}

func TestOldSessionExportsEveryEntryAsBefore(t *testing.T) {
	c := newFolder(t).openOldSession()
	for _, name := range []string{"transcript.har", "transcript.json", "saved.har"} {
		c.keepsEntries(name, corrected(c.read(name)), c.get("/"+name))
	}
}

func TestOldCallsShowTheirResults(t *testing.T) {
	c := newFolder(t).openOldSession()
	// In the order of the export. Each value is in the call's final reply.
	results := []string{
		"through the tap",
		"ahoy över stdio", "a gull is nesting on the aerial", "The generator has seized", "file:///charts/north", "Panes polished: 2.",
		"ahoy over HTTP", "Guest 41!", "21:51", "image/png", "wave 0001",
		"from a file",
	}
	var pages []string
	for _, e := range c.entriesOf(c.read("transcript.json")) {
		c.get("/transcript/" + e.ID)
		// A tapped call has no id of its own.
		page := "/c/" + e.Connection + "/calls/" + cmp.Or(e.Call, e.ID)
		if e.Method == "tools/call" && !slices.Contains(pages, page) {
			pages = append(pages, page)
		}
	}
	if len(pages) != len(results) {
		t.Fatalf("the export has %d calls, want %d", len(pages), len(results))
	}
	for i, page := range pages {
		c.shows(page, results[i])
		c.contains(page+"/response", c.get(page+"/response"), results[i])
	}
}

func TestOldConnectionsShowTheirSettings(t *testing.T) {
	c := newFolder(t).openOldSession()
	pages := map[string]string{}
	for _, e := range c.entriesOf(c.read("transcript.json")) {
		pages[e.Source+" "+e.Transport] = "/c/" + e.Connection
	}
	c.shows("/", pages["live stdio"], pages["live http"])
	c.shows(pages["live stdio"], "mcpscope demo", "STATION=gull-rock", "file:///charts/north")
	c.shows(pages["live http"], "X-Watch: middle", "Authorization: Bearer ***", `"name":"Guest 41"`)
	c.shows("/recordings", pages["tap stdio"], "tapped-demo", pages["import http"], "bug.har")
	c.shows(pages["tap stdio"], "tapped-demo", "mcpscope --no-color demo")
	c.shows(pages["import http"], "bug.har", "mcpscope 0.1.0")
}

func TestOldSavedCallsRunAgain(t *testing.T) {
	c := newFolder(t).openConsole()
	c.shows("/saved", "mcpscope demo", "Echo over stdio", `ahoy \u00f6ver stdio`, "Charts from roots")
	results := []string{"ahoy över stdio", "file:///charts/north"}
	for i, run := range c.links("/saved", `/saved/\w+/run`, len(results)) {
		page := c.post(run, "")
		// On a busy machine the page can come before the call's end.
		for strings.Contains(c.get(page), page+"/cancel") {
			continue
		}
		c.contains(page+"/response", c.get(page+"/response"), results[i])
	}
}

func TestOldSettingsShowTheirValues(t *testing.T) {
	c := newFolder(t).openConsole()
	c.shows("/settings", `value="http://settings.test/mcp"`, "X-Station: gull-rock", `value="2025-06-18" selected`,
		`value="false" selected`, `value="48MiB"`, `value="36500d"`, `value="95s"`, `value="17"`)
}

func TestOldHistoryIsShownAndKept(t *testing.T) {
	f := newFolder(t)
	commands := []string{"tools", `call echo {"message": "från the shell"}`, "read lighthouse://station/handbook.md"}
	f.contains("the history command", f.try("history\n", "repl").stdout, commands...)
	f.contains("the history file", f.read("data/history"), append(commands, "\nhistory\n")...)
}
