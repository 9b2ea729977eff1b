package bugreport

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// maxServers bounds the servers whose versions are listed.
const maxServers = 4

// server is the part of a Source that is with one server.
type server struct {
	Source
	last      *transcript.Entry // its latest MCP entry, or nil
	handshake recording.Handshake
}

// servers splits a recording by address. A live connection has one server, whatever its redirects.
func (s Source) servers() (servers []*server) {
	byAddress := map[string]*server{}
	at := func(address string) *server {
		if s.Profile != nil {
			address = ""
		}
		if byAddress[address] == nil {
			own := s
			own.Entries = nil
			own.Exchanges = slices.DeleteFunc(slices.Clone(s.Exchanges), func(x *transcript.Exchange) bool { return address != "" && x.Server != address })
			byAddress[address] = &server{Source: own, handshake: recording.HandshakeOf(own.Exchanges)}
			servers = append(servers, byAddress[address])
		}
		return byAddress[address]
	}
	if s.Profile != nil {
		at("")
	}
	for _, e := range s.Entries {
		if e.IsMCP() {
			own := at(transcript.ServerOf(e.Transport, e.Request.URL))
			own.Entries, own.last = append(own.Entries, e), e
		}
	}
	return servers
}

func (s *server) revision() string {
	if s.last == nil {
		return s.handshake.Revision
	}
	return cmp.Or(s.handshake.Revision, s.last.Revision)
}

func (s *server) facts() []fact {
	const unknown = "not known"
	last := cmp.Or(s.last, &transcript.Entry{})
	facts := []fact{
		{"Server", cmp.Or(nameAndVersion(s.handshake.ServerInfo), unknown)},
		{"Endpoint", cmp.Or(last.Request.URL, unknown)},
		{"Revision", cmp.Or(s.revision(), unknown)},
		{"Transport", cmp.Or(last.Transport.Name(), unknown)},
	}
	if s.Profile == nil {
		facts = append(facts, fact{"Client", cmp.Or(nameAndVersion(s.handshake.ClientInfo), unknown)}, fact{"Recorded by", cmp.Or(s.Creator, "mcpscope")})
	}
	return facts
}

func nameAndVersion(info rawjson.Value) string {
	return strings.TrimSpace(info.Get("name").Text() + " " + info.Get("version").Text())
}

// profile returns how to reach the server again. It reports false if that is not known.
func (s *server) profile() (p connect.Profile, known bool) {
	switch {
	case s.Profile != nil:
		p = *s.Profile
		if p.Target.Dir == "" && dependsOnFolder(p.Target.Command) {
			p.Target.Dir = s.Dir
		}
	case s.last.Transport == transcript.Stdio:
		t, err := target.ParseCommand(s.last.Request.URL)
		if err != nil {
			return p, false
		}
		p.Target, p.Target.Dir = t, s.Dir
	case s.last.Transport == transcript.SSE:
		origin := transcript.ServerOf(transcript.SSE, s.last.Request.URL)
		i := slices.IndexFunc(s.Streams, func(stream string) bool { return transcript.ServerOf(transcript.SSE, stream) == origin })
		if i < 0 {
			return p, false
		}
		p.Target.URL = s.Streams[i]
	default:
		p.Target.URL = s.last.Request.URL
	}
	if _, supported := revision.Lookup(s.revision()); supported {
		p.Revision = s.revision()
	}
	if s.last != nil && p.Target.URL != "" {
		p.Target.Header = s.headers(p.Target.Header)
		if s.last.Transport == transcript.SSE {
			p.Target.Transport = target.SSE
		}
	}
	return p, true
}

// headers adds to the profile's own those that were sent too, such as the token of a sign-in.
func (s *server) headers(own http.Header) http.Header {
	all := http.Header{}
	for _, f := range s.last.Request.Header {
		wanted := strings.Contains(f.Value, redact.Masked) || s.Profile == nil && !isAutomatic(f.Name)
		if wanted && !strings.HasPrefix(strings.ToLower(f.Name), "mcp-") && target.CheckHeader(f.Name, f.Value) == nil {
			all.Add(f.Name, f.Value)
		}
	}
	for name, values := range own {
		all[http.CanonicalHeaderKey(name)] = values
	}
	return all
}

// isAutomatic reports whether a client, a browser or a proxy sets a header by itself.
func isAutomatic(header string) bool {
	starts := []string{"accept", "baggage", "cache-control", "connection", "content-", "dnt", "host", "keep-alive", "last-event-id", "origin", "pragma",
		"priority", "proxy-", "referer", "sec-", "trace", "transfer-encoding", "user-agent", "x-forwarded-"}
	header = strings.ToLower(header)
	return header == "te" || slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(header, start) })
}
