package redact

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	// minSecret is the length below which a value is not searched for: it would match by chance.
	minSecret = 6
	// maxSecrets bounds the list on a connection whose token is refreshed for days.
	maxSecrets = 64
)

// Secrets are values that are known to be secret. The zero value is ready for use, and it is safe
// for concurrent use.
type Secrets struct {
	mu           sync.Mutex
	oldestFirst  []string
	longestFirst []string // so that a secret inside a longer one does not leave the rest readable
}

// Add takes values that are secret whatever their names.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range values {
		if len(v) < minSecret || slices.Contains(s.oldestFirst, v) {
			continue
		}
		// The first secrets are the configured ones and the last are current, so one in the middle goes.
		if len(s.oldestFirst) == maxSecrets {
			s.oldestFirst = slices.Delete(s.oldestFirst, maxSecrets/2, maxSecrets/2+1)
		}
		s.oldestFirst = append(s.oldestFirst, v)
		s.longestFirst = slices.SortedFunc(slices.Values(s.oldestFirst), func(a, b string) int { return len(b) - len(a) })
	}
}

// AddNamed takes the credential of a header or a parameter, if its name marks it as secret.
func (s *Secrets) AddNamed(name, value string) {
	if !isSecretParameter(name) {
		return
	}
	_, credential := cutScheme(value)
	// After a scheme that we do not know, the credential is the last word.
	s.Add(credential, value[strings.LastIndexByte(value, ' ')+1:])
}

// AddQuery takes the secret parameters of a URL.
func (s *Secrets) AddQuery(address string) {
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	for name, values := range u.Query() {
		for _, value := range values {
			s.AddNamed(name, value)
		}
	}
}

// AddHeader takes the credentials and the cookies of a request's header.
func (s *Secrets) AddHeader(header http.Header) {
	for name, values := range header {
		for _, value := range values {
			s.AddNamed(name, value)
		}
	}
	for _, cookie := range (&http.Request{Header: header}).Cookies() {
		s.Add(cookie.Value)
	}
}

func (s *Secrets) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oldestFirst, s.longestFirst = nil, nil
}

// Mask replaces each known value in a text.
func (s *Secrets) Mask(text string) string {
	s.mu.Lock()
	values := s.longestFirst
	s.mu.Unlock()
	for _, v := range values {
		text = strings.ReplaceAll(text, v, Masked)
	}
	return text
}
