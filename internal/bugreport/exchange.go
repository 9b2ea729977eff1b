package bugreport

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// exchange is an entry as a report shows it.
type exchange struct {
	label   string
	outcome transcript.Outcome
	verdict string // the outcome in words
	problem bool
	started time.Time
	took    time.Duration
	blocks  []block
}

// block is a text under a label.
type block struct {
	label, language, text string
	isLog                 bool // its end matters more than its start
}

const failureLabel = "Failure"

func (x exchange) when() string {
	started := x.started.UTC().Format("2006-01-02 15:04:05.000 UTC")
	if x.outcome == transcript.Pending || x.took < time.Microsecond {
		return started
	}
	return fmt.Sprintf("%s, %.1f ms", started, x.took.Seconds()*1000)
}

// exchange takes the exchanges of the entry's source. One of a call is shown in more detail, but without its own log.
func (m masker) exchange(e *transcript.Entry, exchanges []*transcript.Exchange, ofCall bool) exchange {
	x := exchange{label: m.line(labelOf(e)), outcome: e.Outcome, problem: isProblem(e), started: e.Started, took: e.Timings.Total()}
	x.verdict = outcomeWords(e.Outcome)
	if !x.problem && (e.Outcome == transcript.HTTPError || e.Outcome == transcript.RPCError) {
		x.verdict = "refused, which is no fault"
	}
	add := func(b block) {
		if b.text != "" {
			x.blocks = append(x.blocks, b)
		}
	}
	reply := e.Reply()
	if i := slices.IndexFunc(exchanges, func(paired *transcript.Exchange) bool { return paired.Entry == e.ID }); reply == nil && i >= 0 {
		reply = exchanges[i].Reply
	}
	if e.Failure != nil {
		add(block{label: failureLabel, language: "text", text: m.text(strings.TrimSuffix(e.Failure.Message, transport.BeforeStderr))})
	}
	if reply != nil && (ofCall || e.Outcome == transcript.ToolError) {
		add(block{label: "Text of the result", language: "text", text: m.text(escapedText(e.Method, reply.Result))})
	}
	request, response := "Request", "Reply"
	if e.Transport == transcript.PostMessage {
		request, response = e.Sides()
	} else if e.FromServer {
		request, response = "From the server", "Answer"
	}
	add(m.body(request, e.Request.Body, e.HoldsMessages()))
	if reply != nil {
		add(m.body(response, reply.Raw, true))
	} else if len(e.Events) == 0 || !ofCall && e.Transport != transcript.Stdio {
		add(m.body("Response", e.ResponseBytes(), e.IsMCP()))
	}
	if e.Transport.IsHTTP() && (ofCall || !e.IsMCP() || e.Failure != nil || e.Response != nil && e.Response.Status >= http.StatusMultipleChoices) {
		add(block{label: "HTTP", language: "http", text: m.headers(e)})
	}
	if !ofCall {
		add(m.logBlock(logOf(e), 0))
	}
	return x
}

func labelOf(e *transcript.Entry) string {
	switch {
	case e.Purpose == transcript.Gap:
		return "not recorded"
	case e.Method != "":
		return e.Method + " " + e.Name
	case e.Transport == transcript.Stdio:
		return "a line"
	}
	return e.Request.Method + " " + e.Request.URL
}

func isProblem(e *transcript.Entry) bool {
	fine := slices.Contains([]transcript.Outcome{transcript.OK, transcript.Pending, transcript.Cancelled}, e.Outcome)
	mayBeRefused := e.Purpose == transcript.Probe || e.Purpose == transcript.Check ||
		e.Method == "" && e.Response != nil && e.Response.Status == http.StatusMethodNotAllowed
	return !fine && (!mayBeRefused || e.Outcome == transcript.Failed) || slices.ContainsFunc(e.Findings, finding.Finding.Faulty)
}

// escapedText returns the text blocks of a result if JSON has made them hard to read, as it does a traceback.
func escapedText(method string, result rawjson.Value) string {
	blocks, found := content.Of(method, result)
	if !found {
		return ""
	}
	var texts []string
	escaped := false
	for b := range blocks {
		if b.Text.Exists() {
			texts, escaped = append(texts, b.Text.Text()), escaped || slices.Contains(b.Text, '\\')
		}
	}
	if !escaped {
		return ""
	}
	return strings.Join(texts, "\n\n")
}

func (m masker) body(label string, body []byte, isMCP bool) block {
	if !isMCP {
		body = m.known.Body(body, label == "Request")
	}
	body = m.known.Message(body)
	value, err := rawjson.Parse(body, 0)
	if err != nil {
		return block{label: label, language: "text", text: m.text(string(body))}
	}
	return block{label: label, language: "json", text: value.Editable().String()}
}

func (m masker) headers(e *transcript.Entry) string {
	var text strings.Builder
	write := func(first string, header transcript.Header) {
		text.WriteString(m.line(first) + "\n")
		for _, f := range header {
			text.WriteString(f.Name + ": " + m.known.Value(f.Name, f.Value) + "\n")
		}
	}
	write(e.Request.Method+" "+e.Request.URL+" "+e.Request.Proto, e.Request.Header)
	if r := e.Response; r != nil && r.Status != 0 {
		text.WriteString("\n")
		write(fmt.Sprintf("%s %d %s", r.Proto, r.Status, r.StatusText), r.Header)
	}
	return m.text(text.String())
}

// maxLogMessage bounds each value that is read from a log message.
const maxLogMessage = 4000

// logOf returns an entry's stderr and its log messages, oldest first.
func logOf(e *transcript.Entry) (lines []Line) {
	for _, l := range e.Stderr {
		if l.Skipped > 0 {
			lines = append(lines, Line{At: e.Started.Add(l.At), Source: "mcpscope", Text: l.SkippedNote()})
		}
		lines = append(lines, Line{At: e.Started.Add(l.At), Source: "stderr", Text: l.Text})
	}
	for _, event := range e.Events {
		if message := jsonrpc.First(e.Fields(event).Data); message != nil && message.Method == "notifications/message" {
			level, _, text := mcp.Event{Kind: mcp.Notified, Message: message}.LineStart(maxLogMessage)
			lines = append(lines, Line{At: e.Started.Add(event.At), Source: cmp.Or(level, "log"), Text: text})
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Compare(b.At) })
	return lines
}

// logBlock takes lines that follow so many earlier ones.
func (m masker) logBlock(lines []Line, earlier int) block {
	var text strings.Builder
	if earlier > 0 {
		fmt.Fprintf(&text, "[… %s left out …]\n", count(earlier, "earlier line"))
	}
	for _, l := range lines {
		fmt.Fprintf(&text, "%s %-6s %s\n", l.At.UTC().Format("15:04:05.000"), m.line(l.Source), strings.TrimRight(m.known.Line(terminal.StripANSI(l.Text)), " \r\n"))
	}
	return block{label: "stderr and log", language: "text", text: text.String(), isLog: true}
}
