// Package redact decides what is a secret, and masks it: by its name, or, once it is known, by its value.
package redact

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked stands in for a secret. It is valid in a header, a URL and a JSON string.
const Masked = "***"

// IsSecretName reports whether a header, query parameter or variable of this name holds a secret.
func IsSecretName(name string) bool {
	name = strings.ToLower(name)
	if name == ":authority" || strings.HasSuffix(name, "authenticate") {
		return false
	}
	return name == "cookie" || name == "set-cookie" || slices.ContainsFunc(
		[]string{"token", "secret", "key", "auth", "passw", "credential", "signature"},
		func(part string) bool { return strings.Contains(name, part) })
}

// oauthSecrets are the fields of OAuth messages that grant something.
var oauthSecrets = []string{
	"access_token", "refresh_token", "id_token", "registration_access_token", "subject_token", "actor_token", "token",
	"client_secret", "client_assertion", "assertion", "code_verifier", "device_code", "password",
}

var (
	secretMember = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`("(?:` + strings.Join(oauthSecrets, "|") + `)"\s*:\s*")(?:[^"\\]|\\.)+`)
	})
	// In a response "code" names an error, but in a request it is the authorization code.
	codeMember = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`("code"\s*:\s*")(?:[^"\\]|\\.)+`)
	})
	secretArgument = sync.OnceValue(func() *regexp.Regexp {
		const name, word = `[\w-]*(?:token|secret|key|password)`, `(?:'[^']*'|"[^"]*"|[^\s'"-][^\s'"]*)`
		return regexp.MustCompile(`(?i)((?:^|[\s'"])(?:--?` + name + `[= ]|` + name + `\w*=)|\b(?:bearer|basic) |` + name + `: ?)` + word)
	})
	urlInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s'"<>]+`) })
)

// HeaderValue masks a header's value if it is secret, and keeps an authorization scheme.
func HeaderValue(name, value string) string {
	switch {
	case value == "":
		return ""
	case holdsURL(name):
		return URL(value)
	case !IsSecretName(name):
		return value
	}
	scheme, _ := cutScheme(value)
	return scheme + Masked
}

// PrivateKey masks a value that holds a private key in PEM form. A file's name or a certificate stays.
func PrivateKey(value string) string {
	if strings.Contains(value, "-----BEGIN") && strings.Contains(value, "PRIVATE KEY") {
		return Masked
	}
	return value
}

func holdsURL(header string) bool {
	return strings.EqualFold(header, "location") || strings.EqualFold(header, "referer") || strings.EqualFold(header, ":path")
}

// cutScheme splits a value such as "Bearer abc" after the space. scheme is "" if there is no known one.
func cutScheme(value string) (scheme, credential string) {
	scheme, credential, spaced := strings.Cut(value, " ")
	if spaced && slices.Contains([]string{"bearer", "basic", "dpop", "token"}, strings.ToLower(scheme)) {
		return scheme + " ", credential
	}
	return "", value
}

// URL masks a URL's password and secret parameters, and leaves every other byte as it is.
func URL(address string) string {
	address, fragment, hasFragment := strings.Cut(address, "#")
	address, query, hasQuery := strings.Cut(address, "?")
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			// A name with no password is often a token.
			userinfo := Masked
			if user, _, hasPassword := strings.Cut(authority[:at], ":"); hasPassword {
				userinfo = user + ":" + Masked
			}
			address = scheme + "://" + userinfo + rest[at:]
		}
	}
	if hasQuery {
		address += "?" + maskPairs(query, isSecretParameter)
	}
	if hasFragment {
		address += "#" + maskPairs(fragment, isSecretParameter)
	}
	return address
}

// URLs masks every URL in a text.
func URLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlInText().ReplaceAllStringFunc(text, URL)
}

// Command masks what looks like a secret in a command line: the value of a flag such as
// --api-key, an assignment, a header, and the secrets of a URL.
func Command(line string) string {
	if IsSecretName(line) || strings.Contains(strings.ToLower(line), "bearer ") {
		line = secretArgument().ReplaceAllString(line, "${1}"+Masked)
	}
	return URLs(line)
}

func isOAuthSecret(name string) bool { return name == "code" || slices.Contains(oauthSecrets, name) }

func isSecretParameter(name string) bool { return IsSecretName(name) || isOAuthSecret(name) }

func maskPairs(encoded string, secret func(name string) bool) string {
	pairs := strings.Split(encoded, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		decoded, err := url.QueryUnescape(name)
		if err != nil {
			decoded = name
		}
		if value != "" && secret(decoded) {
			pairs[i] = name + "=" + Masked
		}
	}
	return strings.Join(pairs, "&")
}

// Body masks the OAuth secrets in the body of a request or a response: JSON, a form or a page. It
// works on the text, so that it also masks a body that was cut short.
func Body(body []byte, request bool) []byte {
	start := bytes.TrimLeft(body, "\xef\xbb\xbf \t\r\n")
	switch {
	case len(start) == 0:
		return body
	case start[0] == '{' || start[0] == '[':
		if request {
			body = codeMember().ReplaceAll(body, []byte("${1}"+Masked))
		}
		if !slices.ContainsFunc(oauthSecrets, func(name string) bool { return bytes.Contains(body, []byte(name+`"`)) }) {
			return body
		}
		return secretMember().ReplaceAll(body, []byte("${1}"+Masked))
	case bytes.ContainsAny(bytes.TrimSpace(body), "<\n"):
		return []byte(URLs(string(body)))
	}
	return []byte(maskPairs(string(body), isOAuthSecret))
}
