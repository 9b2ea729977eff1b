package local

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func isReply(text string) bool {
	m := jsonrpc.First([]byte(text))
	return m != nil && m.Version.Exists() && m.IsResponse()
}

// printedObject matches a reply as Python and Node print an object, and one that was turned into JSON twice.
var printedObject = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:b'|")?\{.*(?:'jsonrpc': |\bjsonrpc: '|\\"jsonrpc\\").*\b(?:result|error)\b|^\[object Object\]$`)
})

func isFrameHeader(line string) bool {
	return strings.HasPrefix(strings.ToLower(line), "content-length:")
}

// explainFraming finds output that shows that the server answers, in a form that no client reads.
func (v *evidence) explainFraming() (f finding.Finding, found bool) {
	all := strings.Join(v.stray, "\n") + "\n" + v.strayRest
	opening := slices.IndexFunc(v.stray, func(line string) bool { return strings.TrimSpace(line) == "{" })
	switch {
	case strings.Contains(all, "j\x00s\x00o\x00n\x00r\x00p\x00c"):
		return utf16Output.Finding(v.entries, "Every second byte on its stdout is zero."), true
	case slices.ContainsFunc(v.stray, isFrameHeader):
		f = lspFraming.Finding(v.entries, "It wrote to stdout:")
		f.Excerpt = transcript.Excerpt([]byte(all))
	case opening >= 0 && strings.Contains(all, `"jsonrpc"`):
		f = indented.Finding(v.entries, "A client reads each line on its own. The reply begins:")
		f.Excerpt = lastLines(v.stray[opening:min(len(v.stray), opening+4)])
	default:
		return f, false
	}
	return f, true
}

// explainMisplacedReply finds a reply that no client will see. Call it only after the process has been quiet for a
// moment: the line end, or the same reply on stdout, may be about to come.
func (v *evidence) explainMisplacedReply() (f finding.Finding, found bool) {
	unended, _, _ := strings.Cut(v.strayRest, `}{"`)
	printed, logged := slices.IndexFunc(v.stray, printedObject().MatchString), slices.IndexFunc(v.stderr, isReply)
	switch {
	case isReply(v.strayRest) || isReply(unended+"}") || isReply(strings.Split(v.strayRest, `}\n`)[0]+"}"):
		f = noLineEnd.Finding(v.entries, "A client waits for the end of this line:")
		f.Excerpt = transcript.Excerpt([]byte(v.strayRest))
	case printed >= 0:
		f = notSerialized.Finding(v.entries, "It wrote to stdout:")
		f.Excerpt = transcript.Excerpt([]byte(v.stray[printed]))
	case logged >= 0 && v.replies == 0:
		f = onStderr.Finding(v.entries, "Nothing came on stdout, and this came on stderr:")
		f.Excerpt = v.stderr[logged]
	default:
		return f, false
	}
	return f, true
}

// printer is a library or a launcher that writes to stdout unless it is told not to.
type printer struct{ writes, fix string }

var printers = []printer{
	{"\n> ", "npm run prints the script's name to stdout. Start the server's file with node, or add --silent."},
	{"injecting env", "That line is dotenv's. Give it quiet: true, or set DOTENV_CONFIG_QUIET=true."},
	{"\n  .   ____", "That is Spring's banner. Set spring.main.banner-mode=off, and send the console log to stderr or a file."},
	{"\ninfo: M", "That is .NET's console log. Set LogToStandardErrorThreshold to LogLevel.Trace."},
	{"Using launch settings", "dotnet run prints to stdout. Start the built program, or add --no-launch-profile and --no-build."},
	{"\n[Nest]", "That is NestJS's log. Give it logger: false, or one that writes to stderr."},
	{"Now using node", "That line is nvm's. Start node by its full path, or send the output of nvm use to stderr."},
}

// questionIn returns the question with which a line begins. A message may follow it, since a question has no line end.
func questionIn(line string) (question string, found bool) {
	question, _, _ = strings.Cut(line, `{"`)
	return question, prompt().MatchString(question)
}

// askedAndAnswered is the finding for a process that went on after its question.
func askedAndAnswered(entries []string, question string) finding.Finding {
	f := waitsForPerson.Finding(entries, "It asks a question, and takes the client's first message as the answer:")
	f.Excerpt, f.Fix = question, "Give the answer as an argument or a variable. A server on stdio cannot ask on its stdin."
	return f
}

// Tolerated returns the root cause of faults that our client has got past, from the findings of a connection. It starts nothing.
func Tolerated(findings []finding.Finding) (root finding.Finding, found bool) {
	for _, f := range findings {
		if f.Code == "message-not-utf8" {
			f.Status, f.Fix = finding.Fail, f.Fix+" For Python, set PYTHONUTF8=1. Decode what comes from files and other programs before it goes into a message."
			return f, true
		}
		text := transcript.StrayText(f)
		if f.Code != transcript.StrayCode || strings.TrimSpace(text) == "" {
			continue
		}
		if question, asks := questionIn(text); asks && f.Case == transcript.StrayBeforeReply {
			return askedAndAnswered(f.Entries, question), true
		}
		f.Status, f.Excerpt, f.Spec = finding.Fail, terminal.StripANSI(text), stdioSpec
		f.Title, f.Detail = "The server prints other text to stdout, which is only for messages.", "mcpscope skipped this line. Some clients log an error at it, and some drop the connection:"
		f.Fix = "Write logs and banners to stderr: console.error in JavaScript, and print(..., file=sys.stderr) in Python."
		if _, err := rawjson.Parse([]byte(text), 0); err == nil && strings.HasPrefix(text, "{") {
			f.Title, f.Fix = "The server writes its JSON log to stdout, which is only for messages.", "Logs belong on stderr. Point the logger there: many write to stdout by default."
		}
		if i := slices.IndexFunc(printers, func(p printer) bool { return strings.Contains("\n"+f.Excerpt, p.writes) }); i >= 0 {
			f.Fix = printers[i].fix
		}
		return f, true
	}
	return root, false
}
