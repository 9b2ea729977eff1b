package har

import (
	"bytes"
	"net/url"
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// maskPair masks the value of a header, a parameter or a member.
func maskPair(name, value string) string {
	if masked := transcript.MaskHeaderValue(name, value); masked != value {
		return masked
	}
	if pair := "?" + url.QueryEscape(name) + "=x"; value != "" && !transcript.IsSecretName(name) && transcript.MaskURL(pair) != pair {
		return transcript.Masked
	}
	return value
}

// masker masks the secrets in foreign JSON. Its shape is unknown, so this goes by the names of
// members and pairs, by what strings look like, and by the credentials of the same request.
type masker struct {
	secrets   []string
	sensitive map[string]bool // by name; the same few come again and again
	members   object          // of the objects that are being written, outermost first
	out       []byte
}

// isSensitive reports whether maskPair may change a value of this name.
func (m *masker) isSensitive(name string) bool {
	sensitive, ok := m.sensitive[name]
	if !ok {
		if m.sensitive == nil || len(m.sensitive) > 4096 {
			m.sensitive = map[string]bool{}
		}
		const probe = "?token=x"
		sensitive = maskPair(name, probe) != probe || isCookies(name)
		m.sensitive[name] = sensitive
	}
	return sensitive
}

func isCookies(name string) bool { return strings.HasSuffix(strings.ToLower(name), "cookies") }

// learn takes the credentials from a request's headers and parameters, in place of the last one's.
func (m *masker) learn(lists ...transcript.Header) {
	const shortest = 8 // a shorter one would match by chance
	m.secrets = m.secrets[:0]
	for _, list := range lists {
		for _, f := range list {
			if !m.isSensitive(f.Name) || len(m.secrets) == 32 {
				continue
			}
			scheme, ok := strings.CutSuffix(maskPair(f.Name, f.Value), transcript.Masked)
			if secret, found := strings.CutPrefix(f.Value, scheme); ok && found && len(secret) >= shortest {
				m.secrets = append(m.secrets, secret)
			}
		}
	}
}

func (m *masker) scrub(text string) string {
	for _, secret := range m.secrets {
		text = strings.ReplaceAll(text, secret, transcript.Masked)
	}
	return text
}

// mask returns v compact and masked. The result is good until the next call.
func (m *masker) mask(v rawjson.Value) rawjson.Value {
	m.out = m.out[:0]
	m.value("", v, false)
	return m.out
}

func (m *masker) key(key string) {
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		m.out = append(append(m.out, rawjson.String(key)...), ':')
	} else {
		m.out = append(append(append(m.out, '"'), key...), `":`...)
	}
}

// value appends v, which stands under a name. inSecret says that a name further out is secret.
func (m *masker) value(name string, v rawjson.Value, inSecret bool) {
	inSecret = inSecret || (v.IsArray() || v.IsObject()) && m.isSensitive(name) && (transcript.IsSecretName(name) || isCookies(name))
	switch v.Kind() {
	case rawjson.ObjectKind:
		outer := len(m.members)
		m.members = m.members.add(v)
		members := m.members[outer:]
		pairName := members.get("name")
		noPair := !pairName.IsString() || !members.get("value").Exists()
		m.out = append(m.out, '{')
		for i, member := range members {
			if i > 0 {
				m.out = append(m.out, ',')
			}
			m.key(member.Key)
			if pairName.IsString() && member.Key == "value" {
				m.value(pairName.Text(), member.Value, inSecret)
			} else {
				// Beside its value, a cookie has attributes that are no secret.
				m.value(member.Key, member.Value, inSecret && noPair)
			}
		}
		m.out, m.members = append(m.out, '}'), m.members[:outer]
	case rawjson.ArrayKind:
		m.out = append(m.out, '[')
		start := len(m.out)
		for element := range v.Elements() {
			if len(m.out) > start {
				m.out = append(m.out, ',')
			}
			m.value("", element, inSecret)
		}
		m.out = append(m.out, ']')
	case rawjson.StringKind:
		text := v.Text()
		if masked := m.text(name, text, inSecret); masked != text {
			v = rawjson.String(masked)
		}
		fallthrough
	default:
		m.out = append(m.out, v...)
	}
}

func (m *masker) text(name, text string, inSecret bool) string {
	if text == "" {
		return ""
	}
	if inSecret {
		return transcript.Masked
	}
	if m.isSensitive(name) {
		text = maskPair(name, text)
	}
	text = m.scrub(text)
	if text[0] == '{' || text[0] == '[' { // such as a WebSocket's message
		e := transcript.Entry{Response: &transcript.Response{Body: []byte(text)}}
		transcript.Mask(&e)
		text = string(e.Response.Body)
	} else if strings.Contains(text, "\n") { // such as a block of headers
		var out bytes.Buffer
		for line := range strings.Lines(text) {
			content := strings.TrimRight(line, "\r\n")
			if header, value, ok := strings.Cut(content, ": "); ok && !strings.Contains(header, " ") {
				line = header + ": " + transcript.MaskHeaderValue(header, value) + line[len(content):]
			}
			out.WriteString(line)
		}
		text = out.String()
	}
	// Only a URL with parameters or a user can hold a secret. Chrome's call stacks have many others.
	switch {
	case !strings.ContainsAny(text, "=@"):
		return text
	case !strings.ContainsAny(text, " \n\"") && strings.Contains(text, "?"):
		if text = transcript.MaskURL(text); strings.LastIndex(text, "://") <= len("https") {
			return text
		}
	}
	return transcript.MaskURLs(text)
}
