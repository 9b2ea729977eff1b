package local

import (
	"context"
	"net"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/limit"
)

// Silence alone is never a cause, since a healthy server may be slow. These are the times without output and
// without work after which the signs of a fault count.
const (
	lookInterval     = 50 * time.Millisecond
	watchInterval    = 250 * time.Millisecond
	shortSilence     = time.Second
	experimentAfter  = 2 * time.Second
	ordinarySilence  = 6 * time.Second // the same where nobody has asked for the doctor
	longSilence      = 8 * time.Second
	busyTicksASecond = 10 // a tenth of a processor
)

var (
	prompt = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:[\[(]y(?:es)?(?:/no?)?(?:/[^)]*)?[\])]\W*|pass(?:word|phrase).*:|(?:enter|paste|select|choose|type) .*[:>]|press (?:enter|return|any key).*|\?)\s*$`)
	})
	signInLink = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)authorize this|waiting for (?:authoriz|authentic|(?:sign|log).?in)|(?:visit|open|go to).{0,60}(?:url|link|browser|https?://).{0,120}(?:authoriz|authentic|sign.?in|log.?in|enter the code)|to (?:sign|log) in.{0,60}(?:visit|open|browser)`)
	})
	announcesAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:listening|running|started|starting|serving).*?(?:(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|\s):|port:? )(\d{2,5})\b`)
	})
	announcesHTTP = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:listening|running|started|starting|serving).*(?:streamable.?http|transport\W+(?:http|sse)|http://\S+/(?:mcp|sse)\b)|(?:streamable.?http|sse) .*(?:listening|running|started)`)
	})
	restartsOnChange = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`app crashed - waiting for file changes|^Failed running '`)
	})
)

// watcher looks at a process that has not answered the handshake yet.
type watcher struct {
	cause.Attempt
	stdio        *transport.Stdio
	began        time.Time
	experimented *atomic.Bool // is set when a second process is started

	cpu        uint64
	busy, read time.Time // when it last worked, and when it had read its input
	tried      bool      // the experiments are made once
	searched   map[string]time.Time
}

// look returns the root cause as soon as there is proof of one.
func (w *watcher) look(ctx context.Context) (f finding.Finding, found bool) {
	seen, activity := w.stdio.Observe(), w.stdio.Activity()
	if seen.Exit != nil {
		return f, false
	}
	v, silence := observed(seen, nil), w.silence(seen, activity)
	if f, found := v.explainFraming(); found {
		return f, true
	}
	w.report(v)
	if silence < shortSilence {
		return f, false
	}
	if f, found := v.explainMisplacedReply(); found {
		return f, true
	}
	if f, found := w.explainWaiting(ctx, v, silence); found {
		return f, true
	}
	if f, found := w.findHTTP(ctx, v, activity, silence); found {
		return f, true
	}
	if seen.InputClosed {
		return StdinClosed.Finding(nil, "The process runs, but nothing has its end of the pipe open."), true
	}
	if w.tried || seen.InputUnread || silence < w.patience() || seen.Replies > 1 {
		return f, false
	}
	w.tried = true
	w.experimented.Store(true)
	return trySilent(ctx, w.Attempt, w.read.Sub(w.began))
}

// patience is the silence after which a second process is started.
func (w *watcher) patience() time.Duration {
	switch {
	case !process.SeesUnread:
		return longSilence // a launcher may still be installing, and a second one could damage its cache
	case w.Patient:
		return experimentAfter
	}
	return ordinarySilence
}

// silence returns the time since the process last wrote, worked or began to read.
func (w *watcher) silence(seen *transport.Observation, activity process.Activity) time.Duration {
	now := time.Now()
	if activity.CPU > w.cpu+uint64(busyTicksASecond*watchInterval.Seconds()) {
		w.busy = now
	}
	if !seen.InputUnread && w.read.IsZero() {
		w.read = now
	}
	w.cpu = activity.CPU
	return now.Sub(slices.MaxFunc([]time.Time{w.began, w.busy, w.read, seen.LastOutput}, time.Time.Compare))
}

func (w *watcher) report(v *evidence) {
	waited := time.Since(w.began).Truncate(time.Second)
	doing := "Waiting for the handshake"
	if v.inputUnread {
		doing = "Waiting for the process to read its stdin"
	}
	if len(v.stderr) > 0 && !w.Conn.Restricted() {
		w.Progress.Say("%s (%s): %s", doing, waited, limit.Text(v.stderr[len(v.stderr)-1], titleBytes/2))
	} else if waited > 0 {
		w.Progress.Say("%s (%s)", doing, waited)
	}
}

