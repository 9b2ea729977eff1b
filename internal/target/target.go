// Package target says which server to connect to, and reads that as people type it.
package target

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"unicode"

	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/shellwords"
)

// The transports. The empty string leaves the choice to the client.
const (
	HTTP  = "http"
	SSE   = "sse"
	Stdio = "stdio"
)

// Target is a server to connect to: a URL or a command, never both.
type Target struct {
	Name      string // its name in a server list, if it has one
	Transport string // HTTP, SSE, Stdio, or "" for auto
	URL       string
	Header    http.Header
	Command   []string          // the program and its arguments
	Env       map[string]string // added to the process's environment
	Dir       string            // the process's working folder
	// Inherited takes the place of our own environment unless it is nil. Each is NAME=VALUE.
	Inherited []string
}

// Endpoint returns the URL, or the command line quoted as a shell and Parse read it.
func (t Target) Endpoint() string {
	if t.URL != "" {
		return t.URL
	}
	return Join(t.Command)
}

// ParseTransport reads a transport's name in any of its usual spellings. "auto" gives "".
func ParseTransport(text string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(text)) {
	case "", "auto":
		return "", nil
	case "http", "https", "streamablehttp", "streamable":
		return HTTP, nil
	case "sse", "http+sse":
		return SSE, nil
	case "stdio":
		return Stdio, nil
	}
	return "", fmt.Errorf("%q is not a transport: use auto, http, sse or stdio", text)
}

// Parse reads a URL or a command line, and tells which it is. A URL leaves Transport empty.
func Parse(text string) (Target, error) {
	text = unwrap(text)
	if text == "" {
		return Target{}, errors.New("no server given: type a URL or a command line")
	}
	if !looksLikeURL(trimEnclosing(text)) {
		return ParseCommand(text)
	}
	address, err := ParseURL(text)
	return Target{URL: address}, err
}

// ParseCommand reads a command line. Leading NAME=value words become Env.
func ParseCommand(text string) (Target, error) {
	text = unwrap(text)
	if pasted.StartsFence(text) {
		return Target{}, errors.New(pasted.FenceCause)
	}
	if strings.HasPrefix(text, "{") && strings.Contains(text, `":`) {
		return Target{}, errors.New("this is JSON, not a URL or a command line: save a server list as mcp.json, and use its server by name")
	}
	words, err := shellwords.Words(text)
	if err != nil {
		return Target{}, err
	}
	t := Target{Transport: Stdio}
	for _, w := range words {
		if !w.Assigns || t.Command != nil {
			t.Command = append(t.Command, w.Text)
			continue
		}
		if t.Env == nil {
			t.Env = map[string]string{}
		}
		name, value, _ := strings.Cut(w.Text, "=")
		t.Env[name] = value
	}
	if len(t.Command) == 0 || t.Command[0] == "" {
		return Target{}, errors.New("the command line names no program")
	}
	return t, nil
}

// ParseURL checks a server's URL and adds a missing scheme: http for an IP address, a local name
// or a port other than 443, and https otherwise. Its errors leave out the URL, which may hold a secret.
func ParseURL(text string) (string, error) {
	text = trimEnclosing(unwrap(text))
	if text == "" {
		return "", errors.New("the URL is empty")
	}
	if r, found := pasted.FirstOddSpace(text); found {
		return "", fmt.Errorf("the URL contains %s, as text copied from a web page does: remove it", pasted.Name(r))
	}
	if pasted.StartsFence(text) {
		return "", errors.New(pasted.FenceCause)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", errors.New("the URL contains a space or a control character: write a space as %20")
	}
	scheme, rest, ok := cutScheme(text)
	switch {
	case ok:
	case brokenScheme(text):
		return "", errors.New("the URL must start with http:// or https://, with a colon and two slashes")
	default:
		rest = text
		if rest[0] == ':' {
			rest = "localhost" + rest
		}
		scheme = guessScheme(rest)
	}
	switch scheme {
	case "http", "https":
	case "ws", "wss":
		return "", fmt.Errorf("MCP has no WebSocket transport, so %s:// cannot be used: give the server's http:// or https:// endpoint", scheme)
	default:
		return "", fmt.Errorf("%s:// cannot be used: give an http:// or https:// URL, or a command line", scheme)
	}
	text = scheme + "://" + rest
	u, err := url.Parse(text)
	if err != nil {
		return "", fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	}
	if u.Hostname() == "" {
		return "", errors.New("the URL has no host")
	}
	n, err := strconv.ParseUint(u.Port(), 10, 16)
	if u.Port() != "" && (err != nil || n == 0) {
		return "", fmt.Errorf("the URL's port %s is not between 1 and 65535", u.Port())
	}
	return text, nil
}

