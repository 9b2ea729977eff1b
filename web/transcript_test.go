package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// timedCalls is a HAR of 150 calls. Call n takes n ms, and its result is the smaller the later it is. Each tenth is
// of the tool <b>&, and fails.
func timedCalls() string {
	var entries []string
	for n := 1; n <= 150; n++ {
		tool, isError := "echo", n%10 == 0
		if isError {
			tool = "<b>&"
		}
		request := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, 1000+n, tool)
		reply := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":%q}],"isError":%v}}`, 1000+n, strings.Repeat("x", 300-2*n), isError)
		entries = append(entries, fmt.Sprintf(`{"startedDateTime":"2026-01-01T00:%02d:%02dZ","time":%d,"timings":{"send":0,"wait":%[3]d,"receive":0},
			"request":{"method":"POST","url":"https://shop.example/mcp","postData":{"text":%q}},
			"response":{"status":200,"headers":[{"name":"Content-Type","value":"application/json"}],"content":{"text":%q}}}`, n/60, n%60, n, request, reply))
	}
	return `{"log":{"version":"1.2","entries":[` + strings.Join(entries, ",") + `]}}`
}

var timeCell = regexp.MustCompile(`<td class="figure">([\d.]+) ms</td>`)

// times checks how many lines a page has, and the time of its first and its last.
func (p page) times(t *testing.T, want string) page {
	t.Helper()
	cells := timeCell.FindAllStringSubmatch(p.html, -1)
	if len(cells) == 0 {
		t.Fatalf("%s has no lines", p.path)
	}
	if got := fmt.Sprintf("%d: %s to %s", len(cells), cells[0][1], cells[len(cells)-1][1]); got != want {
		t.Errorf("%s has %s, want %s", p.path, got, want)
	}
	return p
}

func TestTheTranscriptSortsOverAllPagesAndKeepsItsFilters(t *testing.T) {
	b := start(t, "").browser()
	b.upload(timedCalls())
	header := func(p page, by string) page { return b.get(p.find(`id="sort-` + by + `" class="sort" href="([^"]*)"`)) }

	largest := header(b.get("/transcript").times(t, "100: 150 to 51"), "size").times(t, "100: 1.0 to 100").has("1 to 100 of 150", "All bars start at 0")
	if sorted := largest.find(`aria-sort="descending"><a id="([^"]*)"`); sorted != "sort-size" || strings.Count(largest.html, "aria-sort") != 1 {
		t.Errorf("%s is marked as sorted", sorted)
	}
	b.get(largest.find(`href="([^"]*)">Next`)).times(t, "50: 101 to 150").has("101 to 150 of 150", "Previous").lacks("Next")

	slowest := header(b.get("/transcript?outcome=tool-error"), "time").times(t, "15: 150 to 10")
	if widths := regexp.MustCompile(`class="wait" x="0.00%" width="([\d.]+)%"`).FindAllStringSubmatch(slowest.html, -1); len(widths) < 15 || widths[0][1] != "100.00" || widths[12][1] != "20.00" {
		t.Errorf("the bars are %q", widths)
	}
	header(slowest, "time").times(t, "15: 10 to 150").find(`(aria-sort="ascending")`)
	header(slowest, "started").times(t, "15: 150 to 10").has("Pauses between exchanges are left out")

	b.get("/transcript?sort=time&page=9223372036854775807").has("past the end")
	b.get("/transcript?sort=name").status(http.StatusBadRequest).has("time or size")
}

func TestTheSummaryByToolLinksToItsLinesAndItsSlowestCall(t *testing.T) {
	b := start(t, "").browser()
	b.get("/transcript?view=tools").has("No tool has been called yet")
	b.upload(timedCalls())
	summary := b.get(b.get("/transcript").find(`href="([^"]*)">By tool`))
	row := summary.find(`(?s)(&lt;b&gt;&amp;</a>.*?</tr>)`)
	if figures := strings.Fields(tags.ReplaceAllString(row, " "))[1:]; strings.Join(figures, " ") != "15 15 80 ms 150 ms" {
		t.Errorf("the row has %q", figures)
	}
	link := func(title string) string {
		return summary.find(`(?s)&lt;b&gt;&amp;</a>.*?href="([^"]*)" title="` + title + `"`)
	}
	lines := b.get(link("Show these calls")).times(t, "15: 150 to 10").has("Only <b>&")
	b.get(link("Show the calls with a problem")).times(t, "15: 150 to 10")
	b.get(link("Open the slowest call")).has("1150")

	// The exports and Clear take the tool as they take any filter.
	b.get(lines.find(`href="(/transcript.json[^"]*)"`)).lacks("echo")
	b.get("/transcript/clear?source=import&tool=%3Cb%3E%26").has("Delete 15 exchanges", "tool: <b>&")
}

func TestOverSSEALineHasTheSizeOfItsReplyOnTheStream(t *testing.T) {
	b := start(t, "").browser()
	b.upload(overSSE)
	const event = `data: {"id":1,"result":{"content":[{"type":"text","text":"from the stream"}]}}` + "\n\n"
	b.get("/transcript?tool=tide").has(fmt.Sprintf("%d B", len(event)))
}
