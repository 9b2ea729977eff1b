package oauth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Challenge is one scheme of a WWW-Authenticate header (RFC 9110 §11.6.1).
type Challenge struct {
	Scheme  string
	Token68 string
	Params  url.Values // by name, in lower case
}

// ParseChallenges reads one header line. With the first syntax error it also returns what the line most
// likely meant, so that a diagnosis can continue.
func ParseChallenges(line string) ([]Challenge, error) {
	p := &challengeParser{text: line}
	for {
		comma := strings.Contains(p.take(func(b byte) bool { return b == ',' || isSpace(b) }), ",")
		if p.at == len(p.text) {
			return p.challenges, p.err
		}
		p.element(comma)
	}
}

type challengeParser struct {
	text        string
	at          int
	challenges  []Challenge
	afterScheme bool // the last thing read was a scheme, so no comma is expected
	err         error
}

func (p *challengeParser) fault(at int, cause string) {
	if p.err == nil {
		p.err = fmt.Errorf("at character %d: %s", at+1, cause)
	}
}

func (p *challengeParser) take(in func(byte) bool) string {
	start := p.at
	for p.at < len(p.text) && in(p.text[p.at]) {
		p.at++
	}
	return p.text[start:p.at]
}

func (p *challengeParser) next(b byte) bool { return p.at < len(p.text) && p.text[p.at] == b }

// element reads a scheme, a token68 or a parameter.
func (p *challengeParser) element(afterComma bool) {
	start, afterScheme := p.at, p.afterScheme
	p.afterScheme = false
	if afterScheme && !afterComma && p.token68() {
		return
	}
	name := p.take(isTokenByte)
	if name == "" {
		p.fault(start, fmt.Sprintf("%q cannot start a scheme or a parameter", p.text[start:start+1]))
		p.at++
		return
	}
	p.take(isSpace)
	if !afterComma && (!afterScheme || !p.next('=')) && len(p.challenges) > 0 {
		p.fault(start, "a comma is missing before "+name)
	}
	if !p.next('=') {
		p.challenges, p.afterScheme = append(p.challenges, Challenge{Scheme: name, Params: url.Values{}}), true
		return
	}
	p.at++
	p.take(isSpace)
	if len(p.challenges) == 0 {
		p.fault(start, "the scheme, Bearer, is missing")
		p.challenges = []Challenge{{Scheme: "Bearer", Params: url.Values{}}}
	}
	p.challenges[len(p.challenges)-1].Params.Add(strings.ToLower(name), p.value(name))
}

func (p *challengeParser) token68() bool {
	start := p.at
	if p.take(func(b byte) bool { return isAlphanumeric(b) || strings.IndexByte("-._~+/", b) >= 0 }) != "" {
		p.take(func(b byte) bool { return b == '=' })
		end := p.at
		p.take(isSpace)
		if p.at == len(p.text) || p.next(',') {
			p.challenges[len(p.challenges)-1].Token68 = p.text[start:end]
			return true
		}
	}
	p.at = start
	return false
}

func (p *challengeParser) value(name string) string {
	start := p.at
	if !p.next('"') {
		value := p.take(func(b byte) bool { return b != ',' && !isSpace(b) })
		if !httpguts.ValidHeaderFieldName(value) {
			p.fault(start, "the value of "+name+" needs double quotes")
			return strings.Trim(value, `'"\`)
		}
		return value
	}
	var value []byte
	for p.at++; p.at < len(p.text); p.at++ {
		if p.next('"') {
			p.at++
			return string(value)
		}
		if p.next('\\') && p.at+1 < len(p.text) {
			p.at++
		}
		value = append(value, p.text[p.at])
	}
	p.fault(start, "the quote that opens the value of "+name+" is never closed")
	return string(value)
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' }

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

func isTokenByte(b byte) bool { return httpguts.IsTokenRune(rune(b)) }

// Demand is what the challenges of a response ask of an OAuth client.
type Demand struct {
	Bearer             bool     // a Bearer challenge is among them
	Pointers           []string // the distinct values of resource_metadata
	Scopes             []string
	Error, Description string
	Malformed          error
}

// InsufficientScope reports whether the server wants a token with more scopes.
func (d Demand) InsufficientScope() bool { return d.Error == "insufficient_scope" }

// ReadDemand reads the WWW-Authenticate lines of a response.
func ReadDemand(header http.Header) Demand { return readDemand(header.Values("WWW-Authenticate")) }

func readDemand(lines []string) Demand {
	var d Demand
	for _, line := range lines {
		challenges, err := ParseChallenges(line)
		d.Malformed = cmp.Or(d.Malformed, err)
		for _, c := range challenges {
			for _, pointer := range c.Params["resource_metadata"] {
				if len(d.Pointers) < maxListed && !slices.Contains(d.Pointers, pointer) {
					d.Pointers = append(d.Pointers, pointer)
				}
			}
			if strings.EqualFold(c.Scheme, "Bearer") && !d.Bearer {
				d.Bearer, d.Scopes = true, strings.Fields(c.Params.Get("scope"))
				d.Error, d.Description = c.Params.Get("error"), c.Params.Get("error_description")
			}
		}
	}
	return d
}