// explainWaiting finds a process that will do nothing more by itself.
func (w *watcher) explainWaiting(ctx context.Context, v *evidence, silence time.Duration) (f finding.Finding, found bool) {
	if f, found := v.explainBareInterpreter(); found {
		return f, true
	}
	if f, found := v.explainWrapper(); found && f.Code == StdinClosed.Code && silence >= longSilence {
		return f, true
	}
	if slices.ContainsFunc(slices.Concat(v.stderr, v.stray), restartsOnChange().MatchString) {
		return v.explainOutput(ctx, v.stderr)
	}
	if w.stdio.WaitsForTerminal() {
		f = waitsForPerson.Finding(nil, "It is stopped: it is waiting for the terminal, which a server cannot use.")
		f.Fix, f.Excerpt = "If it asks for a password, give that another way: an SSH agent for ssh, or SUDO_ASKPASS for sudo -A.", v.lastWords()
		return f, true
	}
	// In ordinary use, the user may be signing in right now.
	return v.explainQuestion(silence >= 2*experimentAfter, w.Patient && silence >= longSilence)
}

// explainQuestion finds a prompt, or a request to sign in, at the end of the output.
func (v *evidence) explainQuestion(prompts, signIns bool) (f finding.Finding, found bool) {
	switch {
	case prompts && (prompt().MatchString(v.stderrRest) || prompt().MatchString(v.strayRest)):
		f = waitsForPerson.Finding(v.entries, "Its output ends with a question:")
		if programName(v.command[0]) == "npx" {
			f.Fix = "Add -y after npx. If the question stays, answer it once in a terminal."
		}
	case signIns && slices.ContainsFunc(slices.Concat(v.stderr, v.stray), signInLink().MatchString):
		f = waitsForPerson.Finding(v.entries, "It asks for a sign-in before it answers the handshake:")
		f.Fix = "Run the command once in a terminal, and sign in there. A client does not show these lines, and gives up first."
	default:
		return f, false
	}
	f.Excerpt = v.lastWords()
	return f, true
}

// findHTTP asks each port of the process for an MCP endpoint. A healthy server may listen for something else.
func (w *watcher) findHTTP(ctx context.Context, v *evidence, activity process.Activity, silence time.Duration) (f finding.Finding, found bool) {
	// A server may serve both transports, and begin with HTTP.
	if silence < ordinarySilence {
		return f, false
	}
	for _, address := range ownAddresses(v, activity) {
		if time.Since(w.searched[address]) < longSilence/2 {
			continue
		}
		w.searched[address] = time.Now()
		w.Progress.Say("Asking %s, where the process listens", address)
		endpoint := w.Conn.SearchAt(ctx, "http://"+address+"/mcp", transport.RawRequest{Body: mcp.PlainInitialize().Raw})
		if endpoint != "" {
			f = httpAsStdio.Finding(nil, "It does not answer on stdio, and the same request is answered at %s.", endpoint)
			f.Excerpt = v.lastWords()
			return f, true
		}
	}
	if silence < longSilence {
		return f, false
	}
	return v.explainAnnouncedHTTP()
}

// explainAnnouncedHTTP takes the word of a process whose port cannot be asked, as in a container.
func (v *evidence) explainAnnouncedHTTP() (f finding.Finding, found bool) {
	lines := slices.Concat(v.stderr, v.stray)
	i := slices.IndexFunc(lines, announcesHTTP().MatchString)
	if i < 0 || v.replies > 0 {
		return f, false
	}
	f = httpAsStdio.Finding(v.entries, "It does not answer on stdio, and says that it serves HTTP:")
	f.Excerpt = lines[i]
	return f, true
}

// ownAddresses returns the loopback addresses at which the process listens, or where that is not known, says that it does.
func ownAddresses(v *evidence, activity process.Activity) (addresses []string) {
	for _, a := range activity.Listening {
		host := a.Addr().String()
		if a.Addr().IsUnspecified() {
			host = "127.0.0.1"
		}
		if target.IsLoopback(host) {
			addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(int(a.Port()))))
		}
	}
	for _, line := range slices.Concat(v.stderr, v.stray) {
		if match := announcesAddress().FindStringSubmatch(line); match != nil && !activity.Known {
			addresses = append(addresses, "localhost:"+match[1])
		}
	}
	return addresses[:min(len(addresses), 4)]
}

// ExplainSilence returns why a request after the handshake will get no reply, if that can be seen.
func ExplainSilence(stdio *transport.Stdio) (f finding.Finding, found bool) {
	seen := stdio.Observe()
	if seen.Exit != nil || time.Since(seen.LastOutput) < experimentAfter {
		return f, false
	}
	v := observed(seen, nil)
	for _, explain := range []func() (finding.Finding, bool){v.explainFraming, v.explainMisplacedReply} {
		if f, found := explain(); found {
			return f, true
		}
	}
	return explainReaders(stdio)
}

// explainReaders finds a process that waits for the server's stdin, and is younger than the server's first reply.
func explainReaders(stdio *transport.Stdio) (f finding.Finding, found bool) {
	firstReply := stdio.Observe().FirstReply
	for _, reader := range stdio.Activity().Readers {
		if !firstReply.IsZero() && reader.Started.After(firstReply) {
			return stdinShared.Finding(nil, "%s has inherited it, and waits for input there. It takes the client's messages, and never ends.", reader.Name), true
		}
	}
	return f, false
}
