package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Export prepares entries for a file that may be passed on. Their credentials are masked already, but
// their MCP messages are verbatim. Export finds the secrets in those, and masks them if it is asked to.
type Export struct {
	// Mask replaces the secrets in the messages.
	Mask bool
	// Known adds to the secrets that the entries have noted. It may be nil.
	Known *redact.Secrets

	// Found is how many entries so far have a secret in a message, and First is the first few of them.
	Found int
	First []Exposure
}

// Exposure names an entry that has a secret in a message.
type Exposure struct{ ID, Label string }

const exposuresListed = 10

// exposureKey is the member of Extra in which an export says what became of a secret in a message.
const exposureKey = "secretInMessage"

// Summary says in a sentence what was found, or returns "".
func (x *Export) Summary() string {
	if x.Found == 0 {
		return ""
	}
	which := fmt.Sprintf("1 exchange (%s)", x.First[0].Label)
	if x.Found > 1 {
		which = fmt.Sprintf("%d exchanges (the first is %s)", x.Found, x.First[0].Label)
	}
	if x.Mask {
		return "A secret was masked in the MCP messages of " + which + "."
	}
	return "The MCP messages of " + which + " hold a secret, which is not masked."
}

// Entries returns the entries as they are to be written.
func (x *Export) Entries(entries iter.Seq2[*Entry, error]) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		known := cmp.Or(x.Known, &redact.Secrets{}).Clone()
		for e, err := range entries {
			if err == nil && e.HoldsMessages() {
				e = x.prepare(e, known)
			}
			if err == nil && len(e.Stderr) > 0 {
				// A server may log a secret that is known only from a message.
				e = new(*e)
				e.maskStderr(known)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// placesKey is the member of Extra in which a file says where the secrets are that it has kept, so that they
// can still be masked after an import. Each place is the index of a body or an event, a start and an end.
const placesKey = "secretsAt"

// maxPlaces bounds the secrets that are noted for one entry.
const maxPlaces = 64

// TeachMessageSecrets teaches known the secrets that were found in the entry's messages when it was
// recorded or exported.
func (e *Entry) TeachMessageSecrets(known *redact.Secrets) {
	known.Add(e.Extra.Get(secretsKey).Texts()...)
	var places [][3]int
	if !e.Extra.Get(placesKey).Exists() || json.Unmarshal(e.Extra.Get(placesKey), &places) != nil {
		return
	}
	index := 0
	for text := range e.messageTexts(e.AllEvents()) {
		for _, p := range places[:min(len(places), maxPlaces)] {
			if p[0] == index && 0 <= p[1] && p[1] < p[2] && p[2] <= len(text) {
				known.AddFromJSON(string(text[p[1]:p[2]]))
			}
		}
		index++
	}
}

// TeachSecrets teaches known every secret in the entry's MCP messages.
func (e *Entry) TeachSecrets(known *redact.Secrets) {
	e.TeachMessageSecrets(known)
	e.findSecrets(known)
}

// findSecrets returns the first place of each secret in the entry's messages. One that is found by its
// name or shape becomes known, since it may be repeated without either.
func (e *Entry) findSecrets(known *redact.Secrets) (places [][3]int) {
	seen, index := map[string]bool{}, 0
	for text := range e.messageTexts(e.AllEvents()) {
		for start, end := range known.Places(text) {
			if value := string(text[start:end]); !seen[value] && len(places) < maxPlaces {
				seen[value], places = true, append(places, [3]int{index, start, end})
				known.AddFromJSON(value)
			}
		}
		index++
	}
	return places
}

func (x *Export) prepare(original *Entry, known *redact.Secrets) *Entry {
	original.TeachMessageSecrets(known)
	places := original.findSecrets(known)
	if places == nil && !original.Extra.Get(secretsKey).Exists() {
		return original
	}
	e := new(*original)
	e.Extra = e.Extra.With(secretsKey, nil)
	if places == nil {
		return e
	}
	x.Found++
	if len(x.First) < exposuresListed {
		x.First = append(x.First, Exposure{e.ID, limit.Text(strings.TrimSpace(cmp.Or(e.Method, e.Request.Method, "a reply")+" "+e.Name), 120)})
	}
	if !x.Mask {
		at, _ := json.Marshal(places) // numbers cannot fail
		e.Extra = e.Extra.With(exposureKey, rawjson.String("kept")).With(placesKey, at)
		return e
	}
	e.Extra = e.Extra.With(exposureKey, rawjson.String("masked")).With(placesKey, nil)
	e.Request.Body = known.Message(e.Request.Body)
	if e.Response != nil {
		e.Response = new(*e.Response)
		e.Response.Body = known.Message(e.Response.Body)
	}
	e.mapEvents(known.Message)
	e.Findings = finding.Masked(e.Findings, known.Text)
	return e
}

// WasMasked reports whether an export has replaced a secret in the entry's messages, so that a mask there stands for one.
func (e *Entry) WasMasked() bool { return e.Extra.Get(exposureKey).Text() == "masked" }

// ExportNote returns what an export says of a secret in the entry's messages, or "".
func (e *Entry) ExportNote() string {
	switch e.Extra.Get(exposureKey).Text() {
	case "kept":
		return "An MCP message in this entry holds a secret, which is not masked."
	case "masked":
		return "A secret in an MCP message of this entry was replaced by " + redact.Masked + "."
	}
	return ""
}

// messageTexts iterates over the bodies and then the events.
func (e *Entry) messageTexts(events iter.Seq[Event]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if yield(e.Request.Body) && (e.Response == nil || yield(e.Response.Body)) {
			events(func(event Event) bool { return yield(event.Raw) })
		}
	}
}
