package redact

import (
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"
	"unicode/utf8"

	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/wire/rawjson"
)

const (
	// MinValue is the length below which a value is not searched for: it would match by chance.
	MinValue = 6
	// maxSecrets bounds the list on a connection whose token is refreshed for days.
	maxSecrets = 128
	// maxSecretBytes bounds one value, since a server chooses some of them.
	maxSecretBytes = 64 << 10
)

// Secrets are the values that are known to be secret, and the names that the user has marked. The zero
// value is ready for use, and it is safe for concurrent use.
type Secrets struct {
	changing sync.Mutex
	current  atomic.Pointer[knowledge]
	command  atomic.Pointer[maskedCommand]
}

// knowledge is what a Secrets knows at one moment. It never changes.
type knowledge struct {
	marked []string // names, as wordsOf writes them
	values []known  // oldest first
	// fromOthers says that the person who reads the masks must not learn the values.
	fromOthers bool
}

// known is a value with the forms in which it may come back.
type known struct {
	value string
	forms []string
}

var nothing knowledge

func (s *Secrets) load() *knowledge {
	if k := s.current.Load(); k != nil {
		return k
	}
	return &nothing
}

func (s *Secrets) change(edit func(*knowledge)) {
	s.changing.Lock()
	defer s.changing.Unlock()
	old := s.load()
	k := &knowledge{marked: slices.Clip(old.marked), values: slices.Clone(old.values), fromOthers: old.fromOthers}
	edit(k)
	s.current.Store(k)
}

// Clone returns Secrets that know the same, and from now on learn on their own.
func (s *Secrets) Clone() *Secrets {
	clone := &Secrets{}
	clone.current.Store(s.current.Load())
	return clone
}

// Mark makes these names secret, in any letter case and with any separators.
func (s *Secrets) Mark(names ...string) {
	if len(names) == 0 {
		return
	}
	s.change(func(k *knowledge) {
		for _, name := range names {
			if words := wordsOf(name); words != "" && !slices.Contains(k.marked, words) {
				k.marked = append(k.marked, words)
			}
		}
	})
}

// HideFromUser says that the values are not the user's own. The start of one is then not looked for, since
// its mask would confirm a guess, character by character. Instead the last word of a long text that was cut is masked.
func (s *Secrets) HideFromUser() { s.change(func(k *knowledge) { k.fromOthers = true }) }

// Add takes values that are secret whatever their names.
func (s *Secrets) Add(values ...string) {
	for _, value := range values {
		isKnown := func(k known) bool { return k.value == value }
		if len(value) < MinValue || len(value) > maxSecretBytes || strings.Contains(value, Masked) || slices.ContainsFunc(s.load().values, isKnown) {
			continue
		}
		s.change(func(k *knowledge) {
			// The first secrets are the configured ones and the last are current, so one in the middle goes.
			if len(k.values) == maxSecrets {
				k.values = slices.Delete(k.values, maxSecrets*3/4, maxSecrets*3/4+1)
			}
			value := strings.Clone(value) // it may be part of a large text
			k.values = append(k.values, known{value, formsOf(value)})
		})
	}
}

