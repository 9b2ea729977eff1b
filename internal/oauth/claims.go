package oauth

import (
	"encoding/base64"
	"strings"
	"time"

	"mcpscope/internal/wire/rawjson"
)

// Claims is the payload of a JWT. Nothing in it is verified: it explains a refusal, and grants nothing.
type Claims struct{ rawjson.Value }

// ReadClaims decodes a token. For one that is not a signed JWT, the claims do not exist.
func ReadClaims(token string) Claims {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Claims{}
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil {
		return Claims{}
	}
	if value, err := rawjson.Parse(payload, 0); err == nil && value.IsObject() {
		return Claims{value}
	}
	return Claims{}
}

// lastTime is the end of the year 9999, past which a time cannot be written.
const lastTime = 253402300799

// Time returns a claim such as exp, or the zero time.
func (c Claims) Time(name string) time.Time {
	seconds, ok := c.Get(name).Float()
	if !ok {
		return time.Time{}
	}
	return time.Unix(int64(min(max(seconds, 0), lastTime)), 0).UTC()
}

// Audiences returns aud, which is a string or a list.
func (c Claims) Audiences() []string {
	if aud := c.Get("aud"); aud.IsString() {
		return []string{aud.Text()}
	}
	return c.Get("aud").Texts()
}

// Scopes returns the scopes, under any of the names and forms that providers use.
func (c Claims) Scopes() []string {
	var scopes []string
	for _, name := range []string{"scope", "scp", "scopes"} {
		scopes = append(append(scopes, strings.Fields(c.Get(name).Text())...), c.Get(name).Texts()...)
	}
	return scopes
}
