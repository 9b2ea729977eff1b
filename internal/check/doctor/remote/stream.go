package remote

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/gateway"
)

// compressed is what the clients for Node and Python send. We do not, unless the user does.
var compressed = http.Header{"Accept-Encoding": {"gzip, deflate"}}

func isStream(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/event-stream")
}

// withProxy puts a proxy's own setting before a finding's fix.
func withProxy(f finding.Finding, proxy gateway.Proxy, setting string) finding.Finding {
	if proxy.Name != "" {
		f.Detail += " The responses come through " + proxy.Name + "."
	}
	f.Fix = strings.TrimSpace(f.Fix + " " + setting)
	return f
}

// explainHeldStream takes a URL whose HTTP+SSE stream gives no endpoint, although other requests are answered.
func (p *prober) explainHeldStream(ctx context.Context) (f finding.Finding, found bool) {
	other := p.anyAnswer(ctx)
	if other.status == 0 {
		return f, false
	}
	p.Progress.Say("Waiting for the first event of the stream")
	err := p.dialSSE(ctx, nil)
	if transport.KindOf(err) != transport.Timeout || ctx.Err() != nil {
		return f, false
	}
	proxy, entries := gateway.ProxyOf(other.header.Get), cause.Failure{Err: err}.Transport().Entries
	said := fmt.Sprintf("A GET for the stream stays open, and no event comes within %s. Another request is answered at once.", p.wait)
	head := p.send(ctx, p.url, transport.RawRequest{Method: http.MethodGet, HeadOnly: true})
	coding := head.header.Get("Content-Encoding")
	switch {
	case coding != "":
		f = streamCompressed.Finding(entries, "%s The stream has Content-Encoding: %s.", said, coding)
	case proxy.Name == "" && head.status != 0:
		// Streamable HTTP allows a GET stream that stays silent.
		return f, false
	case proxy.Name == "":
		f = streamHeld.Finding(entries, "%s No header shows a proxy, so this is a guess: the server itself may not flush the stream.", said)
	default:
		f = streamHeld.Finding(entries, "%s", said)
	}
	return withProxy(f, proxy, proxy.Streaming), true
}

// tryCompression asks for a compressed stream, as most other clients do.
func (p *prober) tryCompression(ctx context.Context, client *mcp.Client) (f finding.Finding, found bool) {
	const said = "With Accept-Encoding: gzip, which the clients for Node and Python send, no event comes within %s. Without it, the first comes at once."
	p.Progress.Say("Trying the stream with compression")
	if client.Info().Transport == transcript.SSE {
		err := p.dialSSE(ctx, compressed)
		if transport.KindOf(err) != transport.Timeout || p.dialSSE(ctx, nil) != nil {
			return f, false
		}
		proxy := gateway.ProxyOf(p.anyAnswer(ctx).header.Get)
		return withProxy(streamCompressed.Finding(cause.Failure{Err: err}.Transport().Entries, said, p.wait), proxy, proxy.Streaming), true
	}
	got := p.ping(ctx, client, compressed)
	proxy, coding := gateway.ProxyOf(got.header.Get), got.header.Get("Content-Encoding")
	switch {
	case got.reply == nil && (got.failed == transport.Timeout || isStream(got.header)) && p.ping(ctx, client, nil).reply != nil && p.ping(ctx, client, compressed).reply == nil:
		f = streamCompressed.Finding(got.entries, said, p.wait)
	case coding != "" && isStream(got.header):
		f = eventsDelayed.Finding(got.entries, "The stream is compressed with %s when a client allows that. Unless the compressor flushes each event, progress and questions wait for the reply.", coding)
	default:
		return f, false
	}
	return withProxy(f, proxy, proxy.Streaming), true
}

// AfterCall returns the faults that the timing of a call's events shows.
func AfterCall(client *mcp.Client, result mcp.Result) []finding.Finding {
	var times []time.Time
	for _, e := range result.Extra {
		if _, isProgress := e.Progress(); isProgress {
			times = append(times, e.At)
		}
	}
	const together = 20 * time.Millisecond
	if client.Info().Transport == transcript.Stdio || len(times) < 3 || result.Took < time.Second || time.Since(times[0]) > together {
		return nil
	}
	return []finding.Finding{eventsDelayed.Finding(result.Entries, "The call took %s, and all %d of its progress notifications came together with the reply.",
		result.Took.Round(time.Second/10), len(times))}
}

// isRound reports whether a time is a whole number of seconds, as a time-out is, and a crash hardly ever.
func isRound(d time.Duration) bool {
	whole := d.Round(time.Second)
	return whole >= time.Second && (d-whole).Abs() <= 150*time.Millisecond+whole/100
}

// idleFinding takes a detail with a place for the time.
func (a answer) idleFinding(proxy gateway.Proxy, detail string) finding.Finding {
	return withProxy(idleCut.Finding(a.entries, detail, a.silent.Round(time.Second/10)), proxy, proxy.Idle)
}

// longestIdleTried is the longest time-out that an experiment waits for.
const longestIdleTried = 8 * time.Second

// explainCut takes a request whose connection ended before the reply.
func (p *prober) explainCut(ctx context.Context, f cause.Failure, cut answer) (root finding.Finding, found bool) {
	p.Progress.Say("Asking whether the server still answers")
	alive := p.ping(ctx, f.Client, nil)
	if f.Client.Info().Transport == transcript.SSE {
		alive = p.send(ctx, p.url, transport.RawRequest{Method: http.MethodGet, HeadOnly: true})
	}
	switch {
	case alive.failed == transport.Refused || alive.status == http.StatusBadGateway || alive.refusesSession():
		return serverEnded.Finding(cut.entries, "The connection ended before the reply. A harmless request after it %s.", describeDead(alive)), true
	case alive.status/100 != 2 || !isRound(cut.silent):
		return root, false
	}
	proxy := gateway.ProxyOf(alive.header.Get)
	root = cut.idleFinding(proxy, "The connection was closed after %s without a byte. The server still answers.")
	switch {
	case cut.silent <= longestIdleTried && p.isCutAgain(ctx, f.Client, cut.silent):
		root.Detail += " An idle stream of ours was closed after the same time."
	case proxy.Name == "":
		root.Detail += " No header shows a proxy, so this is a guess from the round time: the server's own web framework may have such a time-out."
	}
	return root, true
}

func describeDead(a answer) string {
	switch {
	case a.failed == transport.Refused:
		return "found nothing listening"
	case a.refusesSession():
		return "found that the session is gone, as after a restart"
	}
	return a.String()
}

// isCutAgain opens a GET stream, which has nothing to carry, and reports whether it ends after the same time.
func (p *prober) isCutAgain(ctx context.Context, client *mcp.Client, silent time.Duration) bool {
	p.Progress.Say("Leaving a stream idle for %s", silent.Round(time.Second))
	ctx, cancel := context.WithTimeout(ctx, silent+time.Second)
	defer cancel()
	_, header := cause.HarmlessRequest(client)
	began := time.Now()
	_, _ = client.Conn().Raw(ctx, transport.RawRequest{Method: http.MethodGet, Header: header}) // only its end counts
	return ctx.Err() == nil && (time.Since(began)-silent).Abs() < time.Second/2
}