// AddAll takes the values and the marks that other has now.
func (s *Secrets) AddAll(other *Secrets) {
	k := other.load()
	s.Mark(k.marked...)
	for _, v := range k.values {
		s.Add(v.value)
	}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// formsOf returns a value as it is, as JSON, JSON Pointers, URLs and HTML escape it, and if it has several lines, each of those.
func formsOf(value string) []string {
	quoted := rawjson.String(value).String()
	inJSON := quoted[1 : len(quoted)-1]
	inQuery, inHTML := url.QueryEscape(value), html.EscapeString(value)
	forms := []string{value, inJSON, escapeRunes(inJSON, ""), escapeRunes(inJSON, "<>&"), strings.ReplaceAll(inJSON, "/", `\/`),
		strings.ReplaceAll(strings.ReplaceAll(inJSON, `\`, `\\`), `"`, `\"`), // JSON in a text block
		pointerEscaper.Replace(value), pointerEscaper.Replace(inJSON),        // a key, in the place that a finding names
		inQuery, strings.ReplaceAll(inQuery, "+", "%20"),
		inHTML, strings.ReplaceAll(inHTML, "+", "&#43;"), strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(inHTML)}
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			if line := strings.TrimSpace(line); looksGenerated(line) {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// escapeRunes writes the chars as \u escapes, as Go does, or with "" all that is not ASCII, as Python does.
func escapeRunes(text, chars string) string {
	var out strings.Builder
	for _, r := range text {
		if chars == "" && r < utf8.RuneSelf || chars != "" && !strings.ContainsRune(chars, r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// learn adds the values that a finder has found, also without the escapes of a URL or of JSON.
func (s *Secrets) learn(f *finder) {
	for _, found := range f.spans {
		if found.local {
			continue
		}
		value := f.text[found.start:found.end]
		s.AddFromJSON(value)
		if strings.ContainsAny(value, "%+") {
			plain, _ := url.PathUnescape(value)
			s.Add(plain, unescape(value))
		}
	}
}

// AddFromJSON takes a value that may be a part of a JSON string, both with and without its escapes.
func (s *Secrets) AddFromJSON(value string) {
	s.Add(value)
	if strings.Contains(value, `\`) && !strings.HasSuffix(value, `\`) {
		s.Add(rawjson.Value(`"` + value + `"`).Text())
	}
}

// AddNamed takes the secrets in the value of a header or a variable.
func (s *Secrets) AddNamed(name, value string) {
	f := s.finder(value, typed)
	f.named(name, 0, len(value))
	s.learn(f)
}

// AddURL takes the password and the secret parameters of a URL.
func (s *Secrets) AddURL(address string) { s.AddNamed("Location", address) }

// AddArguments takes the secrets among a program's arguments.
func (s *Secrets) AddArguments(words []string) {
	for i := range words {
		s.learn(s.argument(words, i))
	}
}

// AddCommand takes the secrets in a command line.
func (s *Secrets) AddCommand(line string) {
	words, err := shellwords.Split(line)
	if err != nil {
		s.AddTyped(line)
	}
	s.AddArguments(words)
}

// AddEnvironment takes the secrets among NAME=value pairs.
func (s *Secrets) AddEnvironment(pairs []string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		// LS_COLORS and its like are long, and the start of a command must be quick.
		if s.IsSecretName(name) || len(value) < 1024 {
			s.AddNamed(name, value)
		}
	}
}

// AddTyped takes the secrets in a text that the user wrote, such as JSON.
func (s *Secrets) AddTyped(text string) { s.learn(s.scanned(text, typed)) }

const (
	cutMark     = "…" // ends a text that was shortened
	shortestCut = 60  // no text is cut shorter than this
	maxCuts     = 64  // in one text; more of them are not ours
)

// knownValues adds each known value, and the start of one where the text was cut inside it.
func (f *finder) knownValues() {
	if len(f.values) == 0 || len(f.text) < MinValue {
		return
	}
	cuts := occurrences(f.text, cutMark)
	cuts = cuts[:min(len(cuts), maxCuts)]
	if f.fromOthers {
		for _, cut := range cuts {
			if word := strings.LastIndexAny(f.text[:cut], " \t\r\n\"") + 1; cut >= shortestCut {
				f.add(max(word, cut-maxLogin), cut)
			}
		}
		cuts = nil
	}
	for _, k := range f.values {
		for _, form := range k.forms {
			for _, at := range k.placesOf(form, f.text) {
				f.add(at, at+len(form))
			}
			for _, cut := range cuts {
				f.cutValue(form, cut)
			}
		}
	}
}

// placesOf returns where a form of the value is in a text. A password that is a plain word counts only
// where it stands alone, and not as a key of JSON, a URL's scheme or the user that it belongs to.
func (k known) placesOf(form, text string) []int {
	places := occurrences(text, form)
	if len(places) == 0 || !isPlainWord(k.value) {
		return places
	}
	return slices.DeleteFunc(places, func(at int) bool {
		afterEscape := at > 1 && text[at-2] == '\\' || at > 2 && text[at-3] == '%'
		rest := text[at+len(form):]
		return at > 0 && isWordByte(text[at-1]) && !afterEscape || wordLength(rest) > 0 ||
			slices.ContainsFunc([]string{`":`, `\":`, "://", ":" + form + "@", ":" + Masked + "@"}, func(next string) bool { return strings.HasPrefix(rest, next) })
	})
}

func (f *finder) cutValue(form string, cut int) {
	from := max(0, cut-len(form))
	for _, at := range occurrences(f.text[from:cut], form[:MinValue]) {
		if strings.HasPrefix(form, f.text[from+at:cut]) {
			f.add(from+at, cut)
			return
		}
	}
}

func occurrences(text, part string) (starts []int) {
	for from := 0; ; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return starts
		}
		starts, from = append(starts, from+at), from+at+len(part)
	}
}
