package bugreport

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/limit"
)

// Document is a report in one format.
type Document struct {
	Text string
	// LeftOut says in sentences what is missing from it. Text says the same.
	LeftOut []string
}

// leastRoom is the length below which a text says nothing. Exchanges are left out instead.
const leastRoom = 400

const maxFindings = 30

// view is a report with each of its texts within some room.
type view struct {
	*Report
	findings  []finding.Finding
	exchanges []exchange
	failure   block
	log       block
	leftOut   []string
	textBytes int // of its texts, so less than any format takes
}

// fit returns the fullest document of at most size bytes. It first shortens the texts, and then leaves out the
// oldest exchanges, those without a problem first.
func (r *Report) fit(size int, write func(*view) string) Document {
	room, items := size/2, max(len(r.exchanges), maxFindings)
	for {
		v := r.view(room, items)
		if v.textBytes <= size || items == 0 {
			if text := write(v); len(text) <= size || items == 0 {
				return Document{text, v.leftOut}
			}
		}
		if room > leastRoom {
			room = max(leastRoom, room*3/4)
		} else {
			items = items * 7 / 8
		}
	}
}

// view keeps up to items exchanges, and as many findings.
func (r *Report) view(room, items int) *view {
	v, shortened := &view{Report: r}, 0
	short := func(b block) block {
		if len(b.text) > room {
			b.text, shortened = shorten(b.text, room, b.isLog), shortened+1
		}
		v.textBytes += len(b.text)
		return b
	}
	for _, x := range newest(r.exchanges, items) {
		x.blocks = slices.Clone(x.blocks)
		for i, b := range x.blocks {
			x.blocks[i] = short(b)
		}
		v.exchanges = append(v.exchanges, x)
	}
	for _, f := range r.findings[:min(len(r.findings), items, maxFindings)] {
		f.Notes = f.Notes[:min(len(f.Notes), 5)]
		v.findings = append(v.findings, f.Masked(func(text string) string { return short(block{text: text}).text }))
	}
	v.failure, v.log = short(block{label: failureLabel, language: "text", text: r.failure}), short(r.log)

	if n := r.leftOut + len(r.exchanges) - len(v.exchanges); n > 0 {
		v.leftOut = append(v.leftOut, fmt.Sprintf("%d of the %d exchanges. A HAR export has them all.", n, n+len(v.exchanges)))
	}
	if n := len(r.findings) - len(v.findings); n > 0 {
		v.leftOut = append(v.leftOut, fmt.Sprintf("%d of the %d findings.", n, len(r.findings)))
	}
	if shortened > 0 {
		v.leftOut = append(v.leftOut, fmt.Sprintf("The middle of %s, where it is marked.", count(shortened, "long text")))
	}
	v.leftOut = append(v.leftOut, r.Reproduction.leftOut...)
	return v
}

// newest returns n of the exchanges, in their order. Those with a problem are the last to go.
func newest(exchanges []exchange, n int) []exchange {
	exchanges = slices.Clone(exchanges)
	for len(exchanges) > n {
		i := max(0, slices.IndexFunc(exchanges, func(x exchange) bool { return !x.problem }))
		exchanges = slices.Delete(exchanges, i, i+1)
	}
	return exchanges
}

// shorten keeps the start and the end of a text, where a result has isError and a traceback its cause.
func shorten(text string, room int, preferEnd bool) string {
	headRoom := room * 2 / 3
	if preferEnd {
		headRoom = room / 5
	}
	head, tail := limit.Start(text, headRoom), text[len(text)-(room-headRoom):]
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	for tail != "" && !utf8.RuneStart(tail[0]) {
		tail = tail[1:]
	}
	return fmt.Sprintf("%s\n[… %d of %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), len(text), tail)
}

// maskNotice tells the reader what the masks mean.
const maskNotice = "Secrets that mcpscope recognised are masked as ***, also inside messages."
