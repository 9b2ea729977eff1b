package remote

import (
	"context"
	"net/http"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
)

const browserAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"

// variation is one header to change in a refused handshake, with the cause that it proves if the handshake is then accepted.
type variation struct {
	statuses    []int
	name, value string
	kind        cause.Kind
}

func (p *prober) variations() []variation {
	refusals := []int{http.StatusBadRequest, http.StatusForbidden}
	all := []variation{
		{[]int{http.StatusForbidden, http.StatusNotAcceptable, http.StatusServiceUnavailable}, "User-Agent", browserAgent, botFilter},
		{refusals, "Origin", target.Origin(p.url), originRefused},
		{[]int{http.StatusBadRequest, http.StatusNotAcceptable, http.StatusUnsupportedMediaType}, "Accept", "application/json", acceptRefused},
		{[]int{http.StatusBadRequest, http.StatusNotAcceptable}, "Accept", "text/event-stream", acceptRefused},
	}
	// With another Host, a proxy could pass credentials to another server.
	if own := p.Conn.Options(); len(own.Target.Header) == 0 && p.url.User == nil && p.url.RawQuery == "" && !p.Conn.Restricted() {
		all = append(all, variation{refusals, "Host", "localhost:" + p.url.Port(), hostRefused})
	}
	return all
}

// tryHeaders changes one header at a time. It sends the plain handshake again after a success, since a refusal may come and go.
func (p *prober) tryHeaders(ctx context.Context, refused answer) (f finding.Finding, found bool) {
	for _, v := range p.variations() {
		if !slices.Contains(v.statuses, refused.status) || ctx.Err() != nil {
			continue
		}
		p.Progress.Say("Trying another %s", v.name)
		header := http.Header{v.name: {v.value}}
		if v.name == "Host" {
			header.Set("Authorization", "")
		}
		changed := p.handshake(ctx, p.url, header)
		// Without its token, any protected server answers 401.
		proves := changed.succeeded() || changed.reachedServer() && v.name != "Host"
		if proves && p.handshake(ctx, p.url, nil).status == refused.status {
			f = refused.finding(v.kind, "The same request is accepted with %s: %s", v.name, v.value)
			f.Entries = slices.Concat(refused.entries, changed.entries)
			return f, true
		}
	}
	return f, false
}

// agent is the User-Agent of another client.
type agent struct {
	value, client string
	hosted        bool // a filter may know it by its address too
	breaks        []finding.Break
}

var agents = []agent{
	{value: "node", client: "the TypeScript SDK"}, {value: "python-httpx/0.28.1", client: "the Python SDK"}, {value: "Go-http-client/1.1", client: "the Go SDK"},
	{value: "Claude-User", client: "Claude's connectors", hosted: true, breaks: []finding.Break{{Client: "claude-desktop", Stage: finding.Connect,
		Basis: string(clients.Reported), Source: "https://github.com/anthropics/claude-ai-mcp/issues/49"}}},
	{value: "openai-mcp/1.0.0", client: "ChatGPT", hosted: true},
}

// tryAgents finds a filter that lets us pass, and not another client.
func (p *prober) tryAgents(ctx context.Context, client *mcp.Client) (f finding.Finding, found bool) {
	if p.Conn.Options().Target.Header.Get("User-Agent") != "" {
		return f, false
	}
	for _, a := range agents {
		header := http.Header{"User-Agent": {a.value}}
		got := p.ping(ctx, client, header)
		filtered := got.status == http.StatusForbidden || got.status == http.StatusNotAcceptable || got.gate.Name != ""
		if !filtered || p.ping(ctx, client, nil).reply == nil || p.ping(ctx, client, header).status != got.status {
			continue
		}
		kind := botFilter
		if a.hosted {
			kind = botFilterOthers
		}
		f = got.finding(kind, "It had the User-Agent of %s, %q. With ours it is accepted.", a.client, a.value)
		f.Breaks = slices.Clone(a.breaks)
		return f, true
	}
	return f, false
}
