package app

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Source is one entry of a policy's list: an origin, which may have wildcards and a path, or a scheme alone.
type Source struct {
	Text               string // safe in a header
	scheme, host, port string // "" if left out
	path               string
}

// sourcePattern is the grammar of a host-source in Content Security Policy Level 3.
var sourcePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:([a-z]+)://)?(\*|(?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.?)(?::(\*|[0-9]{1,5}))?(/[a-z0-9._~!$&()*+=:@%/-]*)?$`)
})

var networkSchemes = []string{"http", "https", "ws", "wss"}

const maxSourceLength = 500

// ParseSource refuses all that is not one source. The error is a clause about the text.
func ParseSource(text string) (Source, error) {
	lower := strings.Map(lowerASCII, text)
	if scheme, found := strings.CutSuffix(lower, ":"); found && (slices.Contains(networkSchemes, scheme) || scheme == "data" || scheme == "blob") {
		return Source{Text: text, scheme: scheme}, nil
	}
	parts := sourcePattern().FindStringSubmatch(lower)
	switch {
	case len(text) > maxSourceLength:
		return Source{}, errors.New("is too long for an origin")
	case strings.ContainsAny(text, ";,\r\n"):
		return Source{}, errors.New("would add a directive or a policy of its own")
	case strings.ContainsAny(text, `'"`):
		return Source{}, errors.New("has a keyword or quotes, and only origins can be declared")
	case strings.ContainsAny(text, " \t"):
		return Source{}, errors.New("has a space, and each origin must be an entry of its own")
	case parts == nil:
		return Source{}, errors.New("is not an origin such as https://cdn.example.com")
	case parts[1] != "" && !slices.Contains(networkSchemes, parts[1]):
		return Source{}, errors.New("has a scheme other than http, https, ws and wss")
	}
	return Source{Text: text, scheme: parts[1], host: strings.TrimSuffix(parts[2], "."), port: parts[3], path: text[len(text)-len(parts[4]):]}, nil
}

// lowerASCII leaves other letters alone, since some of them have an ASCII letter as their lower case.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// Allows reports whether a browser lets a page load u under this source.
func (s Source) Allows(u *url.URL) bool {
	if !s.allowsScheme(u.Scheme) {
		return false
	}
	if s.host == "" {
		return true
	}
	path := cmp.Or(u.EscapedPath(), "/")
	inPath := s.path == "" || s.path == path || strings.HasSuffix(s.path, "/") && strings.HasPrefix(path, s.path)
	return inPath && s.allowsHost(u.Hostname()) && s.allowsPort(u)
}

// Reaches reports whether the source allows any address at u's scheme and port whose host isHost accepts.
// isHost is asked about a name, which for a wildcard is the one in u.
func (s Source) Reaches(u *url.URL, isHost func(string) bool) bool {
	// A WebSocket begins as an HTTP request.
	s.scheme = strings.Replace(s.scheme, "ws", "http", 1)
	switch {
	case !s.allowsScheme(u.Scheme):
		return false
	case s.host == "":
		return true
	}
	return s.allowsPort(u) && (s.allowsHost(u.Hostname()) || isHost(strings.Replace(s.host, "*", "any", 1)))
}

func (s Source) allowsScheme(scheme string) bool {
	if s.scheme == "" {
		return slices.Contains(networkSchemes, scheme)
	}
	return scheme == s.scheme || scheme == s.scheme+"s"
}

func (s Source) allowsHost(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if suffix, isWildcard := strings.CutPrefix(s.host, "*"); isWildcard {
		return strings.HasSuffix(host, suffix)
	}
	return host == s.host
}

func (s Source) allowsPort(u *url.URL) bool {
	usual := "80"
	if u.Scheme == "https" || u.Scheme == "wss" {
		usual = "443"
	}
	own, port := strings.TrimLeft(s.port, "0"), cmp.Or(u.Port(), usual)
	return s.port == "*" || s.Text == "*" || cmp.Or(own, usual) == port || own == "80" && port == "443"
}
