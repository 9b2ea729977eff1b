package store

import (
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
)

// Entries are masked when they are recorded, and again when they are read: an earlier version took
// less for a secret, and the user may have marked a name since.

// SetSecretNames sets the names that the user has marked, for all that is read from now on.
func (s *Store) SetSecretNames(names []string) {
	marks := &redact.Secrets{}
	marks.Mark(names...)
	s.marks.Store(marks)
}

// Secrets returns new Secrets that know the marked names, and no value.
func (s *Store) Secrets() *redact.Secrets { return s.marks.Load().Clone() }

// SecretsIn returns new Secrets that also know those in the Spec of a connection or a saved call.
func (s *Store) SecretsIn(spec []byte) *redact.Secrets {
	known := s.Secrets()
	known.AddTyped(string(spec))
	return known
}

// masker masks what one reading returns.
type masker struct {
	store         *Store
	known         map[string]*redact.Secrets // by connection
	hideProcesses bool
}

// maxMaskedConnections bounds the secrets that a long reading remembers.
const maxMaskedConnections = 256

func (s *Store) newMasker() *masker { return &masker{store: s, known: map[string]*redact.Secrets{}} }

// of returns the secrets that a connection's record gives away. Only it has a process's variables.
func (m *masker) of(c *conn, connection string) *redact.Secrets {
	known := m.known[connection]
	if known == nil {
		if len(m.known) == maxMaskedConnections {
			clear(m.known)
		}
		var spec []byte
		c.get("SELECT spec FROM connections WHERE id = ?", []any{connection}, &spec)
		known = m.store.SecretsIn(spec)
		m.known[connection] = known
	}
	return known
}

func (m *masker) entry(c *conn, e *transcript.Entry) {
	if m.hideProcesses && e.Source != transcript.Import {
		e.HideProcess()
	}
	e.Mask(m.of(c, e.Connection))
}

func (m *masker) lines(c *conn, lines []Line) {
	for i := range lines {
		l := &lines[i]
		known := m.of(c, l.Connection)
		l.URL = transcript.MaskEndpoint(l.Transport, l.URL, known)
		l.Name, l.Failure = transcript.MaskName(l.Method, l.Name, known), known.Text(l.Failure)
	}
}

// maskRecord leaves Spec as it is: its reader masks what it shows of it.
func (s *Store) maskRecord(record *Connection) {
	known := s.SecretsIn(record.Spec)
	endpoint := transcript.MaskEndpoint(record.Transport, record.Endpoint, known)
	if record.Label == record.Endpoint {
		record.Label = endpoint
	}
	record.Endpoint, record.Label = endpoint, known.Text(record.Label)
}