// unwrap drops what a README puts around a command or a URL: a fence or backticks, and a shell's prompt.
func unwrap(text string) string {
	text = pasted.Trim(pasted.Unfence(text))
	if len(text) > 2 && text[0] == '`' && strings.IndexByte(text[1:], '`') == len(text)-2 {
		text = text[1 : len(text)-1]
	}
	if rest, ok := strings.CutPrefix(text, "$"); ok && pasted.Trim(rest) != rest {
		return pasted.Trim(rest)
	}
	return text
}

// trimEnclosing drops the quotes or angle brackets that come along when a URL is pasted.
func trimEnclosing(text string) string {
	for _, pair := range []string{`""`, "''", "<>"} {
		if len(text) > 2 && text[0] == pair[0] && strings.IndexByte(text[1:], pair[1]) == len(text)-2 {
			return text[1 : len(text)-1]
		}
	}
	return text
}

func cutScheme(text string) (scheme, rest string, ok bool) {
	scheme, rest, ok = strings.Cut(text, "://")
	ok = ok && scheme != "" && !strings.ContainsFunc(scheme, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("+-.", r) })
	return strings.ToLower(scheme), rest, ok
}

func brokenScheme(text string) bool {
	rest, ok := strings.CutPrefix(strings.ToLower(text), "http")
	rest = strings.TrimPrefix(rest, "s")
	return ok && (strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "//"))
}

// hostPort splits the start of a URL that has no scheme.
func hostPort(text string) (host, port string) {
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		text = text[:end]
	}
	text = strings.ToLower(text[strings.LastIndexByte(text, '@')+1:])
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		return host, port
	}
	return strings.Trim(text, "[]"), ""
}

// IsLoopback reports whether a host always means this machine, whatever DNS says.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || address.Unmap().IsLoopback()
}

func isLocalOrIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || IsLoopback(host)
}

func guessScheme(text string) string {
	host, port := hostPort(text)
	if port == "443" || port == "8443" || port == "" && !isLocalOrIP(host) && strings.Contains(host, ".") {
		return "https"
	}
	return "http"
}

func looksLikeURL(text string) bool {
	if _, _, ok := cutScheme(text); ok || brokenScheme(text) {
		return true
	}
	if strings.ContainsFunc(text, unicode.IsSpace) || strings.Contains(text, `\`) {
		return false
	}
	host, port := hostPort(text)
	if isLocalOrIP(host) {
		return true
	}
	if strings.ContainsFunc(host, func(r rune) bool { return !unicode.IsLetter(r) && !alphanumeric(r) && !strings.ContainsRune("-._", r) }) {
		return false
	}
	if port != "" {
		return strings.Trim(port, "0123456789") == ""
	}
	// It remains to tell "mcp.example.com/mcp" from "server.py" and "my.project/run.sh".
	ending := strings.TrimPrefix(path.Ext(host), ".")
	if len(ending) < 2 || host[0] == '.' || strings.ContainsFunc(ending, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return false
	}
	if strings.Contains(text, "/") {
		return !isOneOf(path.Ext(text), ".py .js .mjs .cjs .ts .sh .rb .exe .cmd .bat .ps1 .jar")
	}
	return isOneOf(ending, "com org net io dev ai app co cloud tech xyz local internal test example")
}

func isOneOf(word, words string) bool {
	return word != "" && strings.Contains(" "+words+" ", " "+word+" ")
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// Origin returns a URL's scheme, host and port in their normal form.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if port := u.Port(); port == "80" && u.Scheme == "http" || port == "443" && u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return u.Scheme + "://" + host
}

func SameOrigin(a, b *url.URL) bool { return Origin(a) == Origin(b) }

// ShellQuote makes s one word for a POSIX shell, with quotes only where they are needed.
func ShellQuote(s string) string {
	if s != "" && s[0] != '=' && !strings.ContainsFunc(s, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("_-./:@%+=,", r) }) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'"
}

// Join makes a command line of words.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = ShellQuote(w)
		// Unquoted, such a program would be read as a variable or a URL.
		if i == 0 && quoted[i] == w && (strings.Contains(w, "=") || looksLikeURL(w)) {
			quoted[i] = "''" + w
		}
	}
	return strings.Join(quoted, " ")
}
