package doctor

import (
	"net/http"
	"slices"

	"mcpscope/internal/connect"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

// AsClientOf returns the profile that connects as the client of a tap did. entries are the tap's first. It reports
// false if they hold no request of the client. Secrets in the profile are masked.
func AsClientOf(entries []*transcript.Entry, endpoint string) (p connect.Profile, found bool) {
	// After a probe that was refused, initialize is the client's real handshake.
	i := slices.IndexFunc(entries, func(e *transcript.Entry) bool { return e.Method == transcript.MethodInitialize })
	if i < 0 {
		i = slices.IndexFunc(entries, func(e *transcript.Entry) bool { return e.Method != "" && !e.FromServer })
	}
	t, err := target.Parse(endpoint)
	if i < 0 || err != nil || entries[i].Sent() == nil {
		return p, false
	}
	first, params := entries[i], entries[i].Sent().Params
	as := &connect.OtherClient{Info: params.Get("clientInfo"), Capabilities: params.Get("capabilities"), Revision: params.Get("protocolVersion").Text()}
	if meta := params.Get("_meta"); first.Method != transcript.MethodInitialize {
		as = &connect.OtherClient{Info: meta.Get(revision.MetaClientInfo), Capabilities: meta.Get(revision.MetaClientCapabilities), Revision: meta.Get(revision.MetaProtocolVersion).Text()}
	}
	if process, _, recorded := transcript.ProcessOf(entries); recorded {
		t.Dir, as.Variables, as.Path = process.Dir, process.Variables, process.Path
	}
	if agent := first.Request.Header.Get("User-Agent"); agent != "" {
		t.Header = http.Header{"User-Agent": {agent}}
	}
	return connect.Profile{Target: t, As: as}, true
}
