package redact

import (
	"cmp"
	"slices"
	"strings"
)

// origin says who wrote a text, which decides how far a name in it can be trusted.
type origin int

const (
	typed   origin = iota // by the user: a command line, a variable, a header
	prose                 // by a server or a library, where "token: expired" is a sentence
	message               // an MCP message, where "key" and "token" are ordinary members
)

// span is where a secret is in a text.
type span struct {
	start, end int
	// local marks a value that may be an ordinary word, so it is not searched for in other texts.
	local bool
}

// finder collects the places of the secrets in one text. They may overlap.
type finder struct {
	*knowledge
	text   string
	origin origin
	nested bool // the text is the value of a URL's parameter
	spans  []span
}

func (s *Secrets) finder(text string, from origin) *finder {
	return &finder{knowledge: s.load(), text: text, origin: from}
}

// scanned returns a finder that has searched a text of no known structure.
func (s *Secrets) scanned(text string, from origin) *finder {
	f := s.finder(text, from)
	f.scan(0, len(text))
	return f
}

func (f *finder) add(start, end int) { f.addSpan(span{start: start, end: end}) }

func (f *finder) addSpan(s span) {
	if s.start < s.end && !isPlaceholder(f.text[s.start:s.end]) {
		f.spans = append(f.spans, s)
	}
}

// addIfGenerated adds a value that is masked here, but elsewhere only if it cannot be an ordinary word.
func (f *finder) addIfGenerated(start, end int) {
	f.addSpan(span{start, end, !looksGenerated(f.text[start:end])})
}

// named searches the whole value of a header, a variable or a flag.
func (f *finder) named(name string, start, end int) {
	value := f.text[start:end]
	switch {
	case holdsURL(name):
		f.url(start, end)
		f.shapes()
	case f.holdsSecret(name, value):
		f.credential(name, start, end)
	case len(name) > maxName || !isProtocolName(judge(name).words):
		f.scan(start, end)
	}
}

func (k *knowledge) holdsSecret(name, value string) bool {
	level := k.certaintyOf(name)
	return level != public && (!isOrdinary(value, level) || slices.Contains(k.marked, wordsOf(name)))
}

// credential adds a value that is secret as a whole, and the parts of it that may come back alone.
func (f *finder) credential(name string, start, end int) {
	start += schemeLength(f.text[start:end])
	value := f.text[start:end]
	if isPlaceholder(value) {
		return
	}
	if !isCookieHeader(name) {
		// A session is often named by a word, such as that of a project.
		f.addSpan(span{start, end, isPlainWord(value) && strings.HasSuffix(wordsOf(name), "session")})
		f.parts(start, end)
		// After a scheme that we do not know, the credential is the last word.
		if space := strings.LastIndexByte(value, ' '); space >= 0 {
			f.addSpan(span{start + space + 1, end, strings.IndexByte(value, ' ') != space && !looksGenerated(value[space+1:])})
		}
		f.scan(start, end)
		return
	}
	fromServer := strings.HasPrefix(strings.ToLower(name), "set-")
	f.addSpan(span{start, end, strings.Contains(value, "=")})
	for pair := range strings.SplitSeq(value, ";") {
		cookie, content, _ := strings.Cut(pair, "=")
		// A browser's cookies also hold a language or a theme.
		ordinary := len(content) < 12 && f.certaintyOf(cookie) == public || fromServer
		f.addSpan(span{start + len(pair) - len(content), start + len(pair), ordinary && !looksGenerated(content)})
		if fromServer {
			return // the rest are attributes
		}
		start += len(pair) + 1
	}
}

// parts adds the members of a secret that is a list, or a user with a password.
func (f *finder) parts(start, end int) {
	for i := start; i < end; {
		length := indexOrLength(f.text[i:end], ",:\"[] \t\r\n")
		part := f.text[i : i+length]
		afterUser := i+length == end && i > start && f.text[i-1] == ':'
		padded := part == strings.TrimSpace(f.text[start:end])
		if length < end-start && (afterUser || padded || looksGenerated(part)) {
			f.add(i, i+length)
		}
		i += length + 1
	}
}

func isCookieHeader(name string) bool {
	return strings.EqualFold(name, "cookie") || strings.EqualFold(name, "set-cookie")
}

func holdsURL(header string) bool {
	return strings.EqualFold(header, "location") || strings.EqualFold(header, "referer") || strings.EqualFold(header, ":path")
}

// schemeLength returns the length of a start such as "Bearer ", or 0.
func schemeLength(value string) int {
	for _, scheme := range [...]string{"bearer ", "basic ", "dpop ", "token "} {
		if len(value) > len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
			return len(scheme)
		}
	}
	return 0
}

// merged returns the places of all secrets, known values included, in order and without overlap.
func (f *finder) merged() []span {
	f.knownValues()
	slices.SortFunc(f.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := f.spans[:0]
	for _, s := range f.spans {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func (f *finder) mask() string { return f.replace(func(_, _ string) string { return Masked }) }
