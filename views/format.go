package views

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// Tone is the colour of a badge or a notice. Its text always says the same in words.
type Tone string

// The tones, as the style sheet names them.
const (
	Plain  Tone = "plain"
	Good   Tone = "good"
	Warn   Tone = "warn"
	Bad    Tone = "bad"
	Broken Tone = "broken" // a failure of the transport, as opposed to an error that the server sent
	Busy   Tone = "busy"
)

func StatusTone(status finding.Status) Tone {
	return cmp.Or(map[finding.Status]Tone{finding.Pass: Good, finding.Warn: Warn, finding.Fail: Bad}[status], Plain)
}

// findingTone gives a note no colour: the server is right, and yet it is not good news.
func findingTone(f finding.Finding) Tone {
	if f.Notable() && !f.Faulty() {
		return Plain
	}
	return StatusTone(f.Status)
}

func stateTone(state workspace.State) Tone {
	return cmp.Or(map[workspace.State]Tone{workspace.Open: Good, workspace.Connecting: Busy, workspace.Failed: Bad}[state], Plain)
}

// verdict is a badge's tone and text.
type verdict struct {
	tone Tone
	text string
}

func verdictOf(l store.Line) verdict {
	outcome, purpose, status := l.Outcome, l.Purpose, l.Status
	code := "ok"
	if status != 0 {
		code = strconv.Itoa(status)
	}
	switch {
	case purpose == transcript.Gap:
		return verdict{Broken, "gap"}
	case outcome == transcript.OK && purpose == transcript.OAuth && status == 0:
		// The browser made this request, so its answer is not known.
		return verdict{Plain, "browser"}
	case outcome == transcript.OK && l.Worst == finding.Fail:
		return verdict{Warn, code} // the mark beside it counts the findings
	case outcome == transcript.OK:
		return verdict{Good, code}
	case outcome == transcript.Pending && status != 0 && status != http.StatusAccepted:
		return verdict{Busy, "open"}
	case outcome == transcript.Pending:
		return verdict{Busy, "waiting"}
	case (purpose == transcript.Probe || purpose == transcript.Check) && outcome != transcript.Failed:
		return verdict{Plain, "probe"}
	case outcome == transcript.RPCError && l.Transport == transcript.PostMessage && l.FromServer:
		return verdict{Plain, "error"} // it is how an app says that it has nothing to do at its teardown
	case outcome == transcript.HTTPError && (status == 405 || purpose == transcript.OAuth && status == 404):
		// It is how a server says that it has no GET stream, no DELETE or no such document.
		return verdict{Plain, code}
	}
	return map[transcript.Outcome]verdict{
		transcript.ToolError: {Warn, "isError"}, transcript.RPCError: {Bad, "error"}, transcript.HTTPError: {Bad, code},
		transcript.Failed: {Broken, "failed"}, transcript.Cancelled: {Plain, "cancelled"}, transcript.Stray: {Warn, "stray"},
		transcript.InvalidResult: {Bad, "invalid"}, transcript.NotAuthorized: {Bad, code}, transcript.NoReply: {Broken, "no reply"},
	}[outcome]
}

// lineTitle returns what an exchange was, and what it was about.
func lineTitle(l store.Line) (what, about string) {
	switch {
	case l.Purpose == transcript.Gap:
		return "not recorded", l.Failure
	case l.Method != "":
		return l.Method, l.Name
	case l.Transport == transcript.PostMessage:
		return "postMessage", ""
	case l.Transport == transcript.Stdio && l.FromServer:
		return "stdout", ""
	case l.Transport == transcript.Stdio:
		return "stdin", ""
	}
	if u, err := url.Parse(l.URL); err == nil {
		return l.HTTPMethod, cmp.Or(u.Path, "/")
	}
	return l.HTTPMethod, l.URL
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", float64(d)/float64(time.Millisecond))
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func size[N ~int | ~int64](n N) string { return limit.Bytes(int64(n)) }

func clock(t time.Time) string { return t.Local().Format("15:04:05.000") }

// formatTime leaves out the date if it is today's.
func formatTime(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

func number(n int) string { return humanize.Comma(int64(n)) }

// count returns "1 tool" or "2 tools".
func count(n int, noun string) string { return plural.Count(n, noun) }

// clip bounds a text that comes from a server.
func clip(text string, most int) string {
	return showOverrides(limit.Text(text, most))
}

// showOverrides escapes the overrides of the writing direction, which would make one name look like another.
func showOverrides(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\u202d", `\u202d`), "\u202e", `\u202e`)
}

// sentence gives the text of a Go error a capital letter and a full stop, unless it starts with a name.
func sentence(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	word, _, _ := strings.Cut(text, " ")
	if text == "" || strings.ContainsAny(word, "_./") {
		return text
	}
	if last, _ := utf8.DecodeLastRuneInString(text); !strings.ContainsRune(".?!:", last) && !strings.Contains(text, "\n") {
		text += "."
	}
	return string(unicode.ToUpper(first)) + text[width:]
}

// IsWebLink reports whether a server's URL may be a live link.
func IsWebLink(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// first returns up to most elements, and how many were left out.
func first[T any](all []T, most int) ([]T, int) {
	return all[:min(most, len(all))], max(0, len(all)-most)
}

// pick is a conditional expression, which templates lack.
func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
