// Package gateway recognises the answers of what stands in front of a server: filters, proxies, hosting platforms, and
// the guards of web frameworks. Such an answer says nothing about MCP or OAuth.
package gateway

import (
	"bytes"
	"slices"
	"strings"
)

// Role is what a gateway has done with a request.
type Role int

const (
	None       Role = iota
	BotFilter       // it takes the client for an unwanted robot
	Firewall        // a rule refuses the request
	Login           // it wants a sign-in of its own, which is not MCP's
	HostCheck       // it does not know the Host
	CSRFCheck       // it wants the token of a web form
	NoRoute         // it has nothing at that path or name
	NoUpstream      // it cannot reach the server
	TimedOut        // it has stopped waiting for the server
	Crashed         // the server has failed
	Outbound        // it is the client's own proxy, and refuses to pass the request on
)

// Sign is one known answer. Each of its conditions that is set must hold.
type Sign struct {
	Name string // of the product, or "" if several answer so
	Role Role
	Fix  string // in that product's words; may be empty

	statuses []int
	header   string // "name", or "name: part of its value", in small letters
	body     string // a part of it, in small letters
}

// bodyBytes is how much of a page is searched.
const bodyBytes = 32 << 10

// Recognize returns the first sign that a response has, or one with the Role None. header returns a field's value.
func Recognize(status int, header func(name string) string, body []byte) Sign {
	start := bytes.TrimSpace(body[:min(len(body), bodyBytes)])
	if status < 300 && !bytes.HasPrefix(start, []byte("<")) {
		return Sign{}
	}
	text := string(bytes.ToLower(start))
	for _, s := range signs {
		name, part, _ := strings.Cut(s.header, ": ")
		value := strings.ToLower(header(name))
		if (s.statuses == nil && status >= 300 || slices.Contains(s.statuses, status)) &&
			(name == "" || value != "" && strings.Contains(value, part)) && strings.Contains(text, s.body) {
			return s
		}
	}
	return Sign{}
}

// Proxy is a product that is known to pass a server's responses on.
type Proxy struct {
	Name string
	// Streaming says how to make it pass each event on at once, and Idle how to make it wait longer. Each may be empty.
	Streaming, Idle string

	header string // as in Sign
}

// ProxyOf returns the proxy that a response's header shows, or the zero Proxy.
func ProxyOf(header func(name string) string) Proxy {
	for _, p := range proxies {
		name, part, _ := strings.Cut(p.header, ": ")
		if value := strings.ToLower(header(name)); value != "" && strings.Contains(value, part) {
			return p
		}
	}
	return Proxy{}
}
