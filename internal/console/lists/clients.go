package lists

import (
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
)

// survey is what the lists say of each client.
type survey struct {
	*conformance.Survey
	of []*mcp.List
}

// Assess says how each client would get on with the server of conn, from its handshake, the lists as they were last
// read, and its traffic so far. It is empty until the handshake has succeeded.
func (s *Set) Assess(conn *connect.Connection) conformance.Assessment {
	s.mu.Lock()
	client, read := s.client, map[mcp.Kind]conformance.Listed{}
	var of []*mcp.List
	for _, kind := range mcp.Kinds() {
		l := s.lists[kind]
		if l.items != nil {
			read[kind], of = conformance.Listed{List: l.items, Err: l.err}, append(of, l.items)
		}
	}
	s.mu.Unlock()
	if client == nil {
		return conformance.Assessment{}
	}
	last := s.survey.Load()
	if last == nil || !slices.Equal(last.of, of) {
		last = &survey{conformance.NewSurvey(conn, client.Info(), read), of}
		s.survey.Store(last)
	}
	return last.Assess()
}
